"""Read a crowd's files into `ballots` and `votes`. New files add to them; a repeated one changes nothing."""

from typing import Any

from tagmill.cli import submit
from tagmill.features.crowd.spec import BALLOTS, VOTES
from tagmill.features.crowd.storage import store_ballots
from tagmill.lake.store import Lake
from tagmill.pipeline.removal.withdrawal import hide_withdrawn
from tagmill.readers.ballots import find_files, open_ballots
from tagmill.readers.formats import parsed_size
from tagmill.settings import Settings


def run(lake: Lake, config: Settings) -> dict[str, Any]:
    files = find_files(config.votes.files, lake.root)
    named, source = config.votes.columns, config.votes.source
    splits = [split for file in files for split in open_ballots(file, named, source)]
    details = store_ballots(lake, splits, sum(map(parsed_size, files)))
    hide_withdrawn(lake, [VOTES, BALLOTS])
    return details


def describe(lake: Lake, details: dict[str, Any]) -> list[str]:
    return [f"Votes: {details['added']:,} added; {details['votes']:,} on {details['ballots']:,} ballots"]


if __name__ == "__main__":
    submit(__file__)
