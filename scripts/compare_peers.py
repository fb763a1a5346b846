"""Compares cost, span and path of `sdtw search` with dtaidistance and tslearn on random inputs.

Usage: compare_peers.py PATH_TO_SDTW

Samples are small multiples of a power of two, so float32 and the peers' float64 both add exactly,
and costs must be equal but for the peers' square root.
"""

import json
import math
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from dtaidistance.subsequence.dtw import subsequence_alignment
from numpy.typing import NDArray
from tslearn.metrics import dtw_subsequence_path

Signal = NDArray[np.float64]
ROUNDS = 12
QUERIES = 10


class Match(NamedTuple):
    cost: float
    start: int
    end: int
    path: list[list[int]]

    @classmethod
    def of_peer(cls, distance: float, path: Any) -> "Match":
        steps = [[int(i), int(j)] for i, j in path]
        return cls(distance**2, steps[0][1], steps[-1][1] + 1, steps)


def ours(sdtw: str, queries: list[Signal], reference: Signal, penalty: float) -> list[Match]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "q.txt").write_text("\n".join(" ".join(map(str, q)) for q in queries))
        np.save(Path(folder, "r.npy"), reference)
        flags = ["--layout=rows", "--path", "--format=json", f"--penalty={penalty}"]
        command = [sdtw, "search", "q.txt", "r.npy", *flags]
        run = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if run.returncode != 0:
        sys.exit(run.stderr)
    best = (query["matches"][0] for query in json.loads(run.stdout))
    return [Match(*(match[field] for field in Match._fields)) for match in best]


def dtaidistance(query: Signal, reference: Signal, penalty: float) -> Match:
    # It squares its penalty. Its best_match() would pass over matches of one sample.
    alignment = subsequence_alignment(query, reference, penalty=math.sqrt(penalty), use_c=True)
    match = alignment.get_match(int(np.argmin(alignment.matching_function())))
    return Match.of_peer(match.distance, match.path)


def tslearn(query: Signal, reference: Signal) -> Match:
    path, distance = dtw_subsequence_path(query, reference)
    return Match.of_peer(distance, path)


def path_cost(path: list[list[int]], query: Signal, reference: Signal, penalty: float) -> float:
    i, j = np.array(path).T
    repeats = np.count_nonzero(np.diff(i) != np.diff(j))
    return float(np.sum((query[i] - reference[j]) ** 2) + penalty * repeats)


def main() -> None:
    sdtw = str(Path(sys.argv[1]).resolve())
    rng = np.random.default_rng(1)
    compared = 0
    for penalty in [0.0, 0.0, 0.25] * (ROUNDS // 3):
        reference = rng.integers(-256, 256, rng.integers(150, 3000)) / 64
        queries = [rng.integers(-256, 256, rng.integers(3, 100)) / 64 for _ in range(QUERIES)]
        for query, match in zip(queries, ours(sdtw, queries, reference, penalty), strict=True):
            peers = {"dtaidistance": dtaidistance(query, reference, penalty)}
            if penalty == 0:
                peers["tslearn"] = tslearn(query, reference)
            exact = path_cost(match.path, query, reference, penalty)
            for name, peer in peers.items():
                compared += 1
                is_same_cost = math.isclose(peer.cost, exact, rel_tol=1e-12, abs_tol=1e-12)
                if not is_same_cost or np.float32(match.cost) != exact or match[1:] != peer[1:]:
                    sys.exit(f"{name} differs at penalty {penalty}:\n{match}\n{peer}")
    print(f"{compared} matches agree in cost, span and path")


if __name__ == "__main__":
    main()
