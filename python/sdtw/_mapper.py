"""Raw nanopore reads on a genome: finished ones, and those that are still in the pore."""

import math
import os
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._types import Backend

Path: TypeAlias = str | os.PathLike[str]
PerRead: TypeAlias = float | Sequence[float | None] | NDArray[Any] | None

_PORES = ("r9.4.1", "r10.4.1", "rna002", "rna004")
# Picoamperes are stored in steps of this, far under the noise. int16 then holds 512 pA.
_PICOAMPERE_STEP = 1 / 64
# So many samples, spread over a read, show its unit.
_TELLING_SAMPLES = 4096


@dataclass(eq=False, slots=True)
class Place:
    """Where a part of a read lies.

    Attributes:
        contig: The contig's name.
        strand: ``"+"`` or ``"-"``.
        start, end: The bases, from 0 on the forward strand, without ``end``.
        sample_start, sample_end: The samples of the read that align to them.
        quality: From 0, when another place is as good, to 60.
        base_samples: With ``align=True``, a row ``(start, end)`` of samples for each base, in the
            order that they passed the pore.
    """

    contig: str
    strand: Literal["+", "-"]
    start: int
    end: int
    sample_start: int
    sample_end: int
    quality: int
    base_samples: NDArray[np.int64] | None


@dataclass(eq=False, slots=True)
class Call:
    """The answer for one read.

    Attributes:
        decision: ``"placed"``, ``"foreign"``, or ``"wait"`` if there is too little signal to tell.
        place: Where a placed read lies.
        supplementary: Where other parts of it lie.
        secondary: The rivals of ``place``, if they were asked for.
        evalue: How many alignments as good a foreign read is expected to have.
        paf: The rows that ``sdtw map`` prints for it.
    """

    decision: Literal["placed", "foreign", "wait"]
    place: Place | None
    supplementary: list[Place]
    secondary: list[Place]
    evalue: float | None
    paf: str


class Mapper:
    """A genome, ready for raw reads to be placed on it. Threads may share one.

    Args:
        fasta: The genome or transcriptome, plain or gzipped.
        pore: ``"r9.4.1"``, ``"r10.4.1"``, ``"rna002"`` or ``"rna004"``. If it is not given, all
            four are tried, at four times the cost, until a call places a read.
        model: A table of k-mers and their levels, in place of the built-in one. It needs ``pore``.
        max_evalue: About this share of foreign reads is placed, at most.
        secondary: Name up to this many rival places of a read.
        align: Find the samples of each base.
        query_events, event_window, event_threshold, event_merge: As the command's flags.
        backend, device, threads: As in :class:`Searcher`.
    """

    def __init__(
        self,
        fasta: Path,
        *,
        pore: str | None = None,
        model: Path | None = None,
        max_evalue: float = 1e-3,
        secondary: int = 0,
        align: bool = False,
        query_events: int | None = None,
        event_window: int | None = None,
        event_threshold: float | None = None,
        event_merge: float | None = None,
        backend: Backend | None = None,
        device: int | None = None,
        threads: int | None = None,
    ) -> None:
        self._keywords = {name: value for name, value in locals().items() if name != "self"}
        if model is not None and pore is None:
            raise ValueError("model= needs pore= too")
        self._pores = _PORES if pore is None else (pore,)
        self._opened: tuple[int, dict[str, _native.Mapper]] | None = None
        self._lock = threading.Lock()
        self._open()

    @property
    def pore(self) -> str | None:
        """The chemistry, once it is known."""
        return self._pores[0] if len(self._pores) == 1 else None

    @property
    def contigs(self) -> list[tuple[str, int]]:
        """The name and the length of each contig."""
        return next(iter(self._open().values())).contigs()

    def map(
        self,
        signals: Iterable[ArrayLike],
        *,
        offset: PerRead = None,
        scale: PerRead = None,
        sampling_rate: PerRead = None,
        ids: Sequence[str] | None = None,
        summary: Path | None = None,
        plot: Path | None = None,
    ) -> list[Call]:
        """Aligns finished reads, as ``sdtw map`` does.

        Args:
            signals: One array for each read: raw whole numbers, or floats in picoamperes.
            offset, scale: Sample ``x`` is ``(x + offset) * scale`` picoamperes. Each is one number,
                or one for each read. For raw samples without them, they are estimated.
            sampling_rate: Samples a second; by default the pore's usual rate.
            ids: The reads' names in ``Call.paf``; by default their numbers.
            summary: Write the reads, bases and mean depth of each contig to this file.
            plot: Draw the coverage in this SVG file.
        """
        reads = _reads(signals, offset, scale, sampling_rate, ids)
        mappers, files = self._open(), {"summary": summary, "plot": plot}
        if len(mappers) > 1:
            no_files = dict.fromkeys(files)
            pore, calls = self._choose({p: m.map(reads, no_files) for p, m in mappers.items()})
            if files == no_files:
                return calls
            mappers = {pore: mappers[pore]}
        return [_call(fields) for fields in next(iter(mappers.values())).map(reads, files)]

    def decide(
        self,
        chunks: Iterable[ArrayLike],
        *,
        offset: PerRead = None,
        scale: PerRead = None,
        sampling_rate: PerRead = None,
        ids: Sequence[str] | None = None,
    ) -> list[Call]:
        """Answers placed, foreign or wait for reads that are still in the pore.

        Each of ``chunks`` is all the signal of one read so far. The work for each is bounded, and
        nothing of it is kept. The other arguments are those of :meth:`map`, but a calibration
        that is missing or has no meaning is estimated.
        """
        reads = _reads(chunks, offset, scale, sampling_rate, ids)
        return self._choose({pore: it.decide(reads) for pore, it in self._open().items()})[1]

    def warm_up(self, reads: int = 512) -> None:
        """Has a GPU compile its kernels now, and not during the first live batch of ``reads``."""
        for mapper in self._open().values():
            mapper.warm_up(reads)

    def _open(self) -> dict[str, _native.Mapper]:
        with self._lock:
            # A forked child has the object, but not its threads.
            if self._opened is None or self._opened[0] != os.getpid():
                opened = {p: _native.Mapper({**self._keywords, "pore": p}) for p in self._pores}
                self._opened = os.getpid(), opened
            return self._opened[1]

    def _choose(self, by_pore: dict[str, list[dict[str, Any]]]) -> tuple[str, list[Call]]:
        """The pore that explains the reads best, with its calls. Clear evidence settles it."""

        def evidence(pore: str) -> float:
            placed = [call["evalue"] for call in by_pore[pore] if call["place"]]
            return -sum(math.log10(max(evalue, 1e-300)) for evalue in placed)

        pore = max(by_pore, key=evidence)
        calls = [_call(fields) for fields in by_pore[pore]]
        if len(by_pore) > 1 and evidence(pore) > 10 + 0.01 * len(calls):
            mapper = self._open().get(pore)
            if mapper is not None:
                with self._lock:
                    self._pores, self._opened = (pore,), (os.getpid(), {pore: mapper})
        return pore, calls

    def __getstate__(self) -> dict[str, Any]:
        return {"_keywords": self._keywords, "_pores": self._pores, "_opened": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _lock=threading.Lock())

    def __repr__(self) -> str:
        return f"<sdtw.Mapper of {os.fspath(self._keywords['fasta'])!r}, pore {self.pore}>"


