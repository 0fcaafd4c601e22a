"""The tables of `moments`."""
