"""The command that serves the pages and the JSON API."""

import signal
import sys
from argparse import Namespace
from contextlib import suppress
from ipaddress import ip_address

from tagmill.cli.opening import open_lake
from tagmill.serving.live import LiveLake
from tagmill.serving.server import build_server, listen


def serve(arguments: Namespace) -> None:
    lake, config = open_lake(arguments)
    with listen(config.serve) as listener:
        live = LiveLake(lake, config)
        host, port = listener.getsockname()[:2]
        address = ip_address(host)
        shown = "localhost" if address.is_unspecified else f"[{host}]" if address.version == 6 else host
        print(f"Serving {lake.root} at http://{shown}:{port}/", flush=True)
        if not address.is_loopback:
            _tell(f"There is no login: whoever can reach {host} can read the posts and change their tags.")
        if live.index.suggester is None:
            _tell(f"{live.index.why_none} Suggestions then start by themselves.")
        _tell("Ctrl+C stops it.")
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that temporary files are cleared
        with live.watched(), suppress(KeyboardInterrupt):
            build_server(live).run([listener])


def _tell(line: str) -> None:
    print(line, file=sys.stderr)
