"""SigLIP as a teacher: the photos without a label that are learned from, by their scores in `labels`."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from tagmill.features.dataset.spec import NO_CLASS, WRONG_TAG

# These two reasons come after the checks of licence, kind and quality. Nothing that resembles a held-out
# photo may enter: no copy of one, and no photo of an owner who is held out. Audited photos stay unseen too.
# Without image evidence a score is only what the tags suggest, and there is no teacher.
_CHOSEN = """
    WITH placed AS (
        SELECT user_id, duplicate_group, split = 'train' AS trains
        FROM (SELECT post_id, split FROM splits UNION SELECT post_id, split FROM dataset WHERE split NOTNULL)
        LEFT JOIN posts USING (post_id) LEFT JOIN images USING (post_id)
    ), held_owners AS (SELECT user_id FROM placed GROUP BY user_id HAVING NOT bool_or(trains)),
    scored AS (
        SELECT post_id, max(score) AS score FROM labels SEMI JOIN pixel_evidence USING (post_id)
        WHERE label IN $classes GROUP BY post_id
    )
    SELECT post_id
    FROM dataset JOIN images USING (post_id) JOIN posts USING (post_id) JOIN scored USING (post_id)
        ANTI JOIN held_owners USING (user_id) ANTI JOIN audit_sample USING (post_id)
        ANTI JOIN (FROM splits WHERE split <> 'train') USING (post_id)
        ANTI JOIN (FROM placed WHERE NOT trains) USING (duplicate_group)
    WHERE reason IN $reasons AND coalesce(duplicate_group = post_id, true)
    ORDER BY score DESC, post_id LIMIT $most
"""


def choose_teacher_photos(db: DuckDBPyConnection, classes: Sequence[str], most: int) -> list[str]:
    values = {"classes": list(classes), "reasons": [NO_CLASS, WRONG_TAG], "most": most}
    return sorted(post for (post,) in db.execute(_CHOSEN, values).fetchall())


def rows_in_use(teacher_photos: list[str], split: str, dataset: pa.Table) -> pa.Table:
    """The rows of `dataset` that have a split, and the teacher's photos with this one."""
    is_teachers = pc.is_in(dataset["post_id"], pa.array(teacher_photos, pa.string()))
    splits = pc.if_else(is_teachers, split, dataset["split"])
    return dataset.set_column(dataset.column_names.index("split"), "split", splits).filter(splits.is_valid())
