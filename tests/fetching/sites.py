"""Web servers for the tests, on loopback."""

import io
import socket
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer

import pytest
from PIL import Image

from tagmill.settings import load_settings

QUICK = {"fetch.allow": ["127.0.0.0/24"], "fetch.backoff": 0.02, "fetch.host_rate": 10_000}


def quick(**changes):
    return load_settings(changes=QUICK | {f"fetch.{name}": value for name, value in changes.items()}).fetch


def photo(number=0):
    file = io.BytesIO()
    Image.new("RGB", (8, 8), (number % 256, number // 256, 0)).save(file, "PNG")
    return file.getvalue()


class Site(ThreadingHTTPServer):
    """`answers[path]` lists what to answer each time; the last repeats. Other paths are not found.

    An answer is bytes, a (status, headers) pair, or a function of the handler.
    """

    request_queue_size = 64

    def __init__(self, address, tls=None):
        super().__init__((address, 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://{address}:{self.server_address[1]}"
        self.answers, self.asked, self.times, self.headers = {}, [], [], []
        self.delay = self.connections = self.busy = self.most_busy = 0
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def server_bind(self):
        TCPServer.server_bind(self)  # HTTPServer's would look the name up

    def serve(self, path, *answers):
        self.answers[path] = list(answers)
        return self.url + path

    def handle_error(self, *_):
        if not isinstance(sys.exception(), OSError):  # clients hang up on purpose
            super().handle_error(*_)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self):
        super().setup()
        self.server.connections += 1

    def do_GET(self):
        site = self.server
        with site.lock:
            site.asked.append(self.path)
            site.times.append(time.monotonic())
            site.headers.append(self.headers)
            site.busy += 1
            site.most_busy = max(site.most_busy, site.busy)
            answers = site.answers.get(self.path, [(404, {})])
            answer = answers.pop(0) if len(answers) > 1 else answers[0]
        time.sleep(site.delay)
        with site.lock:
            site.busy -= 1
        if callable(answer):
            answer(self)
        elif isinstance(answer, bytes):
            self.reply(200, {"Content-Type": "image/png"}, answer)
        else:
            self.reply(*answer)

    def reply(self, status, headers, body=b""):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def hang_up(self):
        self.close_connection = True
        with suppress(OSError):
            self.connection.shutdown(socket.SHUT_RDWR)

    def log_message(self, *_):
        pass


def redirect(to):
    return 302, {"Location": to}


@pytest.fixture
def sites():
    """Each call starts a server under another host name: 127.0.0.1, 127.0.0.2 and so on."""
    started = []

    def start(tls=None):
        try:
            started.append(Site(f"127.0.0.{len(started) + 1}", tls))
        except OSError:
            pytest.skip("this system has one loopback address only")
        return started[-1]

    yield start
    for site in started:
        site.shutdown()
        site.server_close()
