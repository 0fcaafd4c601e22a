"""Addresses, with no store behind them. tests/stores has the stores."""

from pathlib import Path

import pytest

from tagmill.errors import InputError
from tagmill.locations import for_spark, locate
from tagmill.stores import delta_options, hadoop_options, stores_named

AZURE = "abfss://photos@acme.dfs.core.windows.net"


@pytest.fixture(autouse=True)
def no_client_is_needed(monkeypatch):
    monkeypatch.setattr("tagmill.locations.require_extra", lambda extra: None)
    monkeypatch.delenv("AZURE_STORAGE_CONNECTION_STRING", raising=False)
    monkeypatch.setenv("AZURE_STORAGE_ACCOUNT_NAME", "acme")


@pytest.mark.parametrize(
    ("given", "stored", "in_spark"),
    [
        ("S3A://photos/#dog/", "s3://photos/#dog", "s3a://photos/#dog"),
        ("gcs://photos/a b", "gs://photos/a b", "gs://photos/a b"),
        ("az://photos/lake", f"{AZURE}/lake", f"{AZURE}/lake"),
        ("abfs://photos@acme.blob.core.windows.net/lake", f"{AZURE}/lake", f"{AZURE}/lake"),
        ("hdfs://head:8020/lake", "hdfs://head:8020/lake", "hdfs://head:8020/lake"),
        ("hdfs:/lake", "hdfs:///lake", "hdfs:///lake"),
        ("file:/a lake", "/a lake", "file:///a lake"),
    ],
)
def test_an_address_has_one_spelling(given, stored, in_spark):
    assert (str(locate(given)), for_spark(locate(given))) == (stored, in_spark)


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("ftp://host/lake", "ftp:// is not supported"),
        ("gs:/photos/lake", "gs://BUCKET/PATH, with two slashes"),
        ("hdfs://bob:hunter2@head/lake", "Leave credentials out"),
        ("abfss://photos:hunter2@acme.dfs.core.windows.net/lake", "Leave credentials out"),
        ("abfss://photos@acme.example.org/lake", "CONTAINER@ACCOUNT"),
    ],
)
def test_a_wrong_address_is_refused(address, message):
    with pytest.raises(InputError, match=message) as refusal:
        locate(address)
    assert "hunter2" not in str(refusal.value)


def test_the_names_in_an_address_are_those_of_a_path():
    def names(path):
        return (
            path.name,
            path.stem,
            path.suffix,
            path.parts[1:],
            path.with_suffix(".x").name,
            len(path.parents),
        )

    assert names(locate("gs://photos/a") / "#b/c.tar.gz") == names(Path("/a") / "#b/c.tar.gz")
    assert not locate("gs://photos/ab").is_relative_to(locate("gs://photos/a"))


def test_s3s_client_is_given_the_region(monkeypatch):
    pytest.importorskip("s3fs")
    variables = {"REGION": "eu-north-1", "DEFAULT_REGION": "us-west-2", "EC2_METADATA_DISABLED": "true"}
    for name, value in (variables | {"ACCESS_KEY_ID": "key", "SECRET_ACCESS_KEY": "secret"}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    assert locate("s3://photos/lake").fs.s3.meta.region_name == "eu-north-1"


def test_azures_key_reaches_deltalake_and_is_never_among_sparks_properties(monkeypatch):
    monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", "AccountName=acme;AccountKey=aHVudGVyMg==;")
    monkeypatch.setenv("AZURE_STORAGE_ACCOUNT_KEY", "aHVudGVyMg==")
    assert delta_options(f"{AZURE}/lake") == {"azure_storage_account_key": "aHVudGVyMg=="}
    assert delta_options("/lake") == {}
    assert [*hadoop_options(stores_named([AZURE])).values()] == ["${env.AZURE_STORAGE_ACCOUNT_KEY}"]
