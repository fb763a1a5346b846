"""Checks that `sdtw search` finds the labelled strides, words and beats of three real recordings.

Usage: check_series.py PATH_TO_SDTW FOLDER

FOLDER holds gait.csv, digits.npy, digits_queries.npz and ecg203.npy, with the labels that their
publishers gave them: gait_strides.csv, digits_truth.csv and ecg203_beats.csv.
"""

import io
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

STRIDE = slice(1023, 1242)
BORDER_TOLERANCE = 20
LEAST_PRECISION = 0.85
# A quarter of a second before the R peak and 0.4 s after it, at 360 Hz.
BEFORE_PEAK, AFTER_PEAK = 90, 144
BEAT_QUERIES = 9


def table(source: Any, delimiter: str = ",") -> NDArray[Any]:
    return np.atleast_1d(np.genfromtxt(source, delimiter=delimiter, names=True, dtype=None))


class Recordings:
    def __init__(self, sdtw: Path, folder: Path) -> None:
        self.sdtw, self.folder = sdtw, folder

    def search(self, queries: NDArray[Any] | Path, reference: str, *flags: str) -> NDArray[Any]:
        with tempfile.NamedTemporaryFile(suffix=".npy") as file:
            if not isinstance(queries, Path):
                np.save(file.name, queries)
                queries = Path(file.name)
            command = [str(self.sdtw), "search", str(queries), str(self.folder / reference), *flags]
            run = subprocess.run(command, capture_output=True, text=True, check=False)
        if run.returncode != 0:
            sys.exit(run.stderr)
        return table(io.StringIO(run.stdout), "\t")

    def strides(self) -> tuple[int, int]:
        """How many labelled strides are found with both borders in place, and of how many."""
        truth = table(self.folder / "gait_strides.csv")
        query = table(self.folder / "gait.csv")["gyr_y"][STRIDE]
        found = self.search(query, "gait.csv", "--reference-column=gyr_y", f"--top={len(truth)}")
        errors = [abs(truth[border][:, None] - found[border]) for border in ("start", "end")]
        return int((np.maximum(*errors).min(axis=1) <= BORDER_TOLERANCE).sum()), len(truth)

    def digit_precision(self) -> float:
        """The mean share of a digit's 20 best matches that lie in different utterances of it."""
        truth, queries = table(self.folder / "digits_truth.csv"), self.folder / "digits_queries.npz"
        found = self.search(queries, "digits.npy", "--channels", "--stretch=2", "--top=20")
        utterance = np.searchsorted(truth["end"], (found["start"] + found["end"]) // 2, "right")
        digits = np.array([int(name) for name in np.load(queries)])
        is_right = truth["digit"][utterance] == digits[found["query"]]
        return len(set(utterance[is_right])) / (20 * len(digits))

    def normal_beats_found(self, normalization: str) -> float:
        """The median share of the normal beats that as many matches of one of them find."""
        beats = table(self.folder / "ecg203_beats.csv")
        peaks = beats["sample"][beats["symbol"] == "N"]
        lead = np.load(self.folder / "ecg203.npy")[:, 0]
        chosen = peaks[np.linspace(1, len(peaks) - 2, BEAT_QUERIES, dtype=int)]
        queries = np.array([lead[peak - BEFORE_PEAK : peak + AFTER_PEAK] for peak in chosen])
        flags = ["--reference-column=0", f"--normalize={normalization}", f"--top={len(peaks)}"]
        found = self.search(queries, "ecg203.npy", "--stretch=2", *flags)
        # A match finds a beat if that beat's peak, and no other, lies inside it.
        first, after = (np.searchsorted(beats["sample"], found[it]) for it in ("start", "end"))
        is_hit = (after - first == 1) & (beats["symbol"][np.minimum(first, len(beats) - 1)] == "N")
        hits = np.bincount(found["query"][is_hit], minlength=BEAT_QUERIES)
        return float(np.median(hits)) / len(peaks)


def main() -> None:
    recordings = Recordings(Path(sys.argv[1]), Path(sys.argv[2]))
    found, strides = recordings.strides()
    precision = recordings.digit_precision()
    rolling, whole = map(recordings.normal_beats_found, ["rolling", "global"])
    checks = {
        f"{found} of {strides} strides": found == strides,
        f"precision at 20 of {precision:.3f} for spoken digits": precision >= LEAST_PRECISION,
        f"{rolling:.3f} of normal beats by rolling, {whole:.3f} by global": rolling > whole,
    }
    for result, has_passed in checks.items():
        print("Passed:" if has_passed else "FAILED:", result)
    sys.exit(not all(checks.values()))


if __name__ == "__main__":
    main()
