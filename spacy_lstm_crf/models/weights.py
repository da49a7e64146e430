"""A layer's weights as named arrays, from which its PyTorch module is built when it is needed."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import srsly
from numpy import ndarray
from thinc.api import CupyOps, MPSOps, Optimizer, Shim, get_current_ops, to_numpy

from ..errors import InputError
from ..nn import require_torch
from ..nn.settings import Shapes
from .storage import seal, unseal

if TYPE_CHECKING:
    from ..nn.shim import ModuleShim

Arrays = dict[str, ndarray]
FrozenT = TypeVar("FrozenT")


class Weights(Shim, Generic[FrozenT]):
    """Has the weights in up to three forms, each made from another on first use.

    `arrays` are what is saved. `frozen` is packed for the kernels, which predict on a CPU.
    `trainable` wraps the PyTorch module, which trains, and predicts on a GPU.
    """

    # An array that is empty until the layer is initialized.
    sized_by_data: str

    def __init__(self, shapes: Shapes) -> None:
        super().__init__(None)
        self._shapes = shapes
        self._device = _current_device()
        self._arrays: Arrays | None = {}  # None if the module's are newer
        self._trainable: ModuleShim | None = None
        self._frozen: tuple[int, FrozenT] | None = None

    def _build_module(self) -> Any:
        raise NotImplementedError

    def _freeze(self) -> FrozenT:
        raise NotImplementedError

    @property
    def is_initialized(self) -> bool:
        return self._arrays is None or bool(self._arrays)

    @property
    def uses_kernels(self) -> bool:
        return self._device == "cpu"

    @property
    def arrays(self) -> Arrays:
        if self._arrays is None:
            self._arrays = self.trainable.to_arrays()
        return self._arrays

    @property
    def frozen(self) -> FrozenT:
        frozen = self._frozen
        # A forked child makes its own: another thread may have held a lock in the parent's.
        if frozen is None or frozen[0] != os.getpid():
            frozen = self._frozen = os.getpid(), self._freeze()
        return frozen[1]

    @property
    def trainable(self) -> "ModuleShim":
        if self._trainable is None:
            require_torch()
            from ..nn.shim import ModuleShim

            trainable = ModuleShim(self._build_module(), self._device, self.id)
            if self._arrays:
                trainable.from_arrays(self._arrays)
            self._trainable = trainable
        return self._trainable

    @property
    def module(self) -> Any:
        """The PyTorch module. Call `weights_changed` after changing it."""
        return self.trainable.module

    def weights_changed(self) -> None:
        """Drop what was made from the module's weights."""
        self._frozen = None
        if self._trainable is not None:
            self._arrays = None

    def _set_arrays(self, arrays: Arrays) -> None:
        self._arrays, self._trainable, self._frozen = arrays, None, None

    def finish_update(self, optimizer: Optimizer) -> None:
        if self._trainable is not None and self._trainable.apply_gradients(optimizer):
            self.weights_changed()

    @contextmanager
    def use_params(self, params: dict[Any, Any]) -> Iterator[None]:
        arrays, trainable = self.arrays, self._trainable
        others = {
            name: to_numpy(params[self.id, name])
            for name, array in arrays.items()
            if (self.id, name) in params and params[self.id, name].shape == array.shape
        }
        if others:
            self._set_arrays(others := arrays | others)
        try:
            yield
        finally:
            if self._arrays is others:  # Otherwise they were trained or replaced meanwhile.
                self._set_arrays(arrays)
                self._trainable = trainable

    def to_device(self, device_type: str, device_id: int) -> None:
        self._set_arrays(self.arrays)
        self._device = "cpu" if device_type == "cpu" else f"cuda:{device_id}"

    def copy(self) -> "Weights[FrozenT]":
        copied = super().copy()
        copied.id = Shim(None).id  # or the two would share the optimizer's state
        return copied

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_arrays": self.arrays, "_trainable": None, "_frozen": None}

    def to_bytes(self) -> bytes:
        return seal(srsly.msgpack_dumps(self.to_arrays()))

    def to_arrays(self) -> Arrays:
        """All that is saved, by name."""
        return self.arrays

    def from_bytes(self, bytes_data: bytes) -> "Weights[FrozenT]":
        payload = unseal(bytes_data, "The spacy-lstm-crf model")
        # msgpack's arrays are read-only, for which Numba would compile each kernel again.
        self.from_arrays({name: each.copy() for name, each in srsly.msgpack_loads(payload).items()})
        return self

    def from_arrays(self, arrays: Arrays) -> None:
        """Take what `to_arrays` gave. Raises `InputError` if it does not fit the settings."""
        if not len(arrays.get(self.sized_by_data, ())):
            arrays = {}
        elif misfits := _misfits(arrays, self._shapes):
            raise InputError(
                f"The saved weights do not fit the model in the config ({min(misfits)} differs). "
                "A model's widths, depth and cell cannot be changed after training."
            )
        self._set_arrays(arrays)


def _misfits(arrays: Arrays, shapes: Shapes) -> set[str]:
    return arrays.keys() ^ shapes.keys() or {
        name
        for name, shape in shapes.items()
        if len(shape) != arrays[name].ndim
        or any(size not in (None, n) for size, n in zip(shape, arrays[name].shape, strict=True))
    }


def _current_device() -> str:
    """PyTorch's name for where Thinc's current backend computes."""
    ops = get_current_ops()
    if isinstance(ops, CupyOps):
        return f"cuda:{ops.xp.cuda.runtime.getDevice()}"
    return "mps" if isinstance(ops, MPSOps) else "cpu"
