"""Times the installed Python module against dtaidistance, tslearn and the Rust library.

Usage: bench_python.py target/release/examples/time_search

Each figure is the fastest of several calls that find one best match with its span.
"""

import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from dtaidistance.subsequence.dtw import subsequence_alignment
from numpy.typing import NDArray
from tslearn.metrics import dtw_subsequence_path

import sdtw

AGAINST_PEER = [(10, 100), (30, 300), (100, 1000), (100, 100_000), (500, 10_000), (2000, 100_000)]
AGAINST_LIBRARY = [(1, 2000, 10_000_000), (64, 2000, 100_000), (20_000, 100, 10_000)]
# Channels, and the lengths of the query and the reference.
WITH_CHANNELS = [(channels, 200, 100_000) for channels in (3, 13, 40)]
RUNS = 5


def fastest(call: Callable[[], object]) -> float:
    number = max(1, int(0.05 / timeit.timeit(call, number=1)))
    return min(timeit.repeat(call, number=number, repeat=RUNS)) / number


def peer(query: NDArray[np.float64], reference: NDArray[np.float64]) -> object:
    return subsequence_alignment(query, reference, penalty=0, use_c=True).best_match().segment


def library(example: str, queries: NDArray[np.float32], reference: NDArray[np.float32]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, "queries.npy"), Path(folder, "reference.npy")]
        np.save(paths[0], queries)
        np.save(paths[1], reference)
        return float(subprocess.check_output([example, *paths, str(RUNS)]))


def main() -> None:
    rng = np.random.default_rng(1)
    print(
        "| Query × reference, float64 | `sdtw.search` | dtaidistance | Ratio |\n|---|---|---|---|"
    )
    for length, columns in AGAINST_PEER:
        pair = rng.normal(size=length), rng.normal(size=columns)
        ours, theirs = fastest(partial(sdtw.search, *pair)), fastest(partial(peer, *pair))
        times = f"{ours * 1e6:,.0f} µs | {theirs * 1e6:,.0f} µs"
        print(f"| {length:,} × {columns:,} | {times} | {theirs / ours:.1f}× |")

    print("\n| Channels | `sdtw.search`, one thread | dtaidistance | tslearn | Ratio |")
    print("|---" * 5 + "|")
    for channels, length, columns in WITH_CHANNELS:
        pair = rng.normal(size=(length, channels)), rng.normal(size=(columns, channels))
        ours = fastest(partial(sdtw.search, *pair, channel_axis=-1, threads=1))
        peers = [fastest(partial(call, *pair)) for call in (peer, dtw_subsequence_path)]
        times = " | ".join(f"{seconds * 1e3:,.1f} ms" for seconds in [ours, *peers])
        print(f"| {channels} | {times} | {min(peers) / ours:.0f}× |")

    print("\n| Queries × length × reference | Python | Rust | Ratio |\n|---|---|---|---|")
    for count, length, columns in AGAINST_LIBRARY:
        queries = rng.standard_normal((count, length), np.float32)
        reference = rng.standard_normal(columns, np.float32)
        ours = fastest(partial(sdtw.search, queries, reference))
        rust = library(sys.argv[1], queries, reference)
        times = f"{ours:.3f} s | {rust:.3f} s"
        print(f"| {count:,} × {length:,} × {columns:,} | {times} | {ours / rust:.2f} |")


if __name__ == "__main__":
    main()
