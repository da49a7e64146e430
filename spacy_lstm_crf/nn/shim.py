"""Thinc's PyTorchShim, for modules that change shape and are shared between threads."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from numpy import ndarray
from thinc.api import ArgsKwargs, Optimizer, PyTorchShim, torch2xp, xp2torch
from thinc.util import is_xp_array


class ModuleShim(PyTorchShim):
    """Runs a module on NumPy's or CuPy's arrays, so that its callers need not know tensors."""

    def __init__(self, module: torch.nn.Module, device: str, optimizer_id: int) -> None:
        super().__init__(module, device=torch.device(device))
        self.module: Any = module
        self.id = optimizer_id

    def to_arrays(self) -> dict[str, ndarray]:
        """The weights on the host. On a CPU they share the module's memory."""
        return {name: value.cpu().numpy() for name, value in self.module.state_dict().items()}

    def from_arrays(self, arrays: dict[str, ndarray]) -> None:
        """As `load_state_dict`, but each weight takes the shape of its array."""
        for name, tensor in [*self.module.named_parameters(), *self.module.named_buffers()]:
            tensor.data = torch.tensor(arrays[name], device=tensor.device)
        for name, module in self.module.named_modules():
            if f"{name}._extra_state" in arrays:
                module.set_extra_state(torch.tensor(arrays[f"{name}._extra_state"]))

    def _as_input(self, value: Any, requires_grad: bool) -> Any:
        return xp2torch(value, requires_grad, self.device) if is_xp_array(value) else value

    def run(self, value: Any) -> list[Any]:
        """The module's outputs for one input."""
        # The base class flips eval() and train(), which other threads would see.
        with torch.no_grad():
            return _as_arrays(self.module(self._as_input(value, False)))

    def run_for_update(
        self, value: Any, **options: Any
    ) -> tuple[list[Any], Callable[[Sequence[Any]], Any]]:
        """The module's outputs, and a callback from their gradients to the input's, if any."""
        value = self._as_input(value, True)
        outputs, backward = self.begin_update(ArgsKwargs((value,), options))

        def backprop(gradients: Sequence[Any]) -> Any:
            pairs = [
                p for p in zip(_as_list(outputs), gradients, strict=True) if p[0].requires_grad
            ]
            tensors = [self._as_input(gradient, False) for _, gradient in pairs]
            backward(ArgsKwargs(([output for output, _ in pairs],), {"grad_tensors": tensors}))
            return torch2xp(value.grad) if hasattr(value, "grad") else None

        return _as_arrays(outputs), backprop

    def apply_gradients(self, optimizer: Optimizer) -> bool:
        """Take a step, and say whether any weight had a gradient."""
        learning = [
            (name, param)
            for name, param in self.module.named_parameters()
            if param.grad is not None and param.numel()
        ]
        for name, param in learning:
            key = self.id, name
            _forget_if_resized(optimizer, key, param.numel())
            weights, _ = optimizer(key, torch2xp(param.data), torch2xp(param.grad))  # type: ignore[arg-type]
            # Assigning the array's tensor would chain each step's to the last, and leak them all.
            param.data.copy_(xp2torch(weights, device=param.device))
            # With no gradient rather than a zero one, a skipped batch moves nothing.
            param.grad = None
        return bool(learning)

    def apply_shared_gradient(self, optimizer: Optimizer, name: str, groups: ndarray) -> None:
        """Take a step for a part that groups of the columns of the weight `name` have in common.

        That is to train `weight + shared @ groups`, but each step of `shared` is added to the
        weight at once, so there is nothing more to save. Call it before `apply_gradients`.
        """
        weight, key = self.module.get_parameter(name), (self.id, f"shared {name}")
        if weight.grad is not None:
            members = torch.as_tensor(groups).to(weight)
            gradient = weight.grad @ members.T
            _forget_if_resized(optimizer, key, gradient.numel())
            step, _ = optimizer(key, torch2xp(torch.zeros_like(gradient)), torch2xp(gradient))  # type: ignore[arg-type]
            weight.data += xp2torch(step, device=weight.device) @ members


def _as_list(outputs: Any) -> list[torch.Tensor]:
    return list(outputs) if isinstance(outputs, tuple) else [outputs]


def _as_arrays(outputs: Any) -> list[Any]:
    return [torch2xp(output) for output in _as_list(outputs)]


def _forget_if_resized(optimizer: Optimizer, key: tuple[int, str], size: int) -> None:
    """Drop the moments and the average of a weight that has grown."""
    stores: list[Any] = [optimizer.mom1, optimizer.mom2, optimizer.averages or {}]
    if any(key in store and store[key].size != size for store in stores):
        for store in [*stores, optimizer.nr_update]:
            store.pop(key, None)
