"""Times `distance` and window search of the installed Python module, beside their peers.

Usage: bench_pairs.py [--backend cuda] [--ecg ecg203.npy] [--ucr UCR_DTW] [PART...]

Every figure is the fastest of a few warm calls. The CPU gets one thread and is timed by the
process's clock. UCR_DTW is the UCR Suite's program with its `fscanf` calls reading float64, so that
no parsing is timed.
"""

import argparse
import re
import resource
import subprocess
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import sdtw

Array = NDArray[Any]
RNG = np.random.default_rng(1)
# The queries come from before the searched samples, so none has an exact copy.
SEARCHED_FROM, SEARCHED = 50_000, 600_000
PEER_QUERIES = 4


def fastest(call: partial[Any], runs: int = 3) -> float:
    on_cpu = call.keywords.get("backend", "cpu") == "cpu"
    clock = time.process_time if on_cpu else time.perf_counter
    return min(timeit.repeat(call, timer=clock, number=1, repeat=runs + 1)[1:])


def walks(count: int, length: int) -> Array:
    return RNG.standard_normal((count, length), np.float32).cumsum(axis=1)


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*names: str) -> None:
    print()
    row(*names)
    row(*["---"] * len(names))


def all_pairs(args: argparse.Namespace, place: dict[str, Any]) -> None:
    """Cells are those of distinct pairs, without padding."""
    on_cpu = args.backend == "cpu"
    heading("Signals × length", "G cells/s", *["aeon", "Ratio"] * on_cpu)
    for length in [24, 150, 500, 1023] if on_cpu else [24, 127, 150, 255, 400, 511, 1023]:
        count = min(int((1e10 if on_cpu else 8e12) ** 0.5 / length), 16_000)
        signals = walks(count, length)
        cells = count * (count - 1) / 2 * length**2
        ours = cells / fastest(partial(sdtw.distance, signals, **place), 2) / 1e9
        if not on_cpu:
            row(f"{count:,} × {length:,}", f"{ours:,.0f}")
            continue
        from aeon.distances import dtw_pairwise_distance

        few = signals[: max(12_000 // length, 2)].astype(np.float64)
        cells = len(few) * (len(few) - 1) / 2 * length**2
        theirs = cells / fastest(partial(dtw_pairwise_distance, few), 2) / 1e9
        row(f"{count:,} × {length:,}", f"{ours:.1f}", f"{theirs:.2f}", f"{ours / theirs:.0f}×")


def bands(args: argparse.Namespace, place: dict[str, Any]) -> None:
    length, count = 500, 256 if args.backend == "cpu" else 4096
    signals, whole = walks(count, length), 0.0
    heading(f"Band, {count:,} × {length}", "Share of the cells", "Share of the time")
    for band in [None, 250, 100, 50, 25, 10, 5]:
        seconds = fastest(partial(sdtw.distance, signals, band=band, **place))
        whole = whole or seconds
        outside = 0 if band is None else (length - band) * (length - band - 1)
        row(band, f"{1 - outside / length**2:.1%}", f"{seconds / whole:.1%}")


def ucr_suite(program: str, query: Array, reference: Array) -> tuple[float, int]:
    """Its own clock's seconds, and the best start."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, "reference"), Path(folder, "query")]
        for path, values in zip(paths, [reference, query], strict=True):
            values.astype(np.float64).tofile(path)
        command = [program, *map(str, paths), str(len(query)), "0.05"]
        output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    fields = dict(re.findall(r"(Location|Time) : (\S+)", output))
    return float(fields["Time"]), int(fields["Location"])


def windows(args: argparse.Namespace, place: dict[str, Any]) -> None:
    """On the CPU each query is a call of its own; a GPU gets 100 in one call."""
    recordings = {"ECG": np.load(args.ecg)[:, 0].astype(np.float32)} if args.ecg else {}
    if args.backend == "cpu" or not args.ecg:
        recordings["noise"] = RNG.standard_normal(SEARCHED_FROM + SEARCHED, np.float32)
    heading("Windows, 5% band", "ms a query", *["UCR Suite", "Ratio"] * bool(args.ucr))
    for name, recording in recordings.items():
        # A shorter recording is searched forwards, then backwards, then upside down.
        rest = recording[SEARCHED_FROM:]
        reference = np.concatenate([rest, rest[::-1], -rest])[:SEARCHED]
        search = partial(sdtw.search, reference=reference, normalize="window", band=0.05, **place)
        for length in [128, 421, 1024] if name == "ECG" else [128, 421]:
            starts = np.random.default_rng(length).integers(SEARCHED_FROM - length, size=100)
            queries = np.stack([recording[start : start + length] for start in starts])
            few = queries[: PEER_QUERIES if name == "ECG" else 1]
            if args.backend == "cpu":
                ours = float(np.mean([fastest(partial(search, queries=query), 1) for query in few]))
            else:
                ours = fastest(partial(search, queries=queries)) / len(queries)
            cells = [f"{name}, {length:,}", f"{ours * 1e3:.3g}"]
            if args.ucr:
                seconds, best = np.transpose([ucr_suite(args.ucr, it, reference) for it in few])
                assert (search(queries=few).start == best).all(), (
                    "the UCR Suite found other windows"
                )
                cells += [f"{seconds.mean() * 1e3:,.0f}", f"{seconds.mean() / ours:,.1f}×"]
            row(*cells)


def nearest(args: argparse.Namespace, place: dict[str, Any]) -> None:
    """Run it alone, since the peak is the process's. On the CPU, A is cut to one shard of 200."""
    a, b = walks(100_000, 100), walks(100_000, 100)
    shard = "0/200" if args.backend == "cpu" else None
    seconds = timeit.timeit(partial(sdtw.nearest, a, b, shard=shard, **place), number=1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    heading("Nearest, 100,000 × 100,000 × 100", "Seconds", "Peak MB")
    row(f"shard {shard}" if shard else "whole", f"{seconds:.1f}", f"{peak:.0f}")


def main() -> None:
    parts = {part.__name__: part for part in [nearest, all_pairs, bands, windows]}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--ecg", help="a recording with a lead in each column")
    parser.add_argument("--ucr")
    args = parser.parse_args()
    place = {"backend": args.backend, "threads": 1 if args.backend == "cpu" else None}
    for name in args.parts or parts:
        parts[name](args, place)


if __name__ == "__main__":
    main()
