"""Label quality on real posts, from finished lakes. The stored weights have seen the gold
sets: `refit_score` gives the figures by models that have not.

python -m benchmarks.label_quality gold LAKE gold.csv       mean AP, precision and recall
python -m benchmarks.label_quality photos LAKE gold.csv     the same, of the concepts on 10 tagged photos
python -m benchmarks.label_quality planted LAKE             class folders as tags, a fifth of them wrong
python -m benchmarks.label_quality bait list.csv LAKE...    what survives of the most used tags
python -m benchmarks.label_quality steady LAKE              verdicts from a few posts a subject
python -m benchmarks.label_quality unread LAKE...           bait and things kept when no word can be read
python -m benchmarks.label_quality spam POSTS               planted spam found among tags that are no words

list.csv has the columns tag and kind, which is `bait` or `visible`.
"""

import argparse
import csv
import tempfile
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from string import ascii_lowercase, digits
from typing import Any, get_args

import numpy as np
import pyarrow as pa

from benchmarks.planted_spam import Spam, generate, store_posts
from tagmill.algorithms.bags import Bags
from tagmill.cli.output import print_records
from tagmill.features.images.spec import IMAGES
from tagmill.features.labels.evaluation import evaluate_labels
from tagmill.features.labels.spec import CLASSES
from tagmill.features.tags.bait import Counts, Spread, are_searched, reads_as_bait, score_stophashtags
from tagmill.features.tags.spec import POST_TAG_IDS, VOCABULARY
from tagmill.features.tags.subjects import Subjects
from tagmill.features.tags.usage import Usage, bait_and_things, count_common
from tagmill.lake.publications import published
from tagmill.lake.store import Lake
from tagmill.lake.tables import POSTS
from tagmill.pipeline.runner import run_jobs
from tagmill.readers.answers import read_right_labels
from tagmill.settings import load_settings
from tagmill.spec.registry import JOBS
from tagmill.text.user_lists import WantedClass
from tagmill.text.vocabulary import in_id_order

TOP_TAGS = 200
FEWEST_PHOTOS = 10
WRONG_SHARE = 0.2
POSTS_A_SUBJECT = (35, 100, 300)
GEORGIAN = {ord(letter): 0x10D0 + place for place, letter in enumerate(ascii_lowercase + digits)}

# A tag survives if it gives a kept label on most of its posts.
_SURVIVAL = f"""
    SELECT tag, avg(kept::INT) > 0.5 FROM (
        SELECT tag, bool_or(kept) AS kept FROM labels SEMI JOIN (FROM vocabulary WHERE tag_id < {TOP_TAGS})
        USING (tag) GROUP BY tag, post_id
    ) GROUP BY tag ORDER BY tag
"""
_USES_KEPT = """
    SELECT is_bait, avg(kept::INT), avg(is_stop::INT)
    FROM (SELECT tag, bool_or(kept) AS kept FROM labels WHERE origin = 'owner' GROUP BY tag, post_id)
    JOIN truth USING (tag) JOIN stophashtags USING (tag) GROUP BY ALL ORDER BY ALL
"""


def against_gold(lake: Lake, gold: pa.Table) -> list[dict[str, Any]]:
    """On all posts, and on those with even and odd ids. Designs were compared on the even ones."""
    is_even = np.array([post[-1] in "02468" for post in gold["post_id"].to_pylist()])
    parts = {"all": gold, "even": gold.filter(is_even), "odd": gold.filter(~is_even)}
    return [
        {"ids": ids} | row for ids, part in parts.items() for row in evaluate_labels(lake.connect(), part)
    ]


def on_photos(lake: Lake, gold: pa.Table) -> list[dict[str, Any]]:
    """On the tagged photos, over the concepts that enough of them show."""
    db = lake.connect()
    db.register("gold", gold)
    query = f"""
        FROM gold SEMI JOIN (FROM posts WHERE len(tags) > 0) USING (post_id)
        QUALIFY count(*) OVER (PARTITION BY label) >= {FEWEST_PHOTOS}
    """
    return against_gold(lake, db.sql(query).to_arrow_table())


