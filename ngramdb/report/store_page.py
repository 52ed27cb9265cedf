"""The template variables of the report on a store."""

from pathlib import Path
from typing import Any

import numpy as np

from ngramdb.arrays import Array, sample_evenly
from ngramdb.errors import NgramdbError
from ngramdb.evaluation.cross_validation import evaluate_method, find_label_errors, list_duplicates
from ngramdb.evaluation.results import Evaluation
from ngramdb.evaluation.splits import make_fold_splits, make_folds, split_by_folds
from ngramdb.index.dataset import TrainingSet
from ngramdb.models.comparability.spelling import describe_spelling_differences
from ngramdb.models.recipe import Recipe
from ngramdb.report.bars import Bar, make_bar_chart
from ngramdb.report.chart import Chart
from ngramdb.report.dendrogram import make_dendrogram
from ngramdb.report.heatmaps import make_confusion_chart
from ngramdb.report.scatter import make_scatter_chart
from ngramdb.report.style import BLUE, LIGHT_GRAY
from ngramdb.similarity.linkage import compute_average_linkage
from ngramdb.similarity.neighbors import Label
from ngramdb.similarity.overview import EXCERPT_LENGTH, StoreOverview, project_to_2d
from ngramdb.wording import format_count

_MAX_BARS = 60
_MAX_TABLE_ROWS = 25
_MAX_LEAVES = 100
_MAX_AUTHORS_TO_SAMPLE = 8  # A sample of the leaves then still has a dozen documents by each.
# In a store with more documents, only one fold of about `_SAMPLE_SIZE` documents is tested.
_MAX_CROSS_VALIDATED_DOCUMENTS = 5000
_SAMPLE_SIZE = 1000


def build_store_context(training_set: TrainingSet, recipe: Recipe) -> dict[str, Any]:
    """Return the variables of store.html."""
    is_sample = len(training_set.documents) > _MAX_CROSS_VALIDATED_DOCUMENTS
    evaluation, skip_cause = _cross_validate(training_set, recipe, is_sample)
    overview = StoreOverview(training_set)
    similarity_charts = []
    if overview.is_plottable:
        similarity_charts = [_make_store_dendrogram(overview), _make_store_scatter_chart(overview)]
    return {
        "store_name": Path(training_set.store_name).name,
        "character_count": int(training_set.character_counts.sum()),
        "size_chart": _make_size_chart(training_set),
        "overview": overview,
        "excerpt_length": EXCERPT_LENGTH,
        "similarity_charts": similarity_charts,
        "evaluation": evaluation,
        "is_sample": is_sample,
        "skip_cause": skip_cause,
        "confusion_chart": make_confusion_chart(evaluation) if evaluation else None,
        "label_errors": find_label_errors(evaluation) if evaluation else [],
        "spelling_notes": list(describe_spelling_differences(training_set).values()),
        "duplicates": list_duplicates(training_set),
        "max_rows": _MAX_TABLE_ROWS,
    }


def _cross_validate(
    training_set: TrainingSet, recipe: Recipe, is_sample: bool
) -> tuple[Evaluation | None, str]:
    """Return the evaluation, on one fold if `is_sample`, or None and why there is none."""
    try:
        if is_sample:
            fold = make_folds(training_set, len(training_set.documents) // _SAMPLE_SIZE)[0]
            return evaluate_method(training_set, split_by_folds(training_set, [fold]), recipe), ""
        return evaluate_method(training_set, make_fold_splits(training_set, None), recipe), ""
    except NgramdbError as error:
        return None, str(error)


def _make_size_chart(training_set: TrainingSet) -> Chart:
    """Return a bar chart of characters by author. Of many authors, it shows both extremes."""
    notes = ["A bar shows the number of characters."]
    ranking = np.argsort(-training_set.character_counts, kind="stable").tolist()
    rows = [(index, BLUE) for index in ranking]
    if len(ranking) > _MAX_BARS:
        half_count = _MAX_BARS // 2
        notes.append(
            f"Of {len(ranking):,} authors, these are the {half_count} with most text and, in grey,"
            f" the {half_count} with least."
        )
        rows[half_count:] = [(index, LIGHT_GRAY) for index in ranking[-half_count:]]
    bars = []
    for index, color in rows:
        author = training_set.authors[index]
        character_count = int(training_set.character_counts[index])
        document_count = len(training_set.by_author[author])
        caption = f"{character_count:,} in {format_count(document_count, 'document')}"
        bars.append(Bar(label=author, value=character_count, caption=caption, color=color))
    return make_bar_chart("Text for each author", notes, bars)


def _make_store_dendrogram(overview: StoreOverview) -> Chart:
    """Return the dendrogram of the documents or, above `_MAX_LEAVES`, of a sample or of authors."""
    if len(overview.documents) > _MAX_LEAVES and len(overview.authors) > _MAX_AUTHORS_TO_SAMPLE:
        leaf_noun = "authors"
        vectors = _compute_author_centroids(overview)
        labels = overview.authors
        authors = overview.authors
    else:
        leaf_noun = "documents"
        indices = sample_evenly(len(overview.documents), _MAX_LEAVES)
        vectors = overview.vectors[indices]
        documents = [overview.documents[index] for index in indices]
        labels = [str(Label(document.name, document.author)) for document in documents]
        authors = [document.author for document in documents]
    notes = [
        f"Average-linkage clustering of {len(labels)} {leaf_noun}.",
        "The further left two join, the more alike.",
    ]
    linkage = compute_average_linkage(vectors)
    return make_dendrogram(
        "Dendrogram", notes, linkage, labels, groups=authors, group_order=overview.authors
    )


def _compute_author_centroids(overview: StoreOverview) -> Array:
    """Return the L2-normalized mean vector of each author, of shape (n_authors, n_features)."""
    means = [
        overview.vectors[[document.author == author for document in overview.documents]].mean(
            axis=0
        )
        for author in overview.authors
    ]
    centroids: Array = means / np.linalg.norm(means, axis=1, keepdims=True).clip(1e-12)
    return centroids


def _make_store_scatter_chart(overview: StoreOverview) -> Chart:
    points, projection = project_to_2d(overview.vectors, len(overview.authors))
    notes = [
        f"Each mark is a document, placed by {projection}.",
        "Near marks are alike. The axes have no unit, and long distances mean little.",
    ]
    return make_scatter_chart(
        "Map of the documents",
        notes,
        points,
        labels=[str(Label(document.name, document.author)) for document in overview.documents],
        groups=[document.author for document in overview.documents],
    )
