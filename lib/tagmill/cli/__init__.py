"""The `tagmill` command. Heavy imports wait until a command needs them."""

import io
import os
import pkgutil
import re
import runpy
import sys
from collections.abc import Sequence
from pathlib import Path

from tagmill.cli.arguments import build_parser
from tagmill.errors import InputError, input_error_in

# A view of a table that cannot be read raises the refusal, and a file can go while DuckDB reads it.
_FROM_DUCKDB = re.compile(r"(?:Invalid Input|IO) Error: (.*)")


class _WithoutPandas:
    """Arrow and DuckDB import pandas wherever they find it: a third of a quick command's time."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # tags come in every script, whatever the locale
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        arguments = build_parser().parse_args(argv)
        if argv is None and arguments.quick:
            sys.meta_path.insert(0, _WithoutPandas())
        pkgutil.resolve_name(arguments.handler)(arguments)
    except InputError as error:
        return _fail(str(error), 2)
    except KeyboardInterrupt:
        return _fail("Interrupted. Run the command again to finish.", 130)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Exception as error:
        if mistake := input_error_in(error):
            return _fail(str(mistake), 2)
        if "No space left on device" in str(error):
            return _fail("The disk is full. No table is damaged: make room and run the command again.", 1)
        if unreadable := _FROM_DUCKDB.match(str(error)):
            return _fail(unreadable[1], 2)
        if isinstance(error, OSError) and error.filename:
            return _fail(f"{error.filename}: {error.strerror}.", 2)
        raise
    return 0


def _fail(message: str, status: int) -> int:
    print(f"tagmill: {message}", file=sys.stderr)
    return status


def submit(file: str) -> None:
    """Run a job's file, handed to spark-submit, as the command of the same name."""
    if "CONTAINER_ID" in os.environ:  # YARN fails a driver of its own that starts no Spark within 100 s
        from tagmill.settings import load_settings
        from tagmill.spark.session import start_spark

        start_spark(load_settings().spark)
    sys.argv.insert(1, Path(file).stem)
    runpy.run_module("tagmill", run_name="__main__")
