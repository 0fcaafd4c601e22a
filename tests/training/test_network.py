"""The network against PyTorch's, and what goes into it."""

import io
import pickle

import numpy as np
import pytest
from PIL import Image

from tagmill.errors import InputError
from tagmill.features.training.architecture import (
    BLOCKS,
    IMAGENET_DEVIATION,
    IMAGENET_MEAN,
    ROOT_EPSILON,
    count_features,
)
from tagmill.features.training.photos import pack_photo, unpack_photos
from tagmill.features.training.weights import depth_of, pack_arrays, read_pretrained

pytest.importorskip("tensorflow")


@pytest.mark.parametrize("depth", [18, 50, pytest.param(152, marks=pytest.mark.stress)])
def test_the_features_are_those_of_the_resnet_in_transformers(tmp_path, depth):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    from tagmill.features.training.onnx_graph import FEATURES, Graph, run_session, start_session
    from tagmill.features.training.resnet import Network, compiled

    torch.manual_seed(0)
    layer, first = ("basic", 64) if depth < 50 else ("bottleneck", 256)
    shape = {"depths": list(BLOCKS[depth]), "hidden_sizes": [first << stage for stage in range(4)]}
    theirs = transformers.ResNetModel(transformers.ResNetConfig(layer_type=layer, **shape)).eval()
    for name, values in theirs.state_dict().items():
        if "normalization" in name and values.ndim:
            values.uniform_(*((-0.2, 0.2) if name.endswith(("bias", "mean")) else (0.4, 0.9)))
    theirs.save_pretrained(tmp_path)
    pixels = np.random.default_rng(0).integers(256, size=(3, 64, 64, 3), dtype=np.uint8)
    with torch.no_grad():
        standard = torch.tensor((pixels - IMAGENET_MEAN) / IMAGENET_DEVIATION).permute(0, 3, 1, 2)
        *_, third, fourth = theirs(standard, output_hidden_states=True).hidden_states
        maps = [third, theirs.encoder.stages[3].layers[0](third), fourth]
        expected = (torch.cat([part.mean((2, 3)) for part in maps], 1) + ROOT_EPSILON).sqrt().numpy()

    weights = read_pretrained(tmp_path / "model.safetensors")
    assert depth_of(weights) == depth
    ours = compiled(Network(weights, "float32").features)(pixels)
    # Random weights make a deep network's values large, and float32 rounds in proportion to them.
    np.testing.assert_allclose(ours, expected, 1e-3, 1e-4 * max(1, expected.max()))
    graph = Graph(64)
    (exported,) = run_session(start_session(graph.finish({FEATURES: graph.features(weights)})), pixels)
    np.testing.assert_allclose(exported, expected, 1e-3, 1e-4 * max(1, expected.max()))


@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
def test_tensorflow_has_a_gpu_kernel_for_all_that_fine_tuning_computes(resnet18, precision):
    import tensorflow as tf
    from tensorflow.python.framework.kernels import get_registered_kernels_for_op

    from tagmill.features.training.resnet import Network, tuned_names

    def types_on_gpu(kind):
        for kernel in get_registered_kernels_for_op(kind).kernel:
            if kernel.device_type in ("GPU", "DEFAULT"):
                limits = {limit.name: limit.allowed_values.list.type for limit in kernel.constraint}
                yield from limits.get(
                    "T", [tf.as_dtype(precision).as_datatype_enum, tf.float32.as_datatype_enum]
                )

    if not tf.test.is_built_with_cuda():
        pytest.skip("this build of TensorFlow has no GPU kernels")
    row = np.ones(count_features(18), np.float32)
    head = {"head.mean": row, "head.scale": row, "head.weight": row[None], "head.bias": row[:1]}
    network = Network(resnet18 | head, precision, tuned_names(resnet18, 8))
    by_name = tf.function(
        lambda x: tf.gradients(network.logits(x), [*network.variables.values()]), autograph=False
    )
    steps = by_name.get_concrete_function(tf.TensorSpec((2, 32, 32, 3), tf.uint8)).graph.get_operations()
    used = {(step.type, step.get_attr("T")) for step in steps if "T" in step.node_def.attr}
    assert ("Conv2DBackpropFilter", precision) in {(kind, dtype.name) for kind, dtype in used}
    assert not [
        (kind, dtype)
        for kind, dtype in used
        if dtype.is_floating and dtype.as_datatype_enum not in types_on_gpu(kind)
    ]


def test_pickled_weights_are_refused_and_not_run(tmp_path):
    class Touch:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    (tmp_path / "resnet.pth").write_bytes(pickle.dumps(Touch()))
    with pytest.raises(InputError, match=r"resnet\.pth.*never loaded"):
        read_pretrained(tmp_path / "resnet.pth")
    assert not (tmp_path / "ran").exists()


def test_a_network_with_a_part_that_would_be_ignored_is_refused(tmp_path, resnet18):
    (tmp_path / "se").write_bytes(pack_arrays(resnet18 | {"layer1.0.se.fc1.weight": np.zeros(3, np.float32)}))
    with pytest.raises(InputError, match="not the weights of a plain ResNet"):
        read_pretrained(tmp_path / "se")


@pytest.mark.parametrize("size", [(300, 100), (41, 700), (1, 1), (64, 64)])
def test_the_network_sees_the_middle_of_a_photo_in_rgb(size):
    picture, margin = Image.new("RGB", size, "blue"), [(length - min(size)) // 2 for length in size]
    picture.paste("red", (*margin, size[0] - margin[0], size[1] - margin[1]))
    packed = pack_photo(picture, 64)
    assert min(Image.open(io.BytesIO(packed)).size) == 64
    assert unpack_photos([packed], 64).mean((0, 1, 2)) == pytest.approx([255, 0, 0], abs=8)


def test_augmentation_follows_from_the_seed_alone():
    noise = np.random.default_rng(0).integers(256, size=(90, 120, 3), dtype=np.uint8)
    first, again, other = unpack_photos(
        [pack_photo(Image.fromarray(noise), 64)] * 3, 64, [(1, 2), (1, 2), (2, 2)]
    )
    assert (first == again).all()
    assert (first != other).mean() > 0.9
