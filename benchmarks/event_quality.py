"""The quality of event summaries, and of tags from outside text. Each works in a new folder, WORK.

python -m benchmarks.event_quality planted DATA WORK     images, on events put together from real photos
python -m benchmarks.event_quality crisis DATA WORK      terms and posts, on events-crisislex
python -m benchmarks.event_quality tags DATA WORK        suggestions, against the hashtags of later messages
"""

import argparse
import contextlib
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.planted_events import plant
from tagmill.cli import main as tagmill
from tagmill.cli.output import print_records
from tagmill.features.events.evaluation import evaluate_events
from tagmill.features.events.outside_text import OutsideText
from tagmill.features.events.tag_evaluation import Scores, choose_photos, score_photos, summarise
from tagmill.lake.publications import published
from tagmill.lake.queries import Row
from tagmill.lake.store import Lake
from tagmill.recommend.events import EventSuggester
from tagmill.settings import load_settings
from tagmill.text.hashtags import hashtags
from tagmill.text.lexicon import load_lexicon
from tagmill.text.reading import TagReader

EVENTS = 8
TAG_METHODS = ("default", "frequency", "tfidf")
MEASURES = ("P@5", "relevant@10", "relevant@20")


def planted(data: Path, work: Path, seed: int) -> list[Row]:
    classes = sorted(path for path in (data / "caltech20").iterdir() if path.is_dir())
    chosen = [classes[place] for place in np.random.default_rng(seed).permutation(len(classes))[:EVENTS]]
    truth = plant(work, chosen, data / "nuswide/images", data / "screenshots/screenshot", seed).truth
    db = _summarised(work, work / "posts.csv", "--pages", str(work / "pages"))
    gold = pa.Table.from_pylist(truth)
    db.register("truth", gold)
    copies = """
        SELECT method, count(DISTINCT event) FILTER (shown > 1) FROM (
            SELECT method, event, count(*) FILTER (relevant) AS shown
            FROM event_images JOIN truth ON truth.post_id = coalesce(image, event_images.post_id)
            WHERE rank <= 5 GROUP BY method, event, original
        ) GROUP BY method
    """
    repeated = dict(db.sql(copies).fetchall())
    rows = [row for row in evaluate_events(db, gold) if (row["of"], row["measure"]) == ("images", "P@5")]
    return [row | {"top fives with copies": repeated[row["method"]]} for row in rows]


def crisis(data: Path, work: Path, seed: int) -> list[Row]:
    """The defaults were chosen on every other event by name, from the first. The rest are held out."""
    db, posts = _summarised(work, data / "events-crisislex/posts.csv.gz"), _crisis_posts(data)
    held_out = posts["subject"].isin(sorted(set(posts["subject"]))[1::2])
    rows = []
    for events, some in (("held out", posts[held_out]), ("all", posts)):
        for judged in ("related", "informative"):
            gold = pa.table({"post_id": some["post_id"], "relevant": some[judged]})
            scores = (row for row in evaluate_events(db, gold) if row["measure"] in MEASURES)
            rows += [{"on": events, "relevant is": judged} | row for row in scores]
    return rows


def tags(data: Path, work: Path, seed: int) -> list[Row]:
    """An event's first half is its messages, and its later posts stand in for photos.

    The default's weight was chosen on every other event by name, from the first. These are the rest.
    """
    config = load_settings(None, {"outside.entity_texts": 0})  # the sets have hashtags only
    lake, reader = Lake(work, config.spark), TagReader(load_lexicon())
    crises = _crisis_posts(data).sort_values(["uploaded_at", "post_id"])
    searches = pd.read_csv(next((data / "ig-search-2019").glob("posts.csv*")), dtype=str).fillna("")
    rows = []
    for name, posts in (("events-crisislex", crises), ("ig-search-2019", searches.assign(related=True))):
        scores: Scores = defaultdict(dict)
        for event, own in list(posts.groupby("subject"))[1::2]:
            known, later = own[: len(own) // 2], own[len(own) // 2 :]
            messages = [{"text": text, "tags": hashtags(text)} for text in known["tags"]]
            outside = OutsideText(event, messages, [], from_lake=False)
            suggester = EventSuggester(event, *outside.suggestions(lake.spark, reader, config.outside, 1))
            tagged = ({"tags": hashtags(text), "user_id": None} for text in later[later["related"]]["tags"])
            for key, values in score_photos(suggester, choose_photos(event, tagged), [1, 2], seed).items():
                scores[key] |= {(event, photo): value for photo, value in values.items()}
        rows += [{"on": name} | row for row in summarise(scores) if row["method"] in TAG_METHODS]
    return rows


def _crisis_posts(data: Path) -> pd.DataFrame:
    posts = pd.read_csv(data / "events-crisislex/posts.csv.gz", dtype=str).fillna("")
    verdicts = posts["informativeness"]
    return posts.assign(
        related=verdicts.str.startswith("Related"), informative=verdicts == "Related and informative"
    )


def _summarised(work: Path, posts: Path, *options: str) -> Any:
    with contextlib.redirect_stdout(sys.stderr):
        for command in (["ingest", str(posts)], ["events", *options]):
            if status := tagmill([*command, "--lake", str(work / "lake")]):
                sys.exit(status)
    return published(Lake(work / "lake", load_settings().spark)).connect()


def main() -> None:
    checks = {"planted": planted, "crisis": crisis, "tags": tags}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=checks)
    parser.add_argument("data", type=Path, help="the folder of the public data sets")
    parser.add_argument("work", type=Path)
    parser.add_argument("--seed", type=int, default=0, help="for planted: other classes, photos and edits")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    print_records(checks[arguments.what](arguments.data, arguments.work.absolute(), arguments.seed), "table")


if __name__ == "__main__":
    main()
