from os import PathLike
from typing import TypeAlias, final

import numpy as np
from numpy.typing import NDArray

__all__ = ["VERSION", "Searcher", "devices", "matrix", "normalize", "search"]

# Samples back to back, and the length of all signals or of each.
_Batch: TypeAlias = tuple[NDArray[np.float32], int | list[int]]
# backend, device, threads
_Placement: TypeAlias = tuple[str | None, int | None, int | None]
# cost, penalty, top, max_cost, path, shard, plot
_Request: TypeAlias = tuple[
    str, float, int | None, float | None, bool, str | None, str | PathLike[str] | None
]
# Query, rank, start and end; cost; each path, flat; notes.
_Columns: TypeAlias = tuple[
    list[NDArray[np.int64]], NDArray[np.float32], list[NDArray[np.int64]], list[str]
]

VERSION: str

def search(
    queries: _Batch, reference: _Batch, normalize: bool, request: _Request, placement: _Placement
) -> _Columns: ...
def normalize(
    signals: _Batch, placement: _Placement
) -> tuple[NDArray[np.float32], NDArray[np.float64], NDArray[np.float64]]: ...
def matrix(
    query: _Batch, reference: _Batch, options: tuple[str, str, float, bool], placement: _Placement
) -> NDArray[np.float32]: ...
def devices() -> list[tuple[str, int | None, str | None, str | None]]: ...

@final
class Searcher:
    def __new__(cls, reference: _Batch, normalize: bool, placement: _Placement) -> Searcher: ...
    @property
    def engine(self) -> str: ...
    def search(self, queries: _Batch, request: _Request) -> _Columns: ...
