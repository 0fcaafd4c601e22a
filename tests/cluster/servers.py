"""Servers for the tests, as separate processes: on loopback, or on a host of tests/cluster/hosts.py."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

CHECKOUT = Path(__file__).parents[2]
WEED = shutil.which("weed", path=f"{CHECKOUT}/.venvs/seaweedfs/bin{os.pathsep}{os.environ['PATH']}")
BUCKET = "photos"


def free_ports(count):
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


def wait_for(condition, what, seconds=180):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(OSError):
            if found := condition():
                return found
        time.sleep(0.1)
    raise TimeoutError(f"waited {seconds} s for {what}")


def kill_tree(process):
    with suppress(psutil.NoSuchProcess):
        for member in [process, *psutil.Process(process.pid).children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


@contextmanager
def started(command, folder, environment=None):
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "log").open("w") as log:
        words = [*map(str, command)]
        process = subprocess.Popen(words, cwd=folder, env=environment, stdout=log, stderr=subprocess.STDOUT)
    try:
        yield process
    finally:
        if process.poll() is None:
            kill_tree(process)


class ThisHost:
    address, enter = "127.0.0.1", ()

    def call(self, function):
        return function()


@contextmanager
def s3_server(folder, host=ThisHost()):  # noqa: B008  # it has no state
    """Yields the environment variables of a client."""
    key, secret, address = f"KEY{secrets.token_hex(8).upper()}", secrets.token_hex(20), host.address
    folder.mkdir(parents=True)
    identity = {"name": "tagmill", "credentials": [{"accessKey": key, "secretKey": secret}]}
    identities = {"identities": [identity | {"actions": ["Admin", "Read", "Write", "List"]}]}
    (folder / "s3.json").write_text(json.dumps(identities))
    names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    command = [WEED, "server", f"-ip={address}", f"-ip.bind={address}", "-dir=.", "-master.telemetry=false"]
    command += ["-master.peers=none", "-master.volumeSizeLimitMB=1024", "-volume.max=64"]
    command += ["-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", *(f"-{n}={p}" for n, p in ports.items())]
    endpoint = f"http://{address}:{ports['s3.port']}"

    def make_bucket():
        import s3fs

        wait_for(lambda: socket.create_connection((address, ports["s3.port"])).close() or True, "SeaweedFS")
        store = s3fs.S3FileSystem(key=key, secret=secret, endpoint_url=endpoint, skip_instance_cache=True)
        store.mkdir(BUCKET)
        wait_for(lambda: store.pipe_file(f"{BUCKET}/ready", b"yes") or True, "SeaweedFS's first volume")

    with started([*host.enter, *command], folder):
        host.call(make_bucket)
        yield {
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": key,
            "AWS_SECRET_ACCESS_KEY": secret,
            "AWS_EC2_METADATA_DISABLED": "true",
        }
