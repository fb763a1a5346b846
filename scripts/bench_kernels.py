#!/usr/bin/env python3
"""Times pid-rollout, dice, matmul and l2-cache. With cuda, CuPy times cuBLAS beside matmul.

Usage: bench_kernels.py SDTW [--backend cpu|hip|cuda] [--only KERNEL]
"""

import argparse
import importlib
import json
import os
import statistics
import subprocess
from typing import Any

SHAPES = [
    (4096, 4096, 4096),
    (1000, 3001, 777),
    (777, 1000, 3001),
    (1531, 1777, 2049),
    (3000, 5000, 700),
    (100, 100, 100_000),
    (4096, 1, 4096),
    (1, 5001, 4000),
]


def cublas_seconds(m: int, n: int, k: int) -> float:
    """As sdtw times its kernel: the mean of 10 runs after 2, each between two events."""
    os.environ["NVIDIA_TF32_OVERRIDE"] = "0"
    cupy, numpy = importlib.import_module("cupy"), importlib.import_module("numpy")
    rng = numpy.random.default_rng(0)
    a, b = (cupy.asarray(rng.random(shape, "float32") - 0.5) for shape in [(m, k), (k, n)])
    c = cupy.empty((m, n), "float32")
    times = []
    for _ in range(12):
        start, end = cupy.cuda.Event(), cupy.cuda.Event()
        # An untimed product keeps the device busy, so that Python's overhead is not counted.
        cupy.dot(a, b, out=c)
        start.record()
        cupy.dot(a, b, out=c)
        end.record()
        end.synchronize()
        times.append(cupy.cuda.get_elapsed_time(start, end) / 1e3)
    return float(statistics.mean(times[2:]))


class Bench:
    def __init__(self, binary: str, backend: str) -> None:
        self.binary, self.backend = binary, backend

    def run(self, line: str) -> str:
        command = [self.binary, *line.split(), "--backend", self.backend]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    def report(self, line: str) -> Any:
        return json.loads(self.run(f"{line} --json"))

    def pid_rollout(self) -> None:
        for model in ["ipdt", "fopdt"]:
            print(self.run(f"pid-rollout --model {model}"), end="")

    def dice(self) -> None:
        for roll in ["50 50 1 1234", "100 100 37 5050", "1000 1000 370 500500", "20000 6 3 70000"]:
            print(f"dice {roll}: {self.report(f'dice {roll}')['total_s'] * 1e3:.3f} ms with copies")

    def matmul(self) -> None:
        for m, n, k in SHAPES:
            ours = self.report(f"matmul {m} {n} {k} --validate")
            line = (
                f"matmul {m} {n} {k}: {ours['kernel_s'] * 1e3:.3f} ms, {ours['gflops']:.0f} GFLOP/s"
            )
            line += f", {ours['total_s'] * 1e3:.3f} ms with copies"
            if self.backend == "cuda":
                peer = cublas_seconds(m, n, k)
                line += (
                    f"; cuBLAS {peer * 1e3:.3f} ms, so {peer / ours['kernel_s']:.0%} of its speed"
                )
            print(line)

    def l2_cache(self) -> None:
        print("l2-cache: needs a GPU\n" if self.backend == "cpu" else self.run("l2-cache"), end="")


def main() -> None:
    kernels = {
        "pid-rollout": Bench.pid_rollout,
        "dice": Bench.dice,
        "matmul": Bench.matmul,
        "l2-cache": Bench.l2_cache,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--backend", choices=["cpu", "hip", "cuda"], default="cpu")
    parser.add_argument("--only", choices=kernels)
    options = parser.parse_args()
    for name in [options.only] if options.only else kernels:
        kernels[name](Bench(options.binary, options.backend))


if __name__ == "__main__":
    main()
