"""Arrays of any framework, on either device, as the dense floats or doubles that gpusim takes."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core
from ._core import InputError

CPU, CUDA, CUDA_MANAGED = 1, 2, 13  # DLPack's kinds of device.

# gpusim's own streams wait for this one, and PyTorch will not export to theirs.
LEGACY_STREAM = 1


class DeviceArray:
    """An array on the GPU, whose values are complete, and which keeps its memory alive.

    `torch.from_dlpack`, `cupy.from_dlpack` and `jax.numpy.from_dlpack` take it without a copy.
    """

    def __init__(self, view: Any) -> None:
        self._view = view
        self._address, shape, is_double = _core.describe(view)
        self.shape: tuple[int, ...] = tuple(shape)
        self.dtype: np.dtype[Any] = np.dtype(np.float64 if is_double else np.float32)

    def numpy(self) -> NDArray[Any]:
        """A copy on the host."""
        values = np.empty(self.shape, self.dtype)
        _core.copy(values, self._view)
        return values

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
        **options: Any,
    ) -> Any:
        if dl_device == (CPU, 0) and copy is not False:
            return self.numpy().__dlpack__(**options)
        if dl_device not in (None, self.__dlpack_device__()):
            raise BufferError(f"an array on the GPU cannot be shared with device {dl_device}")
        source = copied(self, to_gpu=True) if copy else self
        return view(source).__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return CUDA, 0

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        data = (self._address, False)
        return {"shape": self.shape, "typestr": self.dtype.str, "data": data, "version": 3}

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("an array on the GPU must be copied to reach NumPy")
        return np.asarray(self.numpy(), dtype)

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"gpusim.DeviceArray(shape={self.shape}, dtype={self.dtype})"


Array: TypeAlias = NDArray[Any] | DeviceArray


def to_numpy(array: Array) -> NDArray[Any]:
    """Any array that gpusim has returned, on the host."""
    return np.asarray(array)


def view(array: Array | None) -> Any:
    return array._view if isinstance(array, DeviceArray) else array


def empty(shape: tuple[int, ...], dtype: DTypeLike, on_gpu: bool) -> Array:
    if on_gpu:
        return DeviceArray(_core.empty_on_gpu(shape, np.dtype(dtype) == np.float64))
    return np.empty(shape, dtype)


def moved(array: Array, to_gpu: bool) -> Array:
    return array if isinstance(array, DeviceArray) == to_gpu else copied(array, to_gpu)


def copied(array: Array, to_gpu: bool) -> Array:
    copy = empty(array.shape, array.dtype, to_gpu)
    _core.copy(view(copy), view(array))
    return copy


def is_on_gpu(values: Any) -> bool:
    if isinstance(values, np.ndarray) or not hasattr(values, "__dlpack_device__"):
        return False
    return values.__dlpack_device__()[0] in (CUDA, CUDA_MANAGED)


def dense(values: Any, name: str, dtype: DTypeLike | None = None) -> Array:
    """On the device that they are on. Without a `dtype`, floats stay and all else is double."""
    if hasattr(values, "resolve_neg"):  # A tensor may have a history, and a sign that is pending.
        values = values.detach().resolve_neg()
        if values.is_floating_point() and values.element_size() < (2 if values.is_cuda else 4):
            values = values.double()  # NumPy has no bfloat16, and gpusim's kernel no float8.
    elif is_on_gpu(values) and str(getattr(values, "dtype", "")).startswith("float8"):
        values = values.astype(np.float32)
    try:
        return (
            _dense_on_gpu(values, name, dtype) if is_on_gpu(values) else _dense(values, name, dtype)
        )
    except InputError:
        raise
    except (BufferError, TypeError, ValueError) as fault:
        raise InputError(f"{name}: it is not an array of real numbers: {fault}") from fault


def shared(values: Any) -> Array:
    """The memory of a dense array of floats or doubles, to be written."""
    return _dense_on_gpu(values, "a result", None) if is_on_gpu(values) else np.asarray(values)


def _dense_on_gpu(values: Any, name: str, dtype: DTypeLike | None) -> DeviceArray:
    capsule = values.__dlpack__(stream=LEGACY_STREAM)
    _core.wait_for_stream(LEGACY_STREAM)
    as_double = None if dtype is None else np.dtype(dtype) == np.float64
    return DeviceArray(_core.dense_on_gpu(capsule, name, as_double))


def _dense(values: Any, name: str, dtype: DTypeLike | None) -> NDArray[Any]:
    if getattr(values, "unit", None) is not None or hasattr(values, "units"):
        raise InputError(f"{name}: it has units; give plain numbers, in those of the config")
    if np.ma.is_masked(values):
        raise InputError(f"{name}: some of its values are masked")
    array = np.asarray(values)
    is_added_type = array.dtype.kind == "V" and np.can_cast(array.dtype, float)  # As bfloat16.
    if array.dtype.kind not in "fiu" and not is_added_type:
        raise InputError(f"{name}: its type, {array.dtype}, is no real number")
    if dtype is None:
        dtype = np.float32 if array.dtype.char == "f" else np.float64
    with np.errstate(over="ignore"):  # What overflows is refused as not finite.
        return np.require(array, dtype, ["C_CONTIGUOUS", "ALIGNED"])


def with_shape(array: Array, name: str, shape: tuple[int, ...]) -> Array:
    if array.shape != shape:
        raise InputError(f"{name}: its shape is {array.shape}, and must be {shape}")
    return array
