"""Collision detection: geometry, spatial indexes, sweeps, rays and depenetration."""
