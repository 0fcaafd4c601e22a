"""Emulators of Google Cloud Storage and Azure Blob Storage. Each yields the environment of its clients.

With those, no client looks further for credentials: each has a fixed key, or is told to use none.
"""

import base64
import json
import secrets
import shutil
import socket
import threading
from contextlib import contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlencode

from tests.cluster.servers import BUCKET, CHECKOUT, free_ports, started, wait_for

FAKE_GCS = shutil.which("fake-gcs-server", path=CHECKOUT / ".venvs/fake-gcs")
AZURITE = shutil.which("azurite-blob", path=CHECKOUT / ".venvs/azurite/node_modules/.bin")
ACCOUNT = "tagmill"


def _wait_for_port(port, what):
    wait_for(lambda: socket.create_connection(("127.0.0.1", port)).close() or True, what)


class _XmlUploads(BaseHTTPRequestHandler):
    """`deltalake` uploads through Google's XML API, of which the emulator has all but that. So a PUT becomes
    an upload through the JSON API, with the same condition, and other requests pass as they are."""

    def forward(self):
        method, path, headers = self.command, self.path, {"Host": self.server.emulator}
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if method == "PUT":
            bucket, _, name = path[1:].partition("/")
            query = {"uploadType": "media", "name": unquote(name)}
            if generation := self.headers.get("x-goog-if-generation-match"):
                query["ifGenerationMatch"] = generation
            method, path = "POST", f"/upload/storage/v1/b/{bucket}/o?{urlencode(query)}"
        if "Range" in self.headers:
            headers["Range"] = self.headers["Range"]
        (connection := HTTPConnection(self.server.emulator)).request(method, path, body, headers)
        answer = connection.getresponse()
        content = answer.read()
        self.send_response(answer.status)
        for name, value in answer.getheaders():
            if name.lower() != "transfer-encoding":
                self.send_header(name, value)
        if self.command == "PUT" and answer.status == 200:
            self.send_header("ETag", json.loads(content)["etag"])
        self.end_headers()
        self.wfile.write(content)
        connection.close()

    do_GET = do_HEAD = do_PUT = do_DELETE = forward

    def log_message(self, *_):
        pass


@contextmanager
def gcs_emulator(folder):
    [port] = free_ports(1)
    address = f"127.0.0.1:{port}"
    (folder / "data" / BUCKET).mkdir(parents=True)
    command = [FAKE_GCS, "-scheme", "http", "-host", "127.0.0.1", "-port", port, "-backend", "memory"]
    command += ["-data", "data", "-public-host", address, "-external-url", f"http://{address}"]
    with started(command, folder), ThreadingHTTPServer(("127.0.0.1", 0), _XmlUploads) as xml:
        xml.emulator = address
        threading.Thread(target=xml.serve_forever, daemon=True).start()
        _wait_for_port(port, "fake-gcs-server")
        key = dict.fromkeys(["private_key", "private_key_id", "client_email"], "")
        key |= {"disable_oauth": True, "gcs_base_url": f"http://127.0.0.1:{xml.server_port}"}
        yield {
            "STORAGE_EMULATOR_HOST": f"http://{address}",  # these two are gcsfs's
            "FSSPEC_GS_TOKEN": "anon",
            "GOOGLE_SERVICE_ACCOUNT_KEY": json.dumps(key),  # deltalake's
        }
        xml.shutdown()


@contextmanager
def azure_emulator(folder):
    from azure.storage.blob import BlobServiceClient

    [port], key = free_ports(1), base64.b64encode(secrets.token_bytes(32)).decode()
    command = ["env", f"AZURITE_ACCOUNTS={ACCOUNT}:{key}", AZURITE, "--blobHost", "127.0.0.1"]
    command += ["--blobPort", port, "--inMemoryPersistence", "--disableTelemetry", "--skipApiVersionCheck"]
    with started([*command, "--silent"], folder):
        _wait_for_port(port, "Azurite")
        connection = f"AccountName={ACCOUNT};AccountKey={key};BlobEndpoint=http://127.0.0.1:{port}/{ACCOUNT}"
        BlobServiceClient.from_connection_string(connection).create_container(BUCKET)
        yield {"AZURE_STORAGE_CONNECTION_STRING": connection}
