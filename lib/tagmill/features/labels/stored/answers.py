"""The JSON answer to each of some posts, for `tagmill label --queries` and the server."""

from collections.abc import Iterator, Sequence
from io import BufferedReader
from typing import Any

from tagmill.errors import InputError
from tagmill.features.labels.stored.labeller import StoredLabeller
from tagmill.features.labels.stored.manifest import NoLabeller
from tagmill.features.labels.stored.posts import Post
from tagmill.readers.limits import LINE_BYTES

READ_BYTES = 2**20

Answer = dict[str, Any] | InputError


def answer_posts(
    labeller: StoredLabeller, posts: Sequence[Post | InputError], with_unsure: bool
) -> list[Answer]:
    """They are labelled together, but a post that is refused, or already was, takes no other with it."""
    try:
        found = iter(labeller.label_each([post for post in posts if isinstance(post, Post)], with_unsure))
    except NoLabeller:
        raise
    except InputError as error:
        if len(posts) == 1:
            return [error]
        halves = posts[: len(posts) // 2], posts[len(posts) // 2 :]
        return [answer for half in halves for answer in answer_posts(labeller, half, with_unsure)]
    return [{"labels": next(found)} if isinstance(post, Post) else post for post in posts]


def waiting_lines(file: BufferedReader) -> Iterator[list[bytes]]:
    """The whole lines that have come, so that a file is labelled in batches and a pipe never waits."""
    rest = b""
    while chunk := file.read1(READ_BYTES):
        *lines, rest = (rest + chunk).split(b"\n")
        yield lines
        if len(rest) > LINE_BYTES:
            raise InputError(f"A line may have {LINE_BYTES:,} bytes at most. Write each post on its own.")
    yield [rest]
