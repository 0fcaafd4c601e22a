"""Azurite cannot serve Hadoop's connector. This shows only that it loads, and signs with the given key."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.stores.hadoop import write_settings

ASK = """import tagmill
spark = tagmill.start_spark(azure=True)
path = spark._jvm.org.apache.hadoop.fs.Path("abfs://photos@acme.dfs.core.windows.net/lake")
print(path.getFileSystem(spark._jsc.hadoopConfiguration()).exists(path))"""


class Empty(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.signatures.append(self.headers["Authorization"])
        self.send_error(404)


@pytest.mark.stress
def test_hadoop_takes_the_accounts_key_from_the_environment(tmp_path):
    with HTTPServer(("127.0.0.1", 0), Empty) as server:
        server.signatures = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        settings = {"abfs.endpoint": f"127.0.0.1:{server.server_port}", "always.use.https": "false"}
        settings["account.hns.enabled"] = "true"
        write_settings(tmp_path / "core-site.xml", {f"fs.azure.{name}": v for name, v in settings.items()})
        variables = {"HADOOP_CONF_DIR": str(tmp_path), "AZURE_STORAGE_ACCOUNT_KEY": "aHVudGVyMg=="}
        printed = subprocess.check_output([sys.executable, "-c", ASK], env=os.environ | variables, text=True)
        server.shutdown()
    assert printed.split()[-1] == "False"
    assert server.signatures[0].startswith("SharedKey acme:")
