"""Finds the signals, samples and channels in what users pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._numbers import NATIVE_TYPES, as_array, as_numbers

Signals: TypeAlias = ArrayLike | Sequence[ArrayLike]
ChannelAxis: TypeAlias = Literal[-1, -2] | None
Layout: TypeAlias = Literal["rows", "columns"] | None
# Signals of one length, in C order: (samples), (signals, samples) or (signals, samples, channels).
# Integers with missing values are a pair of the values and their mask.
Block: TypeAlias = NDArray[Any] | tuple[NDArray[Any], NDArray[np.bool_]]

# So many values at the top of a table show whether its columns are channels.
_TOP_VALUES = 1 << 16


@dataclass(slots=True)
class Batch:
    """Signals as the library takes them, and how they came."""

    blocks: list[Block]
    # The shape that each block came in.
    shapes: list[tuple[int, ...]]
    is_list: bool = False
    # Whether the last two axes of each block were swapped.
    is_transposed: bool = False

    @property
    def is_batch(self) -> bool:
        """Whether it came as several signals, even if it holds just one."""
        return self.is_list or len(self.shapes[0]) == 3

    def in_given_shape(self, values: NDArray[Any]) -> Any:
        """Flat ``values`` that are laid out like the blocks, in the form that those came in."""
        arrays, start = [], 0
        for block, shape in zip(self.blocks, self.shapes, strict=True):
            block = block[0] if isinstance(block, tuple) else block
            array = values[start : start + block.size].reshape(block.shape)
            is_swapped = self.is_transposed and array.ndim > 1
            arrays.append((array.swapaxes(-1, -2) if is_swapped else array).reshape(shape))
            start += block.size
        return arrays if self.is_list else arrays[0]


def batch(
    values: Signals,
    role: str,
    channel_axis: ChannelAxis = None,
    layout: Layout = None,
    *,
    takes_rows: bool = True,
) -> Batch:
    """One signal or several. Contiguous floats are passed on as they are.

    Args:
        role: What messages call ``values``.
        takes_rows: Whether the rows of a 2-D array may be signals. For a reference they are not.
    """
    if channel_axis is not None or layout is not None:
        _check_axes(channel_axis, layout)
    elif _is_ready(values):
        return Batch([values], [values.shape])  # type: ignore[list-item, union-attr]
    is_transposed = channel_axis == -2 or layout == "columns"

    if len(getattr(values, "columns", ())) > 1 and channel_axis is None and layout is None:
        each = ', or layout="columns" if each is a signal' if takes_rows else ""
        raise ValueError(
            f"{role}: a table may hold times as well as signals; pick a column, or pass "
            f"channel_axis=-1 if each column is a channel{each}"
        )
    items = values if isinstance(values, (list, tuple)) else as_array(values, role)
    if isinstance(items, np.ndarray) and items.dtype == object and items.shape[1:] == (1,):
        items = items[:, 0] if layout is None and channel_axis is None else items
    if _is_list_of_signals(items, role, channel_axis, layout):
        blocks, shapes = _each_signal(items, role, channel_axis)
        return Batch(blocks, shapes, is_list=True, is_transposed=is_transposed)

    if isinstance(items, np.ndarray) and items.dtype == object and items.ndim == 1:
        items = list(items)
    array = as_numbers(as_array(items, role), role)
    if array.ndim == 2 and channel_axis is None and layout is None and array.shape[1] != 1:
        if takes_rows:
            _check_rows_are_signals(array, role, has_layout=True)
        else:
            _check_one_signal(array.shape, role)
    block = _block(_arrange(array, role, channel_axis, layout))
    return Batch([block], [array.shape], is_transposed=is_transposed)


def chunk(values: ArrayLike, channels: int, channel_axis: ChannelAxis) -> Block:
    """Some samples of a stream, flat and with the channels of each side by side."""
    if channels == 1 and _is_ready(values):
        return values  # type: ignore[return-value]
    array = as_numbers(as_array(values, "samples"), "samples")
    samples = array.T if channel_axis == -2 else array
    if array.ndim == 2:
        fits = samples.shape[1] == channels or (channels == 1 and len(samples) == 1)
    else:
        fits = array.ndim < 2 and (channels == 1 or array.size in (0, channels))
    if not fits:
        raise ValueError(
            f"samples: the queries have {channels} channel{'s' * (channels > 1)}, and the shape "
            f"{array.shape} does not fit that with channel_axis={channel_axis}"
        )
    return _block(samples.reshape(-1))


def _is_ready(values: Any) -> bool:
    if type(values) is not np.ndarray or values.ndim != 1 or values.dtype not in NATIVE_TYPES:
        return False
    flags = values.flags
    return flags.c_contiguous and flags.aligned


def _check_axes(channel_axis: ChannelAxis, layout: Layout) -> None:
    if channel_axis not in (None, -1, -2):
        raise ValueError(
            "channel_axis must be -1 (each column is a channel) or -2 (each row is), not "
            f"{channel_axis!r}"
        )
    if layout not in (None, "rows", "columns"):
        raise ValueError(f'layout must be "rows" or "columns", not {layout!r}')
    if channel_axis is not None and layout is not None:
        raise ValueError("layout= is for signals of one channel, and cannot go with channel_axis=")


def _check_one_signal(shape: tuple[int, ...], role: str) -> None:
    rows, width = shape
    if rows > 1:
        raise ValueError(
            f"{role}: this must be one signal, not {rows} rows of {width}; pass "
            f"channel_axis={-1 if rows >= width else -2} if it has {min(shape)} channels"
            + (", or a list of references" if role == "reference" else "")
        )


def _check_rows_are_signals(rows: Any, role: str, *, has_layout: bool) -> None:
    width = len(rows[0]) if len(rows) > 0 else 0
    if len(rows) <= width or width < 2:
        return
    top = as_numbers(as_array(rows[: _TOP_VALUES // width], role), role)
    if top.ndim == 2 and _native.may_be_channels([_block(top)]):
        way = 'layout="rows"' if has_layout else "a list of arrays"
        raise ValueError(
            f"{role}: {len(rows)} rows of {width} look like one signal with {width} channels; "
            f"pass channel_axis=-1 if so, or {way} if each row is a signal"
        )


def _dimensions(item: Any) -> int:
    if isinstance(item, (list, tuple)):
        return 1 + (_dimensions(item[0]) if item else 0)
    if hasattr(item, "shape"):
        return len(item.shape)
    if hasattr(item, "__dlpack__"):
        return as_array(item, "").ndim
    return int(hasattr(item, "__len__") and not isinstance(item, (str, bytes)))


def _length(item: Any) -> int | None:
    try:
        return len(item)
    except TypeError:
        return None


def _is_list_of_signals(items: Any, role: str, channel_axis: ChannelAxis, layout: Layout) -> bool:
    """Whether each item is a signal, rather than a sample or a channel."""
    if isinstance(items, np.ndarray) and (items.dtype != object or items.ndim != 1):
        return False
    dimensions = _dimensions(items[0]) if len(items) > 0 else 0
    if dimensions != 1:
        return dimensions > 1
    if layout is not None:
        return layout == "rows"
    width = _length(items[0])
    if any(_length(item) != width for item in items):
        return True
    if channel_axis is not None or (width == 1 and len(items) > 1):
        return False
    if isinstance(items[0], (list, tuple)):
        # Nested lists are how `tolist` gives an array.
        _check_rows_are_signals(items, role, has_layout=role != "reference")
    return True


def _each_signal(
    items: Any, role: str, channel_axis: ChannelAxis
) -> tuple[list[Block], list[tuple[int, ...]]]:
    blocks, shapes = [], []
    for index, item in enumerate(items):
        if _is_ready(item) and item.size > 0:
            blocks.append(item)
            shapes.append(item.shape)
            continue
        name = f"{role}[{index}]"
        array = as_numbers(as_array(item, name), name)
        if array.size == 0:
            raise ValueError(f"{role}: signal {index} has no samples")
        arranged = _arrange(array, name, channel_axis, None)
        if arranged.ndim > 1 and len(arranged) > 1:
            raise ValueError(
                f"{name}: this must be one signal, not {array.shape}; if it has channels, pass "
                "channel_axis=-1 (columns) or -2 (rows)"
            )
        blocks.append(_block(arranged))
        shapes.append(array.shape)
    return blocks, shapes


def _arrange(
    array: NDArray[Any], role: str, channel_axis: ChannelAxis, layout: Layout
) -> NDArray[Any]:
    """A view whose axes are those of a block."""
    if array.ndim == 1:
        return array
    if array.ndim not in (2, 3):
        raise ValueError(f"{role}: the shape must have 1, 2 or 3 dimensions, not be {array.shape}")
    if channel_axis is not None:
        array = array if channel_axis == -1 else array.swapaxes(-1, -2)
        return array if array.ndim == 3 else array[np.newaxis]
    if array.ndim == 2:
        is_column = layout is None and array.shape[1] == 1
        return array.T if is_column or layout == "columns" else array
    if layout != "columns" and 1 in array.shape[1:]:
        # tslearn keeps its one channel last, and aeon before the last.
        return array[:, :, 0] if array.shape[2] == 1 else array[:, 0, :]
    raise ValueError(
        f"{role}: a batch of shape {array.shape} has channels; pass channel_axis=-1 if they come "
        "last, as in tslearn, or -2 if they come before the samples, as in aeon"
    )


def _block(array: NDArray[Any]) -> Block:
    if not isinstance(array, np.ma.MaskedArray):
        flags = array.flags
        return array if flags.c_contiguous and flags.aligned else array.copy()
    # The library measures long integers from a typical one, so gaps hold such a value.
    present = array.compressed()
    filled = array.filled(present[len(present) // 2] if len(present) else 0)
    return filled.copy(), np.ma.getmaskarray(array).copy()
