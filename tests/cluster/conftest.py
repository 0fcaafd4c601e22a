import uuid

import pytest

from tagmill.locations import locate
from tests.cluster.hosts import spark_cluster, why_not
from tests.cluster.servers import BUCKET, WEED, s3_server


@pytest.fixture(scope="session")
def credentials(tmp_path_factory):
    s3fs = pytest.importorskip("s3fs")
    if not WEED:
        pytest.skip("SeaweedFS is not installed; `make .venvs/seaweedfs` fetches it")
    with s3_server(tmp_path_factory.mktemp("seaweedfs") / "s3") as variables:
        yield variables
    s3fs.S3FileSystem.clear_instance_cache()


@pytest.fixture
def store(credentials, monkeypatch):
    """An empty prefix, with this process pointed at the server."""
    for name, value in credentials.items():
        monkeypatch.setenv(name, value)
    return locate(f"s3://{BUCKET}/{uuid.uuid4().hex[:8]}")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    pytest.importorskip("s3fs")
    if reason := why_not():
        pytest.skip(reason)
    with spark_cluster(tmp_path_factory.mktemp("cluster"), [tmp_path_factory.getbasetemp()]) as running:
        yield running


@pytest.fixture
def prefix(cluster):
    """An empty prefix in the cluster's store, which only its hosts can reach."""
    yield f"s3://{BUCKET}/{uuid.uuid4().hex[:8]}"
    cluster.clear_work()
