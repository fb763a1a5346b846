#!/usr/bin/env python3
"""Checks `sdtw map` on real reads: its accuracy, foreign reads, and other tools' files.

DATA holds `nanopore/SET/{reads.blow5,ref.fa,truth.paf}`, `formats/` and `models/`;
docs/nanopore.md names their sources.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

LEAST_RIGHT = {
    "r9_dna_sarscov2": 94,
    "r9_dna_ecoli": 93,
    "r10_dna_selfref": 21,
    "rna002_sequin20": 19,
    "rna004_trna": 0,
}
HUMAN = "r9_dna_human_offtarget"
MOST_WRONG_SHARE = 0.02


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

    def rows(self, reference: Path, reads: Path, *flags: str | Path) -> list[str]:
        run = self.run("map", reference, reads, *flags)
        if run.returncode != 0:
            raise SystemExit(run.stderr)
        return run.stdout.splitlines()

    def file(self, name: str, file: str) -> Path:
        return self.data / "nanopore" / name / file

    def score(self, name: str, *flags: str | Path) -> dict[str, int]:
        rows = self.rows(self.file(name, "ref.fa"), self.file(name, "reads.blow5"), *flags)
        with tempfile.NamedTemporaryFile("w") as calls:
            print(*rows, sep="\n", file=calls, flush=True)
            report = self.run("eval", self.file(name, "truth.paf"), calls.name, "--json")
        return dict(json.loads(report.stdout))

    def accuracy(self) -> None:
        wrong = placed = 0
        for name, least in LEAST_RIGHT.items():
            score = self.score(name)
            counts = f"{score['right']} right and {score['wrong']} wrong of {score['reads']}"
            self.expect(score["right"] >= least, f"{name}: {counts}; at least {least} right")
            wrong += score["wrong"]
            placed += score["right"] + score["wrong"]
        self.expect(wrong <= MOST_WRONG_SHARE * placed, f"{wrong} of {placed} placed are wrong")

    def foreign_reads(self) -> None:
        for target in LEAST_RIGHT:
            others = [name for name in [*LEAST_RIGHT, HUMAN] if name != target]
            if target == "r10_dna_selfref":
                # That reference is human too.
                others.remove(HUMAN)
            reference = self.file(target, "ref.fa")
            rows = [
                row for n in others for row in self.rows(reference, self.file(n, "reads.blow5"))
            ]
            placed = sum(row.split("\t")[5] != "*" for row in rows)
            self.expect(placed <= 1, f"{placed} of {len(rows)} foreign reads placed on {target}")

    def formats(self) -> None:
        reference = self.file("rna004_trna", "ref.fa")
        pod5, blow5 = (
            sorted(self.rows(reference, self.file("rna004_trna", f"reads.{extension}")))
            for extension in ["pod5", "blow5"]
        )
        self.expect(pod5 == blow5 and len(pod5) == 20, "POD5 and BLOW5 give the same rows")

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
        name = "r9_dna_sarscov2"
        for model in sorted((self.data / "models").iterdir()):
            right = self.score(name, "--model", model)["right"]
            self.expect(right >= LEAST_RIGHT[name], f"{model.name}: {right} right on {name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sdtw", type=Path, help="the binary")
    parser.add_argument("data", type=Path, metavar="DATA")
    args = parser.parse_args()
    checker = Checker(args.sdtw.resolve(), args.data)
    checker.accuracy()
    checker.foreign_reads()
    checker.formats()
    checker.models()
    raise SystemExit(1 if checker.failures else 0)


if __name__ == "__main__":
    main()
