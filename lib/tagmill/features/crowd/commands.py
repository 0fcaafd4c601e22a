"""The commands that give work to a crowd, take its votes back, and score its answers."""

import json
import sys
from argparse import Namespace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import pyarrow as pa
from msgspec.structs import replace

from tagmill.cli.context import open_published, open_reader, open_to_run
from tagmill.cli.output import print_records
from tagmill.errors import InputError
from tagmill.features.crowd.spec import BALLOTS, VoteSettings

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


def votes(arguments: Namespace) -> None:
    from tagmill.cli.jobs import jobs_for, run_in
    from tagmill.features.labels.spec import LABELS
    from tagmill.spec.registry import JOBS

    lake, config = open_to_run(arguments)
    files = [str(file.absolute()) for file in vars(arguments).get("exports", [])] or config.votes.files
    columns = config.votes.columns | dict(vars(arguments).get("named") or [])
    if not files and not lake.exists(BALLOTS):
        raise InputError(f"There are no votes in {lake.root}. Give files to `tagmill votes`.")
    exists = {"labels": lake.exists(LABELS), "report": (lake.root / "report.html").exists()}
    jobs = jobs_for(arguments, "crowd", [name for name in exists if exists[name]])
    if files:
        jobs = [JOBS["votes"], *jobs]
    run_in(lake, replace(config, votes=VoteSettings(files, columns, config.votes.source)), jobs, arguments)


def tasks(arguments: Namespace) -> None:
    from tagmill.features.crowd import clouds, forms, questions, ratings
    from tagmill.readers.answers import read_gold

    db, count, seed = _connect(arguments), arguments.count, arguments.seed
    match arguments.kind:
        case "labels":
            asked = questions.label_tasks(db, count, arguments.choices, arguments.checks / 100, seed)
        case "clouds":
            asked = clouds.cloud_tasks(db, count, seed)
        case "cloud-pairs":
            gold = read_gold(arguments.gold) if arguments.gold else None
            asked = clouds.paired_cloud_tasks(db, gold, count, seed)
        case "ratings" | "likeness":
            shown = 2 if arguments.kind == "likeness" else 1
            asked = ratings.rating_tasks(db, _ranking(arguments), arguments.depth, shown, seed)
        case "aspects":
            asked = questions.aspect_tasks(db, count, seed)
        case _:
            asked = questions.relevance_tasks(db, _ranking(arguments), arguments.depth, seed)
    _map_image_urls(asked, arguments.image_url)
    if not (folder := arguments.label_studio):
        print_records(forms.table_rows(asked) if arguments.format == "csv" else asked, arguments.format)
        return
    written = {
        folder / "tasks.json": json.dumps(forms.label_studio_tasks(asked), ensure_ascii=False, indent=1),
        folder / "interface.xml": forms.label_studio_interface(arguments.kind),
    }
    for path in filter(Path.exists, written):
        raise InputError(f"{path} exists. Choose another folder, or move it.")
    folder.mkdir(parents=True, exist_ok=True)
    for path, text in written.items():
        path.write_text(text, "utf-8")
    print_records([{"file": str(path), "tasks": len(asked)} for path in written], arguments.format)


def _map_image_urls(asked: list[dict[str, Any]], prefixes: tuple[str, str] | None) -> None:
    from tagmill.features.crowd.forms import IMAGES

    photos = [(task, name) for task in asked for name in IMAGES if name in task]
    for task, name in photos:
        if prefixes and task[name]:
            task[name] = _address(task[name], *prefixes)
    if missing := sum(not task[name] for task, name in photos):
        print(f"{missing:,} of the {len(photos):,} posts have no image to show.", file=sys.stderr)
    served = prefixes[1] if prefixes else ()  # an address on the platform's own server starts with / too
    images = (task[name] or "" for task, name in photos)
    if local := sum(Path(image).is_absolute() and not image.startswith(served) for image in images):
        print(f"{local:,} images are local files. Map them with --image-url FOLDER=URL.", file=sys.stderr)


def _address(image: str, folder: str, url: str) -> str:
    """The image under `url` if it is in `folder`. A file's name is escaped, since # or ? would end it."""
    inside = folder.rstrip("/") + "/"
    if not image.startswith(inside):
        return image
    rest = image.removeprefix(inside)
    return url + ("" if url.endswith(("/", "=")) else "/") + (rest if "://" in folder else quote(rest))


def evaluate(arguments: Namespace) -> None:
    print_records(_score_answers(arguments), arguments.format)


def _score_answers(arguments: Namespace) -> list[dict[str, Any]]:
    """The kinds of `tagmill evaluate` that concern a crowd."""
    from tagmill.algorithms import judgements
    from tagmill.features.crowd import descriptiveness, ratings
    from tagmill.features.crowd.evaluation import evaluate_votes
    from tagmill.readers.answers import GROUPS, RATINGS, read_gold, read_table

    def answered(needed: list[str], optional: tuple[str, ...] = ()) -> pa.Table:
        if not arguments.answers:
            raise InputError(f"`evaluate {arguments.what}` needs the crowd's export, as --answers FILE.")
        return read_table(arguments.answers, ["voter_id", *needed], optional)

    match arguments.what:
        case "votes" if not arguments.gold:
            raise InputError("`evaluate votes` needs --gold FILE, a table of post_id and tag.")
        case "votes":
            return evaluate_votes(_connect(arguments), read_gold(arguments.gold), open_reader(arguments))
        case "descriptiveness":
            return descriptiveness.evaluate_descriptiveness(_connect(arguments), arguments.by)
        case "clouds":
            guesses = answered(["subject", "guess"], ("topic_id", "offered"))
            return judgements.evaluate_clouds(guesses, cache(open_reader(arguments).read_text))
        case "cloud-pairs":
            guesses = answered(["subject", "made_from", "guess"], ("topic_id", "offered"))
            return judgements.compare_clouds(guesses, cache(open_reader(arguments).read_text))
        case "ratings":
            given = answered(["post_id"], ("other_id", *RATINGS))
            return ratings.evaluate_ratings(given, _ranking(arguments), arguments.depth)
        case "aspects":
            return judgements.evaluate_aspects(
                answered(["post_id", GROUPS[0]], ("offered", *GROUPS[1:])), GROUPS
            )
    return judgements.evaluate_relevance(answered(["group", "post_id", "relevant"]), _ranking(arguments))


def _ranking(arguments: Namespace) -> pa.Table:
    import duckdb

    from tagmill.features.crowd.questions import complete_ranking
    from tagmill.readers.answers import read_ranking

    if arguments.ranking:
        return complete_ranking(read_ranking(arguments.ranking), arguments.ranking.name.partition(".")[0])
    if not arguments.query:
        raise InputError("Say which photos are ranked, with --ranking FILE or --query SQL.")
    try:
        result = _connect(arguments).sql(arguments.query)
        return complete_ranking(pa.table({}) if result is None else result.to_arrow_table(), "query")
    except duckdb.Error as error:
        raise InputError(str(error)) from None


def _connect(arguments: Namespace) -> "DuckDBPyConnection":
    return open_published(arguments).connect()
