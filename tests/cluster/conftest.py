import uuid

import pytest

from tagmill.locations import locate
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
