"""The tables of `outside`."""
