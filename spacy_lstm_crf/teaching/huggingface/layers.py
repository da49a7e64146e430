"""A pretrained transformer's linear layers, made cheap to run and to fine-tune on a CPU.

The pretrained weights never change, so they are packed once for the fastest matrix multiplication
that the processor has. Fine-tuning learns a low-rank update beside each (LoRA, Hu et al. 2021),
which spares the weights' gradient and the optimizer's passes over them. `peft` does the same in
float32, and takes about half as long again.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy
import torch
from llvmlite.binding import get_host_cpu_features
from torch import Tensor, nn

from ...kernels.grouped_matmul import GroupedAffine
from ...kernels.matmul import Affine

Matmul = Callable[[Tensor], Tensor]
HAS_BFLOAT16 = bool(get_host_cpu_features().get("avx512bf16"))


def _matmul_16_bits(matrix: Tensor) -> Matmul:
    """The function `rows @ matrix`, in float32 outside and in 16 bits inside."""
    if HAS_BFLOAT16:
        halved = matrix.bfloat16()
        return lambda rows: (rows.bfloat16() @ halved).float()
    packed = Affine(matrix.contiguous().numpy())

    def multiply(rows: Tensor) -> Tensor:
        if torch.get_num_threads() > 1:  # Our kernel has one thread, and BLAS can use them all.
            return rows @ matrix
        return torch.from_numpy(packed(rows.detach().numpy()))

    return multiply


def _matmul_8_bits(matrix: Tensor, bias: Tensor | None) -> Matmul:
    """The function `rows @ matrix + bias`, in float32 outside and in 8 bits inside."""
    packed = GroupedAffine(matrix.numpy(), None if bias is None else bias.numpy())

    def multiply(rows: Tensor) -> Tensor:
        array, threads = rows.detach().numpy(), torch.get_num_threads()
        if threads == 1:
            return torch.from_numpy(packed(array))
        with ThreadPoolExecutor(threads) as pool:
            parts = list(pool.map(packed, numpy.array_split(array, threads)))
        return torch.from_numpy(numpy.concatenate(parts))

    return multiply


def _matmul(matrix: Tensor, bias: Tensor | None, *, int8: bool) -> Matmul:
    if int8:
        return _matmul_8_bits(matrix, bias)
    multiply = _matmul_16_bits(matrix)
    return multiply if bias is None else lambda rows: multiply(rows) + bias


class _FrozenMatmul(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, forward: Matmul, backward: Matmul | None) -> Tensor:
        context.multiply = backward
        return forward(rows)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        return context.multiply(gradients[0]), None, None


class FrozenLinear(nn.Module):
    """`x @ (weight + up @ down).T + bias`. Only `up` and `down` learn, and only with a `rank`.

    On a CPU, `x @ weight.T` is computed in 8 bits if `int8` is set, and otherwise in 16. On a GPU
    the weights are not packed, and PyTorch computes it.
    """

    def __init__(self, linear: nn.Linear, *, rank: int = 0, int8: bool = False) -> None:
        super().__init__()
        self.linear = linear.requires_grad_(False)
        weight = linear.weight.detach()
        self.rank, self.is_packed = rank, weight.is_cpu
        if self.is_packed:
            self._forward = _matmul(weight.T, linear.bias, int8=int8)
            self._backward = _matmul(weight, None, int8=int8) if rank else None
        if rank:
            down = torch.randn(rank, linear.in_features) / linear.in_features**0.5
            self.down = nn.Parameter(down.to(weight))
            self.up = nn.Parameter(weight.new_zeros(linear.out_features, rank))

    # Some architectures read these from their layers directly.
    @property
    def weight(self) -> Tensor:
        return self.linear.weight

    @property
    def bias(self) -> Tensor | None:
        return self.linear.bias

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.reshape(-1, inputs.shape[-1])
        if self.is_packed:
            outputs = _FrozenMatmul.apply(rows, self._forward, self._backward)
        else:
            outputs = self.linear(rows)
        if self.rank:
            outputs = torch.addmm(outputs, rows @ self.down.T, self.up.T)
        return outputs.reshape(*inputs.shape[:-1], self.linear.out_features)


def freeze(
    encoder: nn.Module, *, rank: int = 0, fixed_share: float = 0.0, int8: bool = False
) -> None:
    """Make every linear layer a `FrozenLinear`. The first `fixed_share` of them get no update."""
    thaw(encoder)
    encoder.requires_grad_(False)
    names = [name for name, layer in encoder.named_modules() if isinstance(layer, nn.Linear)]
    for place, name in enumerate(names):
        learns = place >= round(fixed_share * len(names))
        linear: Any = encoder.get_submodule(name)
        _replace(encoder, name, FrozenLinear(linear, rank=rank if learns else 0, int8=int8))


def thaw(encoder: nn.Module) -> None:
    """Undo `freeze`, and add what was learned to the weights."""
    for name, layer in list(encoder.named_modules()):
        if isinstance(layer, FrozenLinear):
            if layer.rank:
                layer.linear.weight.data += (layer.up @ layer.down).detach()
            _replace(encoder, name, layer.linear)


def _replace(encoder: nn.Module, name: str, layer: nn.Module) -> None:
    # This is `Module.set_submodule`, which the oldest PyTorch that we support lacks.
    parent, _, attribute = name.rpartition(".")
    setattr(encoder.get_submodule(parent), attribute, layer)
