"""The one definition of a verdict: whether a post has a label, as the next `tagmill labels` will store it.

A person's correction wins, then a tag that a person added, then the best row that the job gave.
"""

from tagmill.features.labels.spec import ADDED, CORRECTED, EXCLUDED, RULE, STOP_LIST
from tagmill.report.glosses import GLOSSES

JUDGED_AGAIN = "to be judged again"
_MEANINGS = GLOSSES | {
    JUDGED_AGAIN: "A correction replaced the job's verdict. Without it, the next run decides."
}

# What the job itself made of each label. Where it has applied a correction, its own verdict is gone until
# it runs without that one. Meanwhile an owner's tag is kept, with a score of 0.5.
JOB_ROWS = f"""
    SELECT post_id, label, origin, if(is_corrected, 0.5, score) AS score, kept OR is_corrected AS kept,
        if(is_corrected, '{JUDGED_AGAIN}', reason) AS reason
    FROM (SELECT *, reason IS NOT DISTINCT FROM '{CORRECTED}' AS is_corrected FROM memory.main.labels)
    WHERE origin <> 'override'
"""

# `labels` has a row for each tag that gives a post a label, and `verdicts` has one for each post and label:
#   kept, score, reason   those of the best row
#   state                 `kept`; `dropped`, if a tag or a person had named the label; else `untagged`
#   refused               whether the user has ruled the label out, so that no other evidence may count
#   override, uncorrected the person's verdict if any, and the `kept`, `score` and `reason` that it replaces
VIEWS = f"""
    CREATE TEMP VIEW corrections AS
    SELECT post_id, label, arg_max(kept, place) AS kept FROM given_corrections GROUP BY ALL;

    CREATE TEMP VIEW uncorrected_labels AS
    FROM ({JOB_ROWS}) UNION ALL SELECT post_id, label, 'owner', 1, true, '{ADDED}' FROM added_labels;

    CREATE TEMP VIEW corrected_labels AS
    SELECT post_id, label, 'override' AS origin, kept::INT AS score, kept, '{CORRECTED}' AS reason
    FROM corrections;

    CREATE TEMP VIEW labels AS
    FROM uncorrected_labels ANTI JOIN corrections USING (post_id, label) UNION ALL FROM corrected_labels;

    CREATE TEMP VIEW verdicts AS
    SELECT post_id, label, best.kept, best.score, best.reason, override, uncorrected,
        CASE WHEN best.kept THEN 'kept' WHEN is_named THEN 'dropped' ELSE 'untagged' END AS state,
        NOT best.kept AND is_ruled_out AS refused
    FROM (
        SELECT post_id, label,
            max(struct_pack(kept, score, reason)) FILTER (origin <> 'override') AS uncorrected,
            coalesce(max(struct_pack(kept, score, reason)) FILTER (origin = 'override'), uncorrected) AS best,
            bool_or(kept) FILTER (origin = 'override') AS override,
            bool_or(origin <> 'inferred') AS is_named,
            bool_or(coalesce(reason, '') IN ('{CORRECTED}', '{RULE}', '{STOP_LIST}', '{EXCLUDED}'))
                AS is_ruled_out
        FROM (FROM uncorrected_labels UNION ALL FROM corrected_labels) GROUP BY post_id, label
    )
"""


def meaning_of(reason: str | None) -> str | None:
    return _MEANINGS.get(reason or "")
