"""Exact subsequence dynamic time warping on AMD GPUs, NVIDIA GPUs and CPUs.

>>> import sdtw
>>> found = sdtw.search([0, 1, 2, 3], [10, 10, 0, 1, 2, 3, 10, 10])
>>> found.start, found.end, found.cost
(array([2]), array([6]), array([0.], dtype=float32))

Arithmetic is float32, and every back end gives the same bytes. Calls release the GIL. Bad input
raises ValueError, and a back end that cannot run raises RuntimeError.
"""

from . import _native
from ._distance import distance, nearest
from ._kernels import matrix, normalize
from ._mapper import Call, Mapper, Place
from ._native import Note
from ._results import Device, Matches, Neighbours, Normalized
from ._search import Searcher, search
from ._watch import Watcher

__all__ = [
    "Call",
    "Device",
    "Mapper",
    "Matches",
    "Neighbours",
    "Normalized",
    "Note",
    "Place",
    "Searcher",
    "Watcher",
    "devices",
    "distance",
    "matrix",
    "nearest",
    "normalize",
    "search",
]
__version__ = _native.VERSION


def devices() -> list[Device]:
    """What each back end finds, or why it finds nothing. The CPU comes last."""
    return [Device(**fields) for fields in _native.devices()]
