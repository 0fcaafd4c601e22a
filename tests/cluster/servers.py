"""A standalone Spark cluster and an S3 server, as separate processes on loopback.

    .venv/bin/python -m tests.cluster.servers     # starts them, prints how to use them, and waits for Ctrl-C

Each worker has a folder of its own, a bare Python, and a view of the file system in which the checkout,
tagmill's cache and the driver's files are empty.
"""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import psutil

from tagmill.artifacts import cache_folder

CHECKOUT = Path(__file__).parents[2]
WEED = shutil.which("weed", path=f"{CHECKOUT}/.venvs/seaweedfs/bin{os.pathsep}{os.environ['PATH']}")
SPARK_HOME = str(files("pyspark"))
BUCKET = "photos"
# Binds Spark's home to $1, empties the folders after it up to `--`, and runs the rest.
HIDING = """mount --bind "$SPARK_HOME" "$1" && export SPARK_HOME="$1" && shift
while [ "$1" != -- ]; do mount -t tmpfs none "$1" || exit; shift; done; shift; exec "$@" """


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


@contextmanager
def s3_server(folder):
    """Yields the environment variables of a client."""
    import s3fs

    key, secret = f"KEY{secrets.token_hex(8).upper()}", secrets.token_hex(20)
    folder.mkdir(parents=True)
    identity = {"name": "tagmill", "credentials": [{"accessKey": key, "secretKey": secret}]}
    identities = {"identities": [identity | {"actions": ["Admin", "Read", "Write", "List"]}]}
    (folder / "s3.json").write_text(json.dumps(identities))
    names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    command = [WEED, "server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-dir=.", "-master.telemetry=false"]
    command += ["-master.peers=none", "-master.volumeSizeLimitMB=1024", "-volume.max=64"]
    command += ["-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", *(f"-{n}={p}" for n, p in ports.items())]
    with started(command, folder):
        endpoint = f"http://127.0.0.1:{ports['s3.port']}"
        wait_for(
            lambda: socket.create_connection(("127.0.0.1", ports["s3.port"])).close() or True, "SeaweedFS"
        )
        store = s3fs.S3FileSystem(key=key, secret=secret, endpoint_url=endpoint, skip_instance_cache=True)
        store.mkdir(BUCKET)
        wait_for(lambda: store.pipe_file(f"{BUCKET}/ready", b"yes") or True, "SeaweedFS's first volume")
        yield {
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": key,
            "AWS_SECRET_ACCESS_KEY": secret,
            "AWS_EC2_METADATA_DISABLED": "true",
        }


@dataclass
class Cluster:
    master: str
    page: str
    workers: list
    folder: Path

    def state(self):
        with build_opener(ProxyHandler({})).open(f"{self.page}/json/") as answer:
            return json.load(answer)


@contextmanager
def spark_cluster(folder, credentials, hidden=()):
    port, page, *worker_pages = free_ports(4)
    master = f"spark://127.0.0.1:{port}"
    environment = credentials | {
        "PATH": f"{Path(sys._base_executable).parent}:/usr/bin:/bin",
        "SPARK_HOME": SPARK_HOME,
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_DAEMON_MEMORY": "256m",
        "SPARK_DAEMON_JAVA_OPTS": "-XX:TieredStopAtLevel=1",
    }
    environment |= {
        name: value for name, value in os.environ.items() if name.startswith(("JAVA_HOME", "HF_"))
    }
    with ExitStack() as stack:
        command = [f"{SPARK_HOME}/bin/spark-class", "org.apache.spark.deploy.master.Master"]
        command += ["--host", "127.0.0.1", "--port", port, "--webui-port", page]
        stack.enter_context(started(command, folder / "master", environment))
        cluster = Cluster(master, f"http://127.0.0.1:{page}", [], folder)
        wait_for(cluster.state, "the master")
        for number, worker_page in enumerate(worker_pages):
            home = folder / f"worker{number}"
            (home / "spark").mkdir(parents=True)
            command = ["unshare", "--map-root-user", "--mount", "sh", "-c", HIDING, "sh", home / "spark"]
            command += [CHECKOUT, cache_folder(), *hidden, "--", home / "spark/bin/spark-class"]
            command += ["org.apache.spark.deploy.worker.Worker", "--host", "127.0.0.1", "--cores", 1]
            command += ["--memory", "2g", "--webui-port", worker_page, "--work-dir", home / "work", master]
            own = {"HOME": str(home), "SPARK_LOCAL_DIRS": str(home / "scratch")}
            cluster.workers.append(stack.enter_context(started(command, home, environment | own)))
        wait_for(lambda: cluster.state()["aliveworkers"] == 2, "the workers")
        yield cluster


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as scratch,
        s3_server(Path(scratch, "s3")) as variables,
        spark_cluster(Path(scratch), variables) as running,
        suppress(KeyboardInterrupt),
    ):
        print("export SPARK_LOCAL_IP=127.0.0.1", *(f"{name}={value}" for name, value in variables.items()))
        print(
            f"./spark-submit.sh --master {running.master} -- run FILES --lake s3://{BUCKET}/lake", flush=True
        )
        running.workers[0].wait()
