"""The commands for working with a crowd."""

import argparse
from pathlib import Path

from tagmill.cli.options import CROWD, Commands, count, pair, positive
from tagmill.locations import locate


def declare(commands: Commands) -> None:
    _add_task_options(commands.add(CROWD, "tasks", "voting:tasks", "write a job for a crowd"))
    votes = commands.add(CROWD, "votes", "voting:votes", "read a crowd's votes and score them")
    votes.add_argument("exports", nargs="+", type=locate, metavar="FILE", help="files or folders of votes")
    votes.add_argument(
        "--column", dest="named", type=pair, action="append", metavar="NAME=THEIRS", help="as tag=answer"
    )
    commands.add(CROWD, "crowd", "voting:votes", "score the lake's votes again, as with other settings")

    for what, summary in {
        "votes": "each way of scoring votes, against right answers",
        "descriptiveness": "how well owners' tags describe their photos",
        "clouds": "whether people can guess a topic's subject",
        "aspects": "how people group a photo's tags",
        "relevance": "a ranking, by people's judgements",
    }.items():
        evaluation = commands.add_evaluation(what, "evaluating:evaluate", summary)
        add = evaluation.add_argument
        add("--gold", type=Path, metavar="FILE", help="the right answers")
        add("--answers", nargs="+", type=Path, metavar="FILE", help="a crowd's export")
        add("--by", choices=["person", "photo", "tag"], help="descriptiveness, for each one")
        _add_ranking_options(evaluation)


def _add_task_options(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("kind", nargs="?", choices=["labels", "clouds", "aspects", "relevance"], default="labels")
    add("--label-studio", type=Path, metavar="DIR", help="write tasks.json and interface.xml here")
    add("-n", dest="count", type=positive, default=200, metavar="N", help="photos or topics to ask (200)")
    add("--choices", type=int, choices=[4, 8], default=8, help="tags to offer for a photo (8)")
    add("--checks", type=count, default=10, metavar="PERCENT", help="check questions to add (10)")
    add("--depth", type=positive, default=5, metavar="N", help="ranks to have judged in each group (5)")
    add("--image-url", type=pair, metavar="FOLDER=URL", help="where voters can see the local photos")
    add("--seed", default="", metavar="TEXT", help="gives other decoys and another order")
    _add_ranking_options(command)


def _add_ranking_options(command: argparse.ArgumentParser) -> None:
    add = command.add_mutually_exclusive_group().add_argument
    add("--ranking", type=Path, metavar="FILE", help="for relevance: a table of group, post_id, rank")
    add("--query", metavar="SQL", help="the same, from the lake")
