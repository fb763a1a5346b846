"""Checks docs/python.md's table against dtaidistance, tslearn and librosa.

Usage: compare_peers.py PATH_TO_SDTW

Samples are small multiples of a power of two, so float32 and the peers' float64 both add squares
and differences exactly. Costs with a root or a division in them agree to float32's digits.
"""

import json
import math
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from dtaidistance.subsequence.dtw import subsequence_alignment
from librosa.sequence import dtw
from numpy.typing import NDArray
from tslearn.metrics import dtw as tslearn_dtw
from tslearn.metrics import dtw_subsequence_path
from tslearn.preprocessing import TimeSeriesScalerMeanVariance

# A row for each sample and a column for each channel.
Signal = NDArray[np.float64]
ROUNDS = 3
QUERIES = 6
EXACT, FLOAT32 = 1e-12, 1e-5
RNG = np.random.default_rng(1)


class Match(NamedTuple):
    cost: float
    start: int
    end: int
    path: list[list[int]]
    reference: int = 0

    @classmethod
    def of_peer(cls, cost: float, path: Any) -> "Match":
        steps = [[int(i), int(j)] for i, j in path]
        return cls(float(cost), steps[0][1], steps[-1][1] + 1, steps)


def ours(queries: list[Signal], references: list[Signal], flags: str) -> list[list[Match]]:
    """The matches of each query."""
    with tempfile.TemporaryDirectory() as folder:
        files = [str(Path(folder, f"{index}.npy")) for index in range(len(references))]
        for file, reference in zip(files, references, strict=True):
            np.save(file, reference)
        np.savez(Path(folder, "q.npz"), *queries)
        command = [sys.argv[1], "search", str(Path(folder, "q.npz")), *files, *flags.split()]
        command += ["--channels", "--path", "--format=json"]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
    if run.returncode != 0:
        sys.exit(run.stderr)
    return [
        [
            Match(float(np.float32(it["cost"])), *(it.get(field, 0) for field in Match._fields[1:]))
            for it in query["matches"]
        ]
        for query in json.loads(run.stdout)
    ]


def of_dtaidistance(query: Signal, reference: Signal, penalty: float = 0) -> Match:
    if query.shape[1] == 1:
        query, reference = query[:, 0], reference[:, 0]
    # It squares its penalty. Its best_match() would pass over matches of one sample.
    alignment = subsequence_alignment(query, reference, penalty=math.sqrt(penalty), use_c=True)
    match = alignment.get_match(int(np.argmin(alignment.matching_function())))
    assert math.isclose(match.value, match.distance / len(query))
    return Match.of_peer(match.distance**2, match.path)


def of_tslearn(query: Signal, reference: Signal) -> Match:
    path, distance = dtw_subsequence_path(query, reference)
    return Match.of_peer(distance**2, path)


def of_tslearn_scaled(*signals: Signal) -> Match:
    scaler = TimeSeriesScalerMeanVariance()
    return of_tslearn(*(scaler.fit_transform(signal[np.newaxis])[0] for signal in signals))


def of_librosa(query: Signal, reference: Signal, metric: str, penalty: float = 0) -> Match:
    weights = np.array([0, penalty, penalty])
    cells, path = dtw(query.T, reference.T, subseq=True, metric=metric, weights_add=weights)
    return Match.of_peer(cells[-1].min(), path[::-1])


@dataclass
class Row:
    flags: str
    peer: Callable[[Signal, Signal], Match]
    tolerance: float = EXACT
    channels: tuple[int, ...] = (1, 3)


ROWS = {
    "dtaidistance": Row("", of_dtaidistance),
    "dtaidistance, penalty": Row("--penalty=0.25", partial(of_dtaidistance, penalty=0.25)),
    "tslearn": Row("", of_tslearn),
    "tslearn, scaled": Row("--normalize", of_tslearn_scaled, FLOAT32),
    "librosa": Row("--cost=euclidean", partial(of_librosa, metric="euclidean"), FLOAT32, (1, 13)),
    "librosa, cosine": Row("--cost=cosine", partial(of_librosa, metric="cosine"), FLOAT32, (13,)),
    "librosa, sqeuclidean": Row("", partial(of_librosa, metric="sqeuclidean")),
    "librosa, cityblock and weights": Row(
        "--cost=absolute --penalty=0.5", partial(of_librosa, metric="cityblock", penalty=0.5)
    ),
}


def signals(count: int, shortest: int, longest: int, channels: int) -> list[Signal]:
    lengths = RNG.integers(shortest, longest, count)
    return [RNG.integers(-256, 256, (length, channels)) / 64 for length in lengths]


