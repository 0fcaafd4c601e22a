"""The tutorials' commands, read from their pages and run in a shell.

Each line of output that a page shows must be printed, in that order. `…` stands for any text. Numbers may
differ, as they do between processors, so each test asserts the ones that its page relies on.
"""

import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

import tagmill as api
from tagmill.features.training.generated_photos import SCENES

ROOT = Path(__file__).parents[1]
END_OF_STEP = "--- end of step ---"
NUMBER = r"[-+]?\d+(?:[.,]\d+)*"
# A command goes on after a backslash, or to the END of its here-document.
COMMAND = re.compile(r"^\$ ([^\n]*<<'?END'?\n.*?\nEND|(?:[^\n]*\\\n)*[^\n]*)\n", re.MULTILINE | re.DOTALL)


@dataclass
class Step:
    command: str
    shown: str


def read_page(name):
    return (ROOT / "docs" / name).read_text("utf-8")


def steps_of(text):
    steps = []
    for block in re.findall(r"```console\n(.*?)```", text, re.DOTALL):
        parts = COMMAND.split(block)
        steps += map(Step, parts[1::2], parts[2::2])
    return steps


def run_steps(steps, folder):
    """What each step prints. They share one shell, so that a variable lasts."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith("AIRFLOW")} | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYSPARK_PYTHON": sys.executable,
        "CHECKOUT": str(ROOT),
    }
    script = "".join(f"{step.command}\necho '{END_OF_STEP}'\n" for step in steps)
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    ended = subprocess.run(["bash", "-ec", script], cwd=folder, env=variables, **options)
    assert ended.returncode == 0, ended.stdout[-5000:]
    return ended.stdout.split(f"{END_OF_STEP}\n")[:-1]


def missing_lines(shown, printed):
    def plain(text):
        lines = re.sub(NUMBER, "0", text).replace("─", "").splitlines()
        return [" ".join(line.split()) for line in lines if line.strip()]

    lines = iter(plain(printed))
    patterns = [".*".join(map(re.escape, line.split("…"))) for line in plain(shown) if line != "…"]
    return [pattern for pattern in patterns if not any(re.fullmatch(pattern, line) for line in lines)]


def follow(text, folder):
    steps = steps_of(text)
    for step, printed in zip(steps, run_steps(steps, folder), strict=True):
        assert not missing_lines(step.shown, printed), f"$ {step.command}\n{printed}"


def test_a_page_is_read_as_commands_and_their_output():
    page = "```console\n$ cat <<'END'\n$ a\nEND\n$ echo \\\n  b\nb\n```\n```sh\nnot run\n```"
    assert steps_of(page) == [Step("cat <<'END'\n$ a\nEND", ""), Step("echo \\\n  b", "b\n")]


def test_shown_output_must_be_printed_in_its_order():
    printed = "Posts: 1,000 added\nTags:   20\nReport: /home/ann/report.html\n"
    assert not missing_lines("Posts: 999 added\n…\nReport: …/report.html\n", printed)
    assert missing_lines("Posts: 1,000 removed\n", printed)
    assert missing_lines("Tags: 20\nPosts: 1,000 added\n", printed)


@pytest.mark.stress
def test_from_posts_to_audited_labels(tmp_path):
    follow(read_page("tutorial-labels.md"), tmp_path)
    kept = api.open_lake(tmp_path / "lake").pandas("labels").query("kept")
    kept = kept.drop_duplicates(["post_id", "label"])
    shown = [list(SCENES)[int(post) % 4] for post in kept.post_id]
    assert len(kept) > 900
    # The page asks for a precision of 0.95.
    assert (kept.label == shown).mean() == pytest.approx(0.95, abs=0.03)


@pytest.mark.stress
def test_from_a_taxonomy_to_a_deployed_model(tmp_path):
    for module in ("horovod", "onnxruntime", "torch"):
        pytest.importorskip(module)
    follow(read_page("tutorial-model.md"), tmp_path)
    predictor = api.load_predictor(tmp_path / "exported")
    for photo in tmp_path.glob("scenes/new/*/*.jpg"):
        kept = {row["label"].lower() for row in predictor.annotate(photo) if row["kept"]}
        assert photo.parent.name in kept


@pytest.mark.stress
def test_a_nightly_job(tmp_path):
    by_hand, by_airflow = re.split(r"^## .*Airflow.*$", read_page("tutorial-nightly.md"), flags=re.MULTILINE)
    follow(by_hand, tmp_path)
    assert api.open_lake(tmp_path / "lake").pandas("labels").post_id.nunique() == 2_100
    if not (ROOT / ".venvs/airflow/bin").exists():
        pytest.skip("the last step needs Airflow's environment: make .venvs/airflow")
    follow(by_airflow, tmp_path)
    assert api.open_lake(tmp_path / "lake").pandas("labels").post_id.nunique() == 2_200
