"""The tables of `recommending`."""