def require_equal(name: str, match: Match, peer: Match, tolerance: float) -> None:
    if not math.isclose(match.cost, peer.cost, rel_tol=tolerance) or match[1:] != peer[1:]:
        sys.exit(f"{name} differs:\n{match}\n{peer}")


def check_row(name: str, row: Row) -> None:
    for channels in row.channels * ROUNDS:
        queries, references = signals(QUERIES, 3, 100, channels), signals(1, 150, 2000, channels)
        for query, (match,) in zip(queries, ours(queries, references, row.flags), strict=True):
            require_equal(name, match, row.peer(query, references[0]), row.tolerance)


def check_references_and_gaps() -> None:
    """The peers have neither, so they search each piece, and the cheapest wins."""
    queries, pieces = signals(QUERIES, 3, 100, 3), signals(5, 150, 500, 3)
    with_gaps = np.concatenate([np.vstack([piece, np.full(3, np.nan)]) for piece in pieces])
    starts = np.cumsum([0, *(len(piece) + 1 for piece in pieces)])
    found = zip(queries, ours(queries, pieces, ""), ours(queries, [with_gaps], ""), strict=True)
    for query, (apart,), (joined,) in found:
        best = min(of_tslearn(query, it)._replace(reference=at) for at, it in enumerate(pieces))
        require_equal("several references", apart, best, EXACT)
        moved = [(i, j + starts[best.reference]) for i, j in best.path]
        require_equal("gaps", joined, Match.of_peer(best.cost, moved), EXACT)


def check_top_and_stretch() -> None:
    """Their rules differ in the details, but find the same copies, warped by up to 2."""
    (query,), between = signals(1, 40, 41, 1), signals(6, 50, 90, 1)
    warped = [np.repeat(query, [1, *RNG.integers(1, 3, 38), 1], axis=0) for _ in between]
    parts = [part for pair in zip(between, warped, strict=True) for part in pair]
    reference = np.concatenate(parts)
    alignment = subsequence_alignment(query[:, 0], reference[:, 0], penalty=0, use_c=True)
    for overlap, flags in [(0, ""), (0, "--stretch=2"), (2, "--overlap=2")]:
        best = alignment.kbest_matches(6, overlap=overlap)
        theirs = sorted((it.segment[0], it.segment[1] + 1) for it in best)
        found = ours([query], [reference], f"--top=6 {flags}")[0]
        spans = sorted((it.start, it.end) for it in found)
        if spans != theirs:
            sys.exit(f"kbest_matches differs with {flags!r}:\n{spans}\n{theirs}")


def matrix(query: Signal, reference: Signal, *flags: str) -> Signal:
    with tempfile.TemporaryDirectory() as folder:
        *inputs, output = (str(Path(folder, f"{name}.npy")) for name in "qrd")
        for file, signal in zip(inputs, [query, reference], strict=True):
            np.save(file, signal)
        command = [sys.argv[1], "matrix", *inputs, "--channels", "-o", output, *flags]
        subprocess.run(command, capture_output=True, check=True)
        cells: Signal = np.load(output).astype(np.float64)
    return cells


def check_matrices() -> None:
    (query,), (reference,) = signals(1, 20, 40, 3), signals(1, 60, 90, 3)
    last = matrix(query, reference)[-1, -1]
    np.testing.assert_allclose(math.sqrt(last), tslearn_dtw(query, reference), rtol=EXACT)
    theirs = partial(dtw, query.T, reference.T, subseq=True, backtrack=False)
    cells = matrix(query, reference, "--mode=subsequence", "--cost=euclidean")
    np.testing.assert_allclose(cells, theirs(), rtol=FLOAT32)
    # Ours may also end on a sample that librosa's steps pass over.
    slopes = np.array([[1, 1], [1, 2], [2, 1]])
    reached = dtw(query.T, reference.T, step_sizes_sigma=slopes, backtrack=False)
    cells = matrix(query, reference, "--stretch=2")
    assert np.isfinite(cells[np.isfinite(reached)]).all(), "librosa's slopes reach other cells"


def main() -> None:
    for name, row in ROWS.items():
        check_row(name, row)
        print(f"Agrees in cost, span and path: {name}")
    check_references_and_gaps()
    print("Agrees with tslearn on each piece: several references, gaps")
    check_top_and_stretch()
    print("Agrees in spans: dtaidistance's kbest_matches")
    check_matrices()
    print("Agrees in cells: tslearn's dtw, librosa's matrix and its slopes")


if __name__ == "__main__":
    main()
