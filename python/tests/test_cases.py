"""Small searches whose right answers are known, and the notes that go with them."""

import os
import subprocess
import sys
import warnings
from xml.etree import ElementTree

import numpy as np
import pytest

import sdtw

NAN = float("nan")
RNG = np.random.default_rng(2)
BUMP = np.array([1, 5, 2])
AROUND_BUMP = np.r_[np.zeros(50, int), BUMP, np.zeros(50, int)]
FRAMES = [(0, 5), (1, 6), (2, 7)]


def search(*signals, **options):
    """Each match's span and cost, and the notes."""
    with warnings.catch_warnings(record=True) as notes:
        warnings.simplefilter("always")
        found = sdtw.search(*signals, **options)
    assert all((note.category, note.filename) == (sdtw.Note, __file__) for note in notes)
    spans = list(zip(found.start, found.end, found.cost, strict=True))
    return spans, [str(note.message) for note in notes]


@pytest.mark.parametrize(
    ("query", "reference", "options", "expected"),
    [
        ([0, 10], [50, 2, 13, 50], {}, [(1, 3, 13)]),
        ([0, 10], [50, 2, 13, 50], {"cost": "absolute"}, [(1, 3, 5)]),
        ([1, 2, 3], [1, 1, 1, 2, 3, 1], {"top": 2}, [(2, 5, 0), (0, 1, 5)]),
        ([1, 2, 1], [1, 2, 1, 2, 1], {"top": 2}, [(0, 3, 0), (3, 5, 1)]),
        ([0, 5, 0], [0, 5] * 4 + [0], {"top": 4}, [(0, 3, 0), (4, 7, 0), (7, 9, 25), (3, 4, 50)]),
        (
            [0, 5, 0],
            [0, 5] * 4 + [0],
            {"top": 4, "overlap": 1},
            [(s, s + 3, 0) for s in (0, 2, 4, 6)],
        ),
        ([0, 5, 0], [0, *[5] * 30, 0, 9, 0, 4, 0], {"stretch": 2}, [(33, 36, 1)]),
        ([5, 5, 5], [1, 2, 3], {"normalize": True}, [(1, 2, 0)]),
        (FRAMES, [(9, 9), *FRAMES, (9, 9)], {"channel_axis": -1}, [(1, 4, 0)]),
        (
            [(0, 0)],
            [(9, 0), (3, 4), (-9, -9)],
            {"channel_axis": -1, "cost": "euclidean"},
            [(1, 2, 5)],
        ),
        ([(0, 2)], [(1, 0), (0, 7), (0, -1)], {"channel_axis": -1, "cost": "cosine"}, [(1, 2, 0)]),
        ([[1], [2], [3]], [9, 1, 2, 3], {}, [(1, 4, 0)]),
        *(
            (offset + BUMP, offset + AROUND_BUMP, {}, [(50, 53, 0)])
            for offset in (1e9, 10**9, 2**62, -(2**62))
        ),
        (
            np.uint64(2**64 - 9) + BUMP.astype("u8"),
            np.uint64(2**64 - 9) + AROUND_BUMP.astype("u8"),
            {},
            [(50, 53, 0)],
        ),
    ],
)
def test_a_case_without_a_note(query, reference, options, expected):
    assert search(query, reference, **options) == (expected, [])


@pytest.mark.parametrize(
    ("query", "reference", "options", "expected", "note"),
    [
        ([9, 9, 0, 1], [0, 1], {}, [(1, 2, 129)], "the query is longer than the reference"),
        ([1, 2, 3], [NAN, 9, 1, 2, 3, 9], {}, [(2, 5, 0)], "1 of 6 reference samples is missing"),
        ([1, 2, 3], [9, 1, 2, 3, None, 9, 1, 2, 3], {"top": 2}, [(1, 4, 0), (6, 9, 0)], "gap"),
        ([90, 91], [-1, 0, 1], {}, [(2, 3, 16021)], "do not meet; normalize=True"),
        ([5, 5.25] * 5, [0, 5.125, *[0] * 9], {}, [(1, 2, 0.15625)], "stretch= rules that out"),
        ([1.5], [1, 2], {"max_cost": 0}, [], "no match within max_cost="),
        ([1] * 5, [1, 1, NAN, 1, 1], {"stretch": 2}, [], "with stretch=2, a run of 2"),
    ],
)
def test_a_case_with_a_note(query, reference, options, expected, note):
    spans, notes = search(query, reference, **options)
    assert spans == expected
    assert note in notes[-1]
    assert not any("--" in text for text in notes)


def test_every_period_of_a_sine_is_found():
    period = np.sin(np.linspace(0, 2 * np.pi, 100, endpoint=False))
    reference = np.tile(period, 100) + RNG.normal(0, 0.05, 10_000)
    assert len(sdtw.search(period, reference, max_cost=1)) == 100


