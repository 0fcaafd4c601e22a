"""Suggesting tags: the index, the published methods and the learned ranker."""

METHODS = ("default", "pop", "rel", "tfidf", "jaccard", "asymmetric", "nlc", "wlc", "csr")
MOST_SUGGESTIONS = 1_000
