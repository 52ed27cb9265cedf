"""Cluster a collection of texts by author, and export the consensus tree."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ngramdb.arrays import Array, Floats, Integers
from ngramdb.errors import InputError, OptionError
from ngramdb.index.duplicates import remove_shared_passages
from ngramdb.mlp import load_network, to_probability
from ngramdb.similarity import linkage
from ngramdb.similarity.bootstrap import Branch, bootstrap_tree
from ngramdb.similarity.cluster_count import choose_cluster_count, compute_merge_features
from ngramdb.similarity.neighbors import Label
from ngramdb.similarity.vectorizer import StyleVectorizer
from ngramdb.text.token_sequences import TokenSequence, encode_texts

MAX_TEXTS = 25_000  # their distance matrix alone takes 1.25 GB


@dataclass(frozen=True)
class Member:
    """A text and its group. Groups are numbered from 1, in the order of their first texts.

    For a group of two or more, `stability` is the fraction of bootstrap rounds that recover it,
    and `probability` is the probability that two of its texts share an author. `distinct` is the
    probability that the texts nearest to the group are by other authors. A copy is assigned to the
    group of its source, which `copy_of` names, and does not affect the clustering.
    """

    text: str
    group: int
    author: str | None = None
    stability: float | None = None
    probability: float | None = None
    distinct: float | None = None
    copy_of: str | None = None

    @property
    def label(self) -> Label:
        return Label(text=self.text, author=self.author)


@dataclass(frozen=True, eq=False)
class Clustering(Sequence[Member]):
    """A `Member` for each text, in input order, and their tree.

    `leaves` are the members in the tree: all except copies and texts without words. `linkage` is
    the scipy linkage matrix, and `support` the fraction of bootstrap rounds that have each merge.
    """

    members: list[Member]
    leaves: list[Member] = field(repr=False)
    linkage: Floats = field(repr=False)
    support: Floats = field(repr=False)
    vectors: Array = field(repr=False)
    consensus: list[Branch] = field(repr=False)

    def __len__(self) -> int:
        return len(self.members)

    def __getitem__(self, index: int) -> Member:  # type: ignore[override]
        return self.members[index]

    def __iter__(self) -> Iterator[Member]:
        return iter(self.members)

    def newick(self) -> str:
        """Return the majority-rule consensus tree in Newick format, for FigTree, iTOL or ape."""
        return _format_newick([str(leaf.label) for leaf in self.leaves], self.consensus)


class _Confidence(NamedTuple):
    """The fields of a `Member` that describe its cluster."""

    stability: float | None = None
    probability: float | None = None
    distinct: float | None = None


def cluster_texts(
    texts: Sequence[str], labels: Sequence[Label], author_count: int | None
) -> Clustering:
    """Cluster `texts` into `author_count` groups, or into an estimated number if it is None."""
    if not 2 <= len(texts) <= MAX_TEXTS:
        raise InputError(f"clustering requires from 2 to {MAX_TEXTS:,} texts, got {len(texts):,}")
    known_indices = {index for index, label in enumerate(labels) if label.author is not None}
    deduplicated = remove_shared_passages(texts, preferred=known_indices)
    all_sequences = encode_texts(text.text for text in deduplicated)
    leaf_indices = [
        index
        for index, text in enumerate(deduplicated)
        if text.source is None and all_sequences[index].word_count
    ]
    if not leaf_indices:
        raise InputError(f"none of the {len(texts):,} texts has any words")
    if author_count is not None and not 1 <= author_count <= len(leaf_indices):
        raise OptionError(
            f"`authors=` must be from 1 to {len(leaf_indices):,} (the number of distinct texts),"
            f" got {author_count}"
        )
    sequences = [all_sequences[index] for index in leaf_indices]
    vectorizer = StyleVectorizer(sequences)
    vectors = vectorizer.transform_collection()
    tree = linkage.compute_average_linkage(vectors)
    log_odds, cluster_roots = _assign_clusters(tree, sequences, vectorizer, author_count)
    bootstrap = bootstrap_tree(vectors, tree, cluster_roots)
    confidences = _iter_confidences(tree, log_odds, cluster_roots, bootstrap.stability)
    members = _build_members(
        labels,
        copy_sources=[text.source for text in deduplicated],
        root_by_index=dict(zip(leaf_indices, cluster_roots.tolist(), strict=True)),
        confidence_by_index=dict(zip(leaf_indices, confidences, strict=True)),
    )
    return Clustering(
        members=members,
        leaves=[members[index] for index in leaf_indices],
        linkage=tree,
        support=bootstrap.support,
        vectors=vectors,
        consensus=bootstrap.consensus,
    )


def _assign_clusters(
    tree: Floats,
    sequences: Sequence[TokenSequence],
    vectorizer: StyleVectorizer,
    author_count: int | None,
) -> tuple[Floats, Integers]:
    """Return the same-author log odds of each merge, and the root node of each leaf's cluster."""
    network = load_network("clustering")
    log_odds = np.zeros(0)
    if len(tree):
        log_odds = network.predict(compute_merge_features(tree, sequences, vectorizer))
    cluster_count = author_count or choose_cluster_count(tree, network, log_odds)
    return log_odds, linkage.cut_tree(tree, cluster_count)


