"""How numba is driven: compiling, memory layouts, vectors, SIMD and threads. It holds no physics."""
