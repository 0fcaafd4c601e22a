"""Crowdsourcing: tasks for voters, and scores for tags and voters from their votes.

`tagmill tasks` picks `questions` and writes them as `forms`. jobs/votes.py merges the answers into the lake
(`storage`). After their `cleaning`, jobs/crowd.py fits all `methods`: the `baselines`, and the
`default_method`, which is EM on the models in `single_choice` and `multiple_choice`. `evaluation` and
`descriptiveness` measure the results, and `clouds` and `ratings` are two further studies.
"""
