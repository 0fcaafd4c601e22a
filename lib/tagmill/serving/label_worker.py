"""The process that answers `POST /api/label`: `python -m tagmill.serving.label_worker LAKE`.

It reads a line of JSON for each post, and writes a line of an HTTP status and a body. The posts that are
waiting are labelled together, which takes little longer than one does.
"""

import sys
import traceback
from contextlib import suppress
from functools import cache
from io import BufferedReader
from typing import cast

import msgspec

from tagmill.errors import InputError
from tagmill.features.labels.stored.answers import answer_posts, waiting_lines
from tagmill.features.labels.stored.labeller import StoredLabeller
from tagmill.features.labels.stored.manifest import NoLabeller
from tagmill.features.labels.stored.posts import Post
from tagmill.serving.errors import FAILED

_open = cache(StoredLabeller)


def main(lake: str) -> None:
    for caption in ("#dog #zzqx", "#LoadTheLoopsNow #perrosfelicesya"):  # no user should wait for the loading
        _answer(lake, [msgspec.json.encode({"text": caption})])
    with suppress(ConnectionError):  # the server has gone
        for lines in waiting_lines(cast(BufferedReader, sys.stdin.buffer)):
            for status, body in _answer(lake, [line for line in lines if line]):
                sys.stdout.buffer.write(b"%d %b\n" % (status, msgspec.json.encode(body)))
            sys.stdout.buffer.flush()


def _answer(lake: str, lines: list[bytes]) -> list[tuple[int, object]]:
    try:
        posts = [msgspec.json.decode(line, type=Post) for line in lines]
        answers = answer_posts(_open(lake), posts, with_unsure=False)
    except NoLabeller as error:
        return [(409, {"error": str(error)})] * len(lines)
    except Exception:  # others' requests are waiting behind these
        traceback.print_exc()
        return [(500, {"error": FAILED})] * len(lines)
    return [(400, {"error": str(each)}) if isinstance(each, InputError) else (200, each) for each in answers]


if __name__ == "__main__":
    main(*sys.argv[1:])
