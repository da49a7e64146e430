"""The large matrix multiplications of training.

On one thread the int16 kernel is half as fast again as BLAS. With more, BLAS can use them.
"""

from typing import Any

import torch
from torch import Tensor


def _uses_kernel(left: Tensor) -> bool:
    return left.is_cpu and left.dtype == torch.float32 and torch.get_num_threads() == 1


def multiply(left: Tensor, right: Tensor, bias: Tensor | None = None) -> Tensor:
    """left @ right + bias, outside autograd."""
    if not _uses_kernel(left):
        return left @ right if bias is None else torch.addmm(bias, left, right)
    from ..kernels.matmul import Affine

    layer = Affine(right.contiguous().numpy(), None if bias is None else bias.numpy())
    return torch.from_numpy(layer(left.contiguous().numpy()))


class _Affine(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.save_for_backward(inputs, weight)
        return multiply(inputs, weight, bias)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        inputs, weight = (tensor.detach() for tensor in context.saved_tensors)
        for_inputs, _, for_bias = context.needs_input_grad
        return (
            multiply(gradients[0], weight.T) if for_inputs else None,
            multiply(inputs.T, gradients[0]),
            gradients[0].sum(dim=0) if for_bias else None,
        )


def affine(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """inputs @ weight + bias."""
    return (_Affine.apply if _uses_kernel(inputs) else multiply)(inputs, weight, bias)
