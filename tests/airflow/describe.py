"""Run by Airflow's Python: prints, for each file of settings, what the DAG is or why there is none."""

import json
import os
import runpy
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

LATE = datetime(2026, 3, 1, 23, tzinfo=UTC)


def refits(module, settings):
    """The days of March on which the run at two o'clock refits, if that of the 15th fails."""
    status, days = None, []
    for now in (datetime(2026, 3, day, 2, tzinfo=UTC) for day in range(3, 24) if settings["refit_schedule"]):
        run = SimpleNamespace(data_interval_start=now - timedelta(days=1), data_interval_end=now)
        if module["is_refit_due"](settings, status, run, now):
            days.append(now.day)
            if now.day != 15:
                status = {
                    "fitted_at": f"{now:%Y-%m-%dT%H:30:00Z}",
                    "refit_because": ["drift"] * (now.day == 8),
                }
    return days


def describe(settings):
    os.environ["TAGMILL_DAG"] = settings
    try:
        module = runpy.run_path(str(Path(__file__).parents[2] / "dags/tagmill_nightly.py"))
    except ValueError as error:
        return {"error": str(error)}
    dag = module["nightly"]
    dag.validate()
    submitted = [task for task in dag.tasks if task.task_id not in ("turn", "choose")]
    runs = [SimpleNamespace(data_interval_start=start, run_after=LATE) for start in (LATE, None)]
    return {
        "after": {task.task_id: sorted(task.upstream_task_ids) for task in dag.tasks},
        "files": {task.task_id: task.application for task in submitted},
        "arguments": {task.task_id: task.application_args for task in submitted},
        "conf": {task.task_id: task.conf for task in submitted},
        "assets": {task.task_id: [asset.uri for asset in task.outlets] for task in dag.tasks if task.outlets},
        "refits": refits(module, module["load_settings"](settings)),
        "inputs": [dag.user_defined_macros["day_input"](run) for run in runs],
    }


if __name__ == "__main__":
    print(json.dumps([describe(settings) for settings in sys.argv[1:]]))
