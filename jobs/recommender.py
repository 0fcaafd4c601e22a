"""Build the index that tags are suggested from."""

from typing import Any

import pyarrow as pa

from tagmill.cli import submit
from tagmill.features.recommender.index_builder import build_index, context_weights, significant_tags
from tagmill.features.recommender.posts import scan_posts
from tagmill.features.recommender.spec import CONTEXT_WEIGHTS, SIGNIFICANT_TAGS
from tagmill.features.tags.spec import STOPHASHTAGS, VOCABULARY
from tagmill.lake.array_files import NEWEST
from tagmill.lake.store import Lake
from tagmill.settings import Settings
from tagmill.text.slogans import list_bait


def run(lake: Lake, config: Settings) -> dict[str, Any]:
    bait = list_bait(
        lake.load(VOCABULARY, ["tag", "kind", "words", "visibility"]),
        lake.load(STOPHASHTAGS, ["tag", "is_stop"]),
    )
    built = build_index(scan_posts(lake), bait, lake.root, config.recommender, NEWEST)
    for table, rows in ((SIGNIFICANT_TAGS, significant_tags), (CONTEXT_WEIGHTS, context_weights)):
        lake.replace(table, pa.Table.from_pylist(list(rows(built)), table.arrow))
    return {
        "posts": int(built.counts.totals[0]),
        "tags": len(built.tags),
        "shared_tags": len(built.counts.popular),
        "questions": built.queries,
        "classes": len(built.classes),
        "matrix_seconds": round(built.matrix_seconds, 2),
        "gains": built.gains,
    }


def describe(lake: Lake, details: dict[str, Any]) -> list[str]:
    private = details["tags"] - details["shared_tags"]
    lines = [
        f"Recommender: {details['shared_tags']:,} tags from {details['posts']:,} posts, "
        f"and {private:,} more that are suggested only to their own owners"
    ]
    if gains := [f"{context} {gain:+.0%}" for context, gain in details["gains"].items() if gain is not None]:
        lines.append(f"Each context's own matrices against TF-IDF, in P@5: {', '.join(gains)}")
    if private and not details["shared_tags"]:
        lines.append("No tag has enough owners. Ask with --user ID, or add --set recommender.min_owners=1.")
    return [*lines, "Ask it with `tagmill suggest TAGS`."]


if __name__ == "__main__":
    submit(__file__)
