import pytest
from helpers import make_writers

from ngramdb.similarity.dispersion import compute_rate_statistics
from ngramdb.text.token_sequences import encode_texts


def test_log_dispersion_is_near_zero_only_for_equal_token_rates():
    texts = [write(3000) for write in make_writers(3).values() for _ in range(4)]
    rates, within_text_dispersion = compute_rate_statistics(encode_texts(texts))
    first_author = rates.select([0, 1, 2, 3]).merge()
    second_author = rates.select([4, 5, 6, 7]).merge()
    assert first_author.compute_dispersion_within() == pytest.approx(0, abs=0.3)
    assert within_text_dispersion == pytest.approx(0, abs=0.3)
    assert first_author.compute_dispersion_between(second_author) > 1
