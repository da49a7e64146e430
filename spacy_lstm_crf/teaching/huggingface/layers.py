"""A pretrained transformer's linear layers, made cheap to run and to fine-tune on a CPU.

The pretrained weights never change, so they are packed once for the fastest product that the
processor has. Fine-tuning learns a low-rank update beside each (LoRA, Hu et al. 2021), which
spares the weights' gradient and the optimizer's passes over them.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

Product = Callable[[Tensor], Tensor]


def fixed_product(matrix: Tensor) -> Product:
    """The function `rows @ matrix`, in float32 outside and in fewer bits inside."""
    if not matrix.is_cpu:
        return lambda rows: rows @ matrix
    if torch.cpu.get_capabilities().get("avx512_bf16"):
        halved = matrix.bfloat16()
        return lambda rows: (rows.bfloat16() @ halved).float()
    from ...kernels.matmul import Affine

    packed = Affine(matrix.contiguous().numpy())

    def multiply(rows: Tensor) -> Tensor:
        if torch.get_num_threads() > 1:  # Our kernel has one thread, and BLAS can use them all.
            return rows @ matrix
        return torch.from_numpy(packed(rows.detach().numpy()))

    return multiply


class _FixedProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, forward: Product, backward: Product | None) -> Tensor:
        context.multiply = backward
        return forward(rows)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        return context.multiply(gradients[0]), None, None


class FrozenLinear(nn.Module):
    """`x @ (weight + up @ down).T + bias`. Only `up` and `down` learn, and only with a `rank`."""

    def __init__(self, linear: nn.Linear, *, rank: int = 0) -> None:
        super().__init__()
        self.linear = linear.requires_grad_(False)
        weight = linear.weight.detach()
        self._forward = fixed_product(weight.T)
        self._backward = fixed_product(weight) if rank else None
        self.rank = rank
        if rank:
            down = torch.randn(rank, linear.in_features) / linear.in_features**0.5
            self.down = nn.Parameter(down.to(weight))
            self.up = nn.Parameter(weight.new_zeros(linear.out_features, rank))

    @property
    def weight(self) -> Tensor:
        """Some architectures read their layers' type and device from this."""
        return self.linear.weight

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.reshape(-1, inputs.shape[-1])
        outputs = _FixedProduct.apply(rows, self._forward, self._backward)
        if self.rank:
            outputs = torch.addmm(outputs, rows @ self.down.T, self.up.T)
        if self.linear.bias is not None:
            outputs = outputs + self.linear.bias
        return outputs.reshape(*inputs.shape[:-1], -1)


def freeze(encoder: nn.Module, *, rank: int = 0, fixed_share: float = 0.0) -> None:
    """Make every linear layer a `FrozenLinear`. The first `fixed_share` of them get no update."""
    thaw(encoder)
    encoder.requires_grad_(False)
    names = [name for name, layer in encoder.named_modules() if isinstance(layer, nn.Linear)]
    for place, name in enumerate(names):
        learns = place >= round(fixed_share * len(names))
        linear: Any = encoder.get_submodule(name)
        encoder.set_submodule(name, FrozenLinear(linear, rank=rank if learns else 0))


def thaw(encoder: nn.Module) -> None:
    """Undo `freeze`, and add what was learned to the weights."""
    for name, layer in list(encoder.named_modules()):
        if isinstance(layer, FrozenLinear):
            if layer.rank:
                layer.linear.weight.data += (layer.up @ layer.down).detach()
            encoder.set_submodule(name, layer.linear)
