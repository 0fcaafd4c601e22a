"""Tag suggestions from a stored index. features/recommender builds the index and trains its ranker."""

METHODS = ("default", "pop", "rel", "tfidf", "jaccard", "asymmetric", "nlc", "wlc", "csr")
MOST_SUGGESTIONS = 1_000

# For a new event, from its outside text.
MERGED_METHODS = ("frequency", "nouns", "tfidf")  # of the messages; each is also merged with the article's
EVENT_METHODS = (
    *("default", *MERGED_METHODS, "hashtags", "article-frequency", "article", "article-names"),
    *(f"{method}-{how}-article" for method in MERGED_METHODS for how in ("or", "and")),
)
