"""`normalize` and `matrix`."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _arrays, _native
from ._arrays import ChannelAxis, Layout, Signals
from ._results import Normalized
from ._types import Backend, Cost


def normalize(
    signals: Signals,
    *,
    channel_axis: ChannelAxis = None,
    layout: Layout = None,
    backend: Backend | None = None,
    device: int | None = None,
    threads: int | None = None,
) -> Normalized:
    """Z-normalizes each channel of each signal with its population sigma.

    A constant one becomes zeros. Missing values become NaN, and are left out of the moments. The
    arguments are as in :func:`search`.

    >>> signals, mu, sigma = normalize([2, 6])
    >>> signals, mu, sigma
    (array([-1.,  1.], dtype=float32), array([4.]), array([2.]))
    """
    keywords = locals()
    batch = _arrays.batch(signals, "signals", channel_axis, layout)
    result = _native.normalize(batch.blocks, keywords)
    mu, sigma = (result[name] if channel_axis else result[name][:, 0] for name in ("mu", "sigma"))
    return Normalized(batch.in_given_shape(result["values"]), mu, sigma)


def matrix(
    query: ArrayLike,
    reference: ArrayLike,
    *,
    mode: Literal["global", "subsequence"] = "global",
    channel_axis: ChannelAxis = None,
    normalize: bool = False,
    cost: Cost = "squared",
    penalty: float = 0.0,
    stretch: int | None = None,
    backend: Backend | None = None,
    device: int | None = None,
    threads: int | None = None,
) -> NDArray[np.floating[Any]]:
    """The whole cumulative cost matrix, with a row for each query sample.

    A global path starts at the first reference sample, and a subsequence path at any. The other
    arguments are as in :func:`search`. The cells are float32, unless that cannot hold them.

    >>> matrix([0, 10], [2, 13])
    array([[  4., 173.],
           [ 68.,  13.]], dtype=float32)
    """
    keywords = locals()
    rows = _arrays.batch(query, "query", channel_axis, takes_rows=False)
    columns = _arrays.batch(reference, "reference", channel_axis, takes_rows=False)
    return _native.matrix(rows.blocks, columns.blocks, keywords)
