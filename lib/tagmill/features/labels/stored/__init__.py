"""The labeller that the `labels` job fitted, stored in LAKE/labeller and applied to other posts.

`build` stores it, `encoder` turns posts into its ids and `unseen` extends it with tags that it lacks.
`labeller.StoredLabeller` is what users hold. The labelling itself is the job's `label_posts`.
"""