def _iter_confidences(
    tree: Floats, log_odds: Floats, cluster_roots: Integers, stabilities: Floats
) -> Iterator[_Confidence]:
    """Yield the confidence measures of each leaf's cluster."""
    probabilities = to_probability(log_odds)
    pair_probabilities = linkage.average_over_leaf_pairs(tree, probabilities)
    parent_probabilities = linkage.get_parent_values(tree, probabilities)
    for node, stability in zip(cluster_roots.tolist(), stabilities.tolist(), strict=True):
        is_singleton = node <= len(tree)
        has_parent = node < 2 * len(tree)
        yield _Confidence(
            stability=None if is_singleton or np.isnan(stability) else round(stability, 2),
            probability=None if is_singleton else round(float(pair_probabilities[node]), 3),
            distinct=round(float(1 - parent_probabilities[node]), 3) if has_parent else None,
        )


def _build_members(
    labels: Sequence[Label],
    copy_sources: Sequence[int | None],
    root_by_index: dict[int, int],
    confidence_by_index: dict[int, _Confidence],
) -> list[Member]:
    """Return a member for each of `labels`. The mappings have the text indices of the leaves."""
    group_by_root: dict[int, int] = {}
    members = []
    for index, (label, source) in enumerate(zip(labels, copy_sources, strict=True)):
        # A text without words gets a unique negative root, and so a singleton group.
        root = root_by_index.get(index if source is None else source, -1 - index)
        confidence = confidence_by_index.get(index, _Confidence())
        members.append(
            Member(
                text=label.text,
                group=group_by_root.setdefault(root, len(group_by_root) + 1),
                author=label.author,
                stability=confidence.stability,
                probability=confidence.probability,
                distinct=confidence.distinct,
                copy_of=None if source is None else labels[source].text,
            )
        )
    return members


def _format_newick(labels: Sequence[str], branches: Iterable[Branch]) -> str:
    """Return the tree of the nested `branches`, each labeled with its support in percent."""
    # A subtree is keyed by its first leaf until a larger branch contains it.
    subtrees = {leaf: _escape_newick_label(label) for leaf, label in enumerate(labels)}
    for leaves, support in sorted(branches, key=lambda branch: len(branch.leaves)):
        if len(leaves) < len(labels):
            children = [subtrees.pop(leaf) for leaf in sorted(leaves) if leaf in subtrees]
            subtrees[min(leaves)] = f"({','.join(children)}){100 * support:.0f}"
    return f"({','.join(subtrees[leaf] for leaf in sorted(subtrees))});\n"


def _escape_newick_label(label: str) -> str:
    """Return `label` on one line and quoted, since an unquoted underscore is read as a space."""
    printable = "".join(
        character if character.isprintable() else character.encode("unicode_escape").decode()
        for character in label
    )
    return "'" + printable.replace("'", "''") + "'"
