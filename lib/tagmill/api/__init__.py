"""The Python API, which `tagmill` exports: the main job, reading a lake, and the transforms without one."""
