"""Exact subsequence dynamic time warping on AMD GPUs, NVIDIA GPUs and CPUs.

>>> import sdtw
>>> found = sdtw.search([0, 1, 2, 3], [10, 10, 0, 1, 2, 3, 10, 10])
>>> found.start, found.end, found.cost
(array([2]), array([6]), array([0.], dtype=float32))

Arithmetic is float32, and every back end gives the same bytes. Calls release the GIL. Bad input
raises ValueError, and a back end that cannot run raises RuntimeError.
"""

import os
import warnings
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _arrays, _native
from ._arrays import Signals
from ._results import Device, Matches, Normalized

__all__ = [
    "Device",
    "Matches",
    "Normalized",
    "Searcher",
    "devices",
    "matrix",
    "normalize",
    "search",
]
__version__ = _native.VERSION

Backend: TypeAlias = Literal["auto", "hip", "cuda", "cpu"]
Cost: TypeAlias = Literal["squared", "absolute"]


def search(
    queries: Signals,
    reference: ArrayLike,
    *,
    normalize: bool = False,
    cost: Cost = "squared",
    penalty: float = 0.0,
    top: int | None = None,
    max_cost: float | None = None,
    path: bool = False,
    plot: str | os.PathLike[str] | None = None,
    shard: str | None = None,
    backend: Backend | None = None,
    device: int | None = None,
    threads: int | None = None,
) -> Matches:
    """Finds where each query fits in the reference. Ctrl-C stops it.

    Args:
        queries: One signal, a 2-D array with a signal in each row, or a list of signals of any
            lengths. Any real dtype and strides do; a contiguous float32 array is not copied.
        reference: The one signal to search in.
        normalize: Z-normalize each query and the reference first.
        cost: The cost of pairing two samples.
        penalty: Added for every step that repeats a sample of either signal.
        top: Up to this many matches a query, sharing no sample. By default 1, or no limit with
            ``max_cost``.
        max_cost: Only matches that cost this much or less.
        path: Also give each match's warping path.
        plot: Write an SVG here, of the matches and of the query warped onto the best one.
        shard: ``"I/N"`` searches only part I (from 0) of N of the queries.
        backend: Where to run. By default ``$SDTW_BACKEND`` or ``"auto"``, which tries HIP, CUDA
            and the CPU in turn, and keeps small jobs on the CPU.
        device: Which of the visible GPUs, from 0.
        threads: CPU threads; by default one for each core that the process may use.
    """
    columns = _native.search(
        _arrays.batch(queries, "queries"),
        _arrays.rows(reference, "reference"),
        bool(normalize),
        (cost, penalty, top, max_cost, bool(path), shard, plot),
        (backend, device, threads),
    )
    return _matches(columns, path)


class Searcher:
    """A reference, ready to be searched many times. On a GPU, it and the kernels stay there.

    Threads may share one; their searches take turns.

    Args:
        reference: The one signal to search in.
        normalize: Z-normalize the reference now, and each query when it comes.
        copy: Keep a copy, so that later changes to ``reference`` do no harm. Pass False only for
            an array that will not change, such as a large memory-mapped file.
        backend, device, threads: As in :func:`search`, but ``"auto"`` takes any GPU that it finds.
    """

    def __init__(
        self,
        reference: ArrayLike,
        *,
        normalize: bool = False,
        copy: bool = True,
        backend: Backend | None = None,
        device: int | None = None,
        threads: int | None = None,
    ) -> None:
        samples, length = _arrays.rows(reference, "reference")
        if copy and np.may_share_memory(samples, reference):
            samples = samples.copy()
        self._arguments = (samples, length), bool(normalize), (backend, device, threads)
        self._open()

    def _open(self) -> None:
        self._native = _native.Searcher(*self._arguments)
        self._process = os.getpid()

    def search(
        self,
        queries: Signals,
        *,
        cost: Cost = "squared",
        penalty: float = 0.0,
        top: int | None = None,
        max_cost: float | None = None,
        path: bool = False,
        plot: str | os.PathLike[str] | None = None,
        shard: str | None = None,
    ) -> Matches:
        """Finds where each query fits. The arguments are those of :func:`search`."""
        # A forked child has the object, but not its threads.
        if self._process != os.getpid():
            self._open()
        request = (cost, penalty, top, max_cost, bool(path), shard, plot)
        return _matches(self._native.search(_arrays.batch(queries, "queries"), request), path)

    def __repr__(self) -> str:
        return f"<sdtw.Searcher of {self._arguments[0][1]} samples on {self._native.engine}>"


def normalize(
    signals: Signals,
    *,
    backend: Backend | None = None,
    device: int | None = None,
    threads: int | None = None,
) -> Normalized:
    """Z-normalizes each signal with its population sigma. A constant signal becomes zeros.

    The arguments are as in :func:`search`.

    >>> signals, mu, sigma = normalize([2, 6])
    >>> signals, mu, sigma
    (array([-1.,  1.], dtype=float32), array([4.]), array([2.]))
    """
    batch = _arrays.batch(signals, "signals")
    samples, mu, sigma = _native.normalize(batch, (backend, device, threads))
    if isinstance(batch[1], list):
        return Normalized(np.split(samples, np.cumsum(batch[1][:-1], dtype=int)), mu, sigma)
    return Normalized(samples.reshape(np.shape(signals)), mu, sigma)  # type: ignore[arg-type]


def matrix(
    query: ArrayLike,
    reference: ArrayLike,
    *,
    mode: Literal["global", "subsequence"] = "global",
    normalize: bool = False,
    cost: Cost = "squared",
    penalty: float = 0.0,
    backend: Backend | None = None,
    device: int | None = None,
    threads: int | None = None,
) -> NDArray[np.float32]:
    """The whole cumulative cost matrix, with a row for each query sample.

    A global path starts at the first reference sample, and a subsequence path at any. The other
    arguments are as in :func:`search`.

    >>> matrix([0, 10], [2, 13])
    array([[  4., 173.],
           [ 68.,  13.]], dtype=float32)
    """
    rows, columns = _arrays.rows(query, "query"), _arrays.rows(reference, "reference")
    options = (mode, cost, penalty, bool(normalize))
    values = _native.matrix(rows, columns, options, (backend, device, threads))
    return values.reshape(rows[1], columns[1])


def devices() -> list[Device]:
    """What each back end finds, or why it finds nothing. The CPU comes last."""
    return [Device(*fields) for fields in _native.devices()]


def _matches(columns: Any, has_paths: bool) -> Matches:
    (query, rank, start, end), cost, paths, notes = columns
    for note in notes:
        warnings.warn(note.replace("--normalize", "normalize=True"), stacklevel=3)
    path = [flat.reshape(-1, 2) for flat in paths] if has_paths else None
    return Matches(query, rank, start, end, cost, path)
