"""`distance`, `nearest` and window search."""

import pickle
from xml.etree import ElementTree

import numpy as np
import pytest

import sdtw

RNG = np.random.default_rng(3)


def banded(a, b, band):
    cells = np.full((len(a) + 1, len(b) + 1), np.inf)
    cells[0, 0] = 0
    for i, j in np.ndindex(len(a), len(b)):
        if -band - max(len(a) - len(b), 0) <= j - i <= band + max(len(b) - len(a), 0):
            before = min(cells[i, j], cells[i, j + 1], cells[i + 1, j])
            cells[i + 1, j + 1] = np.sum((a[i] - b[j]) ** 2) + before
    return cells[-1, -1]


@pytest.mark.parametrize("band", [2, np.int64(2), 0.25, np.float32(0.25), "25%"])
def test_an_int_is_samples_and_a_float_a_share(band):
    signals = [RNG.integers(9, size=(length, 2)) for length in (7, 12, 12, 20)]
    is_samples = isinstance(band, (int, np.integer))
    expected = [
        [banded(a, b, 2 if is_samples else max(len(a), len(b)) // 4) for b in signals]
        for a in signals
    ]
    assert sdtw.distance(signals, band=band, channel_axis=-1).tolist() == expected


def test_neighbours_and_shards_follow_the_matrix():
    signals = RNG.normal(size=(9, 30))
    costs = sdtw.distance(signals)
    assert (np.vstack([sdtw.distance(signals, shard=f"{i}/11") for i in range(11)]) == costs).all()
    found = sdtw.nearest(signals, k=2)
    assert (found.neighbour.reshape(9, 2) == costs.argsort(axis=1)[:, 1:3]).all()
    assert (found.cost == costs[found.query, found.neighbour]).all()
    assert list(found.to_dict()) == ["query", "rank", "neighbour", "cost"]
    with pytest.warns(sdtw.Note, match="only 8"):
        assert len(sdtw.nearest(signals, k=20)) == 9 * 8


def test_one_pair_has_a_path_and_a_matrix_a_heat_map(tmp_path):
    cost, path = sdtw.distance([0, 10], [2, 9, 13], path=True)
    assert (cost.tolist(), path.tolist()) == ([[14]], [[0, 0], [1, 1], [1, 2]])
    plot = tmp_path / "costs.svg"
    sdtw.distance(RNG.normal(size=(500, 20)), layout="rows", plot=plot)
    assert "500 × 500" in "".join(ElementTree.parse(plot).getroot().itertext())
    assert plot.stat().st_size < 500_000


def test_tiny_costs_are_float64():
    signals = np.array([[1, 2, 4], [1, 2, 6]]) * 2.0**-100
    assert sdtw.distance(signals)[0, 1] == sdtw.nearest(signals).cost[0] == 4 * 2.0**-200


@pytest.mark.parametrize(
    ("a", "keywords", "message"),
    [
        ([1, 2], {"band": -1}, "band"),
        ([1, 2], {"band": 5.0}, "100%"),
        ([1, 2], {"normalize": "window"}, "global"),
        ([[1, 2], []], {}, "signal 1 has no samples"),
        (np.zeros((3_000_000, 1)), {"layout": "rows"}, "sdtw.nearest.*shard="),
    ],
)
def test_bad_input_is_named(a, keywords, message):
    with pytest.raises(ValueError, match=message):
        sdtw.distance(a, **keywords)


def test_a_window_is_found_at_any_level_and_scale():
    reference = RNG.normal(size=5000).cumsum()
    query = 3 * reference[1234:1300] + 7
    searcher = pickle.loads(pickle.dumps(sdtw.Searcher(reference, normalize="window", band=2)))
    for found in (searcher.search(query), sdtw.search(query, reference, normalize="window")):
        assert (found.start[0], found.end[0]) == (1234, 1300)
        assert found.cost[0] < 1e-8
    with pytest.raises(ValueError, match='band= needs normalize="window"'):
        sdtw.search(query, reference, band=2)
