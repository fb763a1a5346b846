from typing import Any, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

from ._arrays import Block

__all__ = [
    "VERSION",
    "Note",
    "Searcher",
    "Watcher",
    "devices",
    "distance",
    "matrix",
    "may_be_channels",
    "nearest",
    "normalize",
    "search",
]

# The keywords of a call on the way in, and the fields of its result on the way out.
_Named: TypeAlias = dict[str, Any]

VERSION: str

class Note(UserWarning): ...

def may_be_channels(rows: list[Block]) -> bool: ...
def search(
    queries: list[Block], references: list[Block], is_list: bool, keywords: _Named
) -> _Named: ...
def normalize(signals: list[Block], keywords: _Named) -> _Named: ...
def matrix(
    query: list[Block], reference: list[Block], keywords: _Named
) -> NDArray[np.floating[Any]]: ...
def distance(a: list[Block], b: list[Block] | None, keywords: _Named) -> Any: ...
def nearest(a: list[Block], b: list[Block] | None, keywords: _Named) -> _Named: ...
def devices() -> list[_Named]: ...

@final
class Searcher:
    def __new__(cls, references: list[Block], is_list: bool, keywords: _Named) -> Searcher: ...
    def warn(self) -> None: ...
    def search(self, queries: list[Block], keywords: _Named) -> _Named: ...

@final
class Watcher:
    def __new__(cls, queries: list[Block], keywords: _Named) -> Watcher: ...
    @property
    def channels(self) -> int: ...
    @property
    def position(self) -> int: ...
    def feed(self, samples: Block) -> _Named: ...
    def finish(self) -> _Named: ...
