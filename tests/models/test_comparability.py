"""The comparability measurements, against naive references and their expected values."""

from collections import Counter

import numpy as np
import pytest
from helpers import make_documents, make_store, make_writer, make_writers
from scipy.stats import poisson

from ngramdb.models.comparability import style_range
from ngramdb.models.comparability.sample import KnownSample
from ngramdb.text.token_sequences import split_folded_tokens


@pytest.fixture(scope="module")
def authors():
    return make_writers(12)


@pytest.fixture(scope="module")
def fitted(authors):
    with make_store(make_documents(authors, each=5, length=600)).fitted() as fitted:
        yield fitted


def measure_comparability(fitted, texts):
    [batch] = fitted.score_texts(texts)
    return batch.full.comparability


def test_noise_table_is_the_poisson_expectation():
    counts = np.arange(200)
    expected = [
        poisson.pmf(counts, mean) @ (np.sqrt(counts) - np.sqrt(mean)) ** 2
        for mean in style_range._POISSON_MEANS
    ]
    assert list(style_range._POISSON_ERRORS) == pytest.approx(expected, abs=1e-3)


def test_token_rates_equal_naive_counts(fitted, authors):
    sample = KnownSample.from_training_set(fitted.training_set)
    tokens = [sample.tokens[index] for index in style_range.select_frequent_tokens(sample)]
    windows = [authors["A"](300), "", "?", authors["B"](50).upper(), authors["C"](20)]
    arrays = fitted.model.comparability_checker.measure_segments(windows, np.array([0, 1, 2, 3, 3]))
    segments = [*windows[:3], " ".join(windows[3:])]
    for text, rates in zip(segments, arrays["token_rates"], strict=True):
        counts = Counter(split_folded_tokens(text))
        assert rates == pytest.approx([counts[token] / max(counts.total(), 1) for token in tokens])


def test_range_ratios_equal_the_naive_formula(fitted):
    measurer = fitted.model.comparability_checker.style_range
    fit = measurer.statistics
    rates = np.random.default_rng(0).dirichlet(np.ones(len(fit.mean_rates)), 1)
    noise = np.interp(500 * fit.mean_rates, style_range._POISSON_MEANS, style_range._POISSON_ERRORS)
    variances = fit.within_variances + noise / 500
    expected = [
        ((np.sqrt(rates[0]) - vector) ** 2 / variances).sum() / (1 + errors / variances).sum()
        for vector, errors in zip(fit.author_vectors, fit.author_variances, strict=True)
    ]
    assert measurer.compute_range_ratios(rates, np.array([500.0]))[0] == pytest.approx(expected)


@pytest.mark.parametrize("word_count", [100, 700, 5000])
def test_typical_ratios_are_near_one_at_any_length(fitted, authors, word_count):
    own = measure_comparability(fitted, [write(word_count) for write in authors.values()])
    strangers = measure_comparability(
        fitted, [make_writer(seed)(word_count) for seed in range(100, 112)]
    )
    assert np.median(np.diag(own.range_ratios)) == pytest.approx(1, abs=0.25)
    assert np.median(strangers.range_ratios) > np.median(np.diag(own.range_ratios))
    assert np.median(strangers.text_isolations) == pytest.approx(1, abs=0.25)
    assert np.median(own.author_isolations) == pytest.approx(1, abs=0.1)


def test_authors_with_one_spelling_have_no_variants(fitted):
    assert fitted.model.comparability_checker.spelling.tokens.size == 0
