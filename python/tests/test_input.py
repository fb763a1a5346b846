"""The forms that signals come in: batches, channels, missing values and other libraries' arrays."""

import pickle

import numpy as np
import pytest

import sdtw

RNG = np.random.default_rng(4)
# Small integers, which every float type holds.
REFERENCE = RNG.integers(0, 16, 300).astype(np.float32)
SPANS = [(10, 40), (100, 130), (200, 230)]
QUERIES = np.array([REFERENCE[start:end] for start, end in SPANS])
FRAMES = RNG.integers(0, 16, (300, 3)).astype(np.float32)


def spans(found):
    assert not found.cost.any()
    return list(zip(found.start.tolist(), found.end.tolist(), strict=True))


def test_batches_of_aeon_and_tslearn():
    assert spans(sdtw.search(QUERIES[:, np.newaxis], REFERENCE)) == SPANS
    assert spans(sdtw.search([query[np.newaxis] for query in QUERIES], REFERENCE)) == SPANS
    padded = QUERIES[..., np.newaxis].copy()
    padded[0, 25:] = np.nan
    assert spans(sdtw.search(padded, REFERENCE)) == [(10, 35), *SPANS[1:]]
    assert sdtw.search(QUERIES[1], QUERIES[:, np.newaxis]).reference.tolist() == [1]


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, np.ndarray.tolist, list])
def test_channels_lie_either_way(form):
    batch = np.array([FRAMES[start:end] for start, end in SPANS])
    for axis, turn in [(-1, np.asarray), (-2, lambda array: array.swapaxes(-1, -2))]:
        reference = form(turn(FRAMES))
        assert spans(sdtw.search(form(turn(batch)), reference, channel_axis=axis)) == SPANS
        assert spans(sdtw.search(form(turn(batch[0])), reference, channel_axis=axis)) == SPANS[:1]
        assert sdtw.matrix(form(turn(batch[0])), reference, channel_axis=axis).shape == (30, 300)


@pytest.mark.parametrize("form", [np.asarray, np.ndarray.tolist])
def test_a_tall_query_is_never_taken_for_tiny_ones(form):
    with pytest.raises(ValueError, match=r'channel_axis=-1 .* layout="rows"'):
        sdtw.search(form(FRAMES[:100]), REFERENCE)
    assert len(sdtw.search(form(FRAMES[:100]), REFERENCE, layout="rows")) == 100
    assert spans(sdtw.search(form(QUERIES.T), REFERENCE, layout="columns")) == SPANS


def test_normalize_gives_channels_back_as_they_came():
    expected = (FRAMES - FRAMES.mean(axis=0)) / FRAMES.std(axis=0)
    signals, mu, _ = sdtw.normalize(FRAMES.T, channel_axis=-2)
    np.testing.assert_allclose(signals, expected.T, atol=1e-5)
    np.testing.assert_allclose(mu, [FRAMES.mean(axis=0)], rtol=1e-6)
    listed = sdtw.normalize([FRAMES, FRAMES[:9]], channel_axis=-1)
    np.testing.assert_allclose(listed.signals[0], expected, atol=1e-5)
    assert listed.sigma.shape == (2, 3)
    np.testing.assert_array_equal(sdtw.normalize([2, None, 6]).signals, [-1, np.nan, 1])


def masked(items):
    return np.ma.array([item or 0 for item in items], mask=[item is None for item in items])


@pytest.mark.parametrize("offset", [10, 2**62])
@pytest.mark.parametrize(
    "form",
    [
        list,
        masked,
        lambda items: [np.nan if item is None else item for item in items],
        lambda items: np.array(items, dtype=object),
        lambda items: pytest.importorskip("pandas").Series(items, dtype="Int64"),
        lambda items: pytest.importorskip("pandas").Series(items, dtype=object),
        lambda items: pytest.importorskip("pandas").DataFrame({"v": items}, dtype="Int64"),
        lambda items: pytest.importorskip("polars").Series(items),
        lambda items: pytest.importorskip("polars").DataFrame({"v": items}),
    ],
)
def test_missing_values_are_gaps_and_cost_no_digit(form, offset):
    items = [None if it is None else offset + it for it in [1, 2, None, 3, 9, 1, 2, 3, None]]
    with pytest.warns(sdtw.Note, match="2 of 9"):
        assert spans(sdtw.search(offset + np.array([1, 2, 3]), form(items))) == [(5, 8)]


