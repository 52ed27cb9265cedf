"""Regression tests of hash values, on which stored indexes and the shipped weights depend."""

import numpy as np

from ngramdb.text.features import FEATURE_SETS
from ngramdb.text.hashing import TokenizedBatch, hash_ngrams
from ngramdb.text.token_sequences import encode_texts

TEXT = "In 1997, I saw NATO's “Æther” near Mr. McKay’s café: 夜很Ａ!"


def test_ngram_hashes_are_stable():
    values = np.array([1, 2, 3], np.uint32)
    assert hash_ngrams(values, 2).tolist() == [0x151671C5FE0F994A, 0x2FD902E3D3B039D5]
    assert hash_ngrams(values, 5).tolist() == []


def test_feature_set_hashes_are_stable():
    batch = TokenizedBatch([TEXT])
    checksums = [
        int(np.concatenate([ngrams.hashes for ngrams in feature_set.extract(batch)]).sum())
        for feature_set in FEATURE_SETS
    ]
    assert checksums == [
        0x1A6101CF72FD0000,
        0x9898F7EB62810000,
        0x7679A3591BE20000,
        0x6FE75BF4C1010000,
        0x9E95E3055B900000,
        0x44F809E149800000,
        0x3982B79A916A0000,
    ]


def test_lexicon_hashes_are_stable():
    [sequence] = encode_texts([TEXT])
    assert int(sequence.lexicon.hashes[sequence.token_ids].sum()) == 0x097AFF1FA12407CB
