import doctest
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import sdtw

RNG = np.random.default_rng(1)
QUERIES = RNG.integers(0, 100, (5, 12)).astype(np.float32)
REFERENCE = RNG.integers(0, 100, 400).astype(np.float32)
# Long enough that a search runs on the pool.
LONG = RNG.normal(size=1_000_000).astype(np.float32)


def table(found):
    return list(zip(found.query, found.rank, found.start, found.end, found.cost, strict=True))


def test_docstring_examples():
    modules = [module for name, module in sys.modules.items() if name.split(".")[0] == "sdtw"]
    results = [doctest.testmod(module, extraglobs=vars(sdtw)) for module in modules]
    assert not any(result.failed for result in results)
    assert sum(result.attempted for result in results) >= 6


@pytest.mark.skipif("SDTW" not in os.environ, reason="SDTW does not name the sdtw command")
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"normalize": True, "top": 3},
        {"cost": "absolute", "penalty": 2.5, "max_cost": 220},
        {"normalize": "rolling", "rolling_window": 30, "stretch": 2, "top": 9, "overlap": 2},
        {"shard": "1/2", "threads": 1, "backend": "cpu"},
    ],
)
def test_values_are_the_commands(tmp_path, options):
    np.save(tmp_path / "q.npy", QUERIES)
    np.save(tmp_path / "r.npy", REFERENCE)
    flags = [
        f"--{k.replace('_', '-')}" + ("" if v is True else f"={v}") for k, v in options.items()
    ]
    command = [os.environ["SDTW"], "search", "q.npy", "r.npy", "--path", *flags]
    output = subprocess.check_output(command, cwd=tmp_path, text=True)
    rows = [line.split("\t") for line in output.splitlines() if line[0].isdigit()]
    found = sdtw.search(QUERIES, REFERENCE, path=True, **options)
    assert len(found) >= 3
    assert table(found) == [(*map(int, row[:4]), np.float32(row[4])) for row in rows]
    assert [",".join(f"{i}:{j}" for i, j in path) for path in found.path] == [r[5] for r in rows]


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), np.float32, offset=1).reshape(array.shape)


@pytest.mark.parametrize(
    "form",
    [
        *(lambda a, t=t: a.astype(t) for t in ["f2", "f8", ">f4", "i1", "i2", ">i8", "u4", "g"]),
        np.asfortranarray,
        np.ma.array,
        unaligned,
        lambda a: np.repeat(a, 2, axis=-1)[..., ::2],
        lambda a: a[..., ::-1].copy()[..., ::-1],
        lambda a: a[..., np.newaxis],
        lambda a: a.tolist(),
        list,
    ],
)
def test_every_form_of_array_gives_one_result(form):
    found = sdtw.search(form(QUERIES), form(REFERENCE))
    assert table(found) == table(sdtw.search(QUERIES, REFERENCE))


def test_mixed_lengths():
    found = sdtw.search([REFERENCE[5:30], REFERENCE[100:103].tolist(), REFERENCE[:1]], REFERENCE)
    assert table(found) == [(0, 1, 5, 30, 0), (1, 1, 100, 103, 0), (2, 1, 0, 1, 0)]


def test_contiguous_float32_is_not_copied():
    def numpy_peak(reference):
        tracemalloc.start()
        sdtw.search(LONG[:20], reference)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert numpy_peak(LONG) < LONG.nbytes / 10 < numpy_peak(LONG[::-1])


def test_no_match_gives_empty_columns():
    with pytest.warns(sdtw.Note, match="no match within max_cost="):
        too_dear = sdtw.search([1.5], [1, 2], max_cost=0, path=True)
    for found in (too_dear, sdtw.search([1.5], [1, 2], shard="0/2", path=True)):
        assert (len(found), found.path, found.start.dtype) == (0, [], np.int64)


