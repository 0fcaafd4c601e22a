import pytest

torch = pytest.importorskip("torch")
pytest.importorskip("transformers")

from tagmill.vision.quantisation import Int8Linear, RationalGelu  # noqa: E402


@torch.inference_mode()
def test_a_linear_layer_is_within_two_percent_for_each_token_whatever_the_others_hold():
    torch.manual_seed(0)
    layer = torch.nn.Linear(96, 40)
    tokens = torch.randn(2, 5, 96) * torch.tensor([0, 1e-3, 1, 1, 1e4])[:, None]
    quantised = Int8Linear(layer)
    ours, exact = quantised(tokens), layer(tokens)
    assert ((ours - exact).norm(dim=2) <= 0.02 * (exact - layer.bias).norm(dim=2) + 1e-6).all()
    assert torch.equal(quantised(tokens[1:, 2:3]), ours[1:, 2:3])


def test_the_gelu_is_pytorchs():
    values = torch.cat([torch.linspace(-12, 12, 2_001), torch.tensor([-1e4, 1e4])])
    exact = torch.nn.functional.gelu(values, approximate="tanh")
    assert torch.allclose(RationalGelu()(values.clone()), exact, atol=1e-3, rtol=1e-5)
