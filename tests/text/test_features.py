from collections import Counter, defaultdict

import naive
import numpy as np
import pytest
from helpers import SAMPLES, make_writer

from ngramdb.index import inverted_index
from ngramdb.index.inverted_index import Shard, hash_to_buckets, locate_ngrams
from ngramdb.text.features import FEATURE_SET_IDS, FEATURE_SETS, TYPOGRAPHY

TEXTS = [
    "In 1997, I saw NATO's 12th “Æther” -- and Mr. McKay’s café ; it was a VERY long night!",
    "x",
    SAMPLES["cyrillic"],
    "?!",
    make_writer(0)(150),
    "In 1998, I saw three",
]


def list_postings(shard, feature_set_id):
    """Return the (hash, window id) pairs that `shard` has for `feature_set_id`."""
    hashes, indptr, window_ids = shard.get_postings(feature_set_id)
    return list(zip(np.repeat(hashes, np.diff(indptr)).tolist(), window_ids.tolist(), strict=True))


def group_spans_by_key(occurrences):
    """Return the sorted groups of spans that share a key, given (span, key) pairs."""
    spans_by_key = defaultdict(list)
    for span, key in occurrences:
        spans_by_key[key].append(span)
    return sorted(map(sorted, spans_by_key.values()))


@pytest.mark.parametrize("feature_set_id", FEATURE_SET_IDS)
def test_hashes_map_one_to_one_to_naive_ngrams(feature_set_id):
    [(ngrams, window_ids)] = locate_ngrams(TEXTS, [FEATURE_SETS[feature_set_id]])
    spans = zip(window_ids.tolist(), ngrams.starts.tolist(), ngrams.ends.tolist(), strict=True)
    actual = sorted(zip(spans, ngrams.hashes.tolist(), strict=True))
    expected = [
        ((text_index, start, end), value)
        for text_index, text in enumerate(TEXTS)
        for value, start, end in naive.extract_feature_sets(text)[feature_set_id]
    ]
    assert [span for span, _ in actual] == sorted(span for span, _ in expected)
    assert group_spans_by_key(actual) == group_spans_by_key(expected)


@pytest.mark.parametrize("feature_set_id", FEATURE_SET_IDS)
def test_postings_have_distinct_ngrams_or_log_counts_of_each_window(feature_set_id):
    texts = [*TEXTS, make_writer(1)(2500)]
    feature_set = FEATURE_SETS[feature_set_id]
    [(ngrams, window_ids)] = locate_ngrams(texts, [feature_set])
    postings = list_postings(Shard.from_texts(texts), feature_set_id)
    if feature_set.is_counted:
        buckets = hash_to_buckets(ngrams.hashes).tolist()
        counts = Counter(zip(buckets, window_ids.tolist(), strict=True))
        posting_counts = Counter(
            (hash_to_buckets(np.array([ngram_hash], np.uint64))[0], window_id)
            for ngram_hash, window_id in postings
        )
        assert posting_counts == {key: count.bit_length() for key, count in counts.items()}
    else:
        expected = set(zip(ngrams.hashes.tolist(), window_ids.tolist(), strict=True))
        assert postings == sorted(expected)


def test_hashing_in_segments_preserves_lexical_set_sizes(monkeypatch):
    text = make_writer(0)(6000)
    monkeypatch.setattr(inverted_index, "_PIECE_WINDOWS", 2)
    monkeypatch.setattr(inverted_index, "_BATCH_CHARACTERS", 12_000)
    expected_sizes = [list(map(len, sets)) for sets in naive.extract_window_sets(text)]
    actual_sizes = Shard.from_texts([text]).sizes[: naive.LEXICAL_FEATURE_SET_COUNT].T
    # The sizes may differ slightly, because a segment may start inside a word.
    assert np.abs(actual_sizes - expected_sizes).max() <= 3


@pytest.mark.parametrize(
    "variant",
    [
        'he said, "we have just seen the cafe\'s sign" - and so it is; yes!',
        "He said, “We have just seen the café’s sign”—and so it is; yes!",
        "He said , « We have just seen the café's sign » -- and so it is ; yes !",
        "HE SAID, 'WE HAUE IUST ſEEN THE CAFÉ'S ſIGN' – AND ſO IT IS; YES！",
    ],
)
def test_only_typography_depends_on_edition(variant):
    original = 'He said, "We have just seen the café\'s sign" - and so it is; yes!'
    shard = Shard.from_texts([original])
    variant_shard = Shard.from_texts([variant])
    differing_ids = [
        feature_set_id
        for feature_set_id in FEATURE_SET_IDS
        if list_postings(shard, feature_set_id) != list_postings(variant_shard, feature_set_id)
    ]
    assert differing_ids == [TYPOGRAPHY]
