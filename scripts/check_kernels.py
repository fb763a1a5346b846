#!/usr/bin/env python3
"""Compares dice with exact arithmetic, and pid-rollout and matmul with NumPy in float64.

Usage: check_kernels.py SDTW [FLAG...], where the flags, such as --backend hip, go to each command.
"""

import json
import subprocess
import sys
import tempfile
from fractions import Fraction
from math import comb
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def report(*arguments: object) -> Any:
    binary, *flags = sys.argv[1:]
    command = [binary, *map(str, arguments), "--json", "--runs", "1", *flags]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def ways_to_reach(dice: int, sides: int, total: int) -> int:
    """Rolls of `total` or more, by inclusion and exclusion on the shortfall from the top."""
    shortfall = dice * sides - total
    return sum(
        (-1) ** over * comb(dice, over) * comb(shortfall - over * sides + dice, dice)
        for over in range(min(dice, shortfall // sides) + 1)
    )


def exact_dice(dice: int, sides: int, seen: int, total: int) -> Fraction:
    if seen in (1, sides):
        # The other faces are consecutive, so they are a smaller die.
        without = ways_to_reach(dice, sides - 1, total - dice * (seen == 1))
    else:
        without = sum(
            (-1) ** count
            * comb(dice, count)
            * ways_to_reach(dice - count, sides, total - count * seen)
            for count in range(dice + 1)
        )
    return Fraction(ways_to_reach(dice, sides, total) - without, sides**dice - (sides - 1) ** dice)


def check_dice() -> None:
    rolls = [(100, 100, seen, total) for seen in (1, 37, 100) for total in (4000, 5050, 8000, 9900)]
    rolls += [(1000, 1000, 1, 500_500), (1000, 1000, 1000, 810_000), (3, 100_000, 777, 150_000)]
    rolls += [(5001, 6, 1, 17_600), (5001, 6, 6, 21_850)]
    worst = 0.0
    for roll in rolls:
        error = abs(Fraction(report("dice", *roll)["probability"]) / exact_dice(*roll) - 1)
        assert error < 1e-12, f"dice {roll}: relative error {float(error):.1e}"
        worst = max(worst, float(error))
    print(f"dice: {len(rolls)} rolls, relative error at most {worst:.1e}")


def simulate(plant: Floats, gains: Floats, steps: int, dt: float) -> dict[str, Floats]:
    """Every candidate on one loop, step by step as docs/kernels.md puts it."""
    a, b, delay, y0, sp = plant
    kp, ki, kd = gains.T
    y, previous = np.full(len(gains), y0), np.full(len(gains), sp - y0)
    integral, iae, ise, overshoot, settling, energy = np.zeros((6, len(gains)))
    controls = [np.zeros(len(gains))] * int(delay)
    for step in range(steps):
        error = sp - y
        integral += error * dt
        controls.append(np.clip(kp * error + ki * integral + kd * (error - previous) / dt, -10, 10))
        previous = error
        y = a * y + b * controls[step]
        iae += abs(sp - y) * dt
        ise += (sp - y) ** 2 * dt
        overshoot = np.maximum(overshoot, y - sp)
        energy += controls[-1] ** 2 * dt
        settling[abs(sp - y) > 0.02] = (step + 1) * dt
    score = iae + 50 * overshoot + 0.02 * settling + 0.001 * energy
    names = ["score", "iae", "ise", "overshoot", "settling", "energy"]
    return dict(zip(names, [score, iae, ise, overshoot, settling, energy], strict=True))


def compare_winners(winners: Any, loops: Floats, gains: Floats, steps: int, dt: float) -> None:
    for winner, plant in zip(winners, loops, strict=True):
        expected = simulate(plant, gains, steps, dt)
        assert winner["score"] < expected["score"].min() * 1.001, f"not the best: {winner}"
        for name, values in expected.items():
            value = values[winner["best"]]
            assert np.isclose(winner[name], value, 1e-3, 1e-4), f"{name} is not {value}: {winner}"


def check_pid_rollout(scratch: Path) -> None:
    index, line = np.arange(20), np.linspace(0, 1, 300)
    decay = np.exp(-1 / (8 + 0.2 * index))
    gains = np.column_stack([0.05 + 2.95 * line, 0.35 * line, 0.25 * line])
    for model, a in [("ipdt", np.ones(20)), ("fopdt", decay)]:
        b = (0.6 + 0.01 * index) * (1 - decay)
        loops = np.column_stack([a, b, 1 + index % 16, -0.1 + 0.002 * index, np.ones(20)])
        found = report("pid-rollout", "--model", model, "--batch", 20, "--candidate-counts", 300)
        compare_winners(found["sizes"][0]["loops"], loops, gains, 1024, 1.0)

    rng = np.random.default_rng(1)
    loops = rng.uniform([0.8, 0.01, 0, -1, 1], [0.99, 0.1, 128, 1, 3], (8, 5))
    loops[:, 2] = np.floor(loops[:, 2])
    gains = rng.uniform(0, [2, 0.05, 0.5], (500, 3))
    for name, table, header in [("loops", loops, "a,b,delay,y0,sp"), ("gains", gains, "kp,ki,kd")]:
        np.savetxt(scratch / f"{name}.csv", table, delimiter=",", header=header, comments="")
    files = ["--loops", scratch / "loops.csv", "--candidates", scratch / "gains.csv"]
    found = report("pid-rollout", *files, "--model", "fopdt", "--dt", 0.3, "--steps", 700)
    compare_winners(found["loops"], loops, gains, 700, 0.3)
    print("pid-rollout: both benchmarks and random files agree")


def check_matmul(scratch: Path) -> None:
    rng = np.random.default_rng(1)
    shapes = [(1, 1, 1), (130, 1, 77), (1000, 3001, 777), (1500, 2048, 100), (9, 7, 50_001)]
    for m, n, k in shapes:
        a, b = rng.uniform(-1, 1, (m, k)), rng.uniform(-1, 1, (k, n))
        np.save(scratch / "a.npy", a)
        np.save(scratch / "b.npy", np.asfortranarray(b))
        report(
            "matmul", "--a", scratch / "a.npy", "--b", scratch / "b.npy", "-o", scratch / "c.npy"
        )
        error = np.linalg.norm(np.load(scratch / "c.npy") - a @ b) / np.linalg.norm(a @ b)
        assert error < 1e-5, f"matmul {m} {n} {k}: relative error {error:.1e}"
    print(f"matmul: {len(shapes)} shapes agree")


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    check_dice()
    with tempfile.TemporaryDirectory() as scratch:
        check_pid_rollout(Path(scratch))
        check_matmul(Path(scratch))


if __name__ == "__main__":
    main()
