import pytest

from notebooks.generated import two_nights


@pytest.fixture(scope="session")
def nights(tmp_path_factory, spark):
    """The notebooks' lake, after two runs. Tests only read it."""
    return two_nights(tmp_path_factory.mktemp("notebooks") / "work")
