"""Checks `distance` and window search against tslearn, aeon, stumpy and the UCR Suite's answers.

Usage: compare_pairs.py PATH_TO_SDTW [FOLDER_WITH_ECG203]
"""

import csv
import io
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import stumpy
from aeon.datasets import load_classification
from aeon.distances import dtw_pairwise_distance
from numpy.testing import assert_allclose, assert_array_equal
from numpy.typing import NDArray
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform
from sklearn.neighbors import KNeighborsClassifier
from tslearn.metrics import dtw, dtw_path

Array = NDArray[Any]
RNG = np.random.default_rng(1)
FLOAT32 = 1e-4
# Sets of the UCR and UEA archives that aeon ships, and a band for each.
ARCHIVE = {"GunPoint": None, "ItalyPowerDemand": None, "ArrowHead": 0.1, "BasicMotions": 0.2}


def run(command: str, inputs: list[Any], *flags: str) -> str:
    """Each input is an array, or a list of signals of any lengths."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{index}.npy") for index in range(len(inputs))]
        for path, signals in zip(paths, inputs, strict=True):
            if isinstance(signals, list):
                padded = np.full((len(signals), max(map(len, signals))), np.nan)
                for row, signal in zip(padded, signals, strict=True):
                    row[: len(signal)] = signal
                signals = padded
            np.save(path, signals)
        line = [sys.argv[1], command, *map(str, paths), *flags]
        return subprocess.run(line, check=True, stdout=subprocess.PIPE, text=True).stdout


def matrix(inputs: list[Any], *flags: str) -> Array:
    return np.loadtxt(io.StringIO(run("distance", inputs, *flags)), skiprows=1, ndmin=2)


def table(command: str, inputs: list[Any], *flags: str) -> dict[str, Array]:
    rows = list(csv.DictReader(io.StringIO(run(command, inputs, *flags)), delimiter="\t"))
    kinds = {"cost": float, "path": str}
    return {key: np.array([kinds.get(key, int)(row[key]) for row in rows]) for key in rows[0]}


def banded_distances_and_paths_are_tslearns() -> None:
    signals = [RNG.normal(size=length) for length in RNG.integers(5, 60, 12)]
    for band in [0, 1, 7]:
        options: dict[str, Any] = {"global_constraint": "sakoe_chiba", "sakoe_chiba_radius": band}
        expected = [[dtw(a, b, **options) for b in signals] for a in signals]
        costs = matrix([signals], f"--band={band}")
        assert_allclose(np.sqrt(costs), expected, rtol=FLOAT32)
        (path,) = table("distance", signals[:2], f"--band={band}", "--path")["path"]
        assert path == ",".join(f"{i}:{j}" for i, j in dtw_path(*signals[:2], **options)[0])
    # SciPy insists on exact symmetry and a diagonal of zeros.
    assert len(linkage(squareform(costs), "average")) == len(signals) - 1


def nearest_neighbours_are_aeons() -> None:
    for name, band in ARCHIVE.items():
        (train, known), (test, truth) = (
            load_classification(name, split=split) for split in ["train", "test"]
        )
        expected = dtw_pairwise_distance(test, train, window=band)
        flags = ["--channels=rows"] + ([f"--band={band:.0%}"] if band else [])
        costs = matrix([test, train], *flags)
        assert_allclose(costs, expected, rtol=FLOAT32)
        theirs = known[expected.argmin(axis=1)]
        found = table("distance", [test, train], "--nearest=1", *flags)
        assert_array_equal(known[found["neighbour"]], theirs)
        classifier = KNeighborsClassifier(1, metric="precomputed")
        assert_array_equal(classifier.fit(matrix([train], *flags), known).predict(costs), theirs)
        print(f"{name}: nearest-neighbour error {np.mean(theirs != truth):.3f}, as aeon's")


def windows_without_warping_are_stumpys() -> None:
    length, reference = 60, RNG.normal(size=6000).cumsum()
    reference[[700, 4000]] = np.nan
    query = 3 * reference[2000 : 2000 + length] + RNG.normal(size=length) + 7
    # stumpy's matches then share no sample either.
    stumpy.config.STUMPY_EXCL_ZONE_DENOM = length / (length - 1.5)
    expected = stumpy.match(query, reference, max_distance=np.inf, max_matches=30)
    found = table("search", [query, reference], "--normalize=window", "--band=0", "--top=30")
    assert_array_equal(found["start"], expected[:, 1].astype(int))
    assert_allclose(np.sqrt(found["cost"]), expected[:, 0].astype(float), rtol=FLOAT32)


def windows_are_the_ucr_suites(folder: Path) -> None:
    lead = np.load(folder / "ecg203.npy")[:, 0]
    with (folder / "ecg203_ucr_suite.csv").open() as file:
        for row in csv.DictReader(file):
            query = lead[int(row["query_start"]) :][: int(row["query_length"])]
            first, flags = int(row["search_from"]), ["--normalize=window", f"--band={row['band']}"]
            found = table("search", [query, lead[first:]], *flags)
            assert found["start"] + first == int(row["best_start"]), (row, found)
            assert_allclose(np.sqrt(found["cost"]), float(row["distance"]), rtol=FLOAT32)


def main() -> None:
    banded_distances_and_paths_are_tslearns()
    nearest_neighbours_are_aeons()
    windows_without_warping_are_stumpys()
    print("distance and window search agree with tslearn, aeon and stumpy")
    if len(sys.argv) > 2 and Path(sys.argv[2]).is_dir():
        windows_are_the_ucr_suites(Path(sys.argv[2]))
        print("window search agrees with the UCR Suite")
    else:
        print("SKIPPED: the UCR Suite's answers, for want of the ECG")


if __name__ == "__main__":
    main()
