"""A process that answers `POST /api/suggest`: `python -m tagmill.serving.suggest_worker LAKE`.

It reads a line of `Suggester.suggest`'s arguments as JSON, and writes a line of an HTTP status and a body.
It loads little more than NumPy and Numba, and all such processes share the pages of the mapped index.
"""

import sys
import time
import traceback
from contextlib import suppress
from threading import Thread

import msgspec

from tagmill.errors import InputError
from tagmill.locations import locate
from tagmill.serving.errors import FAILED, HttpError
from tagmill.serving.index import REFRESH_SECONDS, LiveIndex


def main(lake: str) -> None:
    index = LiveIndex(locate(lake))
    Thread(target=_watch, args=[index], daemon=True).start()
    if suggester := index.suggester:  # a second query loads the compiled loops, which no user should wait for
        suggester.suggest([suggestion.tag for suggestion in suggester.suggest([], method="pop")])
    with suppress(ConnectionError):  # the server has gone
        for line in sys.stdin.buffer:
            status, body = _answer(index, line)
            sys.stdout.buffer.write(b"%d %b\n" % (status, msgspec.json.encode(body)))
            sys.stdout.buffer.flush()


def _answer(index: LiveIndex, line: bytes) -> tuple[int, object]:
    try:
        suggestions = index.require().suggest(**msgspec.json.decode(line))
    except InputError as error:
        return error.status if isinstance(error, HttpError) else 400, {"error": str(error)}
    except Exception:  # others' requests are waiting behind this one
        traceback.print_exc()
        return 500, {"error": FAILED}
    return 200, {"suggestions": [{"tag": tag, "score": score} for tag, score in suggestions]}


def _watch(index: LiveIndex) -> None:
    while True:
        time.sleep(REFRESH_SECONDS)
        with suppress(Exception):  # the server refreshes too, and reports what is wrong
            index.refresh()


if __name__ == "__main__":
    main(*sys.argv[1:])
