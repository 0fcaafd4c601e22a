"""Wrong senses on invented posts, alone in a lake or among real ones.

python -m benchmarks.sense_quality benchmarks/sense_posts/held_out.jsonl [--among posts.csv]

Each line has a post's `text`, the labels that it must `never` keep and those that it should `keep`. The posts
in sense_posts/ are model-labelled. The method was developed on `examples` and `development`. `held_out` was
written afterwards: once anything is tuned on it, it needs replacing.
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from tagmill.cli.output import print_records
from tagmill.lake.store import Lake
from tagmill.settings import load_settings

PREFIX = "case"


def read_cases(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def mistakes(cases: list[dict[str, Any]], kept: list[set[str]]) -> list[dict[str, Any]]:
    """The posts that keep a wrong label or lose a right one."""
    rows = (
        {
            "text": case["text"],
            "wrong": sorted(labels & {*case["never"]}),
            "lost": sorted({*case["keep"]} - labels),
        }
        for case, labels in zip(cases, kept, strict=True)
    )
    return [row for row in rows if row["wrong"] or row["lost"]]


def label_cases(cases: list[dict[str, Any]], among: Path | None, folder: Path) -> list[set[str]]:
    """The kept labels of each case, by the command line."""
    with (folder / "cases.csv").open("w", newline="", encoding="utf-8") as file:
        rows = ((f"{PREFIX}{number}", case["text"]) for number, case in enumerate(cases))
        csv.writer(file).writerows([("post_id", "tags"), *rows])
    files = [folder / "cases.csv", among] if among else [folder / "cases.csv"]
    for command in (*(["ingest", str(path)] for path in files), ["labels"]):
        subprocess.run(
            [sys.executable, "-m", "tagmill", *command, "--lake", str(folder / "lake")],
            check=True,
            stdout=subprocess.DEVNULL,
        )
    db = Lake(folder / "lake", load_settings().spark).connect()
    kept = dict(db.sql("SELECT post_id, list(label) FROM labels WHERE kept GROUP BY ALL").fetchall())
    return [set(kept.get(f"{PREFIX}{number}", ())) for number in range(len(cases))]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cases", type=Path)
    parser.add_argument("--among", type=Path, help="a file of real posts to put in the same lake")
    arguments = parser.parse_args()
    cases = read_cases(arguments.cases)
    with tempfile.TemporaryDirectory() as scratch:
        rows = mistakes(cases, label_cases(cases, arguments.among, Path(scratch)))
    print_records(rows, "table")
    wrong, lost = sum(bool(row["wrong"]) for row in rows), sum(len(row["lost"]) for row in rows)
    right = sum(len(case["keep"]) for case in cases)
    print(f"A wrong label on {wrong} of {len(cases)} posts; {lost} of {right} right labels lost.")


if __name__ == "__main__":
    main()
