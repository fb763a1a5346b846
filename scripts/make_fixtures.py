#!/usr/bin/env python3
"""Writes the fixtures of `sdtw check` under testdata/, or under the folder that is named.

The expected values are computed in float64, from the textbook definitions, and share no code with
the Rust crate. Only the standard library is needed.
"""

import math
import random
import statistics
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

Signal = Sequence[float]
Table = Sequence[Signal]
Fixture = dict[str, str]


def raw(table: Table, digits: int = 17) -> str:
    """The `.raw` text of a table, with at most `digits` significant digits a value."""

    def text(value: float) -> str:
        return repr(float(f"{value:.{digits}g}")).removesuffix(".0")

    rows = (" ".join(map(text, row)) for row in table)
    return "\n".join([f"{len(table)} {len(table[0])}", *rows, ""])


def noise(seed: int, length: int, low: float, high: float, steps: int) -> list[float]:
    """Uniform values that are multiples of 1 / steps."""
    draw = random.Random(seed).random
    return [round((low + (high - low) * draw()) * steps) / steps for _ in range(length)]


def global_matrix(query: Signal, reference: Signal) -> Table:
    padded = [[math.inf] * (len(reference) + 1) for _ in range(len(query) + 1)]
    padded[0][0] = 0.0
    for i, q in enumerate(query):
        for j, r in enumerate(reference):
            best = min(padded[i][j], padded[i][j + 1], padded[i + 1][j])
            padded[i + 1][j + 1] = (q - r) ** 2 + best
    return [row[1:] for row in padded[1:]]


def best_match(query: Signal, reference: Signal) -> Signal:
    """Start, exclusive end and cost. Each cell carries the start of its path along."""
    row = [((query[0] - r) ** 2, j) for j, r in enumerate(reference)]
    for q in query[1:]:
        diagonal = left = (math.inf, 0)
        for j, r in enumerate(reference):
            up = row[j]
            # Among equals `min` keeps the first.
            cost, start = min(diagonal, up, left, key=lambda cell: cell[0])
            diagonal, left = up, (cost + (q - r) ** 2, start)
            row[j] = left
    last = min(range(len(row)), key=lambda j: row[j][0])
    return [row[last][1], last + 1, row[last][0]]


def normalized(signal: Signal) -> Signal:
    mu, sigma = statistics.mean(signal), statistics.pstdev(signal)
    return [(value - mu) / sigma if sigma else 0.0 for value in signal]


def excerpt(seed: int, reference: Signal, start: int, length: int) -> Signal:
    """A noisy copy of part of the reference that lingers on every fifth sample."""
    errors = noise(seed, length, -0.25, 0.25, 16)
    return [reference[start + i * 5 // 6] + error for i, error in enumerate(errors)]


def dtw_fixtures() -> Iterator[Fixture]:
    # A GPU's tile is 32 or 64 rows by 128 columns.
    # The CPU's is 64 by 2,048, in strips of 16 by 256.
    pairs: list[tuple[Signal, Signal]] = [
        ([0, 10], [5, 2, 13]),
        ([1.5], [-2]),
        (noise(1, 9, 58, 120, 1000), noise(2, 14, 58, 120, 1000)),
        (noise(3, 131, -2, 2, 100), noise(4, 5, -2, 2, 100)),
        (noise(5, 66, -2, 2, 1), noise(6, 259, -2, 2, 1)),
        (noise(7, 2, -1, 1, 1), noise(8, 2051, -1, 1, 1)),
    ]
    for query, reference in pairs:
        yield {
            "query.raw": raw([query]),
            "reference.raw": raw([reference]),
            "output_dtw.raw": raw(global_matrix(query, reference), 9),
        }

    # Sixteenths add up exactly in float32, so that ties fall the same way as here.
    short, long = noise(9, 700, -4, 4, 16), noise(10, 2500, -4, 4, 16)
    batches: list[tuple[Table, Signal]] = [
        ([[0, 10], [13, 50], [50, 50]], [50, 2, 13, 50]),
        ([excerpt(k, short, 15 * k, 37) for k in range(40)], short),
        ([noise(11, 90, -4, 4, 16)], short[:20]),
        ([excerpt(12, long, 611, 2100)], long),
    ]
    for queries, signal in batches:
        yield {
            "query.raw": raw(queries),
            "reference.raw": raw([signal]),
            "output_sdtw.raw": raw([best_match(query, signal) for query in queries]),
        }


def normalizer_fixtures() -> Iterator[Fixture]:
    # A tile is 1,024 samples, and a block holds up to 16,384.
    tables: list[tuple[Table, int]] = [
        ([[2, 4, 4, 4, 5, 5, 7, 9], [0.1] * 8], 9),
        ([[7]], 9),
        ([noise(seed, 515, 58, 120, 100) for seed in range(3)], 9),
        ([noise(3, 1100, 1e6 - 1.75, 1e6 + 1.75, 16)], 9),
        ([[-3e38, 3e38, 1e38], [2**-149, 2**-147, 0]], 9),
        ([noise(4, 16_400, 0, 9, 1)], 5),
    ]
    for table, digits in tables:
        yield {
            "input.raw": raw(table),
            "output_normalized.raw": raw([normalized(signal) for signal in table], digits),
        }


def main() -> None:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent / "testdata"
    for name, fixtures in ("dtw", dtw_fixtures()), ("normalizer", normalizer_fixtures()):
        for number, files in enumerate(fixtures):
            folder = root / name / str(number)
            folder.mkdir(parents=True, exist_ok=True)
            for file, text in files.items():
                (folder / file).write_text(text)


if __name__ == "__main__":
    main()