def _call(fields: dict[str, Any]) -> Call:
    place = fields["place"] and Place(**fields["place"])
    others = {kind: [Place(**it) for it in fields[kind]] for kind in ("supplementary", "secondary")}
    return Call(**{**fields, "place": place, **others})


def _reads(
    signals: Iterable[ArrayLike],
    offset: PerRead,
    scale: PerRead,
    sampling_rate: PerRead,
    ids: Sequence[str] | None,
) -> list[dict[str, Any]]:
    arrays = [np.asarray(signal) for signal in signals]

    def each(name: str, value: Any) -> list[Any]:
        values = [value] * len(arrays) if np.ndim(value) == 0 else list(value)
        if len(values) != len(arrays):
            raise ValueError(f"{name} has {len(values)} values for {len(arrays)} reads")
        return values

    names = range(len(arrays)) if ids is None else each("ids", ids)
    calibrations = zip(each("offset", offset), each("scale", scale), strict=True)
    rates = each("sampling_rate", sampling_rate)
    return [
        {"id": str(name), "sampling_rate": rate, **_raw(array, name, *calibration)}
        for array, name, calibration, rate in zip(arrays, names, calibrations, rates, strict=True)
    ]


def _raw(
    signal: NDArray[Any], name: object, offset: float | None, scale: float | None
) -> dict[str, Any]:
    """The signal as int16, with its calibration if that is known."""
    if signal.ndim != 1 or signal.dtype.kind not in "iuf":
        raise ValueError(
            f"read {name} must be a row of numbers, not {signal.dtype} of shape {signal.shape}; "
            "pass a list with one array for each read"
        )
    calibration = None if offset is None or scale is None else (offset, scale)
    if signal.dtype != np.int16:
        with np.errstate(over="ignore", invalid="ignore"):
            signal = signal.astype(np.float32)
            # Picoamperes are never all whole, but raw samples that were cast to float are.
            some = signal[:: 1 + len(signal) // _TELLING_SAMPLES]
            if calibration is None and (np.abs(some - np.rint(some)) > 0).any():
                signal /= _PICOAMPERE_STEP
                calibration = (0, _PICOAMPERE_STEP)
        # What is not a number counts as a spike.
        np.rint(np.minimum(np.fmax(signal, -32768, out=signal), 32767, out=signal), out=signal)
    return {"samples": np.ascontiguousarray(signal, np.int16), "calibration": calibration}
