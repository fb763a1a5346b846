"""A plug-in that lets readfish steer a sequencer by raw signal, with no basecaller.

Name ``sdtw.readfish`` in both ``[caller_settings]`` and ``[mapper_settings]``. The caller only
passes the signal on, and the aligner decides. It has not been run against a sequencer.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray
from readfish.plugins.abc import AlignerABC, CallerABC
from readfish.plugins.utils import Result

from ._mapper import Call, Mapper

# readfish takes an empty sequence for "wait", and any other without an alignment for "foreign".
_NOT_EMPTY = "N"
# A place of lower quality comes with its rivals, so that readfish sees that it is ambiguous.
_CLEAR_QUALITY = 10
_MOST_RIVALS = 8
_MOST_CHANNELS = 3000


class _Signal(NamedTuple):
    samples: NDArray[Any]
    offset: float | None
    scale: float | None
    sampling_rate: float | None


@dataclass(slots=True)
class Alignment:
    """What readfish asks of an alignment. ``strand`` is 1 or -1."""

    ctg: str
    strand: int
    r_st: int
    r_en: int


class Caller(CallerABC):  # type: ignore[misc]
    """Hands each channel's signal so far to the :class:`Aligner`. It has no settings."""

    def __init__(
        self,
        debug_log: str | None = None,
        run_information: object = None,
        sample_rate: float | None = None,
    ) -> None:
        self._sampling_rate = sample_rate

    def validate(self) -> None:
        """There is nothing that could be set wrongly."""

    def describe(self) -> str:
        return "sdtw passes the raw signal on, without basecalling."

    def basecall(
        self,
        chunks: Iterable[tuple[int, Any]],
        signal_dtype: DTypeLike,
        daq_values: Mapping[int, Any] | None = None,
    ) -> Iterator[Result]:
        dtype = np.dtype(signal_dtype)
        for channel, read in chunks:
            samples = np.frombuffer(read.raw_data, dtype, len(read.raw_data) // dtype.itemsize)
            # Floats are picoamperes already.
            offset, scale = _calibration(None if dtype.kind == "f" else daq_values, channel)
            signal = _Signal(samples, offset, scale, self._sampling_rate)
            yield Result(channel=channel, read_id=read.id, seq="", basecall_data=signal)

    def disconnect(self) -> None:
        """There is no server to leave."""


class Aligner(AlignerABC):  # type: ignore[misc]
    """Decides a batch of channels with :meth:`sdtw.Mapper.decide`.

    Args:
        fn_idx_in: The FASTA file of the targets.
        pore: The chemistry, as for :class:`sdtw.Mapper`.
        options: Any other keyword of :class:`sdtw.Mapper`.
    """

    def __init__(
        self, debug_log: str | None = None, *, fn_idx_in: str, pore: str, **options: Any
    ) -> None:
        self._mapper = Mapper(fn_idx_in, pore=pore, **{"secondary": _MOST_RIVALS, **options})
        self._mapper.warm_up(_MOST_CHANNELS)

    def validate(self) -> None:
        """The settings were checked when the genome was loaded."""

    @property
    def initialised(self) -> bool:
        return True

    def describe(self, regions: Iterable[Any], barcodes: Mapping[str, Any]) -> str:
        """Also refuses what would silently eject every read: barcodes, and unknown targets."""
        if barcodes:
            raise ValueError("sdtw does not read barcodes; use regions")
        contigs = self._mapper.contigs
        names = {name for name, _ in contigs}
        for region in regions:
            for target in region.targets.iter_targets():
                if target.chromosome not in names:
                    raise ValueError(
                        f"region {region.name} targets {target.chromosome}, "
                        "which the FASTA file does not hold"
                    )
        bases = sum(length for _, length in contigs)
        return f"sdtw maps {self._mapper.pore} signal to {len(contigs)} contig(s) of {bases} bases."

    def map_reads(self, basecall_results: Iterable[Result]) -> Iterator[Result]:
        results = list(basecall_results)
        signals = [result.basecall_data for result in results]
        if not all(isinstance(signal, _Signal) for signal in signals):
            raise TypeError('sdtw maps signal: use [caller_settings."sdtw.readfish"] too')
        calls = self._mapper.decide(
            [signal.samples for signal in signals],
            offset=[signal.offset for signal in signals],
            scale=[signal.scale for signal in signals],
            sampling_rate=[signal.sampling_rate for signal in signals],
        )
        for result, call in zip(results, calls, strict=True):
            result.seq = "" if call.decision == "wait" else _NOT_EMPTY
            result.alignment_data = _alignments(call)
            yield result

    def disconnect(self) -> None:
        """There is no server to leave."""


def _calibration(
    daq_values: Mapping[int, Any] | None, channel: int
) -> tuple[float, float] | tuple[None, None]:
    try:
        known = daq_values[channel]  # type: ignore[index]
        # readfish stands (0, 1) in for a calibration that it lacks.
        if (known.offset, known.scaling) != (0, 1):
            return known.offset, known.scaling
    except (AttributeError, LookupError, TypeError):
        pass
    return None, None


def _alignments(call: Call) -> list[Alignment]:
    if call.place is None:
        return []
    places = [call.place, *(call.secondary if call.place.quality < _CLEAR_QUALITY else [])]
    return [Alignment(it.contig, 1 if it.strand == "+" else -1, it.start, it.end) for it in places]
