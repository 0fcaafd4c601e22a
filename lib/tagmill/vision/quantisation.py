"""Linear layers in 8-bit integers, which AVX-512 VNNI multiplies twice as fast as bfloat16.

Each row of the weights and each token has a scale of its own. So nothing is calibrated, a token with
very large activations harms no other, and a photo's result does not depend on the rest of its batch.
"""

import numba
import numpy as np
import torch
from transformers.activations import GELUTanh

LEVELS = np.float32(127)


def is_int8_fastest() -> bool:
    """Without VNNI, PyTorch multiplies integers in a plain loop. AMX has matrix units for bfloat16."""
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_vnni")) and not capabilities.get("amx_bf16")


def quantise_layers(network: torch.nn.Module) -> None:
    """Change a float32 network in place. Its GELU would then take a tenth of the time, so it goes too."""
    for name, child in network.named_children():
        if isinstance(child, torch.nn.Linear):
            setattr(network, name, Int8Linear(child))
        elif isinstance(child, GELUTanh):
            setattr(network, name, RationalGelu())
        else:
            quantise_layers(child)


class Int8Linear(torch.nn.Module):
    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__()
        levels, self._scales = _quantise(layer.weight.detach().numpy())
        self._levels, self._bias = torch.from_numpy(levels).T.contiguous(), layer.bias.detach().numpy()

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        levels, scales = _quantise(inputs.flatten(0, -2).contiguous().numpy())
        sums = torch._int_mm(torch.from_numpy(levels), self._levels).numpy()
        _dequantise(sums, scales, self._scales, self._bias)
        return torch.from_numpy(sums.view(np.float32)).unflatten(0, inputs.shape[:-1])


class RationalGelu(torch.nn.Module):
    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        _apply_gelu(inputs.view(-1).numpy())
        return inputs


@numba.njit(cache=True, fastmath=True, error_model="numpy")
def _apply_gelu(values: np.ndarray) -> None:
    """x (1 + tanh u) / 2, where tanh is Lambert's continued fraction, which reaches 1 at u = 4.97."""
    f = np.float32
    for place in range(len(values)):
        x = values[place]
        u = min(max(x * (f(0.7978846) + f(0.03567741) * x * x), f(-4.9718)), f(4.9718))
        v = u * u
        tanh = u * (f(135135) + v * (f(17325) + v * (f(378) + v)))
        tanh /= f(135135) + v * (f(62370) + v * (f(3150) + v * f(28)))
        values[place] = x * (f(1) + tanh) / f(2)


@numba.njit(cache=True, fastmath=True)
def _quantise(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whole numbers, and for each row what one of them is worth."""
    levels, scales = np.empty(rows.shape, np.int8), np.empty(len(rows), np.float32)
    bits = rows.view(np.int32)  # magnitudes sort as their bits do, and a maximum of integers is vectorised
    for row in range(len(rows)):
        largest = np.int32(0)
        for column in range(rows.shape[1]):
            largest = max(largest, np.int32(bits[row, column] & 0x7FFFFFFF))
        scales[row] = max(np.int32(largest).view(np.float32), np.float32(1e-12)) / LEVELS
        inverse = np.float32(1) / scales[row]
        for column in range(rows.shape[1]):
            levels[row, column] = np.int32(np.rint(rows[row, column] * inverse))
    return levels, scales


@numba.njit(cache=True, fastmath=True)
def _dequantise(
    sums: np.ndarray, row_scales: np.ndarray, column_scales: np.ndarray, bias: np.ndarray
) -> None:
    """Overwrite each integer sum with the bits of its value in float32."""
    for row in range(len(sums)):
        scale = row_scales[row]
        for column in range(sums.shape[1]):
            value = np.float32(sums[row, column]) * scale * column_scales[column] + bias[column]
            sums[row, column] = np.float32(value).view(np.int32)
