#!/usr/bin/env python3
"""Runs readfish's own loop on recorded reads, with the plug-in and docs/readfish.toml.

A mock takes the place of the sequencer, and nothing is connected to. Each FOLDER holds R9.4.1
reads as `reads.blow5`, with `ref.fa` and `truth.paf`.
"""

import argparse
import logging
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import MagicMock

import numpy as np
import pyslow5
from readfish._cli_args import Chemistry
from readfish._config import Conf
from readfish.entry_points.targets import Analysis

SAMPLE = Path(__file__).parent.parent / "docs" / "readfish.toml"
CHANNELS, SAMPLING_RATE, CHUNK = 512, 4000, 1600


class FlowCell:
    """What readfish's loop asks of its client. Two reads follow each other in each channel."""

    channel_count = CHANNELS
    signal_dtype = np.dtype("<i2")

    def __init__(self, reads: list[dict[str, Any]], run_dir: Path) -> None:
        self.mk_run_dir = run_dir
        self.connection = MagicMock()
        self.connection.device.get_sample_rate().sample_rate = SAMPLING_RATE
        settings = self.connection.analysis_configuration.get_analysis_configuration()
        settings.read_detection.break_reads_after_seconds.value = CHUNK / SAMPLING_RATE
        self.current_protocol_phase = 0
        self.has_begun = False
        self.queues = {1 + at // 2: reads[at : at + 2] for at in range(0, len(reads), 2)}
        self.seen = dict.fromkeys(self.queues, 0)
        self.calibration_values: dict[int, SimpleNamespace] = {}
        self.actions: dict[str, str] = {}

    @property
    def wait_for_sequencing_to_start(self) -> bool:
        # readfish lets every first read pass if it joins a run that is under way.
        had_begun, self.has_begun = self.has_begun, True
        return not had_begun

    @property
    def is_sequencing(self) -> bool:
        return any(self.queues.values())

    def get_read_chunks(self, count: int, last: bool) -> list[tuple[int, SimpleNamespace]]:
        chunks = [(CHANNELS, SimpleNamespace(id="empty", raw_data=b""))]
        for channel, queue in self.queues.items():
            if queue and self.seen[channel] >= len(queue[0]["signal"]):
                self.end(channel, "ended")
            if not queue:
                continue
            read = queue[0]
            # Channel 1 has no calibration.
            if channel != 1:
                scaling = read["range"] / read["digitisation"]
                calibration = SimpleNamespace(offset=read["offset"], scaling=scaling)
                self.calibration_values[channel] = calibration
            self.seen[channel] += CHUNK
            raw_data = read["signal"][: self.seen[channel]].tobytes()
            chunks.append((channel, SimpleNamespace(id=read["read_id"], raw_data=raw_data)))
        return chunks

    def end(self, channel: int, action: str) -> None:
        if channel in self.queues:
            self.actions[self.queues[channel].pop(0)["read_id"]] = action
            self.seen[channel] = 0

    def unblock_read_batch(self, reads: list[tuple[int, str]], duration: float) -> None:
        for channel, _ in reads:
            self.end(channel, "ejected")

    def stop_receiving_batch(self, reads: list[tuple[int, str]]) -> None:
        for channel, _ in reads:
            self.end(channel, "kept")


def check(folder: Path, scratch: Path) -> None:
    """The targets are the first half of the contig, so that some placed reads must go too."""
    truth = [row.split("\t") for row in (folder / "truth.paf").read_text().splitlines()]
    contig, half = truth[0][5], int(truth[0][6]) // 2
    targets = ", ".join(f'"{contig},0,{half},{strand}"' for strand in "+-")
    settings = SAMPLE.read_text().replace('["simulated"]', f"[{targets}]")
    toml = scratch / "readfish.toml"
    toml.write_text(settings.replace("testdata/nanopore", str(folder)))

    flow_cell = FlowCell(list(pyslow5.Open(str(folder / "reads.blow5"), "r").seq_reads()), scratch)
    logger = logging.getLogger("readfish")
    conf = Conf.from_file(toml, CHANNELS, logger)
    Analysis(flow_cell, conf, logger, False, 0, 0.1, False, str(toml), Chemistry.SIMPLEX).run()

    inside = {row[0] for row in truth if int(row[8]) <= half}
    outside = flow_cell.actions.keys() - {row[0] for row in truth if int(row[7]) <= half}
    for reads, action in [(inside, "kept"), (outside, "ejected")]:
        count = sum(flow_cell.actions[read] == action for read in reads)
        assert reads and count >= 0.95 * len(reads), f"{count} of {len(reads)} {action}"
        print(f"ok     {folder.name}: readfish {action} {count} of the {len(reads)} that it should")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", metavar="FOLDER")
    folders = parser.parse_args().folders
    subprocess.run(["readfish", "validate", SAMPLE], cwd=SAMPLE.parent.parent, check=True)
    for folder in folders:
        with tempfile.TemporaryDirectory() as scratch:
            check(folder, Path(scratch))


if __name__ == "__main__":
    main()
