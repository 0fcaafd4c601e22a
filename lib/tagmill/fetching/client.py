"""Get one URL. This needs no Spark."""

from __future__ import annotations

import random
import re
import ssl
import time
from collections.abc import Collection, Iterable, Mapping
from contextlib import closing, suppress
from http.client import HTTPException
from urllib.parse import quote, urljoin

import urllib3.exceptions
from urllib3 import BaseHTTPResponse
from urllib3.connection import HTTPConnection

from tagmill.fetching import statuses
from tagmill.fetching.connections import Connections, Origin, cut_at, host_of, split_url, time_left
from tagmill.fetching.hosts import Backoff, Host, retry_after
from tagmill.fetching.statuses import Failure, Fetched
from tagmill.spec.settings import FetchSettings

REDIRECTS = (301, 302, 303, 307, 308)
CHUNK = 1 << 16
_ASCII = bytes(range(128))
# These X-Robots-Tag directives take a value after a colon. Any other word before one names a crawler.
_WITH_VALUES = ("max-image-preview", "max-snippet", "max-video-preview", "unavailable_after")


class Fetcher:
    """Threads may share one, and the limits on each host hold among them. Close it, or use `with`."""

    def __init__(self, settings: FetchSettings, backoffs: Mapping[str, Backoff] | None = None) -> None:
        self._settings = settings
        self._connections = Connections(settings.allow)
        self._hosts = {name: Host(settings, backoff) for name, backoff in (backoffs or {}).items()}
        self._headers = {"User-Agent": settings.user_agent, "Accept": "*/*", "Accept-Encoding": "gzip"}

    def __enter__(self) -> Fetcher:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connections.close()

    def backoffs(self) -> dict[str, Backoff | None]:
        """Each host's state, for another fetcher to start from."""
        return {name: host.backoff for name, host in self._hosts.items()}

    def get(self, url: str) -> Fetched:
        """The body at the end of the redirects, or a status that says why not. It raises nothing."""
        for _ in range(self._settings.redirects + 1):
            fetched = self.step(url)
            if fetched.status != statuses.REDIRECTED:
                return fetched
            url = fetched.url
        return fetched._replace(status=statuses.TOO_MANY_REDIRECTS)

    def step(self, url: str) -> Fetched:
        """One request with its retries. A redirect is returned, not followed."""
        if not (name := host_of(url)):
            return Fetched(statuses.BAD_URL, b"", "", url)
        host = self._hosts.setdefault(name, Host(self._settings))
        fetched, wait = Fetched(statuses.POSTPONED, b"", "", url), 0.0
        with suppress(Failure):  # the host takes no more requests, so the last answer stands
            for tries in range(self._settings.retries + 1):
                time.sleep(wait)
                with host.request_slot():
                    fetched = self._try(url, host)
                if fetched.status not in statuses.TRANSIENT:
                    break
                # The jitter keeps threads that failed together from coming back together.
                wait = min(
                    self._settings.backoff * 2**tries * random.uniform(1, 1.25), self._settings.max_wait
                )
        host.record(fetched.status)
        return fetched

    def _try(self, url: str, host: Host) -> Fetched:
        deadline = time.monotonic() + self._settings.timeout
        try:
            origin, _ = split_url(url)
            if used := self._connections.take(origin):
                with suppress(ConnectionError, ssl.SSLError):  # the server closed it while it was idle
                    return self._exchange(used, origin, url, host, deadline)
            return self._exchange(self._connections.open(origin, deadline), origin, url, host, deadline)
        except Failure as failure:
            status = failure.status
        except ssl.SSLCertVerificationError:
            status = statuses.BAD_CERTIFICATE
        except (TimeoutError, urllib3.exceptions.TimeoutError):
            status = statuses.TIMED_OUT
        except (OSError, ValueError, HTTPException, urllib3.exceptions.HTTPError):
            status = statuses.UNREACHABLE
        return Fetched(status, b"", "", url)

    def _exchange(
        self, connection: HTTPConnection, origin: Origin, url: str, host: Host, deadline: float
    ) -> Fetched:
        reusable = False
        try:
            connection.timeout = time_left(deadline)
            with cut_at(deadline, connection.sock):
                connection.request("GET", split_url(url)[1], headers=self._headers, preload_content=False)
                with closing(connection.getresponse()) as response:
                    fetched = self._read(response, url, host)
            # Any other answer's body is still on its way.
            reusable = fetched.status == statuses.FETCHED and not connection.is_closed
            return fetched
        finally:
            if reusable:
                self._connections.keep(origin, connection)
            else:
                connection.close()

    def _read(self, response: BaseHTTPResponse, url: str, host: Host) -> Fetched:
        code, headers = response.status, response.headers
        if code in REDIRECTS and (location := headers.get("Location")):
            return Fetched(statuses.REDIRECTED, b"", "", _follow(url, location), code)
        status = statuses.status_of(code)
        if status in statuses.TRANSIENT:
            asked = retry_after(headers.get("Retry-After", ""))
            usual = min(self._settings.backoff, self._settings.max_wait) if code == 429 else 0
            host.pause(asked or usual)
        robots, settings = headers.getlist("X-Robots-Tag"), self._settings
        if status == statuses.FETCHED and is_disallowed(robots, settings.user_agent, settings.opt_outs):
            status = statuses.OPTED_OUT
        body = self._body(response) if status == statuses.FETCHED else b""
        return Fetched(status, body, headers.get("Content-Type", ""), url, code)

    def _body(self, response: BaseHTTPResponse) -> bytes:
        limit, body = self._settings.max_mb * 1e6, bytearray()
        if (response.length_remaining or 0) > limit:
            raise Failure(statuses.TOO_LARGE)
        for chunk in response.stream(CHUNK, decode_content=True):
            body += chunk
            if len(body) > limit:
                raise Failure(statuses.TOO_LARGE)
        return bytes(body)


def _follow(url: str, location: str) -> str:
    try:
        # Headers are read as Latin-1, and servers send UTF-8: the bytes go back as they came.
        return urljoin(url, quote(location.encode("latin-1"), safe=_ASCII))
    except ValueError:
        raise Failure(statuses.BAD_URL) from None


def is_disallowed(headers: Iterable[str], user_agent: str, disallowed: Collection[str]) -> bool:
    """Whether an X-Robots-Tag header gives one of these directives to all crawlers, or to this one."""
    own_name = re.split(r"[/ ]", user_agent.lower())[0]
    for header in headers:
        is_for_us = True
        for part in header.lower().split(","):
            name, colon, rest = (text.strip() for text in part.partition(":"))
            if colon and re.fullmatch(r"[a-z][\w.-]*", name) and name not in _WITH_VALUES:
                is_for_us, part = name == own_name, rest
            if is_for_us and any(directive.lower() in part.split() for directive in disallowed):
                return True
    return False
