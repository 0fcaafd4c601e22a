"""The audit's stratified random sample of posts and labels."""

import pyarrow as pa
from duckdb import DuckDBPyConnection

from tagmill.features.crowd.spec import VOTED
from tagmill.features.labels.spec import CORRECTED

OVERSAMPLING = 4  # of kept labels, on which precision is measured; the dropped ones only help to calibrate

# A stratum's share of the sample grows with the square root of its size, so that a small class is still
# measured. Its pairs, in random order, get priorities 1 / share apart from a random start, and the lowest are
# drawn. So a stratum whose share is under one pair still has its chance, and a larger sample holds a smaller.
_DRAW = f"""
    WITH pairs AS (
        SELECT post_id, label, bool_or(kept) AS was_kept,
            hash(concat_ws('/', $seed, post_id, label)) AS random_key,
            concat_ws(
                ', ',
                if(label IN (SELECT label FROM classes), label, NULL),
                if(was_kept, 'kept', 'dropped'),
                if(arg_max(tag IS NULL, (kept, score, tag IS NOT NULL)), 'inferred', 'owner')
            ) AS stratum
        FROM labels WHERE label IN (SELECT label FROM classes) OR NOT EXISTS (FROM classes)
        GROUP BY post_id, label HAVING NOT bool_or(reason IN ('{CORRECTED}', '{VOTED}'))
    ), strata AS (
        SELECT stratum, count(*) AS size, sqrt(size) * if(any_value(was_kept), {OVERSAMPLING}, 1) AS share,
            hash(concat_ws('/', $seed, stratum)) / 2 ** 64 AS start,
            min_by({{'post_id': post_id, 'label': label, 'was_kept': was_kept}}, random_key, $size) AS first
        FROM pairs GROUP BY stratum
    ), drawn AS (
        SELECT stratum, size, share, unnest(first, recursive := true),
            (generate_subscripts(first, 1) - start) / share AS priority
        FROM strata ORDER BY priority, stratum LIMIT $size
    ), weighted AS (
        SELECT *, population <= $size AS is_census,
            if(is_census, 1, least(1, share * max(priority) OVER ())) AS stratum_chance,
            stratum_chance * count(*) OVER (PARTITION BY stratum) / size AS chance
        FROM drawn, (SELECT sum(size) AS population FROM strata)
    )
    SELECT post_id, label, stratum, round(1 / chance / avg(1 / chance) OVER (), 9) AS weight, was_kept,
        NULL::BOOLEAN AS kept
    FROM weighted ORDER BY hash(concat_ws('/', label, post_id, $seed))
"""


def draw_sample(db: DuckDBPyConnection, size: int, seed: int) -> pa.Table:
    """Rows of `audit_sample`, among the pairs that no person has judged.

    They come in random order, so the first few are a random sample too. Their weights have a mean of 1, so
    several samples can be pooled.
    """
    return db.sql(_DRAW, params={"size": size, "seed": seed}).to_arrow_table()