def plant_wrong_tags(folders: Lake, lake: Lake) -> None:
    """Fill `lake` with the photos of class folders, each tagged with its folder or, by chance, another."""
    posts, rng = folders.load(POSTS).sort_by("post_id"), np.random.default_rng(0)
    names, right = np.unique(posts["subject"].to_pylist(), return_inverse=True)
    shift = rng.integers(1, len(names), len(posts)) * (rng.random(len(posts)) < WRONG_SHARE)
    tags = pa.array([[name] for name in names[(right + shift) % len(names)].tolist()])
    lake.replace(POSTS, posts.set_column(posts.column_names.index("tags"), "tags", tags))
    lake.replace(
        CLASSES,
        pa.Table.from_pylist([WantedClass(name, [], [])._asdict() for name in names.tolist()], CLASSES.arrow),
    )
    lake.replace(IMAGES, folders.load(IMAGES))


def against_folders(lake: Lake) -> list[dict[str, Any]]:
    """How many labels are the folder's, and the accuracy of a nearest-photo model taught by them.

    That model copies every wrong label, so it loses more than one that averages them away.
    """
    query = """
        SELECT subject, tags[1] AS tag, labels, split, embedding
        FROM posts JOIN dataset USING (post_id) JOIN images USING (post_id)
        WHERE reason IS DISTINCT FROM 'copy' ORDER BY md5(post_id)
    """
    photos = lake.connect().sql(query).df()
    vectors, right = np.stack(photos.embedding), photos.subject.to_numpy()
    cosines = vectors @ vectors.T - 2 * np.eye(len(photos))
    cleaned = np.where(photos.split.notna(), [next(iter(labels), "") for labels in photos.labels], "")
    rows = []
    for name, labels in {"folders": right, "planted tags": photos.tag.to_numpy(), "dataset": cleaned}.items():
        has = labels != ""
        guessed = labels[has][cosines[:, has].argmax(axis=1)]
        shares = {
            "right": np.mean(labels[has] == right[has]),
            "nearest-photo accuracy": np.mean(guessed == right),
        }
        rows.append({"labels": name, "photos": int(has.sum())} | shares)
    return rows


def planted(folders: Lake) -> list[dict[str, Any]]:
    config = load_settings()
    with tempfile.TemporaryDirectory() as scratch:
        lake = Lake(Path(scratch), config.spark)
        plant_wrong_tags(folders, lake)
        run_jobs(lake, config, [JOBS["dataset"]])
        return against_folders(lake)


