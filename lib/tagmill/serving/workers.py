"""Suggestions and labels are worked out in processes of their own, so never behind a page's query."""

import asyncio
import os
import socket
import subprocess
import sys
from collections import deque
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path

import msgspec

from tagmill.serving.errors import HttpError
from tagmill.serving.schemas import BODY_BYTES

MOST_BY_DEFAULT = 4  # the server's own process could not feed many more
AHEAD = 2  # requests with each worker; the rest wait in one queue, so that a slow worker holds up few
ANSWER_BYTES = 32 * BODY_BYTES  # an answer can repeat each tag with several labels


class Workers:
    """Processes that each run `module`, and have up to `ahead` requests."""

    def __init__(self, module: str, lake_root: Path, count: int, ahead: int = AHEAD) -> None:
        self._command = [sys.executable, "-P", "-m", module, str(lake_root)]
        self._count = count or min(os.cpu_count() or 1, MOST_BY_DEFAULT)
        self._workers: list[_Worker] = []
        self._slots = asyncio.Semaphore(ahead * self._count)

    @asynccontextmanager
    async def running(self, at_once: bool = True) -> AsyncIterator[None]:
        """They start at once, or with the first request."""
        if at_once:
            self._start_missing()
        try:
            yield
        finally:
            for worker in self._workers:
                worker.listening.cancel()
            await asyncio.gather(*(worker.listening for worker in self._workers), return_exceptions=True)

    async def ask(self, arguments: Mapping[str, object]) -> tuple[int, bytes]:
        """The status and the JSON of the answer."""
        async with self._slots:
            self._start_missing()
            worker = min(self._workers, key=lambda one: len(one.waiting))
            status, _, body = (await worker.ask(msgspec.json.encode(arguments) + b"\n")).partition(b" ")
        if not body.endswith(b"\n"):
            raise HttpError(503, "The process that answers has ended, and another is starting. Try again.")
        return int(status), body

    def _start_missing(self) -> None:
        self._workers = [one for one in self._workers if not one.listening.done()]
        self._workers += [_Worker(self._command) for _ in range(self._count - len(self._workers))]


class _Worker:
    """One process, which answers in the order that it was asked. It ends when its socket closes."""

    def __init__(self, command: list[str]) -> None:
        self.waiting: deque[asyncio.Future[bytes]] = deque()
        self._unsent: list[bytes] = []
        self._writer: asyncio.StreamWriter | None = None
        self.listening = asyncio.create_task(self._listen(command))

    def ask(self, line: bytes) -> asyncio.Future[bytes]:
        """The line that answers it, or nothing if the process ends first."""
        self.waiting.append(asyncio.get_running_loop().create_future())
        if self._writer:
            self._writer.write(line)
        else:
            self._unsent.append(line)
        return self.waiting[-1]

    async def _listen(self, command: list[str]) -> None:
        try:
            async with _started(command) as (reader, self._writer):
                self._writer.writelines(self._unsent)
                with suppress(ConnectionError):
                    async for line in reader:
                        self._answer(line)
        finally:
            while self.waiting:
                self._answer(b"")

    def _answer(self, line: bytes) -> None:
        if not (asked := self.waiting.popleft()).cancelled():
            asked.set_result(line)


@asynccontextmanager
async def _started(command: list[str]) -> AsyncIterator[tuple[asyncio.StreamReader, asyncio.StreamWriter]]:
    ours, theirs = socket.socketpair()
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with theirs:  # in a session of its own, so that Ctrl+C is the server's to handle
        end = theirs.fileno()
        process = subprocess.Popen(command, stdin=end, stdout=end, env=environment, start_new_session=True)
    with process:
        try:
            reader, writer = await asyncio.open_connection(sock=ours, limit=ANSWER_BYTES)
            with closing(writer):
                yield reader, writer
        finally:
            process.kill()
