"""Submitting in cluster mode, with a real S3 server and a stand-in for the Kubernetes API. No pod runs."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import javaproperties
import pytest

from tagmill.locations import list_sizes, locate
from tests.cluster.servers import CHECKOUT


class Api(BaseHTTPRequestHandler):
    """Keeps each object that is sent to it, by its kind, and gives it back."""

    def keep(self):
        made = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        made["metadata"]["uid"] = "1"
        self.server.made[made["kind"]] = made
        self.answer(201, made)

    def do_GET(self):
        self.answer(404, {"kind": "Status", "code": 404})

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    do_POST = do_PATCH = keep

    def log_message(self, *_):
        pass


@pytest.mark.parametrize("store", ["s3"], indirect=True)
def test_the_job_and_its_jars_are_uploaded_and_the_pod_is_told_where(store, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Api) as api:
        api.made = {}
        threading.Thread(target=api.serve_forever, daemon=True).start()
        options = {
            "container.image": "tagmill",
            "file.upload.path": f"s3a://{store.authority}/{store.key}",
            "submission.waitAppCompletion": "false",
        }
        words = [CHECKOUT / "spark-submit.sh", "--master", f"k8s://http://127.0.0.1:{api.server_port}"]
        words += [
            word for name, value in options.items() for word in ("-c", f"spark.kubernetes.{name}={value}")
        ]
        words += ["--deploy-mode", "cluster", "--profile", "gpu", "--", "hits", "--lake", str(store / "lake")]
        environment = os.environ | {"PYSPARK_PYTHON": sys.executable, "KUBECONFIG": str(tmp_path / "none")}
        done = subprocess.run(words, env=environment, capture_output=True, text=True)
        api.shutdown()
    assert done.returncode == 0, done.stderr[-5_000:]
    [job] = [word for word in api.made["Pod"]["spec"]["containers"][0]["args"] if word.endswith("hits.py")]
    assert locate(job).read_text() == (CHECKOUT / "jobs/hits.py").read_text()
    properties = javaproperties.loads(api.made["ConfigMap"]["data"]["spark.properties"])
    jars = {str(locate(jar).relative_to(store)) for jar in properties["spark.jars"].split(",")}
    assert len(jars) > 4 and jars <= list_sizes(store).keys()
    assert os.environ["AWS_SECRET_ACCESS_KEY"] not in json.dumps(api.made)
    folder = properties["spark.executor.resource.gpu.discoveryScript"].removesuffix("/find-gpus.sh")
    assert f"install conf/spark/find-gpus.sh {folder}\n" in (CHECKOUT / "Dockerfile").read_text()
