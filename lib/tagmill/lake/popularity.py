"""The tables of `popularity`."""
