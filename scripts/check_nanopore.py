#!/usr/bin/env python3
"""Checks `sdtw map` and `replay` on real reads: accuracy, foreign reads, other tools' files.

DATA holds `nanopore/SET/{reads.*,ref.fa,truth.paf}`, `formats/` and `models/`;
docs/nanopore.md names their sources.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
from pathlib import Path

# The fewest right calls, and the most wrong ones.
CALLS = {
    "r9_dna_sarscov2": (99, 0),
    "r9_dna_ecoli": (95, 1),
    "r10_dna_selfref": (25, 1),
    "r10_human_offpanel": (0, 1),
    "rna002_sequin20": (20, 0),
    "rna002_rluc": (23, 0),
    "rna004_mrna_betagal": (39, 0),
    "rna004_trna": (5, 1),
    "rna004_trna180": (60, 3),
}
VIRUS, BACTERIUM, HUMAN = "r9_dna_sarscov2", "r9_dna_ecoli", "r9_dna_human_offtarget"
# Sets of one group have sequence in common.
RELATED = [{HUMAN, "r10_dna_selfref", "r10_human_offpanel"}, {"rna004_trna", "rna004_trna180"}]


class Checker:
    def __init__(self, sdtw: Path, data: Path) -> None:
        self.sdtw = sdtw
        self.data = data
        self.failures = 0

    def expect(self, holds: bool, claim: str) -> None:
        print("ok    " if holds else "FAILED", claim)
        self.failures += not holds

    def run(self, *args: str | Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run([self.sdtw, *args], capture_output=True, text=True, check=False)

    def rows(
        self, reference: Path, reads: Path, *flags: str | Path, command: str = "map"
    ) -> list[str]:
        run = self.run(command, reference, reads, *flags)
        if run.returncode != 0:
            raise SystemExit(run.stderr)
        return run.stdout.splitlines()

    def file(self, name: str, pattern: str) -> Path:
        return min((self.data / "nanopore" / name).glob(pattern))

    def calls(self, name: str, *flags: str | Path, command: str = "map", on: str = "") -> list[str]:
        """The rows of the reads of one set, on its own reference or on that of another."""
        reference, reads = self.file(on or name, "ref.fa"), self.file(name, "reads.*")
        return self.rows(reference, reads, *flags, command=command)

    def score(self, name: str, rows: list[str]) -> dict[str, int]:
        with tempfile.NamedTemporaryFile("w") as calls:
            print(*rows, sep="\n", file=calls, flush=True)
            report = self.run("eval", self.file(name, "truth.paf"), calls.name, "--json")
        return dict(json.loads(report.stdout))

    def accuracy(self) -> None:
        for name, (least, most) in CALLS.items():
            score = self.score(name, self.calls(name))
            counts = f"{score['right']} right and {score['wrong']} wrong of {score['reads']}"
            self.expect(score["right"] >= least and score["wrong"] <= most, f"{name}: {counts}")

    def extents(self) -> None:
        for name in [name for name in CALLS if "trna" not in name and "offpanel" not in name]:
            calls: dict[str, list[str]] = {}
            for row in map(str.split, self.calls(name)):
                calls.setdefault(row[0], row)
            covered, true, errors = 0, 0, []
            for truth in map(str.split, self.file(name, "truth.paf").read_text().splitlines()):
                call, (start, end) = calls[truth[0]], map(int, truth[7:9])
                true += end - start
                shared = min(end, int(call[8])) - max(start, int(call[7]))
                if call[4:6] == truth[4:6] and shared > 0:
                    covered += shared
                    errors += [abs(int(call[7]) - start), abs(int(call[8]) - end)]
            share, error = covered / true, statistics.median(errors)
            claim = f"{name}: {share:.1%} of true bases covered; ends {error:.0f} bases off"
            self.expect(share >= 0.85 and error <= 100, claim)

    def foreign_reads(self) -> None:
        placed = total = 0
        for target in CALLS:
            related = next((group for group in RELATED if target in group), {target})
            others = [name for name in [*CALLS, HUMAN] if name not in related]
            rows = [row for name in others for row in self.calls(name, on=target)]
            placed += sum(row.split("\t")[5] != "*" for row in rows)
            total += len(rows)
        self.expect(placed <= total / 1000, f"{placed} of {total} foreign reads are placed")

    def live(self) -> None:
        def replay(name: str, chunk: str, chunks: str, on: str = "") -> list[str]:
            flags = ["--channels", "50", "--chunk", chunk, "--max-chunks", chunks]
            return self.calls(name, *flags, command="replay", on=on)

        def count(rows: list[str], decision: str) -> int:
            return sum(row.endswith(f"dc:Z:{decision}") for row in rows)

        for name, chunk, chunks, least in [
            (VIRUS, "0.4", "2", 98),
            (BACTERIUM, "0.4", "2", 90),
            (BACTERIUM, "0.5", "1", 65),
        ]:
            right = self.score(name, replay(name, chunk, chunks))["right"]
            self.expect(right >= least, f"{name}: {right} right after {chunks} of {chunk} s")
        for name in [VIRUS, BACTERIUM]:
            foreign = count(rows := replay(name, "0.4", "4"), "foreign")
            self.expect(foreign <= 0.02 * len(rows), f"{name}: {foreign} true reads called foreign")
        # Many of the human reads begin with a stall of a second.
        for name, chunks, least in [(BACTERIUM, "3", 93), (HUMAN, "3", 26), (HUMAN, "6", 38)]:
            rows = replay(name, "0.4", chunks, on=VIRUS)
            foreign, placed = count(rows, "foreign"), count(rows, "placed")
            claim = f"{name}: {foreign} foreign and {placed} placed on the virus in {chunks} chunks"
            self.expect(foreign >= least and placed == 0, claim)

    def formats(self) -> None:
        reference = self.file("rna004_trna", "ref.fa")
        pod5, blow5 = (
            sorted(self.rows(reference, self.file("rna004_trna", f"reads.{extension}")))
            for extension in ["pod5", "blow5"]
        )
        self.expect(pod5 == blow5 and len(pod5) == 20, "POD5 and BLOW5 give the same rows")
        both = sorted(self.rows(reference, reference.parent))
        self.expect(both == pod5, "a folder with both gives each read once")

        formats = self.data / "formats"
        one_read = sorted(formats.glob("exp_1_*"))
        rows = [row for path in one_read for row in self.rows(reference, path, "--pore", "r9")]
        self.expect(len(rows) == 5 and len(set(rows)) == 1, "five encodings give the same row")
        for path in [formats / "exp_default.blow5", formats / "multi_fast5_zip_v3.pod5"]:
            self.expect(len(self.rows(reference, path, "--pore", "r9")) > 1, f"{path.name} is read")
        refusals = [(one_read[0], "--pore"), (formats / "multi_fast5_zip_v0.pod5", "pod5 update")]
        for path, advice in refusals:
            run = self.run("map", reference, path)
            is_explained = path.name in run.stderr and advice in run.stderr
            self.expect(run.returncode == 1 and is_explained, f"{path.name} asks for {advice}")

    def models(self) -> None:
        for model in sorted((self.data / "models").iterdir()):
            right = self.score(VIRUS, self.calls(VIRUS, "--model", model))["right"]
            self.expect(right >= 98, f"{model.name}: {right} right on {VIRUS}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sdtw", type=Path, help="the binary")
    parser.add_argument("data", type=Path, metavar="DATA")
    args = parser.parse_args()
    checker = Checker(args.sdtw.resolve(), args.data)
    checker.accuracy()
    checker.extents()
    checker.foreign_reads()
    checker.live()
    checker.formats()
    checker.models()
    raise SystemExit(1 if checker.failures else 0)


if __name__ == "__main__":
    main()