def test_max_cost_finds_every_planted_copy():
    query, reference = RNG.normal(size=100), RNG.normal(size=1_000_000)
    starts = range(777, 1_000_000, 50_000)
    for start in starts:
        reference[start : start + 100] = query
    assert sdtw.search(query, reference, max_cost=1).start.tolist() == list(starts)


def test_a_penalty_stops_a_collapse():
    reference = [0, 5.125, 0, *[5.5, 5.75] * 5, 0]
    assert search([5, 5.25] * 5, reference, penalty=1) == ([(3, 13, 2.5)], [])


@pytest.mark.parametrize(("level", "size"), [(1e7, 0.05), (0, 1e-23), (1e-200, 1e-205)])
@pytest.mark.parametrize("normalize", [False, True, "rolling"])
def test_an_excerpt_is_found_at_any_level_and_size(level, size, normalize):
    reference = level + size * np.random.default_rng(3).normal(size=3000)
    found = sdtw.Searcher(reference, normalize=normalize).search(reference[700:900])
    assert (found.start[0], found.end[0]) == (700, 900)


def test_costs_are_float64_only_where_float32_cannot_hold_them():
    tiny = 2.0**-100
    query, reference = np.array([0, 10]), np.array([50, 2, 13, 50])
    assert sdtw.search(query + 1e9, reference + 1e9).cost.dtype == np.float32
    found = sdtw.search(query * tiny, reference * tiny, top=4, max_cost=14 * tiny**2)
    assert found.cost.tolist() == [13 * tiny**2]
    expected = sdtw.matrix(query, reference, penalty=3).astype(float) * tiny**2
    cells = sdtw.matrix(query * tiny, reference * tiny, penalty=3 * tiny**2)
    np.testing.assert_array_equal(cells, expected)


def test_normalize_and_matrix_keep_the_detail_beside_an_offset():
    for offset in (1e9, 2**62):
        assert sdtw.normalize(offset + np.arange(5)).sigma[0] == pytest.approx(2**0.5)
        assert sdtw.matrix(offset + BUMP, offset + BUMP)[0].tolist() == [0, 16, 17]


def test_a_drifting_reference_gets_a_note_and_rolling_finds_the_excerpt():
    steady = np.random.default_rng(5).normal(size=5000)
    reference = np.linspace(0, 20, 5000) + steady
    _, notes = search(reference[700:800], reference, normalize=True, stretch=2)
    assert 'normalize="rolling"' in notes[0] and 'normalize="window"' in notes[0]
    for window in (None, 100):
        spans, notes = search(
            reference[700:800], reference, normalize="rolling", rolling_window=window
        )
        assert (spans[0][:2], notes) == ((700, 800), [])
    assert search(steady[700:800], steady, normalize=True)[1] == []


def test_an_event_in_a_quiet_reference_gets_that_note_too():
    assert 'normalize="window"' in search(BUMP, AROUND_BUMP, normalize=True)[1][0]


@pytest.mark.parametrize(("level", "size"), [(1e7, 3), (1e4, 1)])
def test_the_offset_of_most_of_a_reference_flattens_no_quiet_part_of_it(level, size):
    wave = np.sin(np.random.default_rng(4).normal(size=3000).cumsum())
    reference = np.r_[level + size * wave, level - size * wave, 1e-4 * wave].astype(np.float32)
    starts = [7000, 100, 8000]
    spans = [(start, start + 60, 0) for start in starts]
    assert search([reference[start:end] for start, end, _ in spans], reference) == (spans, [])


def test_matches_are_ranked_over_several_references():
    found = sdtw.search([1, 2, 3], [[9, 1, 2, 4], [1, 2], [7, 7, 1, 2, 3]], top=2, path=True)
    assert (found.reference.tolist(), found.start.tolist()) == ([2, 0], [2, 1])
    assert found.path[0].tolist() == [[0, 2], [1, 3], [2, 4]]
    assert list(found.to_dict())[-1] == "reference"
    assert sdtw.search([1], [[2, 1]]).reference.tolist() == [0]


def test_a_plot_shows_channels_gaps_and_references(tmp_path):
    references = [1e9 + RNG.normal(size=(length, 3)) for length in (300, 500)]
    references[0][100:120] = NAN
    search(references[1][40:90], references, channel_axis=-1, plot=tmp_path / "a.svg")
    text = "".join(ElementTree.parse(tmp_path / "a.svg").getroot().itertext())
    for part in ("[40, 90) of reference 1", "channel 2", "missing values", "+1000000000"):
        assert part in text


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="there is only one core")
def test_slurms_cpus_limit_the_threads():
    code = "import sdtw; print(sdtw.Searcher([1], backend='cpu'))"
    environment = {**os.environ, "SLURM_CPUS_PER_TASK": "1"}
    assert b"(1 thread," in subprocess.check_output([sys.executable, "-c", code], env=environment)
