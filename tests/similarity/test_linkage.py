import numpy as np
import pytest
from scipy.cluster import hierarchy

from ngramdb.similarity import linkage
from ngramdb.similarity.vectorizer import normalize_rows


@pytest.mark.parametrize("leaf_count", [2, 3, 40, 700])
def test_in_place_linkage_matches_scipy(leaf_count, monkeypatch):
    monkeypatch.setattr(linkage, "_MAX_SCIPY_LEAVES", 0)
    vectors = normalize_rows(np.random.default_rng(leaf_count).normal(size=(leaf_count, 8)))
    tree = linkage.compute_average_linkage(vectors)
    expected_tree = hierarchy.linkage(vectors, "average", "cosine")
    assert hierarchy.is_valid_linkage(tree)
    assert hierarchy.cophenet(tree) == pytest.approx(hierarchy.cophenet(expected_tree), abs=1e-4)
    clusters = linkage.cut_tree(tree, 2)
    expected_clusters = hierarchy.cut_tree(expected_tree, 2).ravel()
    assert ((clusters == clusters[0]) == (expected_clusters == expected_clusters[0])).all()
