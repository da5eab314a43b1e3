import pinned
import pytest


@pytest.mark.parametrize("name", pinned.OWN)
def test_results_keep_their_bits(name):
    pinned.assert_as_pinned(name, pinned.numbers_in(pinned.OWN[name]()))


@pytest.mark.parametrize("pair", pinned.REAL, ids=" ".join)
def test_results_on_real_evals_keep_their_bits(shared, pair):
    pinned.assert_as_pinned(" ".join(pair), pinned.numbers_in(pinned.real(*pair)))