def survivors(lake: Lake, path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8") as file:
        kinds = {row["tag"]: row["kind"] for row in csv.DictReader(file)}
    survives = dict(lake.connect().sql(_SURVIVAL).fetchall())
    rows = []
    for kind, mistake, is_wrong in (("bait", "bait survives", True), ("visible", "things lost", False)):
        tags = [tag for tag in survives if kinds.get(tag) == kind]
        wrong = [tag for tag in tags if survives[tag] == is_wrong]
        rows.append(
            {"lake": lake.root.name, "mistake": mistake, "count": len(wrong), "of": len(tags), "tags": wrong}
        )
    return rows


def with_letters_replaced(source: Lake) -> Iterator[dict[str, Any]]:
    """The uses of bait and of things, by the lexicon, that give a kept label in Georgian letters."""
    config, vocabulary = load_settings(), source.load(VOCABULARY)
    posts = source.load(POSTS, ["post_id", "user_id", "subject", "tags"])
    tags = Bags.from_text(posts["tags"], vocabulary["tag"].combine_chunks())
    replaced = _replace_letters(vocabulary["tag"])
    posts = posts.drop_columns("tags").append_column("tags", tags.to_arrow(replaced.take(tags.ids)))
    subjects = _replace_letters(posts["subject"])
    is_bait, is_thing = bait_and_things(vocabulary)
    truth = pa.table({"tag": replaced, "is_bait": is_bait}).filter(is_bait | is_thing)
    for has_subjects in sorted({False, subjects.null_count < len(posts)}):
        with tempfile.TemporaryDirectory() as scratch:
            lake, bare = Lake(Path(scratch), config.spark), posts.drop_columns("subject")
            store_posts(lake, bare.append_column("subject", subjects) if has_subjects else bare)
            run_jobs(lake, config, [JOBS["labels"]])
            db = lake.connect()
            db.register("truth", truth)
            for bait, kept, stopped in db.sql(_USES_KEPT).fetchall():
                names = {"lake": source.root.name, "subjects": has_subjects}
                yield names | {"uses of": "bait" if bait else "things", "kept": kept, "stopped": stopped}


def _replace_letters(texts: pa.ChunkedArray) -> pa.Array:
    return pa.array([text and text.lower().translate(GEORGIAN) for text in texts.to_pylist()], pa.string())


def planted_spam(posts: int) -> Iterator[dict[str, Any]]:
    """On other generated posts than the weights were fitted to."""
    config = load_settings()
    query = """
        SELECT tag[1] = 's', count(*), avg(is_stop::INT), sum(posts * is_stop::INT) / sum(posts)
        FROM stophashtags JOIN vocabulary USING (tag) GROUP BY ALL ORDER BY ALL
    """
    for spam, has_subjects in product(get_args(Spam), (False, True)):
        with tempfile.TemporaryDirectory() as scratch:
            lake, generated = Lake(Path(scratch), config.spark), generate(posts, spam, seed=1)
            store_posts(lake, generated if has_subjects else generated.drop_columns("subject"))
            run_jobs(lake, config, [JOBS["stophashtags"]])
            for is_spam, tags, flagged, uses in lake.connect().sql(query).fetchall():
                names = {"spam": spam, "subjects": has_subjects, "kind": "spam" if is_spam else "content"}
                yield names | {"tags": tags, "flagged": flagged, "uses flagged": uses}


def steadiness(lake: Lake) -> list[dict[str, Any]]:
    """The share of the most used tags whose verdict is the same from a sample as from all posts."""
    vocabulary = in_id_order(lake.load(VOCABULARY))
    posts = lake.load(POST_TAG_IDS).sort_by("post_key")
    names, subject = np.unique([found[0] for found in posts["subjects"].to_pylist()], return_inverse=True)
    subjects = Subjects(pa.array(names))

    def verdicts(most: int) -> dict[str, np.ndarray]:
        rows = np.concatenate([np.flatnonzero(subject == one)[:most] for one in range(len(names))])
        under, tags = Bags.of_sizes(np.ones_like(rows), subject[rows]), Bags.from_arrow(posts["tag_ids"])
        spread = Spread.count(under, tags.take(rows), len(names), reads_as_bait(vocabulary))
        usage = Usage.count(posts.take(rows), count_common(vocabulary))
        counts = Counts(subjects, spread, usage, are_searched(vocabulary, subjects.names, len(posts)))
        scores, _ = score_stophashtags(
            counts, vocabulary, frozenset(), frozenset(), load_settings().stophashtags
        )
        return {name: scores[name].to_numpy()[:TOP_TAGS] for name in ("is_stop", "published_stop")}

    whole = verdicts(len(posts))
    return [
        {"posts_a_subject": most}
        | {name: float(np.mean(flags == whole[name])) for name, flags in verdicts(most).items()}
        for most in POSTS_A_SUBJECT
    ]


def main() -> None:
    def open_lake(root: str) -> Lake:
        return published(Lake(Path(root), load_settings().spark))

    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=["gold", "photos", "planted", "bait", "steady", "unread", "spam"])
    parser.add_argument("paths", nargs="+")
    arguments = parser.parse_args()
    match arguments.what, arguments.paths:
        case "gold", [lake, gold]:
            rows = against_gold(open_lake(lake), read_right_labels(Path(gold)))
        case "photos", [lake, gold]:
            rows = on_photos(open_lake(lake), read_right_labels(Path(gold)))
        case "planted", [lake]:
            rows = planted(open_lake(lake))
        case "bait", [listed, *lakes]:
            rows = [row for lake in lakes for row in survivors(open_lake(lake), Path(listed))]
        case "steady", [lake]:
            rows = steadiness(open_lake(lake))
        case "unread", lakes:
            rows = [row for lake in lakes for row in with_letters_replaced(open_lake(lake))]
        case "spam", [posts]:
            rows = list(planted_spam(int(posts)))
        case _:
            parser.error("wrong number of paths")
    print_records(rows, "table")


if __name__ == "__main__":
    main()
