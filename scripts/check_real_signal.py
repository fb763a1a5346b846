#!/usr/bin/env python3
"""Hides a noisy, time-warped excerpt of a recorded signal, and has `sdtw search` find it.

Usage: check_real_signal.py SDTW READ.slow5 [FLAG...]
"""

import random
import subprocess
import sys
import tempfile
from pathlib import Path

START, END = 31_000, 33_000
TOLERANCE = 20


def first_read(slow5: Path) -> list[int]:
    """The raw samples of the file's first read."""
    record = next(line for line in slow5.read_text().splitlines() if line[0] not in "#@")
    return [int(sample) for sample in record.split("\t")[7].split(",")]


def distort(excerpt: list[int]) -> list[float]:
    """Plays the excerpt at a speed that wanders between half and double, and adds noise."""
    rng = random.Random(1)
    samples: list[float] = []
    position, speed = 0.0, 1.0
    while position < len(excerpt):
        samples.append(excerpt[int(position)] + rng.gauss(0, 15))
        speed = min(2.0, max(0.5, speed * rng.lognormvariate(0, 0.05)))
        position += speed
    return samples


def main() -> None:
    binary, slow5, *flags = sys.argv[1:]
    signal = first_read(Path(slow5))
    with tempfile.TemporaryDirectory() as folder:
        query, reference = Path(folder, "query.txt"), Path(folder, "reference.txt")
        query.write_text("\n".join(map(str, distort(signal[START:END]))))
        reference.write_text("\n".join(map(str, signal)))
        table = subprocess.check_output([binary, "search", query, reference, *flags], text=True)
    _, _, start, end, cost = table.splitlines()[1].split("\t")
    print(f"hidden at [{START}, {END}) of {len(signal)}; found at [{start}, {end}), cost {cost}")
    if max(abs(int(start) - START), abs(int(end) - END)) > TOLERANCE:
        sys.exit("that is not the place")


if __name__ == "__main__":
    main()
