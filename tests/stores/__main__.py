"""Runs pytest in a network namespace that has only loopback, as the tests of this folder require.

    .venv/bin/python -m tests.stores tests/stores/test_yarn.py

So the servers cannot be reached from outside, and no client can reach a cloud or its metadata address.
Whatever the tests download is therefore fetched first.
"""

import os
import sys

from tagmill.spark.jars import spark_jars
from tagmill.text.lexicon import load_lexicon
from tests.stores.hadoop import minicluster_jars

spark_jars(["s3", "gcs", "azure"]), minicluster_jars(), load_lexicon()
namespaces = ["--map-root-user", "--net", "--uts", "--pid", "--mount-proc", "--kill-child"]
inside = 'ip link set lo up && hostname localhost && "$@"'  # the shell stays, to reap orphans
pytest = [sys.executable, "-m", "pytest", *sys.argv[1:]]
os.execvp("unshare", ["unshare", *namespaces, "sh", "-c", f"{inside}; exit $?", "sh", *pytest])
