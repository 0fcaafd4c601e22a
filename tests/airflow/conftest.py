"""A real Airflow, from its own environment, with a home for each test."""

import json
import os
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress

import pytest

from tests.cluster.conftest import cluster as cluster
from tests.cluster.conftest import prefix as prefix
from tests.cluster.servers import CHECKOUT, ThisHost, free_ports, wait_for

BIN = CHECKOUT / ".venvs/airflow/bin"


class Airflow:
    def __init__(self, folder):
        self.folder, self.host = folder, ThisHost()
        self.variables = {
            name: value for name, value in os.environ.items() if not name.startswith("AIRFLOW")
        } | {
            "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
            "TAGMILL_DAG": str(folder / "nightly.toml"),
            "AIRFLOW_HOME": str(folder / "airflow"),
            "AIRFLOW_CONN_TAGMILL_SPARK": json.dumps(
                {
                    "conn_type": "spark",
                    "host": "local[1]",
                    "extra": {"deploy-mode": "cluster"},
                }  # to be overruled
            ),
            "AIRFLOW__CORE__DAGS_FOLDER": str(CHECKOUT / "dags"),
            "AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT": "300",
            "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
            "AIRFLOW__CORE__PARALLELISM": "3",
            "AIRFLOW__SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME": "3",
            "AIRFLOW__WORKERS__EXECUTION_API_TIMEOUT": "60",
        }

    def move_to(self, host, master):
        """Run on a cluster's host from now on, and submit to its master."""
        self.host = host
        connection = {"conn_type": "spark", "host": master}
        self.variables |= host.variables | {"AIRFLOW_CONN_TAGMILL_SPARK": json.dumps(connection)}

    def configure(self, *lines, lake="lake", days="%Y-%m-%d.csv"):
        own = [f'lake = "{lake}"', f'input = "{days}"', f"python = {json.dumps(sys.executable)}"]
        (self.folder / "nightly.toml").write_text("\n".join([*own, *lines]))

    def run(self, program, *arguments, check=True):
        command = [*self.host.enter, BIN / program, *map(str, arguments)]
        ended = subprocess.run(command, env=self.variables, cwd=self.folder, capture_output=True, text=True)
        assert not (check and ended.returncode), ended.stdout[-5000:] + ended.stderr[-5000:]
        return ended

    def query(self, sql, *parameters):
        with closing(sqlite3.connect(self.folder / "airflow/airflow.db", timeout=60)) as db:
            return db.execute(sql, parameters).fetchall()

    def tasks(self, day, value="t.state"):
        """By task, a column of the run whose interval starts on that day."""
        rows = f"SELECT task_id, {value} FROM task_instance t JOIN dag_run r USING (dag_id, run_id)"
        return dict(self.query(f"{rows} WHERE date(data_interval_start) = ? ORDER BY try_number", str(day)))

    def wait_for_runs(self, count, seconds=2400):
        deadline = time.monotonic() + seconds
        while self.query("SELECT count(*) FROM dag_run WHERE state IN ('success', 'failed')") != [(count,)]:
            assert time.monotonic() < deadline, self.query("SELECT run_id, task_id, state FROM task_instance")
            assert all(server.poll() is None for server in self.servers), f"see the logs in {self.folder}"
            time.sleep(2)

    @contextmanager
    def serving(self):
        """The scheduler and the API that its tasks call, on loopback only."""
        [port] = free_ports(1)
        self.variables["AIRFLOW__CORE__EXECUTION_API_SERVER_URL"] = f"http://127.0.0.1:{port}/execution/"
        self.servers = []
        try:
            self._start("api-server", "--host", "127.0.0.1", "--port", str(port), "--apps", "execution")
            self.host.call(
                lambda: wait_for(
                    lambda: socket.create_connection(("127.0.0.1", port)).close() or True, "the API", 600
                )
            )
            self._start("scheduler", "--skip-serve-logs")  # its log server would listen on every interface
            yield
        finally:
            for server in self.servers:
                with suppress(ProcessLookupError):
                    os.killpg(server.pid, signal.SIGKILL)
                server.wait()

    def _start(self, command, *arguments):
        with (self.folder / f"{command}.log").open("w") as log:
            options = {"env": self.variables, "stdout": log, "stderr": log, "start_new_session": True}
            words = [*self.host.enter, BIN / "airflow", command, *arguments]
            self.servers.append(subprocess.Popen(words, cwd=self.folder, **options))


@pytest.fixture
def airflow(tmp_path):
    if not (BIN / "airflow").exists():
        pytest.skip("Airflow's environment is not built: make .venvs/airflow")
    return Airflow(tmp_path)
