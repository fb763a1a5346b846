#!/usr/bin/env python3
"""Draws docs/peers.svg from the first table of peers in docs/performance.md."""

import math
from html import escape
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
WIDTH, LEFT, TOP, ROW = 860, 400, 48, 30
DECADE = 170
FONT = 'font-family="sans-serif" font-size="13"'


def read_rows() -> list[tuple[str, str]]:
    """A label and the speed-up, as written, of each row."""
    table = (DOCS / "performance.md").read_text().split("| Peer |")[1].split("\n\n")[0]
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()[2:]]
    return [(f"{peer}: {job} ({machine})", ratio) for peer, job, machine, _, _, ratio in rows]


def text(x: float, y: float, content: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(content)}</text>'


def main() -> None:
    rows = read_rows()
    bottom = TOP + ROW * len(rows)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 32}" {FONT}>',
        '<rect width="100%" height="100%" fill="white"/>',
        text(LEFT, 26, "How many times as fast sdtw is (log scale)"),
    ]
    for decade in range(3):
        x = LEFT + DECADE * decade
        parts.append(f'<path d="M{x} {TOP - 6}V{bottom}" stroke="#ccc"/>')
        parts.append(text(x, bottom + 18, f"{10**decade}×", "middle"))
    for index, (label, ratio) in enumerate(rows):
        y, length = TOP + ROW * index, DECADE * math.log10(float(ratio))
        parts.append(f'<rect x="{LEFT}" y="{y}" width="{length:.0f}" height="20" fill="#0072b2"/>')
        parts.append(text(LEFT - 8, y + 15, label, "end"))
        parts.append(text(LEFT + length + 6, y + 15, f"{ratio}×"))
    (DOCS / "peers.svg").write_text("\n".join([*parts, "</svg>\n"]))


if __name__ == "__main__":
    main()
