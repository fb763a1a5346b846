#!/usr/bin/env python3
"""Times every command as a whole process, with its peak memory, and every Python call when warm.

Each job runs at a tiny size, a usual one and ten times the usual work, on signals of odd sizes.
It needs NumPy; the Python rows also need the `sdtw` module.
"""

import argparse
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
# Prints the seconds of each call among its arguments, after the back end.
PYTHON_CALLS = """
import os, sys, timeit, warnings, numpy, sdtw
os.environ["SDTW_BACKEND"] = sys.argv[1]
warnings.simplefilter("ignore", sdtw.Note)
names = {name[:-4]: numpy.load(name) for name in os.listdir() if name.endswith(".npy")}
for call in sys.argv[2:]:
    print(min(timeit.repeat(call, number=1, repeat=2, globals=vars(sdtw) | names)))
"""
CALLS = [
    "search(queries, reference)",
    "search(queries, reference, top=5, path=True)",
    "search(queries, reference, stretch=2)",
    "search(queries, reference, normalize='rolling')",
    "search(queries, reference, normalize='window')",
    "search(queries3, reference3, channel_axis=-1)",
    "search(queries, list(pieces))",
    "distance(signals)",
    "nearest(signals, band=0.1)",
    "Watcher(queries, 1000).feed(reference)",
]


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
    signals: int


SIZES = [
    Size("tiny", 2, 37, 1_013, 3, 3, 9, 17, 5),
    Size("usual", 61, 777, 345_679, 1_001, 97, 1_001, 1_501, 701),
    Size("10 × usual", 61, 777, 3_456_791, 10_001, 307, 2_157, 15_001, 2_217),
]


def write_inputs(folder: Path, size: Size, simulate: str, recording: Path | None) -> None:
    rng = np.random.default_rng(1)
    noise = rng.normal(size=size.columns + 49)
    reference = np.convolve(noise, np.hanning(50), "valid")
    if recording:
        # Repeated as often as it takes, with a little noise so that no two repeats tie.
        lead = np.load(recording)[:, 0]
        reference = np.resize(lead / lead.std() * reference.std(), size.columns) + noise[49:] / 50
    reference = reference.astype(np.float32)
    starts = rng.integers(size.columns - size.length, size=size.queries)
    queries = np.array([reference[start : start + size.length] for start in starts])
    queries += rng.normal(size=queries.shape)
    np.save(folder / "reference.npy", reference)
    np.save(folder / "queries.npy", queries)
    np.save(folder / "query.npy", queries[0])
    np.save(folder / "stretch.npy", reference[: size.columns // 30])
    np.save(folder / "pieces.npy", reference[: size.columns // 1_013 * 1_013].reshape(-1, 1_013))
    np.save(folder / "signals.npy", np.resize(reference, (size.signals, 151)))
    for name, one in {"queries3": queries, "reference3": reference}.items():
        np.save(folder / f"{name}.npy", np.stack([one, -one, np.abs(one)], axis=-1))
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
        "search --stretch 2": "search queries.npy reference.npy --stretch 2 {}",
        "search --normalize=rolling": "search queries.npy reference.npy --normalize=rolling {}",
        "search --normalize=window": "search queries.npy reference.npy --normalize=window {}",
        "search --channels": "search queries3.npy reference3.npy --channels {}",
        "search --channels --cost cosine": "search queries3.npy reference3.npy --channels"
        " --cost cosine {}",
        "watch": "watch queries.npy reference.npy --max-cost 1000",
        "distance": "distance signals.npy -o costs.npy {}",
        "distance --nearest 1 --band 10%": "distance signals.npy --nearest 1 --band 10% {}",
        "normalize": "normalize reference.npy -o normalized.npy {}",
        "matrix": "matrix query.npy stretch.npy -o matrix.npy {}",
        "map": "map ref.fa reads.blow5 -o calls.paf {}",
        "map --align": "map ref.fa reads.blow5 --align -o calls.paf {}",
        "replay": "replay ref.fa reads.blow5 {}",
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


def time_calls(backend: str, folder: Path) -> dict[str, str]:
    if not importlib.util.find_spec("sdtw"):
        return {}
    command = [sys.executable, "-c", PYTHON_CALLS, backend, *CALLS]
    seconds = map(float, subprocess.check_output(command, cwd=folder).split())
    return {f"`{call}`": f"{it * 1e3:,.2f} ms" for call, it in zip(CALLS, seconds, strict=True)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sdtw", type=Path)
    parser.add_argument("simulate_reads", type=Path)
    parser.add_argument("backends", nargs="*", default=["cpu"])
    parser.add_argument("--recording", type=Path, help="a .npy file with a lead in each column")
    args = parser.parse_args()
    sdtw, simulate = str(args.sdtw.resolve()), str(args.simulate_reads.resolve())
    backends = args.backends
    tables: dict[str, dict[str, list[str]]] = {backend: {} for backend in backends}
    for size in SIZES:
        with tempfile.TemporaryDirectory() as name:
            write_inputs(Path(name), size, simulate, args.recording)
            for backend, table in tables.items():
                lines = jobs(size)
                if size is SIZES[0]:
                    lines |= {"devices": "devices", "check": "check {}"}
                    lines |= {"l2-cache": "l2-cache {}"} if backend in ("hip", "cuda") else {}
                commands = {
                    f"`{label}`": [sdtw, *line.format(f"--backend {backend}").split()]
                    for label, line in lines.items()
                }
                for label, command in commands.items():
                    table.setdefault(label, []).append(measure(command, Path(name)))
                for label, cell in time_calls(backend, Path(name)).items():
                    table.setdefault(label, []).append(cell)
    for backend, table in tables.items():
        print(f"\n| `--backend {backend}` | {' | '.join(size.name for size in SIZES)} |")
        print("|---" * (len(SIZES) + 1) + "|")
        for label, cells in table.items():
            print(f"| {label} | {' | '.join(cells + [''] * (len(SIZES) - len(cells)))} |")


if __name__ == "__main__":
    main()
