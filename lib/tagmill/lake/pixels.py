"""The tables of `pixels`."""
