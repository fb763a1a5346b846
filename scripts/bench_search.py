"""Whole-process time and peak memory of `sdtw search` on the CPU, and of dtaidistance's C path.

Usage: bench_search.py target/release/sdtw [--billion]

It needs NumPy, dtaidistance and GNU time. --billion adds a reference of 1e9 samples (4 GB of disk).
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

PEER = """
import numpy as np
from dtaidistance.subsequence.dtw import subsequence_alignment
query, reference = (np.load(name).astype(float) for name in ("2000.npy", "1e5.npy"))
print(subsequence_alignment(query, reference, penalty=0, use_c=True).best_match().segment)
"""
JOBS = [
    "2000.npy 1e5.npy",
    "2000.npy 1e5.txt",
    "2000.npy 1e7.npy --path",
    # So short a query leaves the time to reading.
    "8.npy 1e7.npy",
    "8.npy 1e7-int16.npy",
    "8.npy 1e7.raw",
    "8.npy 1e7.txt",
    "8.npy 1e7.csv --column value",
]


def write_inputs(folder: Path, has_billion: bool) -> None:
    rng = np.random.default_rng(1)
    for name in ["8", "2000", "1e5", "1e7"]:
        samples = rng.normal(90, 12, int(float(name))).astype(np.float32)
        np.save(folder / f"{name}.npy", samples)
        cells = [f"{value:.5f}" for value in samples.tolist()]
        (folder / f"{name}.txt").write_text("\n".join(cells))
    np.save(folder / "1e7-int16.npy", samples.astype(np.int16))
    (folder / "1e7.raw").write_text(f"1 {len(cells)}\n" + " ".join(cells))
    rows = (f"{index},{cell}\n" for index, cell in enumerate(cells))
    (folder / "1e7.csv").write_text("time,value\n" + "".join(rows))
    if has_billion:
        np.save(folder / "1e9.npy", np.tile(samples, 100))


def measure(label: str, command: list[str], folder: Path) -> tuple[float, float]:
    """Prints and returns the seconds and megabytes of the fastest of three runs."""
    runs = []
    for _ in range(3):
        start = time.perf_counter()
        # A direct child would count this script's memory as its own.
        timed = ["time", "--format=%M", "--output=peak", *command]
        subprocess.run(timed, cwd=folder, check=True, capture_output=True)
        runs.append((time.perf_counter() - start, int((folder / "peak").read_text()) * 1024 / 1e6))
    seconds, megabytes = min(runs)
    print(f"| {label} | {seconds:.3f} s | {megabytes:,.0f} MB |", flush=True)
    return seconds, megabytes


def main() -> None:
    search = [str(Path(sys.argv[1]).resolve()), "search", "--backend=cpu"]
    has_billion = "--billion" in sys.argv
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_inputs(folder, has_billion)
        print("| Run | Time | Peak memory |\n|---|---|---|")
        peer = measure("dtaidistance, 2,000 × 1e5", [sys.executable, "-c", PEER], folder)
        jobs = [*JOBS, "8.npy 1e9.npy"] if has_billion else JOBS
        ours = [measure(f"`{job}`", search + job.split(), folder) for job in jobs]
    speed, memory = peer[0] / ours[0][0], peer[1] / ours[0][1]
    print(f"\n{speed:.0f}× as fast as dtaidistance, in 1/{memory:.0f} of its memory")


if __name__ == "__main__":
    main()
