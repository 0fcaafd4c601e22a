"""The report: one HTML page that needs nothing else and asks for nothing else."""

import base64
import hashlib
from importlib import import_module
from importlib.resources import files

from duckdb import DuckDBPyConnection

from tagmill.lake.store import Lake
from tagmill.locations import write_whole
from tagmill.report import queries
from tagmill.report.glosses import GLOSSES
from tagmill.report.spec import SECTIONS
from tagmill.report.templates import load_templates
from tagmill.report.topic_map import MOST_MODELS, topic_maps


def render_report(db: DuckDBPyConnection) -> str:
    """The page for a connection that has a lake's tables as views."""
    script = files("tagmill.report").joinpath("pages/report.js").read_text(encoding="utf-8")
    shown = {each.name: import_module(f"{each.package}.report").section(db) for each in SECTIONS}
    sections = [each for each in SECTIONS if shown[each.name]]
    return (
        load_templates()
        .get_template("report.html")
        .render(
            inputs=queries.inputs(db),
            stops=queries.stophashtags(db),
            verdicts=queries.verdicts(db),
            jobs=queries.job_times(db),
            sections=sections,
            **shown,
            styles=["report.css", *(f"{section.package}/report.css" for section in sections)],
            models=topic_maps(db),
            most_models=MOST_MODELS,
            glosses=GLOSSES,
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
    )


def write_report(lake: Lake) -> int:
    with lake.connect() as db:
        page = render_report(db).encode()
    write_whole(lake.root / "report.html", page)
    return len(page)
