import os
import shutil
from dataclasses import replace

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

from tagmill.errors import InputError
from tagmill.lake.locks import lease
from tagmill.lake.log import DeltaLog
from tagmill.lake.publications import publish, published
from tagmill.lake.store import Lake
from tagmill.lake.tables import POST_SUBJECTS


def subjects(*names):
    return pa.table({"post_id": ["1"] * len(names), "subject": list(names)})


def test_replaced_rows_stay_gone_in_every_reader(lake):
    lake.replace(POST_SUBJECTS, subjects("old"))
    lake.replace(POST_SUBJECTS, subjects("new"))
    assert lake.load(POST_SUBJECTS)["subject"].to_pylist() == ["new"]
    assert lake.connect().sql("SELECT subject FROM post_subjects").fetchall() == [("new",)]
    assert pa.concat_tables(lake.scan(POST_SUBJECTS).collect()) == subjects("new")


def test_a_table_from_before_a_column_was_added_reads_as_null_there_and_gains_it(lake):
    older = replace(POST_SUBJECTS, columns=POST_SUBJECTS.columns[:1])
    lake.replace(older, subjects("not stored"))

    def in_every_reader():
        scanned = pa.concat_tables(lake.scan(POST_SUBJECTS, ["subject"]).collect())
        return [
            {*lake.load(POST_SUBJECTS)["subject"].to_pylist()},
            {*scanned["subject"].to_pylist()},
            {name for (name,) in lake.connect().sql("SELECT subject FROM post_subjects").fetchall()},
        ]

    assert in_every_reader() == [{None}] * 3
    with lease(lake):
        lake.append(POST_SUBJECTS, subjects("dog"))
        lake.append(POST_SUBJECTS, subjects("cat"))
    assert in_every_reader() == [{None, "dog", "cat"}] * 3
    assert [field.name for field in lake.delta(POST_SUBJECTS).schema().fields] == POST_SUBJECTS.names


def test_a_lake_may_have_any_name(tmp_path, config):
    lake = Lake(tmp_path / "it's [1] a=b*ü #2", config.spark)
    lake.replace(POST_SUBJECTS, subjects("dog"))
    assert lake.connect().sql("FROM post_subjects").fetchall() == [("1", "dog")]


def test_readers_see_only_what_is_published(lake):
    with lease(lake):
        lake.replace(POST_SUBJECTS, subjects("first"))
        assert published(lake).rows(POST_SUBJECTS) == 0
        publish(lake, [POST_SUBJECTS])
        lake.replace(POST_SUBJECTS, subjects("second"))
    assert published(lake).load(POST_SUBJECTS) == subjects("first")


def test_a_folder_of_someone_elses_is_left_alone(lake, tagmill):
    (lake.root / "labels").mkdir(parents=True)
    (lake.root / "labels/notes.txt").write_text("mine")
    printed = tagmill("run")
    assert (printed.status, "labels is not a tagmill table" in printed.err) == (2, True)
    assert [path.name for path in lake.root.rglob("*")] == ["labels", "notes.txt"]


def test_a_report_of_someone_elses_is_left_alone(lake, tagmill):
    lake.root.mkdir()
    (lake.root / "report.html").write_text("mine")
    assert "report.html was not made by tagmill" in tagmill("run").err
    assert (lake.root / "report.html").read_text() == "mine"


def test_a_delta_table_of_someone_elses_is_left_alone(lake):
    write_deltalake(lake.root / "post_subjects", subjects("theirs"))
    with pytest.raises(InputError, match="did not make"):
        lake.replace(POST_SUBJECTS, subjects("ours"))
    assert DeltaTable(lake.root / "post_subjects").version() == 0


def test_a_newer_format_is_refused(lake):
    lake.replace(POST_SUBJECTS, subjects("dog"))
    newer = {"tagmill.formatVersion": "99"}
    lake.delta(POST_SUBJECTS).alter.set_table_properties(newer, raise_if_not_exists=False)
    with pytest.raises(InputError, match=r"format version 99.*Upgrade tagmill"):
        lake.load(POST_SUBJECTS)


def test_a_checkpoint_deletes_no_old_version(lake):
    lake.replace(POST_SUBJECTS, subjects("first"))
    lake.delta(POST_SUBJECTS).alter.set_table_properties({"delta.checkpointInterval": "4"})
    for commit in range(12):
        if commit == 6:
            for entry in (lake.root / "post_subjects/_delta_log").iterdir():
                os.utime(entry, (0, 0))
        lake.replace(POST_SUBJECTS, subjects("later"))
    assert lake.pinned({"post_subjects": 1}).load(POST_SUBJECTS)["subject"].to_pylist() == ["first"]


def test_a_log_is_replayed_again_only_when_its_table_changes(lake, config, monkeypatch):
    other, opened, open_log = Lake(lake.root, config.spark), [], DeltaLog.open
    row = pa.table({"post_id": ["a"], "subject": ["dog"]})
    other.append(POST_SUBJECTS, row)
    monkeypatch.setattr(DeltaLog, "open", lambda log, at: opened.append(at) or open_log(log, at))
    assert (lake.rows(POST_SUBJECTS), lake.version(POST_SUBJECTS), opened) == (1, 1, [1])
    shutil.rmtree(lake.root)
    other.append(POST_SUBJECTS, pa.table({"post_id": ["b"], "subject": ["cat"]}))  # version 1 again
    assert lake.load(POST_SUBJECTS)["post_id"].to_pylist() == ["b"]
