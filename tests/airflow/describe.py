"""Run by Airflow's Python: prints, for each file of settings, what the DAG is or why there is none."""

import json
import os
import runpy
import sys
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

LATE = datetime(2026, 3, 1, 23, tzinfo=UTC)


def describe(settings):
    os.environ["TAGMILL_DAG"] = settings
    try:
        dag = runpy.run_path(str(Path(__file__).parents[2] / "dags/tagmill_nightly.py"))["nightly"]
    except ValueError as error:
        return {"error": str(error)}
    dag.validate()
    runs = [SimpleNamespace(data_interval_start=start, run_after=LATE) for start in (LATE, None)]
    return {
        "after": {task.task_id: sorted(task.upstream_task_ids) for task in dag.tasks},
        "files": {task.task_id: task.application for task in dag.tasks if task.task_id != "turn"},
        "arguments": {task.task_id: task.application_args for task in dag.tasks if task.task_id != "turn"},
        "conf": {task.task_id: task.conf for task in dag.tasks if task.task_id != "turn"},
        "assets": {task.task_id: [asset.uri for asset in task.outlets] for task in dag.tasks if task.outlets},
        "inputs": [dag.user_defined_macros["day_input"](run) for run in runs],
    }


if __name__ == "__main__":
    print(json.dumps([describe(settings) for settings in sys.argv[1:]]))
