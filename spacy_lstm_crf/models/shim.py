"""Thinc's PyTorchShim, for modules that change shape and are shared between threads."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import srsly
import torch
from thinc.api import ArgsKwargs, Optimizer, PyTorchShim, Shim, torch2xp, xp2torch

from ..errors import InputError
from .storage import seal, unseal

FrozenT = TypeVar("FrozenT")


class ModuleShim(PyTorchShim):
    """Holds the module that `build` makes, and a frozen copy for the kernels to predict with."""

    def __init__(self, build: Callable[[], torch.nn.Module]) -> None:
        super().__init__(build())
        self._build = build
        self._frozen: tuple[int, Any] | None = None
        # The sizes that the config fixes. Those that depend on the data are still zero.
        self._shapes = {name: tuple(value.shape) for name, value in self._tensors().items()}

    @property
    def module(self) -> Any:
        return self._model

    @property
    def uses_kernels(self) -> bool:
        return self._frozen is not None or self.device.type == "cpu"

    def _tensors(self) -> dict[str, torch.Tensor]:
        return dict(self._model.named_parameters()) | dict(self._model.named_buffers())

    def reset(self) -> None:
        """Start again from fresh random weights."""
        self._model = self._build().to(self.device)
        self.weights_changed()

    def frozen(self, freeze: Callable[[Any], FrozenT]) -> FrozenT:
        """`freeze(module)`, kept until the weights change."""
        frozen = self._frozen
        # A forked child makes its own: another thread may have held a lock in the parent's.
        if frozen is None or frozen[0] != os.getpid():
            frozen = self._frozen = os.getpid(), freeze(self._model)
        return frozen[1]

    def weights_changed(self) -> None:
        self._frozen = None

    def predict(self, inputs: ArgsKwargs) -> Any:
        # The base class flips eval() and train(), which other threads would see.
        with torch.no_grad():
            return self._model(*inputs.args, **inputs.kwargs)

    def finish_update(self, optimizer: Optimizer) -> None:
        for name, param in self._model.named_parameters():
            if param.grad is None or not param.numel():
                continue
            key = self.id, name
            _forget_if_resized(optimizer, key, param.numel())
            weights, _ = optimizer(key, torch2xp(param.data), torch2xp(param.grad))  # type: ignore[arg-type]
            # Assigning the array's tensor would chain each step's to the last, and leak them all.
            param.data.copy_(xp2torch(weights, device=param.device))
            # With no gradient rather than a zero one, a skipped batch moves nothing.
            param.grad = None
            self.weights_changed()

    @contextmanager
    def use_params(self, params: dict[Any, Any]) -> Iterator[None]:
        # The base class looks for keys that the optimizer does not write.
        originals = []
        for name, param in self._model.named_parameters():
            value = params.get((self.id, name))
            if value is not None and value.shape == param.shape:
                originals.append((param, param.data))
                param.data = xp2torch(value, device=param.device)
        self.weights_changed()
        try:
            yield
        finally:
            for param, data in originals:
                param.data = data
            self.weights_changed()

    def to_device(self, device_type: str, device_id: int) -> None:
        super().to_device(device_type, device_id)
        self.weights_changed()

    def copy(self) -> "ModuleShim":
        copied = super().copy()
        copied.id = Shim(None).id  # or the two would share the optimizer's state
        return copied

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_frozen": None}

    def to_bytes(self) -> bytes:
        return seal(srsly.msgpack_dumps(self._to_arrays()))

    def _to_arrays(self) -> dict[str, Any]:
        return {name: value.cpu().numpy() for name, value in self._model.state_dict().items()}

    def from_bytes(self, bytes_data: bytes) -> "ModuleShim":
        payload, version = unseal(bytes_data, "The spacy-lstm-crf model")
        self._from_arrays(srsly.msgpack_loads(payload), version)
        return self

    def _from_arrays(self, arrays: dict[str, Any], version: int) -> None:
        state = {name: torch.from_numpy(array.copy()) for name, array in arrays.items()}
        misfits = set(state) ^ set(self._model.state_dict()) or {
            name
            for name, shape in self._shapes.items()
            if any(
                size not in (0, saved) for size, saved in zip(shape, state[name].shape, strict=True)
            )
        }
        if misfits:
            raise InputError(
                f"The saved weights do not fit the model in the config ({min(misfits)} differs). "
                "A model's widths, depth and cell cannot be changed after training."
            )
        for name, tensor in self._tensors().items():
            tensor.grad = None
            tensor.data = state[name].to(tensor.device)
        for name, module in self._model.named_modules():
            if f"{name}._extra_state" in state:
                module.set_extra_state(state[f"{name}._extra_state"])
        self.weights_changed()


def _forget_if_resized(optimizer: Optimizer, key: tuple[int, str], size: int) -> None:
    """Drop the moments and the average of a weight that has grown."""
    stores: list[Any] = [optimizer.mom1, optimizer.mom2, optimizer.averages or {}]
    if any(key in store and store[key].size != size for store in stores):
        for store in [*stores, optimizer.nr_update]:
            store.pop(key, None)
