"""Score the crowd's ballots and its voters, by every method."""

import operator
from collections.abc import Callable
from functools import cache, partial, reduce
from pathlib import Path
from typing import Any

import pyarrow as pa

from tagmill.cli import submit
from tagmill.errors import InputError
from tagmill.features.crowd.ballot_batch import BallotBatch, number_ballots
from tagmill.features.crowd.baselines import voter_hubs
from tagmill.features.crowd.cleaning import VoteWords, distinct_votes
from tagmill.features.crowd.counts import Names
from tagmill.features.crowd.methods import GRAPH_METHODS, fit_graph_methods, fit_methods
from tagmill.features.crowd.spec import BALLOTS, VOTE_SCORES, VOTERS
from tagmill.features.crowd.storage import parallelizer, read_ballots
from tagmill.lake.staging import stage, staged, staging_folder
from tagmill.lake.store import Lake
from tagmill.readers.ballots import LISTS
from tagmill.settings import Settings
from tagmill.spark.batches import sum_with
from tagmill.spark.threads import Partitions, Threads
from tagmill.text.lexicon import load_lexicon
from tagmill.text.reading import TagReader
from tagmill.text.user_lists import read_word_lists


def run(lake: Lake, config: Settings) -> dict[str, Any]:
    settings, distribute = config.crowd, parallelizer(lake, lake.rows(BALLOTS))
    ballots = distribute(lake.files(BALLOTS)).map(read_ballots)
    has_own_words = any(ballots.map(lambda rows: rows["own_words"].null_count < len(rows)).collect())

    @cache
    def words() -> VoteWords:
        parts = ballots.map(lambda rows: distinct_votes(rows, *LISTS)).collect()
        return VoteWords.of(
            pa.concat_arrays(parts).unique(), TagReader(load_lexicon(), read_word_lists(config))
        )

    def prepare(ballots: Partitions) -> tuple[Names, Partitions]:
        # Mapped files, where Spark's cache would carry every vote through the JVM on every pass.
        names = Names.union(ballots.map(Names.of).collect())
        files = ballots.map(lambda rows: _stage_batch(rows, names, folder)).collect()
        return names, distribute(files).map(lambda file: BallotBatch.unpacked(staged(file)))

    with staging_folder(lake.root, "crowd") as folder:
        names, batches = prepare(ballots.map(words().agreed_votes) if has_own_words else ballots)
        if not len(names.tags):
            for table in (VOTE_SCORES, VOTERS):
                lake.replace(table, table.arrow.empty_table())
            return {"voters": 0}
        methods = fit_methods(partial(_total, batches), names, settings)
        scores, voters = batches.flatMap(methods.scores), methods.voters()
        spammers = int(methods.default.spammers().sum())
        details = {"voters": len(names.voters), "spammers": spammers} | methods.default.details

        if set(settings.methods) & set(GRAPH_METHODS):
            clean = settings.clean == "always"
            if settings.clean == "auto" and not methods.default.single:
                clean = words().are_mostly_words(names.tags)
            if clean or has_own_words:
                names, batches = prepare(ballots.map(partial(words().every_vote, clean_ticks=clean)))
            if not len(names.tags):
                raise InputError("No vote has a word of three letters. Set crowd.clean to auto.")
            graphs = fit_graph_methods(
                methods,
                partial(_total, batches),
                names,
                settings,
                lambda ticks: voter_hubs(lake.spark.sparkContext, ticks),
            )
            if graphs.fitted:
                scores = scores.union(batches.flatMap(partial(graphs.scores, cleaned=clean)))
                voters = pa.concat_tables([voters, graphs.voters()])
            if graphs.folkrank_needs_mb:
                details["folkrank_needs_mb"] = graphs.folkrank_needs_mb
        lake.replace(VOTE_SCORES, scores)
    lake.replace(VOTERS, voters)
    return details


def _stage_batch(ballots: pa.Table, names: Names, folder: Path) -> str:
    return stage(BallotBatch.of(number_ballots(ballots, *names)).packed(), folder)


def _total(batches: Any, kernel: Callable[[BallotBatch, Any], Any], model: Any) -> Any:
    if isinstance(batches, Threads):
        return reduce(operator.add, batches.map(lambda part: kernel(part, model)))
    return sum_with(batches, kernel, model, lambda: None)


def describe(lake: Lake, details: dict[str, Any]) -> list[str]:
    if not details["voters"]:
        return []
    warnings = [] if details["converged"] else ["The default did not converge; raise crowd.passes"]
    voters = f"Voters: {details['voters']:,}, of whom {details['spammers']:,} look like spammers"
    lines = [f"{voters}; read as {details['choice']} choice", *warnings]
    if needs := details.get("folkrank_needs_mb"):
        lines.append(
            f"FolkRank was left out, as it could need {needs:,} MB. To score it anyway: "
            f"tagmill crowd --set crowd.folkrank_mb={needs}"
        )
    return lines


if __name__ == "__main__":
    submit(__file__)
