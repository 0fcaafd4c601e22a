"""How commands and their options are declared. A handler is named `module:function`, and imported on use.

An option whose `dest` is a setting's name, such as `dataset.per_class`, changes that setting.
A command's default `around` names a context manager of (lake, jobs, arguments), in which its jobs run.
"""

import argparse
import re
from collections.abc import Container
from pathlib import Path
from typing import Any

from tagmill.locations import locate
from tagmill.spec.job import Job

# The headings of --help, in their order.
LABELLING = "from posts to labels"
SELECTING = "from labels to a training set"
TRAINING = "from a training set to a model"
SUGGESTING = "suggesting tags"
USES = "other uses of a lake"
CROWD = "working with a crowd"
STAGES = "single stages of `run`"
CHECKING = "checking"
UPKEEP = "maintenance"
GROUPS = (LABELLING, SELECTING, TRAINING, SUGGESTING, USES, CROWD, STAGES, CHECKING, UPKEEP)


class _CommandParser(argparse.ArgumentParser):
    """Where a command's default `takes_minus_words` is set, -kitten is a word, and not -k with a value."""

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        if self.get_default("takes_minus_words"):
            args = [f" {arg}" if re.match(r"-(?!-|h$|k(=?-?\d+)?$)[^\d]", arg) else arg for arg in args]
        return super().parse_known_args(args, namespace)


class Commands:
    def __init__(self, parser: argparse.ArgumentParser, jobs: Container[str]) -> None:
        self._jobs = jobs
        self._commands = parser.add_subparsers(
            dest="command",
            metavar="COMMAND",
            required=True,
            help=argparse.SUPPRESS,
            parser_class=_CommandParser,
        )
        self._lines: dict[str, list[str]] = {group: [] for group in GROUPS}
        evaluate = self.add(CHECKING, "evaluate", "", "score results against right answers or held-out posts")
        self._evaluations = evaluate.add_subparsers(dest="what", metavar="WHAT", required=True)

    def __getitem__(self, name: str) -> argparse.ArgumentParser:
        return self._commands.choices[name]

    def add(
        self, group: str, name: str, handler: str, summary: str, quick: bool = False
    ) -> argparse.ArgumentParser:
        """A `quick` command answers within a second, and runs without pandas."""
        self._lines[group].append(f"  {name:<14}{summary}")
        command = self._commands.add_parser(name, prog=f"tagmill {name}", description=_sentence(summary))
        command.set_defaults(handler=handler, quick=quick)
        _add_shared_options(command)
        command.set_defaults(lake="lake", config=None, set=[], around=None, format="table", publishing=True)
        if name in self._jobs or name == "run":
            command.add_argument(
                "--no-publish",
                dest="publishing",
                action="store_false",
                help="leave that to `tagmill publish`",
            )
        return command

    def add_job(
        self, group: str, job: Job, handler: str = "tagmill.cli.jobs:stage"
    ) -> argparse.ArgumentParser:
        """Declare a job's own command. The default handler just runs the job."""
        return self.add(group, job.name, handler, job.summary)

    def add_evaluation(self, name: str, handler: str, summary: str) -> argparse.ArgumentParser:
        """Declare `tagmill evaluate NAME`."""
        command = self._evaluations.add_parser(
            name, prog=f"tagmill evaluate {name}", help=summary, description=_sentence(summary)
        )
        command.set_defaults(handler=handler)
        _add_shared_options(command)
        return command

    def overview(self) -> str:
        return "\n\n".join("\n".join([f"{title}:", *lines]) for title, lines in self._lines.items() if lines)


def _sentence(summary: str) -> str:
    return f"{summary[0].upper()}{summary[1:]}."


def _add_shared_options(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group(
        "options of every command", argument_default=argparse.SUPPRESS
    ).add_argument
    add("--lake", type=locate, metavar="DIR", help="the tables' folder or address (./lake)")
    add("--config", type=Path, metavar="FILE", help="a TOML file of settings")
    add("--set", type=pair, action="append", metavar="KEY=VALUE", help="change one setting")
    add("--format", choices=["table", "csv", "json"], help="how results are printed")


def pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text} has no = in it")
    return name.strip(), value


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not a whole number above 0")
    return int(text)


def count(text: str) -> int:
    return 0 if text == "0" else positive(text)
