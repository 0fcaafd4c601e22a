import pytest

from tagmill.settings import load_settings
from tagmill.training.weights import find_pretrained, read_pretrained


@pytest.fixture(scope="session")
def resnet18():
    pytest.importorskip("tensorflow")
    return read_pretrained(find_pretrained(load_settings(changes={"train.depth": 18}).train)[1])
