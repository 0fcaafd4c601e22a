"""Suggesting tags: the index, the published methods and the learned ranker."""
