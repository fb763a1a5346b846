"""Turns what users pass into the float32 samples and lengths that the library takes."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Signals: TypeAlias = ArrayLike | Sequence[ArrayLike]
Batch: TypeAlias = tuple[NDArray[np.float32], int | list[int]]


def batch(signals: Signals, role: str) -> Batch:
    """One signal or several. Contiguous float32 is passed on as it is."""
    if not is_list_of_signals(signals):
        return rows(signals, role)
    parts = []
    for index, signal in enumerate(signals):  # type: ignore[arg-type]
        samples, length = rows(signal, f"{role}[{index}]")
        if length != samples.size:
            raise ValueError(f"{role}[{index}]: this must be one signal, not {np.shape(signal)}")
        parts.append(samples)
    return np.concatenate(parts), [part.size for part in parts]


def is_list_of_signals(signals: Any) -> bool:
    is_list = isinstance(signals, (list, tuple)) or (
        isinstance(signals, np.ndarray) and signals.dtype.kind == "O" and signals.ndim == 1
    )
    return is_list and len(signals) > 0 and hasattr(signals[0], "__len__")


def rows(values: Any, role: str) -> tuple[NDArray[np.float32], int]:
    """The samples of an array whose rows are signals, and their length. One column is one too."""
    array = values if type(values) is np.ndarray else _as_array(values, role)
    if array.dtype.kind not in "fiub":
        raise ValueError(f"{role}: samples must be real numbers, not {array.dtype}")
    shape = array.shape
    # tslearn keeps a last axis for channels.
    if len(shape) in (2, 3) and shape[-1] == 1:
        shape = shape[:-1]
    if len(shape) not in (1, 2):
        raise ValueError(f"{role}: the shape must have 1 or 2 dimensions, not be {array.shape}")
    flags = array.flags
    if array.dtype != np.float32 or not (flags.c_contiguous and flags.aligned):
        # The library names the sample that became infinite.
        with np.errstate(over="ignore"):
            array = array.astype(np.float32, order="C")
    return array.reshape(-1), shape[-1]


def _as_array(values: Any, role: str) -> NDArray[Any]:
    if len(getattr(values, "columns", ())) > 1:
        raise ValueError(
            f"{role}: a table may hold times as well as signals; pick a column, or pass "
            "table.to_numpy().T if every column is a signal"
        )
    if hasattr(values, "filled") and np.ma.is_masked(values):
        raise ValueError(f"{role}: some samples are masked; fill or drop them")
    try:
        return np.asarray(values)
    except ValueError as cause:
        raise ValueError(f"{role}: {cause}") from None
