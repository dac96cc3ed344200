"""The streaming reducers, held equal to NumPy on the whole series however it is cut up."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rlkernel
from rlkernel_monitoring.metrics.downsampling import MAX_BUCKETS, Downsampler
from rlkernel_monitoring.metrics.statistics import Statistics, Window

lengths = st.lists(st.integers(1, 3000), min_size=1, max_size=8)


def fed(reducer, lengths):
    generator = np.random.default_rng(lengths)
    values = 1e9 + generator.normal(size=sum(lengths))
    values[1:][generator.random(len(values) - 1) < 0.01] = generator.choice([np.nan, np.inf])
    for steps in np.split(np.arange(len(values)), np.cumsum(lengths)[:-1]):
        reducer.add(rlkernel.Series(steps, values[steps], steps / 10))
    return reducer, values


@given(lengths)
def test_statistics_match_those_of_the_finite_values(lengths):
    statistics, values = fed(Statistics(), lengths)
    figures, finite = statistics.as_dict(), values[np.isfinite(values)]
    assert (figures["count"], figures["min"], figures["max"]) == (len(values), *extremes(values))
    assert figures.get("non_finite", 0) == len(values) - len(finite)
    assert figures["mean"] == pytest.approx(finite.mean(), rel=1e-13)
    assert figures["std"] == pytest.approx(finite.std(), rel=1e-5)


@given(lengths, st.integers(1, 4000))
def test_a_window_is_the_last_points(lengths, window):
    reducer, values = fed(Window(window), lengths)
    np.testing.assert_array_equal(reducer.series().value, values[-window:])


@pytest.mark.slow
@given(lengths)
def test_buckets_are_even_stretches_with_their_extremes(lengths):
    downsampler, values = fed(Downsampler(), lengths)
    width = 2 ** max(0, math.ceil(math.log2(len(values) / MAX_BUCKETS)))
    stretches = [values[start : start + width] for start in range(0, len(values), width)]
    buckets = downsampler.buckets
    np.testing.assert_array_equal(buckets.step + 1, np.cumsum([len(each) for each in stretches]))
    np.testing.assert_array_equal(np.c_[buckets.low, buckets.high], [*map(extremes, stretches)])
    np.testing.assert_allclose(buckets.total, [s[np.isfinite(s)].sum() for s in stretches], 1e-13)


def extremes(values):
    finite = [value for value in values.tolist() if math.isfinite(value)]
    return min(finite, default=math.nan), max(finite, default=math.nan)
