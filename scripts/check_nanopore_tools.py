#!/usr/bin/env python3
"""Checks that `sdtw map` reads what Oxford Nanopore's `pod5` writes, and that squigualiser draws
what `map --align` writes. Each FOLDER holds `ref.fa` and `reads.blow5`.
"""

import argparse
import datetime
import inspect
import re
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path
from typing import Any

import pod5
import pysam
import pyslow5


def run(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def write_pod5(blow5: Path, path: Path) -> None:
    source = pyslow5.Open(str(blow5), "r")
    reads = list(source.seq_reads())
    fields: dict[str, Any] = dict.fromkeys(inspect.signature(pod5.RunInfo).parameters, "")
    start = datetime.datetime.fromtimestamp(0, datetime.timezone.utc)
    fields.update(acquisition_id="run", acquisition_start_time=start, protocol_start_time=start)
    fields.update(adc_min=-4096, adc_max=4095, context_tags={}, tracking_id={})
    fields.update(sample_rate=int(reads[0]["sampling_rate"]))
    fields.update(sequencing_kit=source.get_header_value("sequencing_kit"))
    run_info = pod5.RunInfo(**fields)
    end_reason = pod5.EndReason(pod5.EndReasonEnum.SIGNAL_POSITIVE, forced=False)
    with pod5.Writer(path) as writer:
        for number, read in enumerate(reads):
            scale = read["range"] / read["digitisation"]
            writer.add_read(
                pod5.Read(
                    read_id=uuid.UUID(int=number + 1),
                    pore=pod5.Pore(channel=1, well=1, pore_type="not_set"),
                    calibration=pod5.Calibration(offset=read["offset"], scale=scale),
                    read_number=number,
                    start_sample=0,
                    median_before=200.0,
                    end_reason=end_reason,
                    run_info=run_info,
                    signal=read["signal"],
                )
            )


def check_pod5(sdtw: Path, folder: Path, scratch: Path) -> None:
    write_pod5(folder / "reads.blow5", scratch / "reads.pod5")
    from_blow5, from_pod5 = (
        [row.split("\t")[1:] for row in run(sdtw, "map", folder / "ref.fa", reads).splitlines()]
        for reads in (folder / "reads.blow5", scratch / "reads.pod5")
    )
    assert from_blow5 and from_pod5 == from_blow5
    print(f"ok     {folder.name}: {len(from_pod5)} rows are the same from pod5's own file")


def check_squigualiser(sdtw: Path, folder: Path, scratch: Path) -> None:
    # squigualiser writes an index beside each of its inputs.
    fasta, reads = (shutil.copy(folder / name, scratch) for name in ("ref.fa", "reads.blow5"))
    rows = [row.split("\t") for row in run(sdtw, "map", fasta, reads, "--align").splitlines()]
    rows = [row for row in rows if row[5] != "*"]
    for row in rows:
        moves = [(int(count), mark) for count, mark in re.findall(r"(\d+)([,DI])", row[-1])]
        samples = sum(count for count, mark in moves if mark != "D")
        bases = sum({",": 1, "D": count, "I": 0}[mark] for count, mark in moves)
        assert (samples, bases) == (int(row[3]) - int(row[2]), abs(int(row[8]) - int(row[7])))

    is_rna = int(rows[0][7]) > int(rows[0][8])
    low, high = (8, 7) if is_rna else (7, 8)
    rows.sort(key=lambda row: (row[5], int(row[low])))
    paf = scratch / "calls.paf"
    paf.write_text("".join("\t".join(row) + "\n" for row in rows))
    indexed = pysam.tabix_index(str(paf), seq_col=5, start_col=low, end_col=high, zerobased=True)
    for strand, flags in [("+", ["--rna"])] if is_rna else [("+", []), ("-", ["--plot_reverse"])]:
        row = next(row for row in rows if row[4] == strand)
        region = f"{row[5]}:{int(row[low]) + 20}-{int(row[low]) + 120}"
        files = ["-f", fasta, "-s", reads, "-a", indexed, "-o", scratch]
        run("squigualiser", "plot", "--sig_ref", "--region", region, "-r", row[0], *files, *flags)
        assert list(scratch.glob(f"{row[0]}_*.html"))
        print(f"ok     {folder.name}: squigualiser draws {region} on {strand}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sdtw", type=Path, help="the binary")
    parser.add_argument("folders", type=Path, nargs="+", metavar="FOLDER")
    args = parser.parse_args()
    for folder in args.folders:
        with tempfile.TemporaryDirectory() as scratch:
            check_pod5(args.sdtw, folder, Path(scratch))
            check_squigualiser(args.sdtw, folder, Path(scratch))


if __name__ == "__main__":
    main()
