"""Writes the simulated samples in this folder: a pulse trace, and the shapes hidden in it."""

import math
import random
from collections.abc import Callable
from pathlib import Path

HERE = Path(__file__).parent
RATE = 100


def bump(phase: float, centre: float, width: float) -> float:
    return math.exp(-(((phase - centre) / width) ** 2))


def beat(phase: float) -> float:
    return 0.2 * bump(phase, 0.2, 0.06) + bump(phase, 0.4, 0.03) + 0.3 * bump(phase, 0.7, 0.08)


def dip(phase: float) -> float:
    return 0.6 * bump(phase, 0.3, 0.1) - 0.8 * bump(phase, 0.6, 0.12)


def sample(shape: Callable[[float], float], length: int, warp: float = 1) -> list[float]:
    return [shape((index / length) ** warp) for index in range(length)]


def write(name: str, lines: list[str]) -> None:
    (HERE / name).write_text("".join(f"{line}\n" for line in lines))


def main() -> None:
    noise = random.Random(1)
    trace: list[float] = []
    for shape in [beat] * 4 + [dip] + [beat] * 6 + [dip] + [beat] * 3 + [dip, beat]:
        trace += sample(shape, noise.randint(70, 130), noise.uniform(0.8, 1.25))
    trace = [value + noise.gauss(0, 0.02) for value in trace]
    write("reference.txt", [f"{value:.3f}" for value in trace])
    write("recording.csv", ["time,value"] + [f"{i / RATE},{v:.3f}" for i, v in enumerate(trace)])
    write("query.txt", [f"{value:.3f}" for value in sample(dip, 80)])
    pairs = zip(sample(beat, 80), sample(dip, 80), strict=True)
    write("shapes.csv", ["beat,dip"] + [f"{a:.3f},{b:.3f}" for a, b in pairs])


if __name__ == "__main__":
    main()
