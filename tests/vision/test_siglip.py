import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from tagmill.errors import InputError
from tagmill.vision.siglip import Siglip, load_siglip
from tests.pictures import saved, scene

torch = pytest.importorskip("torch")
pytest.importorskip("transformers")

from benchmarks.peers.transformers_loop import PlainSiglip  # noqa: E402
from tagmill.vision import siglip_networks  # noqa: E402


@pytest.fixture(scope="module")
def plain(config):
    return PlainSiglip(config.images.model)


@pytest.mark.parametrize(
    ("precision", "least"), [(None, 0.99), (torch.bfloat16, 0.999), (torch.float32, 0.99999)]
)
def test_photos_embed_as_in_plain_transformers(config, plain, tmp_path, monkeypatch, precision, least):
    if precision:
        monkeypatch.setattr(siglip_networks, "is_int8_fastest", lambda: False)
        monkeypatch.setattr(siglip_networks, "choose_precision", lambda device: precision)
    files = [tmp_path / f"{seed}.png" for seed in range(2)]
    for seed, file in enumerate(files):
        file.write_bytes(saved(scene(seed), "PNG"))
    model = Siglip(config.images.model)
    ours = model.embed_photos([Image.open(file) for file in files])
    assert ours.dtype == np.float32
    assert (ours * plain.embed_photos(files)).sum(axis=1).min() > least
    assert model.embed_photos([]).shape == (0, 768)


def test_texts_embed_as_in_plain_transformers_and_a_repeat_needs_no_torch(
    config, plain, tmp_path, monkeypatch
):
    monkeypatch.setenv("TAGMILL_CACHE", str(tmp_path))
    model, texts = Siglip(config.images.model), ["A red Kite!", "a dog", "A red Kite!"]
    assert (model.embed_texts(texts) * plain.embed_texts(texts)).sum(axis=1).min() > 0.999
    assert (model.scale, model.bias) == pytest.approx(
        (plain._model.logit_scale.exp().item(), plain._model.logit_bias.item())
    )
    repeat = f"""if True:
        import sys
        from tagmill.vision.siglip import load_siglip
        model = load_siglip({config.images.model!r})
        print(model.embed_texts(["a dog"]).shape, model.scale > 1, "torch" in sys.modules)"""
    assert subprocess.check_output([sys.executable, "-c", repeat], text=True) == "(1, 768) True False\n"


def test_a_model_that_is_not_there_is_named(tmp_path):
    with pytest.raises(InputError, match=r"missing is not a folder.*images\.model"):
        load_siglip(str(tmp_path / "missing")).embed_photos([scene(0)])
    with pytest.raises(InputError, match="not a SigLIP model"):
        load_siglip(str(tmp_path)).embed_photos([scene(0)])


@pytest.fixture
def cards(monkeypatch):
    """Stand-ins for a task and its machine's GPUs, each a compute capability and its free GiB."""

    def install(given, cards):
        resources = {"gpu": SimpleNamespace(addresses=given)} if given else {}
        task = SimpleNamespace(resources=lambda: resources, partitionId=lambda: 4)
        monkeypatch.setattr("pyspark.TaskContext.get", lambda: task)
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_80", "sm_100", "compute_120"])
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(cards))
        if cards:
            monkeypatch.setattr(torch.cuda, "get_device_capability", lambda at: divmod(cards[at][0], 10))
            monkeypatch.setattr(torch.cuda, "mem_get_info", lambda at: (cards[at][1] << 30, 16 << 30))

    return install


@pytest.mark.parametrize(
    ("given", "machine", "expected"),
    [
        (["2"], [(80, 9), (80, 9), (80, 0)], "cuda:2"),
        (None, [(80, 9), (80, 9), (80, 9)], "cuda:1"),
        (None, [(75, 9), (80, 0), (80, 0)], "cuda:0"),
        (None, [(70, 9), (61, 9), (90, 9)], "cuda:2"),
        (None, [(80, 0), (70, 9)], "cpu"),
    ],
)
def test_a_task_takes_its_own_gpu_or_else_one_with_kernels_and_room(cards, given, machine, expected):
    cards(given, machine)
    assert str(siglip_networks.choose_device()) == expected


def test_a_task_that_cannot_use_the_gpu_that_it_was_given_says_why(cards):
    if not torch.cuda.is_available():
        cards(["0"], [])
        with pytest.raises(InputError, match=r"PyTorch cannot use it: .*(driver|CUDA)"):
            siglip_networks.choose_device()
    cards(["0"], [(70, 9)])
    with pytest.raises(InputError, match=r"capability is 7\.0, and this PyTorch has kernels from 7\.5"):
        siglip_networks.choose_device()
