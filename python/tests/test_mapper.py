import os
import pickle
import subprocess
from pathlib import Path

import numpy as np
import pytest

import sdtw

RNG = np.random.default_rng(1)
GENOME = RNG.integers(0, 4, 8000)
LEVELS = np.fromfile(Path(__file__).parents[2] / "src/nanopore/models/r9.4.1.i8", np.int8)
OFFSET, SCALE = 10, 0.125


def picoamperes(bases):
    kmers = np.convolve(bases, 4 ** np.arange(6), "valid")
    current = np.repeat(90 + LEVELS[kmers] / 3, RNG.integers(4, 14, len(kmers)))
    return current + RNG.normal(0, 2, len(current))


CURRENTS = [picoamperes(GENOME[2000:2900]), picoamperes(RNG.integers(0, 4, 900)), np.zeros(0)]
RAW = [np.rint(current / SCALE - OFFSET).astype(np.int16) for current in CURRENTS]


@pytest.fixture
def fasta(tmp_path):
    path = tmp_path / "genome.fa"
    path.write_text(">g\n" + "".join("ACGT"[base] for base in GENOME))
    return path


@pytest.mark.parametrize("method", ["map", "decide"])
@pytest.mark.parametrize(
    ("signals", "keywords"),
    [
        (CURRENTS, {}),
        (RAW, {"offset": OFFSET, "scale": [SCALE] * 3}),
        (RAW, {}),
        ([raw.astype(float) for raw in RAW], {}),
    ],
)
def test_reads_are_placed_foreign_or_too_short(fasta, method, signals, keywords):
    calls = getattr(sdtw.Mapper(fasta, pore="r9.4.1"), method)(signals, **keywords)
    assert [call.decision for call in calls] == ["placed", "foreign", "wait"]
    place = calls[0].place
    assert (place.contig, place.strand, place.quality) == ("g", "+", 60)
    assert abs(place.start - 2000) < 30 and abs(place.end - 2900) < 30


def test_the_pore_is_told_from_the_reads_and_survives_pickling(fasta):
    mapper = sdtw.Mapper(fasta)
    assert mapper.map(CURRENTS[1:])[0].place is None and mapper.pore is None
    assert mapper.map(CURRENTS)[0].place.contig == "g"
    assert pickle.loads(pickle.dumps(mapper)).pore == "r9.4.1"


def test_base_samples_tile_the_aligned_samples(fasta):
    place = sdtw.Mapper(fasta, pore="r9.4.1", align=True).map(CURRENTS[:1])[0].place
    bounds = place.base_samples
    assert len(bounds) == place.end - place.start
    assert (bounds[0, 0], bounds[-1, 1]) == (place.sample_start, place.sample_end)
    assert (bounds[1:, 0] == bounds[:-1, 1]).all()


@pytest.mark.skipif("SDTW" not in os.environ, reason="SDTW does not name the sdtw command")
def test_rows_and_summary_are_those_of_the_command(fasta, tmp_path):
    lines = [
        "#slow5_version\t0.2.0\n#num_read_groups\t1\n@sequencing_kit\tsqk-lsk109",
        "#char*\tuint32_t\tdouble\tdouble\tdouble\tdouble\tuint64_t\tint16_t*",
        "#read_id\tread_group\tdigitisation\toffset\trange\tsampling_rate\tlen_raw_signal\traw_signal",
    ]
    for number, raw in enumerate(RAW[:2]):
        lines.append(f"{number}\t0\t8\t{OFFSET}\t1\t4000\t{len(raw)}\t{','.join(map(str, raw))}")
    (tmp_path / "reads.slow5").write_text("\n".join(lines) + "\n")
    command = [os.environ["SDTW"], "map", fasta, "reads.slow5", "--align", "--summary", "a.tsv"]
    rows = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    mapper = sdtw.Mapper(fasta, pore="r9.4.1", align=True)
    calls = mapper.map(RAW[:2], offset=OFFSET, scale=SCALE, summary=tmp_path / "b.tsv")
    assert [call.paf for call in calls] == rows.splitlines()
    assert (tmp_path / "a.tsv").read_text() == (tmp_path / "b.tsv").read_text()


def test_bad_input_is_named(fasta):
    mapper = sdtw.Mapper(fasta, pore="r9.4.1")
    for call, message in [
        (lambda: mapper.map(RAW[0]), "one array for each read"),
        (lambda: mapper.map(RAW, offset=0, scale=[1, 2]), "scale has 2 values for 3 reads"),
        (lambda: mapper.map(RAW, offset=0, scale=0), "no usable calibration"),
        (lambda: mapper.map(RAW, summary=fasta), "is an input"),
        (lambda: sdtw.Mapper(fasta, pore="r7"), "unknown pore"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
