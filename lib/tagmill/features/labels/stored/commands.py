"""`tagmill label`."""

import codecs
import sys
from argparse import Namespace
from contextlib import nullcontext
from io import BufferedReader
from pathlib import Path
from typing import cast

import msgspec

from tagmill.cli.context import open_lake
from tagmill.cli.output import print_records, print_rows
from tagmill.errors import InputError
from tagmill.features.labels.spec import Label
from tagmill.features.labels.stored.answers import answer_posts, waiting_lines
from tagmill.features.labels.stored.drift import measure_drift
from tagmill.features.labels.stored.labeller import StoredLabeller
from tagmill.features.labels.stored.posts import Post
from tagmill.recommend.query import split_tags

_POSTS = msgspec.json.Decoder(Post)
_ADVICE = 'Write a line of UTF-8 for each post, such as {"tags": ["dog"], "user_id": "7"}'


def label(arguments: Namespace) -> None:
    is_one = bool(arguments.tags or arguments.text is not None or arguments.photo)
    if is_one + (arguments.queries is not None) + arguments.status != 1:
        raise InputError("Give one of these: a post's tags, --text or --photo; --queries FILE; or --status.")
    if arguments.status:
        drift = measure_drift(*open_lake(arguments))
        if arguments.format == "table":
            print("\n".join(drift.lines()))
        else:
            print_records([drift._asdict()], arguments.format)
        return
    labeller = StoredLabeller(arguments.lake)
    if not is_one:
        _answer_queries(labeller, arguments)
        return
    photo = arguments.photo.read_bytes() if arguments.photo else None
    if photo is not None and not labeller.uses_photos:
        print("The labeller was fitted without photos, so only the tags count.", file=sys.stderr)
    tags = split_tags(arguments.tags) if arguments.tags else None
    labels = labeller.label(
        tags, text=arguments.text, user_id=arguments.user, photo=photo, with_unsure=arguments.all
    )
    print_rows(Label.__struct_fields__, map(msgspec.structs.astuple, labels), arguments.format)


def _answer_queries(labeller: StoredLabeller, arguments: Namespace) -> None:
    """A line that cannot be read ends the command, after the answers to those before it."""
    is_piped, number = arguments.queries == "-", 0
    source = "Standard input" if is_piped else arguments.queries
    with nullcontext(sys.stdin.buffer) if is_piped else Path(arguments.queries).open("rb") as file:
        for lines in waiting_lines(cast(BufferedReader, file)):
            numbered = [(at, line) for at, line in enumerate(lines, number + 1) if line.strip()]
            number += len(lines)
            posts = [_decode(line, arguments.user) for _, line in numbered]
            for (at, _), answer in zip(numbered, answer_posts(labeller, posts, arguments.all), strict=True):
                if isinstance(answer, InputError):
                    raise InputError(f"{source}, line {at}: {answer}")
                print(msgspec.json.encode(answer).decode())
            sys.stdout.flush()


def _decode(line: bytes, user_id: str | None) -> Post | InputError:
    try:
        post = _POSTS.decode(text := line.removeprefix(codecs.BOM_UTF8))
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        return InputError(f"{str(error).replace('$.', '')}. {_ADVICE}.")
    if (
        post.tags is None
        and post.text is None
        and post.embedding is None
        and not {"tags", "text"} & msgspec.json.decode(text).keys()
    ):
        return InputError(f"It has neither tags nor text. {_ADVICE}.")
    return msgspec.structs.replace(post, user_id=user_id) if user_id and post.user_id is None else post
