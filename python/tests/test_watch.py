"""`Watcher`."""

import multiprocessing

import numpy as np
import pytest

import sdtw


def rows(found):
    return list(zip(found.query, found.start, found.end, found.cost, strict=True))


def watch(queries, chunks, max_cost, **keywords):
    watcher = sdtw.Watcher(queries, max_cost, **keywords)
    return [row for chunk in chunks for row in rows(watcher.feed(chunk))] + rows(watcher.finish())


@pytest.mark.parametrize(
    "keywords", [{}, {"cost": "absolute", "penalty": 0.1}, {"stretch": 2, "threads": 1}]
)
def test_any_cutting_gives_the_matches_of_search(keywords):
    rng = np.random.default_rng(0)
    queries, stream = rng.normal(size=(3, 12)), rng.normal(size=3000)
    whole = watch(queries, [stream], 5, **keywords)
    assert len(whole) > 10
    assert sorted(whole) == sorted(rows(sdtw.search(queries, stream, max_cost=5, **keywords)))
    assert watch(queries, np.split(stream, [0, 1, 1, 700, 2999]), 5, **keywords) == whole
    assert watch(queries, stream.tolist(), 5, **keywords) == whole


def test_channels_run_either_way_and_a_flat_row_is_one_sample():
    query, stream = np.array([[0, 5], [1, 6], [2, 7]]), np.array([[9, 9], [0, 5], [1, 6], [2, 7]])
    expected = [(0, 1, 4, 0)]
    assert watch(query, [[], stream[:2], stream[2], stream[3:]], 1, channel_axis=-1) == expected
    assert watch(query.T, [stream[:3].T, stream[3:].T], 1, channel_axis=-2) == expected
    with pytest.raises(ValueError, match="2 channels"):
        watch(query, [np.zeros((4, 3))], 1, channel_axis=-1)
    with pytest.raises(ValueError, match="1 channel"):
        watch([1, 2], [stream], 1)


def test_long_integers_keep_their_last_bit_and_gaps_their_numbers():
    a, b, c = (2**62 + it for it in (1, 5, 2))
    with pytest.warns(sdtw.Note, match="2 of 11 reference samples are missing"):
        found = watch([a, b, c], [[0, 0, 0, a], [None], [b, c, None, a], [b, c + 1]], 1)
    assert found == [(0, 8, 11, 1)]


def test_refused_samples_change_nothing_and_an_ended_stream_takes_no_more():
    watcher = sdtw.Watcher([1, 2], 0.5)
    watcher.feed([7, 1])
    for samples, cause in [([5, np.inf], "sample 3 of the stream"), (["x"], "real numbers")]:
        with pytest.raises(ValueError, match=cause):
            watcher.feed(samples)
    assert rows(watcher.feed(2)) == [(0, 1, 3, 0)]
    assert (len(watcher.finish()), len(watcher.finish()), watcher.position) == (0, 0, 3)
    with pytest.raises(ValueError, match="ended"):
        watcher.feed([1])
    with pytest.raises(ValueError, match="0 or more"):
        sdtw.Watcher([1, 2], -1)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_child_can_go_on():
    stream = np.random.default_rng(0).normal(size=50_000)
    watcher = sdtw.Watcher(stream[30_000:31_000].reshape(10, 100), 0, threads=2)
    watcher.feed(stream[:25_000])
    context = multiprocessing.get_context("fork")
    counts = context.Queue()
    context.Process(
        target=lambda: counts.put(len(watcher.feed(stream[25_000:]))), daemon=True
    ).start()
    assert counts.get(timeout=60) == 10
