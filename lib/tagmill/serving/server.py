"""The socket and the HTTP server."""

import os
import socket

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from tagmill.errors import InputError
from tagmill.serving.app import build_app
from tagmill.serving.live import LiveLake
from tagmill.serving.schemas import HEAD_BYTES
from tagmill.serving.spec import ServeSettings


class _Protocol(HttpToolsProtocol):
    """Uvicorn's fast parser, which by itself would take headers without end."""

    _head_bytes: int | None = None  # so far; None outside a request's head

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._head_bytes = 0

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        super().on_headers_complete()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self._head_bytes is not None:
            self._head_bytes += len(data)
            if self._head_bytes > HEAD_BYTES and not self.transport.is_closing():
                self.send_400_response(
                    f"A request's address and headers may have {HEAD_BYTES:,} bytes at most."
                )


def listen(settings: ServeSettings) -> socket.socket:
    host, port = settings.host, settings.port
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "There is no such address"
        raise InputError(
            f"Cannot listen on {host}, port {port}: {cause}. Try another --host or --port."
        ) from None


def build_server(live: LiveLake, token: str, preload: bool = False) -> uvicorn.Server:
    config = uvicorn.Config(
        build_app(live, token, preload),
        http=_Protocol,
        log_config=None,  # applying one would close every log handler of the process
        log_level="warning",
        access_log=False,  # an address can hold the token
        lifespan="on",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=10,
    )
    return uvicorn.Server(config)
