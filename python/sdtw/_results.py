"""What the calls return."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class _Columns:
    __slots__: tuple[str, ...] = ()
    cost: NDArray[np.floating[Any]]

    def __len__(self) -> int:
        return len(self.cost)

    def to_dict(self) -> dict[str, Any]:
        """The columns by name, as ``pandas.DataFrame`` takes them."""
        columns = {name: getattr(self, name) for name in self.__slots__}
        return {name: column for name, column in columns.items() if column is not None}


@dataclass(eq=False, slots=True)
class Matches(_Columns):
    """One entry a match in each array, ordered by query and then by rank.

    Attributes:
        query: Which query, from 0.
        rank: 1 for a query's best match.
        start: The first reference sample, from 0.
        end: One past the last, so that the match is ``reference[start:end]``.
        cost: The sum of cell costs and penalties, with no square root. It is float32, unless
            the signals are so tiny that only float64 holds it.
        path: If asked for, an array for each match, of rows ``(query sample, reference sample)``.
        reference: If the references came as a list or a batch, which one, from 0.
    """

    query: NDArray[np.int64]
    rank: NDArray[np.int64]
    start: NDArray[np.int64]
    end: NDArray[np.int64]
    cost: NDArray[np.floating[Any]]
    path: list[NDArray[np.int64]] | None
    reference: NDArray[np.int64] | None = None


@dataclass(eq=False, slots=True)
class Neighbours(_Columns):
    """One entry a neighbour in each array, ordered by query and then by rank.

    Every query has equally many, so ``neighbour.reshape(len(a), -1)`` has a row for each.

    Attributes:
        query: Which signal of ``a``, from 0.
        rank: 1 for the nearest. Among equals the earliest comes first.
        neighbour: Which signal of ``b``, or of ``a`` if there is no ``b``, from 0.
        cost: As in :class:`Matches`.
        path: If asked for, an array for each entry, of rows ``(query sample, neighbour's sample)``.
    """

    query: NDArray[np.int64]
    rank: NDArray[np.int64]
    neighbour: NDArray[np.int64]
    cost: NDArray[np.floating[Any]]
    path: list[NDArray[np.int64]] | None


class Normalized(NamedTuple):
    """Normalized signals, in the shape that they came in, and each one's former moments.

    With ``channel_axis``, the moments have a row for each signal and a column for each channel.
    """

    signals: NDArray[np.float32] | list[NDArray[np.float32]]
    mu: NDArray[np.float64]
    sigma: NDArray[np.float64]


class Device(NamedTuple):
    """A device, or a back end that found none.

    Attributes:
        backend: What to pass as ``backend``.
        device: What to pass as ``device``; None for the CPU and where nothing was found.
        name: The product name, or the CPU's threads and instruction set.
        problem: Why it cannot be used, and how to mend that; None if it can.
    """

    backend: str
    device: int | None
    name: str | None
    problem: str | None
