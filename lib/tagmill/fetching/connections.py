"""Connections that go only to permitted addresses, and end at a deadline."""

import socket
import ssl
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any, NamedTuple

from urllib3.connection import HTTPConnection
from urllib3.exceptions import LocationParseError
from urllib3.util import parse_url

from tagmill.fetching.addresses import is_permitted
from tagmill.fetching.statuses import BAD_URL, REFUSED, UNKNOWN_HOST, Failure

PORTS = {"http": 80, "https": 443}
LONGEST_URL = 16_384
MOST_IDLE = 64  # open connections kept for reuse; each holds a file descriptor


class Origin(NamedTuple):
    scheme: str
    host: str
    port: int


def split_url(url: str) -> tuple[Origin, str]:
    """Where to connect, and the path and query to ask for, percent-encoded."""
    if len(url) > LONGEST_URL:
        raise Failure(BAD_URL)
    try:
        parts = parse_url(url.strip())
        host = (parts.host or "").strip("[]")
        host.encode("idna")  # as the resolver will; it refuses empty and overlong labels
    except (LocationParseError, UnicodeError):
        raise Failure(BAD_URL) from None
    if parts.scheme not in PORTS or not host or not host.isprintable() or " " in host:
        raise Failure(BAD_URL)
    return Origin(parts.scheme, host, parts.port or PORTS[parts.scheme]), parts.request_uri


def host_of(url: str) -> str:
    """The name that limits are counted under; empty for a bad URL."""
    try:
        return split_url(url)[0].host.rstrip(".")
    except Failure:
        return ""


class Connections:
    """Opens connections, and keeps the latest for reuse. Threads may share it."""

    def __init__(self, allow: Sequence[str]) -> None:
        self._allow = allow
        self._idle: list[tuple[Origin, HTTPConnection]] = []
        self._lock = threading.Lock()

    def take(self, origin: Origin) -> HTTPConnection | None:
        with self._lock:
            for place, (its_origin, _) in enumerate(self._idle):
                if its_origin == origin:
                    return self._idle.pop(place)[1]
        return None

    def keep(self, origin: Origin, connection: HTTPConnection) -> None:
        with self._lock:
            self._idle.append((origin, connection))
            if len(self._idle) > MOST_IDLE:
                self._idle.pop(0)[1].close()

    def close(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop()[1].close()

    def open(self, origin: Origin, deadline: float) -> HTTPConnection:
        connection = HTTPConnection(origin.host, origin.port)
        connection.default_port = PORTS[origin.scheme]  # type: ignore[misc]  # for the Host header
        connection.auto_open = 0  # it must never connect by itself, past the guard
        connection.sock = plain = self._connect(origin, deadline)
        if origin.scheme == "https":
            with plain:  # wrapping takes its descriptor over
                plain.settimeout(time_left(deadline))
                connection.sock = self._tls.wrap_socket(plain, server_hostname=origin.host.rstrip("."))
        return connection

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return ssl.create_default_context()

    def _connect(self, origin: Origin, deadline: float) -> socket.socket:
        """The name is looked up once, and the socket is given the very address that was judged."""
        permitted = [found for found in _look_up(origin, deadline) if is_permitted(found[4][0], self._allow)]
        error: Exception = Failure(REFUSED)
        for place, (family, kind, protocol, _, address) in enumerate(permitted):
            sock = None
            try:
                sock = socket.socket(family, kind, protocol)
                sock.settimeout(time_left(deadline) / (len(permitted) - place))
                sock.connect(address)
                return sock
            except OSError as failed:
                error = failed
                if sock:
                    sock.close()
        raise error


def time_left(deadline: float) -> float:
    if (left := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    return left


@contextmanager
def cut_at(deadline: float, sock: socket.socket) -> Iterator[None]:
    """A socket's own time limit starts again with every byte, so a server could trickle for ever."""

    def cut() -> None:
        with suppress(OSError):
            socket.socket.shutdown(sock, socket.SHUT_RDWR)  # beneath TLS, which another thread is in

    timer = threading.Timer(time_left(deadline), cut)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
        time_left(deadline)  # a body that was cut can look complete


def _look_up(origin: Origin, deadline: float) -> list[Any]:
    """In a thread, as the resolver takes no time limit."""
    found: Future[list[Any]] = Future()

    def ask() -> None:
        try:
            found.set_result(socket.getaddrinfo(origin.host, origin.port, type=socket.SOCK_STREAM))
        except (OSError, ValueError):
            found.set_exception(Failure(UNKNOWN_HOST))

    threading.Thread(target=ask, daemon=True).start()
    return found.result(time_left(deadline))
