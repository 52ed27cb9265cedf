import ast
import random
import re
import string
from functools import partial

import numpy as np
import pytest
from helpers import make_documents, make_store, make_writer, make_writers

import ngramdb
from ngramdb import Document, InputError, OptionError
from ngramdb.mlp import load_network
from ngramdb.report.plots import plot
from ngramdb.similarity.cluster_count import choose_cluster_count
from ngramdb.similarity.linkage import compute_average_linkage

EXPECTED_GROUPS = [1] * 4 + [2] * 4 + [3] * 4


def make_collection():
    """Return four texts by each of three authors."""
    return [write(1000) for write in make_writers(3).values() for _ in range(4)]


def predict_groups(texts):
    return [member.group for member in ngramdb.cluster(texts)]


def parse_newick(newick):
    """Return a tree whose leaves are labeled 't0', 't1' and so on as nested tuples of integers."""
    without_support = re.sub(r"\)\d+", ")", newick)
    return ast.literal_eval(re.sub(r"'t|'|;", "", without_support))


def list_leaves(node):
    if isinstance(node, int):
        return [node]
    return sorted(leaf for child in node for leaf in list_leaves(child))


def list_branches(node):
    if isinstance(node, int):
        return []
    return [list_leaves(node), *(branch for child in node for branch in list_branches(child))]


def test_recovers_authors_with_high_confidence():
    result = ngramdb.cluster(make_collection())
    assert [member.group for member in result] == EXPECTED_GROUPS
    for member in result:
        assert min(member.stability, member.probability, member.distinct) > 0.6


def test_texts_by_one_author_form_one_cluster():
    write = make_writer(0)
    assert set(predict_groups([write(1000) for _ in range(12)])) == {1}


def test_texts_by_different_authors_form_separate_clusters():
    assert max(predict_groups([write(1000) for write in make_writers(12).values()])) >= 10


def make_joined_text(write, seed):
    """Return five articles by `write` as one text. Each repeats topic words of its own."""
    rng = random.Random(seed)
    words = []
    for _ in range(5):
        topic_words = ["".join(rng.choices(string.ascii_lowercase, k=7)) for _ in range(12)]
        words += [
            rng.choice(topic_words) if rng.random() < 0.1 else word for word in write(600).split()
        ]
    return " ".join(words)


def make_similar_writers(count):
    """Return writers with 40% of sentences in an individual style, and 60% in a shared one."""
    rng = random.Random(0)
    write_shared = make_writer("shared")

    def write_mixture(write_individual, length):
        writers = rng.choices([write_individual, write_shared], [0.4, 0.6], k=length // 14)
        return " ".join(write(14) for write in writers)

    return [partial(write_mixture, write) for write in make_writers(count).values()]


def test_joined_texts_by_similar_authors_form_separate_clusters():
    texts = [make_joined_text(write, seed) for seed, write in enumerate(make_similar_writers(13))]
    assert max(predict_groups(texts)) >= 9


def test_joined_texts_by_one_author_form_one_cluster():
    [write] = make_similar_writers(1)
    assert set(predict_groups([make_joined_text(write, seed) for seed in range(13)])) == {1}


@pytest.mark.parametrize(("probability", "expected_count"), [(0.2, 13), (0.8, 1)])
def test_equal_merge_probabilities_give_the_likelier_extreme(probability, expected_count):
    tree = compute_average_linkage(np.eye(13))
    log_odds = np.full(12, np.log(probability / (1 - probability)))
    assert choose_cluster_count(tree, load_network("clustering"), log_odds) == expected_count


def test_clusters_are_invariant_to_orthography(transform_orthography):
    texts = make_collection()
    texts[::4] = map(transform_orthography, texts[::4])
    assert predict_groups(texts) == EXPECTED_GROUPS


def test_shared_quotation_does_not_merge_clusters():
    quotation = make_writer("quoted")(1500)
    texts = (
        f"{text} {quotation}" if index % 4 == 0 else text
        for index, text in enumerate(make_collection())
    )
    assert predict_groups(texts) == EXPECTED_GROUPS


def test_copy_gets_the_group_of_its_source_and_does_not_affect_other_members():
    texts = make_collection()
    *originals, copy = ngramdb.cluster([*texts, texts[5].upper()])
    assert originals == ngramdb.cluster(texts).members
    assert (copy.group, copy.copy_of, copy.stability) == (2, "text 6", None)


def test_degenerate_collections_are_clustered():
    text = make_writer(0)()
    assert predict_groups([text, text]) == [1, 1]
    assert predict_groups([*make_collection(), "?!"]) == [*EXPECTED_GROUPS, 4]
    assert len(predict_groups(["a", "b"])) == 2


def test_invalid_input_is_rejected():
    text = make_writer(0)()
    for texts in [], [text], ["?", "!"], [text, " "]:
        with pytest.raises(InputError):
            ngramdb.cluster(texts)
    with pytest.raises(OptionError, match=r"from 1 to 12 .*got 13"):
        ngramdb.cluster(make_collection(), authors=13)


def test_store_clusters_questioned_texts_with_known_documents():
    writers = make_writers(3)
    store = make_store(make_documents(writers, length=1000))
    result = store.cluster(writers["B"](1000))
    questioned, *known = result
    assert {member.author for member in known if member.group == questioned.group} == {"B"}
    text_artists = plot(result).findobj(lambda artist: hasattr(artist, "get_text"))
    assert "B: B0.txt" in [artist.get_text() for artist in text_artists]
    assert len(store.cluster(where="author!=A")) == 8


def test_newick_tree_has_a_branch_per_author_and_escapes_labels():
    names = [f"t{index}" for index in range(11)] + ["it's (a_b):1,\n;"]
    documents = (
        Document(text, name=name) for text, name in zip(make_collection(), names, strict=True)
    )
    newick = ngramdb.cluster(documents).newick()
    assert newick.count("\n") == 1
    root = parse_newick(newick.replace("'it''s (a_b):1,\\n;'", "'t11'"))
    assert list_leaves(root) == list(range(12))
    for start in (0, 4, 8):
        assert list(range(start, start + 4)) in list_branches(root)
