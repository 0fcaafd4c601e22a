"""How right the results of `tagmill search` are, beside tags alone and SigLIP alone.

    python -m benchmarks.search_quality LAKE TAGS GOLD

LAKE has been through `tagmill run` with its photos, and TAGS with `--no-images`. GOLD has a `post_id` and a
`tag` for all that each photo shows. Every tag of GOLD with at least ten photos is a query.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import t

from tagmill.lake.publications import published
from tagmill.lake.store import Lake
from tagmill.serving.search import search_posts
from tagmill.serving.search.by_photos import fit_texts, photo_index
from tagmill.serving.snapshot import Snapshot
from tagmill.serving.view import View
from tagmill.settings import load_settings

TOP = 10


def rankings(view: View, by_tags: View, word: str) -> Iterator[tuple[str, list[str]]]:
    snapshot, photos = view.snapshot, photo_index(view.snapshot).posts["post_id"]
    searches = {method: (view, method) for method in ("default", "tags", "photos")}
    for name, (lake, method) in (searches | {"a lake without photos": (by_tags, "tags")}).items():
        found = search_posts(lake, word, method=method, count=sys.maxsize)
        yield name, [post["post_id"] for post in found.posts]
    yield "SigLIP, every photo ranked", photos.take(np.argsort(-fit_texts(snapshot, [word])[0])).to_pylist()
    exact = "SELECT post_id FROM posts WHERE list_contains(tags, ?) ORDER BY md5(post_id)"
    yield "the owner's exact tag", [row["post_id"] for row in snapshot.select(exact, word)]


def measure(view: View, by_tags: View, gold: pd.DataFrame) -> Iterator[dict]:
    """A row for each pool of photos, query and method. An empty place among the top ten counts as wrong."""
    posts = view.snapshot.select("SELECT post_id, len(tags) > 0 AS is_tagged FROM posts")
    pools = {
        "all photos": {post["post_id"] for post in posts},
        "tagged photos": {post["post_id"] for post in posts if post["is_tagged"]},
    }
    for word, shown in gold.groupby("tag")["post_id"].agg(set).items():
        for method, ranked in rankings(view, by_tags, word) if len(shown) >= TOP else ():
            for name, pool in pools.items():
                if len(right := shown & pool) >= TOP:
                    hits = np.array([post in right for post in ranked if post in pool])
                    yield {"pool": name, "query": word, "method": method} | {
                        "P@10": hits[:TOP].sum() / TOP,
                        "results": len(hits),
                        "precision": hits.mean() if len(hits) else np.nan,
                        "recall": hits.sum() / len(right),
                    }


def open_view(root: Path) -> View:
    config = load_settings()
    lake = published(Lake(root, config.spark))
    return View(Snapshot(lake, config)).with_edits_of(lake)


def main(lake: Path, by_tags: Path, gold: Path) -> None:
    rows = pd.DataFrame(measure(open_view(lake), open_view(by_tags), pd.read_csv(gold, dtype=str)))
    for pool, own in rows.groupby("pool"):
        by_query = own.pivot(index="query", columns="method", values="P@10")
        leads = by_query.rsub(by_query["default"], axis=0)
        means = own.groupby("method").mean(numeric_only=True)
        means["default's lead"], means["±"] = leads.mean(), leads.sem() * t.ppf(0.975, len(leads) - 1)
        print(f"\n{pool}, {len(leads)} queries\n{means.round(3).to_string()}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
