"""`distance` and `nearest`."""

import os
from typing import Any, Literal, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from . import _arrays, _native
from ._arrays import Block, ChannelAxis, Layout, Signals
from ._results import Neighbours
from ._types import Backend, Band, Cost

Costs: TypeAlias = NDArray[np.floating[Any]]


@overload
def distance(
    a: Signals, b: Signals | None = None, *, path: Literal[False] = False, **options: Any
) -> Costs: ...
@overload
def distance(
    a: Signals, b: Signals | None = None, *, path: Literal[True], **options: Any
) -> tuple[Costs, NDArray[np.int64]]: ...
def distance(  # type: ignore[misc]  # The overloads leave the options to this signature.
    a: Signals,
    b: Signals | None = None,
    *,
    band: Band = None,
    channel_axis: ChannelAxis = None,
    layout: Layout = None,
    normalize: bool | Literal["global"] = False,
    cost: Cost = "squared",
    penalty: float = 0.0,
    path: bool = False,
    plot: str | os.PathLike[str] | None = None,
    shard: str | None = None,
    backend: Backend | None = None,
    device: int | None = None,
    threads: int | None = None,
) -> Costs | tuple[Costs, NDArray[np.int64]]:
    """The global DTW cost of each signal of ``a``, as rows, against each of ``b``, or of ``a``.

    The matrix suits scikit-learn's ``metric="precomputed"``. Its square root is tslearn's and
    dtaidistance's distance. It is float32, unless that cannot hold the costs. Ctrl-C stops it.

    >>> distance([[0, 1, 2], [0, 0, 1, 2], [3]])
    array([[ 0.,  0., 14.],
           [ 0.,  0., 23.],
           [14., 23.,  0.]], dtype=float32)

    Args:
        a, b: One signal, a 2-D array with a signal in each row, a 3-D batch, or a list of signals
            of any lengths. NaN at the end of a signal is padding.
        band: How far a path may stray from the diagonal: an int of samples, or a float share of
            the longer length. It is widened by the difference of the lengths. By default none.
        normalize: Z-normalize each channel of each signal first.
        path: For a single pair, give the matrix and the pair's warping path, whose rows are
            ``(sample of a, sample of b)``.
        plot: Write an SVG heat map here.
        shard: ``"I/N"`` gives only part I (from 0) of N of the rows.
        channel_axis, layout, cost, penalty, backend, device, threads: As in :func:`search`.
    """
    keywords = locals()
    return _native.distance(*_blocks(a, b, channel_axis, layout), keywords)


def nearest(
    a: Signals,
    b: Signals | None = None,
    k: int = 1,
    *,
    band: Band = None,
    channel_axis: ChannelAxis = None,
    layout: Layout = None,
    normalize: bool | Literal["global"] = False,
    cost: Cost = "squared",
    penalty: float = 0.0,
    path: bool = False,
    shard: str | None = None,
    backend: Backend | None = None,
    device: int | None = None,
    threads: int | None = None,
) -> Neighbours:
    """The ``k`` signals of ``b`` nearest to each of ``a``, or else the nearest others of ``a``.

    Memory grows with the signals and the results alone. ``path`` gives each neighbour's warping
    path, and the other arguments are as in :func:`distance`.

    >>> nearest([[0, 1, 2], [0, 0, 1, 2], [3]]).neighbour
    array([1, 0, 0])
    """
    keywords = locals()
    return Neighbours(**_native.nearest(*_blocks(a, b, channel_axis, layout), keywords))


def _blocks(
    a: Signals, b: Signals | None, channel_axis: ChannelAxis, layout: Layout
) -> tuple[list[Block], list[Block] | None]:
    rows = _arrays.batch(a, "a", channel_axis, layout).blocks
    return rows, None if b is None else _arrays.batch(b, "b", channel_axis, layout).blocks
