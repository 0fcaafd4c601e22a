"""The Python API, which `tagmill` exports: reading a lake, and the transforms without one."""
