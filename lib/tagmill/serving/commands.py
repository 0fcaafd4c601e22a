"""`tagmill serve` and `tagmill search`. Search starts quickly, so it does not import the server."""

import re
import secrets
import signal
import sys
from argparse import Namespace
from contextlib import suppress
from ipaddress import ip_address

from tagmill.cli.context import open_lake
from tagmill.cli.output import print_rows, printable
from tagmill.lake.publications import published
from tagmill.serving.search import Found, search_posts, tabulate
from tagmill.serving.snapshot import Snapshot
from tagmill.serving.view import View


def search(arguments: Namespace) -> None:
    lake, config = open_lake(arguments)
    lake = published(lake)
    view = View(Snapshot(lake, config)).with_edits_of(lake)
    # The shell has taken the quotation marks from -"hot dog".
    words = " ".join(re.sub(r'^ -([^"]*)$', r'-"\1"', word) for word in arguments.words)
    photo = arguments.photo.read_bytes() if arguments.photo else None
    found = search_posts(
        view, words, like=arguments.like, photo=photo, method=arguments.method, count=arguments.k
    )
    print_rows(*tabulate(view, found, is_by_photo=bool(arguments.like or photo)), arguments.format)
    _tell(printable(_summary(found)))


def _summary(found: Found) -> str:
    parts = [f"{len(found.posts):,} of {found.total:,} posts" if found.total else "No post matches"]
    if labels := [*found.labels, *(f"not {label}" for label in found.excluded)]:
        parts.append(f"Read as: {', '.join(labels)}")
    if found.is_partial:
        parts.append("No post has every word, so these have some")
    return ". ".join(parts) + "."


def serve(arguments: Namespace) -> None:
    from tagmill.serving.live import LiveLake
    from tagmill.serving.server import build_server, listen

    lake, config = open_lake(arguments)
    with listen(config.serve) as listener:
        live = LiveLake(lake, config, lambda: open_lake(arguments)[1])
        host, port = listener.getsockname()[:2]
        address = ip_address(host)
        shown = "localhost" if address.is_unspecified else f"[{host}]" if address.version == 6 else host
        token = config.serve.token or secrets.token_hex(24)
        # A service's output goes to a log, so a token that outlasts the process is not printed.
        query = "" if config.serve.token else f"?token={token}"
        print(f"Serving {lake.root} at http://{shown}:{port}/{query}", flush=True)
        if config.serve.token:
            _tell("It needs the token that is set in serve.token: add ?token=TOKEN to the address.")
        if not address.is_loopback:
            _tell("Traffic is not encrypted, the token included. Use an SSH tunnel or an HTTPS proxy.")
        if live.index.suggester is None:
            _tell(f"{live.index.why_none} Suggestions then start by themselves.")
        _tell("Ctrl+C stops it.")
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that temporary files are cleared
        with live.watched(), suppress(KeyboardInterrupt):
            build_server(live, token, preload=True).run([listener])


def _tell(line: str) -> None:
    print(line, file=sys.stderr)
