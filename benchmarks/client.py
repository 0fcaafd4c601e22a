"""Starting a server on loopback, and asking it."""

import asyncio
import json
import re
import secrets
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil
import urllib3

from benchmarks.measure import ROOT, TAGMILL

CLIENTS = 16
TOKEN = secrets.token_hex(24)


def serve_command(lake: Path) -> list[str | Path]:
    return [TAGMILL, "serve", "--lake", lake, "--port", "0", "--set", f"serve.token={TOKEN}"]


@contextmanager
def serving(command: Sequence[str | Path]) -> Iterator[tuple[int, psutil.Process]]:
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=ROOT) as server:
        try:
            port = re.search(r":(\d+)/$", server.stdout.readline() if server.stdout else "")
            if not port:
                raise RuntimeError(f"{command} did not start.")
            yield int(port[1]), psutil.Process(server.pid)
        finally:
            server.terminate()


def ask(port: int, path: str, **request: Any) -> Any:
    method, url = "POST" if "json" in request else "GET", f"http://127.0.0.1:{port}/api/{path}"
    response = urllib3.request(
        method, url, headers={"Authorization": f"Bearer {TOKEN}"}, timeout=120, **request
    )
    if response.status != 200:
        raise RuntimeError(f"{path}: {response.data!r}")
    return response.json()


def load(port: int, path: str, queries: Sequence[dict[str, Any]]) -> tuple[float, list[float]]:
    """The seconds for all, and for each. The client is bare, to leave the cores to the server."""
    head = f"POST /api/{path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n".encode()
    head += f"Authorization: Bearer {TOKEN}\r\n".encode()
    bodies, latencies = iter([json.dumps(query).encode() for query in queries]), []

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for body in bodies:
            started = time.perf_counter()
            writer.write(b"%bContent-Length: %d\r\n\r\n%b" % (head, len(body), body))
            headers = await reader.readuntil(b"\r\n\r\n")
            answer = await reader.readexactly(int(headers.partition(b"content-length:")[2].split()[0]))
            latencies.append(time.perf_counter() - started)
            if not headers.startswith(b"HTTP/1.1 200"):
                raise RuntimeError(f"{body!r} was answered with {answer!r}")
        writer.close()

    async def all_clients() -> None:
        await asyncio.gather(*(client() for _ in range(CLIENTS)))

    started = time.perf_counter()
    asyncio.run(all_clients())
    return time.perf_counter() - started, latencies
