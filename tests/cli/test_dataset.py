import pytest

from tagmill.lake.inputs import POSTS
from tagmill.lake.records import lease, publish
from tests.corpora import store_posts


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--export", "{folder}"], "is not empty"),
        (["--export", "{folder}/lake/set"], "inside the lake"),
        (["--export-as", "parquet"], "needs --export"),
        (["--set", "dataset.test=0.95"], "no share for training"),
        ([], "has a photo"),
    ],
)
def test_what_cannot_work_is_refused_before_any_job(tagmill, lake, tmp_path, options, message):
    with lease(lake):
        store_posts(lake, [("ann", ["dog"])])
        publish(lake, [POSTS])
    printed = tagmill("dataset", *(option.format(folder=tmp_path) for option in options))
    assert (printed.status, message in printed.err) == (2, True), printed.err
