"""`Watcher`."""

from numpy.typing import ArrayLike

from . import _arrays, _native
from ._arrays import ChannelAxis, Layout, Signals
from ._results import Matches
from ._types import Cost


class Watcher:
    """Finds queries in a stream that is still arriving, on the CPU and in bounded memory.

    A match is given as soon as no open path that overlaps it could cost less. The matches and
    their order do not depend on how the stream is cut. ``rank`` counts each query's as they come.

    >>> watcher = Watcher([1, 2, 3], max_cost=0.5)
    >>> len(watcher.feed([9, 9, 1, 2]))
    0
    >>> found = watcher.feed([2, 3, 9])
    >>> found.start, found.end
    (array([2]), array([6]))

    Args:
        queries, layout, cost, penalty, stretch, threads: As in :func:`search`.
        max_cost: Every match that costs this much or less.
        channel_axis: As in :func:`search`, for the queries now and the samples later.
    """

    def __init__(
        self,
        queries: Signals,
        max_cost: float,
        *,
        channel_axis: ChannelAxis = None,
        layout: Layout = None,
        cost: Cost = "squared",
        penalty: float = 0.0,
        stretch: int | None = None,
        threads: int | None = None,
    ) -> None:
        keywords = locals()
        wanted = _arrays.batch(queries, "queries", channel_axis, layout)
        self._native = _native.Watcher(wanted.blocks, keywords)
        self._channel_axis = channel_axis

    @property
    def position(self) -> int:
        """How many samples it has taken so far."""
        return self._native.position

    def feed(self, samples: ArrayLike) -> Matches:
        """Takes the next samples, even one or none, and gives the matches that they decide.

        NaN and missing values are gaps. Samples that raise ValueError change nothing. After Ctrl-C,
        ``position`` says how far it got, and the next call gives the matches up to there.
        """
        block = _arrays.chunk(samples, self._native.channels, self._channel_axis)
        return Matches(**self._native.feed(block))

    def finish(self) -> Matches:
        """Ends the stream, and gives the matches that were still waiting."""
        return Matches(**self._native.finish())

    def __repr__(self) -> str:
        return f"<sdtw.Watcher after {self.position} samples>"