def test_results_pickle_and_convert():
    found = pickle.loads(pickle.dumps(sdtw.search(QUERIES, REFERENCE)))
    assert list(found.to_dict()) == ["query", "rank", "start", "end", "cost"]
    assert found.query.tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("queries", "reference", "options", "message"),
    [
        ([1, 2], [1, np.inf], {}, "reference: sample 1 of signal 0 .* is inf"),
        ([[1], [2, -np.inf]], [1], {}, r"queries\[1\]: sample 1 .* is -inf"),
        ([1, np.nan, 2], [1], {}, "query 0 has NaN or a missing value at sample 1"),
        ([], [1], {}, "no samples"),
        ([[1], []], [1], {}, "signal 1 has no samples"),
        (np.zeros((0, 3)), [1], {}, "no signal"),
        ([1], np.ones((2, 3)), {}, "must be one signal, not 2"),
        ([np.ones((2, 3))], [1], {}, r"queries\[0\]: this must be one signal"),
        (np.ones((2, 2, 2)), [1], {}, "channel_axis"),
        (1, [1], {}, "1, 2 or 3 dimensions"),
        ([1j], [1], {}, "real numbers"),
        (["1"], [1], {}, "real numbers"),
        (None, [1], {}, "dimensions"),
        ([1e30], [-1e30], {}, "overflows"),
        ([1], [1], {"top": 0}, "top must be 1 or more"),
        ([1], [1], {"top": -1}, "top cannot be -1"),
        ([1], [1], {"penalty": -1}, "penalty"),
        ([1], [1], {"max_cost": np.nan}, "maximum cost"),
        ([1], [1], {"cost": "cubed"}, "unknown cost .* squared"),
        ([1], [1], {"backend": "tpu"}, "unknown back end"),
        ([1], [np.nan, None], {}, "every sample of the reference is NaN or missing"),
        ([1], [1], {"stretch": 5}, "stretch"),
        ([1], [1], {"overlap": -1}, "overlap cannot be -1"),
        ([1], [1], {"normalize": "moving"}, "unknown normalization"),
        ([1], [1], {"rolling_window": 9}, 'rolling_window= needs normalize="rolling"'),
        ([1], [1], {"plot": "a.svg", "shard": "0/2"}, "plot= cannot be used with shard="),
        ([1], [1], {"channel_axis": 0}, "channel_axis must be -1"),
        ([(1, 2)], [(1, 2, 3)], {"channel_axis": -1}, "channels"),
        ([1], [1], {"threads": 0}, "threads"),
        ([1], [1], {"shard": "2/2"}, "I/N"),
    ],
)
def test_bad_input_is_a_value_error(queries, reference, options, message):
    with pytest.raises(ValueError, match=message):
        sdtw.search(queries, reference, **options)


def test_an_absent_device_is_never_a_fallback():
    with pytest.raises(RuntimeError, match="hip"):
        sdtw.search([1], [1], backend="hip", device=999)


def test_notes_are_warnings():
    with pytest.warns(UserWarning, match="normalize=True"):
        sdtw.search([90, 91], [-1, 0, 1])


def test_plot(tmp_path):
    sdtw.search(QUERIES, REFERENCE, plot=tmp_path / "a.svg")
    assert "5 matches" in "".join(ElementTree.parse(tmp_path / "a.svg").getroot().itertext())
    with pytest.raises(FileNotFoundError):
        sdtw.search(QUERIES, REFERENCE, plot=tmp_path / "absent/a.svg")


@pytest.mark.parametrize("normalize", [False, True])
def test_a_searcher_outlives_changes_to_its_array(normalize):
    reference = REFERENCE.copy()
    searcher = sdtw.Searcher(reference, normalize=normalize)
    reference[:] = np.nan
    for top in (1, 3):
        expected = sdtw.search(QUERIES, REFERENCE, normalize=normalize, top=top)
        assert table(searcher.search(QUERIES, top=top)) == table(expected)


def test_threads_share_a_searcher():
    searcher, starts = sdtw.Searcher(LONG), range(0, 8000, 1000)
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda start: searcher.search(LONG[start : start + 100]).start[0], starts)
        assert list(found) == list(starts)


def test_a_forked_child_can_search():
    searcher, query = sdtw.Searcher(LONG, backend="cpu"), LONG[500:700]

    def both():
        return searcher.search(query).start[0], sdtw.search(query, LONG, backend="cpu").start[0]

    assert both() == (500, 500)
    fork = multiprocessing.get_context("fork")
    child = fork.Process(target=lambda: sys.exit(both() != (500, 500)), daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0


def test_ctrl_c_stops_a_search_that_has_released_the_gil():
    # About an hour of work. The timer's thread needs the GIL to send the signal.
    reference = np.tile(LONG, 20)
    queries = RNG.normal(size=(5000, 2000)).astype(np.float32)
    searcher = sdtw.Searcher(reference, backend="cpu")
    # A background job starts with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        searcher.search(queries)
    assert searcher.search(LONG[7:30]).start[0] == 7


def test_normalize_keeps_the_shape():
    signals, mu, sigma = sdtw.normalize(QUERIES)
    exact = QUERIES.astype(np.float64)
    np.testing.assert_allclose([mu, sigma], [exact.mean(axis=1), exact.std(axis=1)])
    np.testing.assert_allclose(signals, (exact - mu[:, None]) / sigma[:, None], atol=1e-6)
    mixed = sdtw.normalize([[2, 6], [5, 5, 5]]).signals
    assert [signal.tolist() for signal in mixed] == [[-1, 1], [0, 0, 0]]


def test_the_matrix_ends_in_the_best_match():
    last_row = sdtw.matrix(QUERIES[0], REFERENCE, mode="subsequence", penalty=3)[-1]
    found = sdtw.search(QUERIES[0], REFERENCE, penalty=3)
    assert (last_row.min(), last_row.argmin() + 1) == (found.cost[0], found.end[0])
    with pytest.raises(ValueError, match="too large"):
        sdtw.matrix(LONG, np.tile(LONG, 10))


def test_devices_cover_every_back_end():
    devices = sdtw.devices()
    assert {device.backend for device in devices} == {"hip", "cuda", "cpu"}
    assert devices[-1].problem is None


def test_types_are_shipped():
    assert {"py.typed", "_native.pyi"} <= set(os.listdir(Path(sdtw.__file__).parent))
