"""Draws pictures with numpy and Pillow. `sweptbox.pictures` is the public face.

`picture_2d.py` and `picture_3d.py` draw a world, and `route_map.py` draws a search over it. They share `palette.py`
and `shapes.py`. The 3D picture is rendered by `rasteriser.py`, with a depth buffer.
"""
