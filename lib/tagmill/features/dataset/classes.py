"""The default classes, and each class's counts of the photos that were kept and left out."""

from collections import Counter
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tagmill.features.dataset.spec import OTHER_CLASS, SPLIT_NAMES, DatasetSettings
from tagmill.features.tags.spec import VOCABULARY
from tagmill.lake.store import Lake
from tagmill.text.fair_classes import VISUAL_SYNONYMS, fair_labels, merge_visual_synonyms


def count_outcomes(rows: pa.Table) -> Counter[tuple[str, str]]:
    """Rows of `dataset` by class and by split or reason."""
    outcomes: Counter[tuple[str, str]] = Counter()
    shows_any = pc.greater(pc.list_value_length(rows["labels"]), 0)
    for column, outcome in (
        ("labels", pc.coalesce(rows["split"], rows["reason"])),
        ("dropped_labels", pc.if_else(shows_any, OTHER_CLASS, rows["reason"])),
    ):
        lists = rows[column].combine_chunks()
        pairs = pa.table({"label": lists.flatten(), "outcome": outcome.take(pc.list_parent_indices(lists))})
        counts = pairs.group_by(["label", "outcome"]).aggregate([([], "count_all")]).to_pylist()
        outcomes.update({(row["label"], row["outcome"]): row["count_all"] for row in counts})
    return outcomes


def class_rows(
    classes: list[str], outcomes: Counter[tuple[str, str]], per_class: int
) -> list[dict[str, Any]]:
    """The rows of `dataset_classes`."""
    photos = {label: sum(outcomes[label, split] for split in SPLIT_NAMES) for label in classes}
    by_photos = sorted(classes, key=lambda label: (-photos[label], label))
    middle = set(by_photos[len(classes) // 3 : len(classes) - len(classes) // 3])
    reasons: dict[str, dict[str, int]] = {label: {} for label in classes}
    for (label, outcome), count in sorted(outcomes.items(), key=lambda item: (-item[1], item[0])):
        if outcome not in SPLIT_NAMES:
            reasons[label][outcome] = count
    return [
        {"label": label, "photos": photos[label]}
        | {split: outcomes[label, split] for split in SPLIT_NAMES}
        | {
            "shortfall": max(per_class - photos[label], 0),
            "left_out": sum(reasons[label].values()),
            "reasons": "; ".join(f"{reason} {count:,}" for reason, count in reasons[label].items()),
            "is_middle": label in middle,
        }
        for label in classes
    ]


def count_photos(lake: Lake) -> dict[str, int]:
    """By split or reason, the commonest first."""
    query = "SELECT coalesce(split, reason), count(*) FROM dataset GROUP BY 1 ORDER BY 2 DESC, 1"
    return dict(lake.connect().sql(query).fetchall())


def fair_nouns(lake: Lake, settings: DatasetSettings) -> list[str]:
    """McParlane's choice: the nouns among the tags with the most owners."""
    return fair_labels(lake.load(VOCABULARY, ["tag_id", "owners", "labels", "kind"]), settings.fair_tags)


def fair_classes(lake: Lake, settings: DatasetSettings) -> list[str]:
    """Those of `fair_nouns` that have enough photos."""
    nouns = fair_nouns(lake, settings)
    query = """
        SELECT coalesce(map($3, $4)[label], label) AS class
        FROM labels SEMI JOIN (FROM images WHERE error IS NULL) USING (post_id)
        WHERE kept AND class IN (SELECT unnest($1::VARCHAR[]))
        GROUP BY class HAVING count(DISTINCT post_id) >= $2 ORDER BY class
    """
    terms = [nouns, settings.fair_photos, list(VISUAL_SYNONYMS), list(VISUAL_SYNONYMS.values())]
    return [label for (label,) in lake.connect().execute(query, terms).fetchall()]


def as_fair_classes(labels: pa.Table) -> pa.Table:
    """Rows of `labels`, with visual synonyms under one name."""
    return labels.drop_columns("label").append_column("label", merge_visual_synonyms(labels["label"]))
