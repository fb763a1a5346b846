"""`search` and `Searcher`."""

import os
from copy import deepcopy
from typing import Any, Literal, TypeAlias

from . import _arrays, _native
from ._arrays import ChannelAxis, Layout, Signals
from ._results import Matches
from ._types import Backend, Band, Cost

Normalize: TypeAlias = bool | Literal["global", "rolling", "window"]


def search(
    queries: Signals,
    reference: Signals,
    *,
    channel_axis: ChannelAxis = None,
    layout: Layout = None,
    normalize: Normalize = False,
    rolling_window: int | None = None,
    band: Band = None,
    cost: Cost = "squared",
    penalty: float = 0.0,
    stretch: int | None = None,
    top: int | None = None,
    max_cost: float | None = None,
    overlap: int = 0,
    path: bool = False,
    plot: str | os.PathLike[str] | None = None,
    shard: str | None = None,
    backend: Backend | None = None,
    device: int | None = None,
    threads: int | None = None,
) -> Matches:
    """Finds where each query fits in the reference. Ctrl-C stops it.

    Args:
        queries: One signal, a 2-D array with a signal in each row, a 3-D batch, or a list of
            signals of any lengths. NaN at the end of a query is padding.
        reference: The signal to search in, or a list or 3-D batch of them. NaN and missing values
            are gaps, which no match touches.
        channel_axis: -1 if each column is a channel, or -2 if each row is. All share one path.
        layout: Whether the ``"rows"`` or the ``"columns"`` of 2-D ``queries`` are the queries.
        normalize: Z-normalize each query, and the whole reference (True or ``"global"``) or each
            of its samples by those around it (``"rolling"``, for a baseline that drifts).
            With ``"window"``, each window of the query's length is normalized by itself and
            compared as a whole, which finds a copy at any level and scale.
        rolling_window: How many samples are around; by default about twice the query's length.
        band: How far a window's path may stray from the diagonal: an int of samples, or a float
            share of the length. By default 0.1.
        cost: The cost of pairing two samples.
        penalty: Added for every step that repeats a sample of either signal.
        stretch: No sample of either signal is paired with more than this many of the other; 1 to 4.
        top: Up to this many matches a query, sharing no sample. By default 1, or no limit with
            ``max_cost``.
        max_cost: Only matches that cost this much or less.
        overlap: Further matches may use this many samples at each end of a better one.
        path: Also give each match's warping path.
        plot: Write an SVG here, of the matches and of the query warped onto the best one.
        shard: ``"I/N"`` searches only part I (from 0) of N of the queries.
        backend: Where to run. By default ``$SDTW_BACKEND`` or ``"auto"``, which tries HIP, CUDA
            and the CPU in turn, and keeps small jobs on the CPU.
        device: Which of the visible GPUs, from 0.
        threads: CPU threads; by default every core that the process may use or that Slurm granted.
    """
    keywords = locals()
    wanted = _arrays.batch(queries, "queries", channel_axis, layout)
    searched = _arrays.batch(reference, "reference", channel_axis, takes_rows=False)
    return Matches(**_native.search(wanted.blocks, searched.blocks, searched.is_batch, keywords))


class Searcher:
    """A reference, ready to be searched many times. On a GPU, it and the kernels stay there.

    Threads may share one; their searches take turns. A pickled one holds its reference, and opens
    its back end again when it is first used.

    Args:
        reference, normalize, rolling_window, band: As in :func:`search`.
        channel_axis: As in :func:`search`, for the reference now and the queries later.
        copy: Keep a copy, so that later changes to ``reference`` do no harm. Pass False only for
            an array that will not change, such as a large memory-mapped file.
        backend, device, threads: As in :func:`search`, but ``"auto"`` takes any GPU that it finds.
    """

    def __init__(
        self,
        reference: Signals,
        *,
        channel_axis: ChannelAxis = None,
        normalize: Normalize = False,
        rolling_window: int | None = None,
        band: Band = None,
        copy: bool = True,
        backend: Backend | None = None,
        device: int | None = None,
        threads: int | None = None,
    ) -> None:
        self._keywords = {k: v for k, v in locals().items() if k not in ("self", "reference")}
        self._batch = _arrays.batch(reference, "reference", channel_axis, takes_rows=False)
        if copy:
            self._batch.blocks = deepcopy(self._batch.blocks)
        self._opened: tuple[int, _native.Searcher] | None = None
        self._open().warn()

    def _open(self) -> _native.Searcher:
        # A forked child has the object, but not its threads.
        if self._opened is None or self._opened[0] != os.getpid():
            native = _native.Searcher(self._batch.blocks, self._batch.is_batch, self._keywords)
            self._opened = os.getpid(), native
        return self._opened[1]

    def search(
        self,
        queries: Signals,
        *,
        layout: Layout = None,
        cost: Cost = "squared",
        penalty: float = 0.0,
        stretch: int | None = None,
        top: int | None = None,
        max_cost: float | None = None,
        overlap: int = 0,
        path: bool = False,
        plot: str | os.PathLike[str] | None = None,
        shard: str | None = None,
    ) -> Matches:
        """Finds where each query fits. The arguments are those of :func:`search`."""
        keywords = locals()
        wanted = _arrays.batch(queries, "queries", self._keywords["channel_axis"], layout)
        return Matches(**self._open().search(wanted.blocks, keywords))

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_opened": None}

    def __repr__(self) -> str:
        return f"<sdtw.Searcher of {self._open()}>"
