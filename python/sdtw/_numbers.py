"""Turns any library's array into a NumPy array of numbers, and loses no digit."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

# What the library reads as it is.
NATIVE_TYPES = frozenset(map(np.dtype, [np.float32, np.float64, np.int64, np.uint64]))
# Floats that NumPy lacks. Float32 holds every value of each.
_SMALL_FLOAT = re.compile(r"bfloat16|float[468]_")
_DLPACK_HOST = 1


def as_array(values: Any, role: str) -> NDArray[Any]:
    """``values`` on the host, in any dtype."""
    if isinstance(values, np.ndarray):
        return values if np.ma.isMaskedArray(values) else np.asarray(values)
    # Arrow has DLPack too, but not for missing values or lists.
    if hasattr(values, "__dlpack__") and not hasattr(values, "to_pylist"):
        return _from_tensor(values)
    first = values[0] if isinstance(values, (list, tuple)) and values else None
    if hasattr(first, "__dlpack__") and not isinstance(first, np.generic):
        values = [as_array(item, role) for item in values]
    try:
        if hasattr(first, "__len__") and any(map(np.ma.isMaskedArray, values)):
            return np.ma.array(values)
        array = np.asarray(values)
    except ValueError as cause:
        raise ValueError(f"{role}: {cause}") from None
    if array.dtype == np.float64 and _holds_integers(values) and (abs(array) >= 2**53).any():
        # Missing values have made floats of the integers, and those are too short.
        return _as_objects(values)
    return array


def as_numbers(array: NDArray[Any], role: str) -> NDArray[Any]:
    """``array`` in a native type. Missing floats are NaN, and missing integers are masked."""
    if array.dtype == object:
        array = _from_objects(array)
    if array.dtype not in NATIVE_TYPES:
        if np.can_cast(array.dtype, np.float32):
            array = array.astype(np.float32)
        elif array.dtype.kind in "fiu":
            # The library names any sample that became infinite.
            with np.errstate(over="ignore"):
                array = array.astype(f"{array.dtype.kind}8")
        else:
            raise ValueError(f"{role}: samples must be real numbers, not {array.dtype}")
    if isinstance(array, np.ma.MaskedArray) and array.dtype.kind == "f":
        return array.filled(np.nan)
    return array


def _holds_integers(values: Any) -> bool:
    if isinstance(values, (list, tuple)):
        first = next((item for item in values if not _is_missing(item)), None)
        return isinstance(first, (int, np.integer)) or _holds_integers(first)
    types = values.dtypes if hasattr(values, "columns") else [getattr(values, "dtype", None)]
    return all(str(name).lower().startswith(("int", "uint")) for name in types)


def _as_objects(values: Any) -> NDArray[Any]:
    if hasattr(values, "columns"):
        return np.column_stack([_as_objects(values[name]) for name in values.columns])
    return np.array(values.to_list() if hasattr(values, "to_list") else values, dtype=object)


def _is_missing(value: Any) -> bool:
    # pandas' NA is known by name, so that pandas need not be imported.
    is_nan = isinstance(value, (float, np.floating)) and np.isnan(value)
    return bool(value is None or is_nan or type(value).__name__ == "NAType")


def _from_objects(objects: NDArray[Any]) -> NDArray[Any]:
    missing = np.ma.getmaskarray(objects) | np.vectorize(_is_missing, otypes=[bool])(objects)
    items = np.asarray(objects)[~missing].tolist()
    if any(hasattr(item, "__len__") for item in items):
        return objects
    present = np.array(items)
    if present.dtype == np.float64 and items and all(type(item) is int for item in items):
        # NumPy makes floats of integers on both sides of 2**63.
        present = np.array(items, np.uint64 if min(items) >= 0 else np.float64)
    numbers = np.zeros(objects.shape, present.dtype)
    numbers[~missing] = present
    return np.ma.array(numbers, mask=missing)


def _from_tensor(tensor: Any) -> NDArray[Any]:
    """An array of PyTorch, CuPy, JAX or the like. It is copied only if it must be."""
    if hasattr(tensor, "detach"):
        tensor = tensor.detach()
    if hasattr(tensor, "resolve_neg"):
        # PyTorch may keep a sign apart from the values, where DLPack does not see it.
        tensor = tensor.resolve_neg()
    if _SMALL_FLOAT.search(str(getattr(tensor, "dtype", ""))):
        tensor = tensor.float() if hasattr(tensor, "float") else tensor.astype("float32")
    try:
        if tensor.__dlpack_device__()[0] == _DLPACK_HOST:
            return np.from_dlpack(tensor)
        return np.from_dlpack(tensor, device="cpu")
    except (BufferError, NotImplementedError, RuntimeError, TypeError, ValueError):
        # Older versions of either side cannot copy to the host, or share read-only memory.
        to_host = getattr(tensor, "cpu", None) or getattr(tensor, "get", None)
        tensor = to_host() if to_host else tensor
        return np.asarray(tensor) if hasattr(tensor, "__array__") else np.from_dlpack(tensor)