def test_masked_floats_are_gaps():
    with pytest.warns(sdtw.Note, match="1 of 4"):
        assert spans(sdtw.search([1], np.ma.array([1.0, 2, 1, 3], mask=[1, 0, 0, 0]))) == [(2, 3)]
    channels = [np.ones(2), np.ma.array([2, 2], mask=[1, 0])]
    with pytest.warns(sdtw.Note, match="1 of 2"):
        assert spans(sdtw.search([[1], [2]], channels, channel_axis=-2)) == [(1, 2)]


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_column_of_arrays_and_a_table_of_channels(library):
    library = pytest.importorskip(library)
    ragged = [QUERIES[0], QUERIES[1][:20]]
    for column in (library.Series(ragged), library.DataFrame({"signal": ragged})):
        assert spans(sdtw.search(column, REFERENCE)) == [(10, 40), (100, 120)]
        assert sdtw.search(ragged[1], column).reference.tolist() == [1]
    assert spans(sdtw.search(library.Series(list(QUERIES)), REFERENCE)) == SPANS
    table = library.DataFrame(dict(zip("xyz", FRAMES.T, strict=True)))
    assert spans(sdtw.search(table[10:40], table, channel_axis=-1)) == SPANS[:1]
    with pytest.raises(ValueError, match="pick a column"):
        sdtw.search(QUERIES, table)


@pytest.mark.parametrize("normalize", [False, "rolling"])
def test_a_searcher_can_be_pickled(normalize):
    searcher = sdtw.Searcher([FRAMES[:150], FRAMES[150:]], channel_axis=-1, normalize=normalize)
    found, again = (
        it.search(FRAMES[200:230]) for it in (searcher, pickle.loads(pickle.dumps(searcher)))
    )
    assert (found.reference[0], found.start[0]) == (1, 50)
    np.testing.assert_equal(again.to_dict(), found.to_dict())


class HostArray:
    """Offers DLPack, and nothing else."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return 1, 0


class DeviceArray(HostArray):
    """Says that it is on a GPU, and comes to the host only if DLPack asks for that."""

    def __dlpack__(self, *, dl_device=None, **options):
        if dl_device != (1, 0):
            raise BufferError("the memory is on a GPU")
        return super().__dlpack__(**options)

    def __dlpack_device__(self):
        return 2, 0


class Tensor(DeviceArray):
    """Like an older PyTorch tensor of bfloat16 on a GPU, with gradients."""

    def __init__(self, array, dtype="torch.bfloat16", requires_grad=True):
        self.array, self.dtype, self.requires_grad = array, dtype, requires_grad

    def __dlpack__(self, stream=None):
        raise BufferError("the memory is on a GPU")

    def detach(self):
        return Tensor(self.array, self.dtype, False)

    def float(self):
        return Tensor(self.array, "torch.float32", self.requires_grad)

    def cpu(self):
        assert (self.dtype, self.requires_grad) == ("torch.float32", False)
        return HostArray(self.array)


def check_arrays(form):
    assert spans(sdtw.search(form(QUERIES), form(REFERENCE))) == SPANS
    assert spans(sdtw.search([form(query) for query in QUERIES], form(REFERENCE))) == SPANS
    searcher = pickle.loads(pickle.dumps(sdtw.Searcher(form(FRAMES.T), channel_axis=-2)))
    assert spans(searcher.search(form(FRAMES[10:40].T))) == SPANS[:1]
    assert (
        sdtw.normalize(form(QUERIES)).signals.tolist() == sdtw.normalize(QUERIES).signals.tolist()
    )
    assert sdtw.matrix(form(QUERIES[0]), form(QUERIES[0]))[-1, -1] == 0


@pytest.mark.parametrize("form", [HostArray, DeviceArray, Tensor])
def test_dlpack(form):
    if form is DeviceArray and np.lib.NumpyVersion(np.__version__) < "2.1.0":
        pytest.skip("this NumPy cannot ask for a copy on the host")
    check_arrays(form)


FLOATS = ["float16", "bfloat16", "float32", "float64", "float8_e4m3fn"]


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("has_gradients", [False, True])
def test_pytorch(dtype, device, has_gradients):
    torch = pytest.importorskip("torch")
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("PyTorch has no GPU")
    dtype = getattr(torch, dtype)
    check_arrays(lambda it: torch.tensor(it, device=device, requires_grad=has_gradients).to(dtype))


def test_pytorchs_views_and_scalars():
    torch = pytest.importorskip("torch")
    check_arrays(lambda array: torch.tensor(np.repeat(array, 2, axis=-1))[..., ::2])
    check_arrays(lambda array: torch.tensor(array * -1j).conj().imag)
    assert spans(sdtw.search(list(torch.tensor(QUERIES[0])), REFERENCE)) == SPANS[:1]


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int64"])
def test_cupy(dtype):
    cupy = pytest.importorskip("cupy")
    check_arrays(lambda array: cupy.asarray(array.astype(dtype)))


@pytest.mark.parametrize("dtype", [name for name in FLOATS if name != "float64"])
@pytest.mark.parametrize("platform", ["cpu", "gpu"])
def test_jax(dtype, platform):
    jax = pytest.importorskip("jax")
    if platform == "gpu" and jax.default_backend() != "gpu":
        pytest.skip("JAX has no GPU")
    device, dtype = jax.devices(platform)[0], getattr(jax.numpy, dtype)
    check_arrays(lambda array: jax.device_put(array.astype(dtype), device))
