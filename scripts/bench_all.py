#!/usr/bin/env python3
"""Times every command and the Python module, whole process, with peak memory.

Usage: bench_all.py SDTW SIMULATE_READS [BACKEND...]

Each job runs at a tiny size, a usual one and ten times the usual work, on smooth signals of odd
sizes. It needs NumPy; the Python rows also need the `sdtw` module.
"""

import importlib.util
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

# A small process in between, because a child's peak memory starts at its parent's.
LAUNCHER = """
import os, sys, time
start = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(child, 0)
print(time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6)
sys.exit(status != 0)
"""
PYTHON_SEARCH = """
import sys, numpy, sdtw
sdtw.search(numpy.load("queries.npy"), numpy.load("reference.npy"), backend=sys.argv[1])
"""


@dataclass
class Size:
    name: str
    queries: int
    length: int
    columns: int
    reads: int
    dice: int
    matmul: int
    candidates: int


SIZES = [
    Size("tiny", 2, 37, 1_013, 3, 3, 9, 17),
    Size("usual", 61, 777, 345_679, 1_001, 97, 1_001, 1_501),
    Size("10 × usual", 61, 777, 3_456_791, 10_001, 307, 2_157, 15_001),
]


def write_inputs(folder: Path, size: Size, simulate: str) -> None:
    rng = np.random.default_rng(1)
    noise = rng.normal(size=size.columns + 49)
    reference = np.convolve(noise, np.hanning(50), "valid").astype(np.float32)
    starts = rng.integers(size.columns - size.length, size=size.queries)
    queries = np.array([reference[start : start + size.length] for start in starts])
    queries += rng.normal(size=queries.shape)
    np.save(folder / "reference.npy", reference)
    np.save(folder / "queries.npy", queries)
    np.save(folder / "query.npy", queries[0])
    np.save(folder / "stretch.npy", reference[: size.columns // 30])
    np.savetxt(folder / "reference.csv", reference, "%.6f", header="level", comments="")
    loops = np.column_stack([rng.uniform(0.01, 0.1, 101), rng.integers(30, size=101)])
    np.savetxt(folder / "loops.csv", loops, "%g,%d,0,1", header="b,delay,y0,sp", comments="")
    gains = rng.uniform(0, 0.5, (size.candidates, 3))
    np.savetxt(folder / "gains.csv", gains, "%g,%g,%g", header="kp,ki,kd", comments="")
    subprocess.run([simulate, folder, f"--reads={size.reads}"], check=True, capture_output=True)


def jobs(size: Size) -> dict[str, str]:
    """Arguments by label. `{}` stands for the choice of back end; order matters."""
    dice, side = size.dice, size.matmul
    return {
        "prepare": f"prepare --queries {size.queries} --query-length {size.length}"
        f" --reference-length {size.columns}",
        "analyse-throughput 3": "analyse-throughput 3 {}",
        "search": "search queries.npy reference.npy {}",
        "search, CSV, --normalize": "search queries.npy reference.csv --normalize {}",
        "search --top 5 --path --plot": "search queries.npy reference.npy --top 5 --path"
        " --plot plot.svg {}",
        "search --max-cost, one query": "search query.npy reference.npy --max-cost 1e9 {}",
        "normalize": "normalize reference.npy -o normalized.npy {}",
        "matrix": "matrix query.npy stretch.npy -o matrix.npy {}",
        "map": "map ref.fa reads.blow5 -o calls.paf {}",
        "eval": "eval truth.paf calls.paf",
        "pid-rollout": "pid-rollout --loops loops.csv --candidates gains.csv {}",
        "dice": f"dice {dice} 97 2 {dice * 50} {{}}",
        "matmul": f"matmul {side} {side + 2} {side - 2} --runs 1 {{}}",
    }


def measure(command: list[str], folder: Path) -> str:
    """The faster of two runs, so that the kernel cache is warm."""
    launch = [sys.executable, "-S", "-c", LAUNCHER, *command]
    runs = []
    for _ in range(2):
        done = subprocess.run(launch, cwd=folder, capture_output=True, text=True, check=False)
        if done.returncode:
            sys.exit(f"{shlex.join(command)} failed:\n{done.stderr}")
        runs.append([float(field) for field in done.stdout.split()])
    seconds, megabytes = min(runs)
    return f"{seconds * 1e3:,.0f} ms, {megabytes:,.0f} MB"


def main() -> None:
    sdtw, simulate = (str(Path(program).resolve()) for program in sys.argv[1:3])
    backends = sys.argv[3:] or ["cpu"]
    tables: dict[str, dict[str, list[str]]] = {backend: {} for backend in backends}
    for size in SIZES:
        with tempfile.TemporaryDirectory() as name:
            write_inputs(Path(name), size, simulate)
            for backend, table in tables.items():
                lines = jobs(size)
                if size is SIZES[0]:
                    lines |= {"devices": "devices", "check": "check {}"}
                    lines |= {"l2-cache": "l2-cache {}"} if backend in ("hip", "cuda") else {}
                commands = {
                    f"`{label}`": [sdtw, *line.format(f"--backend {backend}").split()]
                    for label, line in lines.items()
                }
                if importlib.util.find_spec("sdtw"):
                    commands["Python `search`"] = [sys.executable, "-c", PYTHON_SEARCH, backend]
                for label, command in commands.items():
                    table.setdefault(label, []).append(measure(command, Path(name)))
    for backend, table in tables.items():
        print(f"\n| `--backend {backend}` | {' | '.join(size.name for size in SIZES)} |")
        print("|---" * (len(SIZES) + 1) + "|")
        for label, cells in table.items():
            print(f"| {label} | {' | '.join(cells + [''] * (len(SIZES) - len(cells)))} |")


if __name__ == "__main__":
    main()
