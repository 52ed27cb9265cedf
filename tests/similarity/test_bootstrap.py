import numpy as np
from helpers import make_writer, make_writers

import ngramdb
from ngramdb.similarity import bootstrap


def test_forced_clusters_of_one_author_are_unstable():
    write = make_writer(0)
    result = ngramdb.cluster([write(1000) for _ in range(18)], authors=3)
    assert max(member.group for member in result) == 3
    assert all((member.stability or 0) < 0.5 for member in result)


def test_large_collection_is_resampled_in_batches(monkeypatch):
    monkeypatch.setattr(bootstrap, "_MAX_BATCH_SIZE", 8)
    monkeypatch.setattr(bootstrap, "_MIN_BATCH_SIZE", 5)
    texts = [write(1000) for write in make_writers(4).values() for _ in range(4)]
    result = ngramdb.cluster(texts, authors=4)
    assert all(member.stability > 0.9 for member in result)
    assert np.isnan(result.support[-1])
    assert {member.stability for member in ngramdb.cluster(texts, authors=1)} == {None}
