"""Kernel ridge against its formulas, and cached fits against fresh ones."""

import naive
import numpy as np
import pytest
from helpers import disable_ridge, get_scores, make_documents, make_store, make_writers

from ngramdb import Document, Store
from ngramdb.index import inverted_index, overlap, snapshot
from ngramdb.index.inverted_index import hash_to_buckets, locate_ngrams
from ngramdb.index.query_batch import QueryBatch
from ngramdb.models import (
    kernel_inverse,
    kernel_system,
    masked_ridge,
    projection,
    regression,
    typography,
    window_groups,
)
from ngramdb.models.kernel_system import KernelSystem
from ngramdb.models.score_fusion import LEXICAL_WEIGHTS, compute_typography_term
from ngramdb.store import fits
from ngramdb.text.features import BUCKET_COUNT, FEATURE_SETS, TYPOGRAPHY

WRITERS = make_writers(4)
DOCUMENTS = [
    *make_documents(WRITERS, each=5, length=250),
    Document(WRITERS["A"](3000), "A", "long"),
    Document("In 1997, so.", "B", "tiny"),
]
TEXTS = [WRITERS["B"](300), WRITERS["C"](2500), WRITERS["D"](30) + " (12)"]


@pytest.fixture(params=[3000, 12], ids=["single windows", "grouped windows"])
def max_groups(request, monkeypatch):
    monkeypatch.setattr(window_groups, "MAX_GROUPS", request.param)
    return request.param


def build_ngram_sets(training_set, groups):
    """Return the naive n-gram sets of each window of each group."""
    return [
        [
            ngram_sets
            for document, start, end in group
            for ngram_sets in naive.extract_window_sets(training_set.get_text(document))[start:end]
        ]
        for group in groups
    ]


def assert_same_results(results, expected_results, tolerance=1e-4):
    for result, expected in zip(results, expected_results, strict=True):
        assert get_scores(result) == pytest.approx(get_scores(expected), abs=tolerance)
        assert result.reason_code == expected.reason_code


def normalize_columns(matrix):
    return matrix / np.linalg.norm(matrix, axis=0)


@pytest.mark.parametrize("cell_cost", [1, 10**9, -(10**9)], ids=["mixed", "sparse", "dense"])
def test_kernel_equals_naive_set_overlap(max_groups, cell_cost, monkeypatch):
    monkeypatch.setattr(overlap, "_CELL_COST", cell_cost)
    with make_store(DOCUMENTS)._open_training_set() as training_set:
        system = KernelSystem.from_training_set(training_set, LEXICAL_WEIGHTS)
        rows = build_ngram_sets(training_set, system.groups)
    assert len(rows) <= max_groups
    assert system.kernel == pytest.approx(
        naive.compute_kernel(rows, rows, LEXICAL_WEIGHTS), abs=1e-6
    )


@pytest.mark.parametrize("min_primal_windows", [10**6, -(10**6)], ids=["dual", "primal"])
def test_raw_scores_equal_kernel_rows_times_weights(max_groups, min_primal_windows, monkeypatch):
    monkeypatch.setattr(projection, "_MIN_PRIMAL_WINDOWS", min_primal_windows)
    with make_store(DOCUMENTS).fitted() as fitted:
        system = KernelSystem.from_training_set(fitted.training_set, LEXICAL_WEIGHTS)
        training_rows = build_ngram_sets(fitted.training_set, system.groups)
        actual = fitted.model.ridge.project_windows(QueryBatch(TEXTS).shard)
    query_rows = [[ngram_sets] for text in TEXTS for ngram_sets in naive.extract_window_sets(text)]
    kernel = naive.compute_kernel(query_rows, training_rows, LEXICAL_WEIGHTS)
    assert actual == pytest.approx(
        kernel @ fitted.model.ridge.lexical_fit.projection_weights, abs=1e-4
    )


def test_dual_coef_and_loo_scores_equal_direct_solution(max_groups):
    with make_store(DOCUMENTS)._open_training_set() as training_set:
        system = KernelSystem.from_training_set(training_set, LEXICAL_WEIGHTS)
    labels = [training_set.authors.index(group[0].document.author) for group in system.groups]
    window_counts = np.array(
        [sum(end - start for _, start, end in group) for group in system.groups]
    )
    lengths = np.random.default_rng(0).uniform(200, 5000, len(labels))
    targets = np.eye(4)[labels]
    dual_coef, loo_scores, coef_norms = regression.solve_dual(
        system, targets, window_counts, lengths
    )

    log_lengths = np.log(lengths) - np.average(np.log(lengths), weights=window_counts)
    nuisance = 1 + np.outer(log_lengths, log_lengths) + np.outer(log_lengths**2, log_lengths**2)
    penalty = np.diag(kernel_system.RIDGE_PENALTY / window_counts)
    matrix = system.kernel + penalty + regression.NUISANCE_VARIANCE * nuisance
    centered_targets = targets - np.average(targets, axis=0, weights=window_counts)
    expected_coef = np.linalg.solve(matrix, centered_targets)
    steps = regression.TIKHONOV_STEP * np.minimum(lengths / 2500, 1) ** 0.25 / window_counts
    expected_coef += np.linalg.solve(matrix, steps[:, None] * expected_coef)
    assert dual_coef == pytest.approx(expected_coef, abs=1e-6)
    assert coef_norms**2 == pytest.approx(np.diag(dual_coef.T @ system.kernel @ dual_coef))
    for row, scores in enumerate(loo_scores):
        is_training = np.arange(len(labels)) != row
        loo_coef = np.linalg.solve(
            matrix[np.ix_(is_training, is_training)], centered_targets[is_training]
        )
        assert scores == pytest.approx(system.kernel[row, is_training] @ loo_coef, abs=1e-6)


def test_typography_fit_equals_ridge_regression_on_log_counts(monkeypatch):
    monkeypatch.setattr(typography, "_WINDOW_BATCH_SIZE", 7)
    with make_store(DOCUMENTS[:20])._open_training_set() as training_set:
        [(document_ids, _)] = training_set.index.shards
        documents = [training_set.by_id[document_id] for document_id in document_ids]
        texts = list(map(training_set.get_text, documents))
        labels = np.arange(20) % 4
        lengths = np.array(list(map(len, texts)), float)
        fit = typography.fit_typography(training_set.index, labels, lengths, np.ones((3, 3)))

    [(ngrams, windows)] = locate_ngrams(texts, [FEATURE_SETS[TYPOGRAPHY]])
    counts = np.zeros((20, BUCKET_COUNT))
    np.add.at(counts, (windows, hash_to_buckets(ngrams.hashes)), 1)
    is_active = labels < 3
    vectors = np.floor(np.log2(np.maximum(2 * counts[is_active], 1)))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    log_lengths = np.log(lengths[is_active]) - np.log(lengths[is_active]).mean()
    design = np.column_stack([vectors, log_lengths**0, log_lengths, log_lengths**2])
    penalties = np.diag([typography.RIDGE_PENALTY] * BUCKET_COUNT + [0.1] * 3)
    targets = np.eye(3)[labels[is_active]]
    coef = np.linalg.solve(design.T @ design + penalties, design.T @ targets)[:BUCKET_COUNT]

    actual_coef = fit.projection_weights[:, :3]
    assert normalize_columns(actual_coef) == pytest.approx(normalize_columns(coef), abs=1e-6)
    assert fit.projection_weights[:, 3] == pytest.approx(vectors.mean(axis=0))


@pytest.mark.parametrize("max_float64_rows", [500, 2], ids=["float64", "float32"])
def test_incremental_fit_equals_fresh_fit(max_groups, max_float64_rows, monkeypatch, tmp_path):
    expected = make_store(DOCUMENTS).attribute_all(TEXTS)
    monkeypatch.setattr(kernel_inverse, "_MAX_FLOAT64_ROWS", max_float64_rows)
    monkeypatch.setattr(snapshot, "SHARD_CHARACTERS", 6000)
    monkeypatch.setattr(overlap, "_MERGED_POSTINGS", 5000)
    store = make_store([Document(WRITERS["C"](), "C", "temporary")], tmp_path / "store.db")
    for start in range(0, len(DOCUMENTS), 4):
        store.add(DOCUMENTS[::-1][start : start + 4])
        store.attribute(TEXTS[0])
    assert store.check() == []
    store.remove("temporary")
    assert_same_results(store.attribute_all(TEXTS), expected)
    assert store.check() == []
    assert store._db.fetch_value("SELECT count(*) FROM kernel") <= max_groups


@pytest.fixture
def factored_sizes(monkeypatch):
    """The size of each matrix that is factored. Small stores then reuse their factor too."""
    sizes = []
    invert_cholesky = kernel_inverse._invert_cholesky

    def record_size(matrix):
        sizes.append(len(matrix))
        return invert_cholesky(matrix)

    monkeypatch.setattr(kernel_inverse, "_MAX_FLOAT64_ROWS", 2)
    monkeypatch.setattr(kernel_inverse, "_invert_cholesky", record_size)
    return sizes


def assert_inverts_fresh_kernel(training_set, system):
    fresh = KernelSystem.from_index(training_set.index, system.groups, LEXICAL_WEIGHTS)
    assert system.kernel == pytest.approx(fresh.kernel, abs=1e-6)
    expected = np.linalg.inv(fresh.kernel + np.diag(fresh.penalties))
    assert system.inverse.solve(np.eye(len(expected))) == pytest.approx(expected, abs=1e-4)
    assert system.inverse.compute_diagonal() == pytest.approx(np.diag(expected), abs=1e-4)


def test_adding_documents_extends_inverse_factor(factored_sizes, tmp_path):
    store = make_store(DOCUMENTS[3:], tmp_path / "store.db")
    store.attribute(TEXTS[0])
    store.add(DOCUMENTS[:3])
    factored_sizes.clear()
    with store._open_training_set() as training_set:
        system = KernelSystem.from_training_set(training_set, LEXICAL_WEIGHTS)
        assert max(factored_sizes) == 3
        assert_inverts_fresh_kernel(training_set, system)


def test_folds_reuse_inverse_factor(factored_sizes, monkeypatch, tmp_path):
    monkeypatch.setattr(kernel_inverse, "_BLOCK_SIZE", 7)
    with make_store(DOCUMENTS, tmp_path / "store.db") as store:
        store.attribute(TEXTS[0])
    with Store(tmp_path / "store.db") as store, store._open_training_set() as training_set:
        for start in (0, 7, 14):
            fold_set = training_set.exclude_documents(training_set.documents[start : start + 2])
            factored_sizes.clear()
            system = KernelSystem.from_training_set(fold_set, LEXICAL_WEIGHTS)
            assert max(factored_sizes) == 2
            assert_inverts_fresh_kernel(fold_set, system)


def test_changed_groups_stay_in_factor_until_a_removal(factored_sizes, monkeypatch, tmp_path):
    monkeypatch.setattr(window_groups, "MAX_GROUPS", 20)
    path = tmp_path / "store.db"
    with make_store(make_documents(WRITERS, each=17, length=60), path) as store:
        store.attribute(TEXTS[0])
    for author in "AB":
        with Store(path) as store:
            store.add(Document(WRITERS[author](60), author, f"zz{author}"))
            factored_sizes.clear()
            with store._open_training_set() as training_set:
                system = KernelSystem.from_training_set(training_set, LEXICAL_WEIGHTS)
                assert max(factored_sizes) <= 2
                assert_inverts_fresh_kernel(training_set, system)
    with Store(path) as store:
        assert store._db.fetch_value("SELECT count(*) FROM kernel") == 22
        store.attribute(TEXTS[0])
        assert store.check() == []
        store.remove("zzA")
        store.attribute(TEXTS[0])
        assert store._db.fetch_value("SELECT count(*) FROM kernel") == 20
        assert store.check() == []


@pytest.mark.parametrize(
    "labels",
    [
        [0, 1, 2, 3] * 5,
        [4, 1, 2, 3] + [0, 1, 2, 3] * 4,
        [0, 1, 0, 2] * 5,
        [1] + [0, 1, 2, 3] * 4 + [2] * 3,
    ],
    ids=["same", "subset", "merged authors", "moved documents"],
)
def test_typography_fit_from_stored_summary_equals_direct_fit(labels, monkeypatch, tmp_path):
    lengths = np.linspace(200, 5000, 20)

    def fit_weights(store, labels):
        author_count = min(max(labels) + 1, 4)
        with store._open_training_set() as training_set:
            cohort_weights = np.ones((author_count, author_count))
            fit = typography.fit_typography(
                training_set.index, np.array(labels), lengths, cohort_weights
            )
        return fit.projection_weights

    with make_store(DOCUMENTS[:20], tmp_path / "store.db") as store:
        expected = fit_weights(store, labels)
    monkeypatch.setattr(typography, "_MIN_SUMMARIZED_WINDOWS", 10)
    with Store(tmp_path / "store.db") as store:
        fit_weights(store, [0, 1, 2, 3] * 5)
    with Store(tmp_path / "store.db") as store:
        with store._open_training_set() as training_set:
            [(_, shard)] = training_set.index.shards
            assert shard.get_summary()
        assert fit_weights(store, labels) == pytest.approx(expected, abs=1e-8)


def test_check_accepts_large_fit_in_single_precision(tmp_path):
    writers = make_writers(6)
    store = make_store(make_documents(writers, each=90, length=40), tmp_path / "store.db")
    for author in "AF":
        store.attribute(TEXTS[0])
        store.add(writers[author](40), author)
    store.attribute(TEXTS[0])
    assert store._db.fetch_value("SELECT count(*) FROM kernel") > kernel_inverse._MAX_FLOAT64_ROWS
    assert store.check() == []


@pytest.mark.parametrize(
    ("method", "has_ridge", "array_name"),
    [
        ("ridge", True, "lexical.baselines"),
        ("masked", True, "lexical.baselines"),
        ("ridge", False, "typography.baselines"),
    ],
    ids=["ridge", "masked", "no ridge"],
)
def test_check_detects_modified_cached_fit(method, has_ridge, array_name, monkeypatch, tmp_path):
    if not has_ridge:
        disable_ridge(monkeypatch)
    store = make_store(DOCUMENTS, tmp_path / "store.db")
    store.attribute(TEXTS[0], method, candidates=["A", "B"])
    store.attribute(TEXTS[0], method, where="name!=long")
    assert store.check() == []
    with store._open_write_transaction() as db:
        key, scope = fits.list_fits(db)[0]
        arrays = fits.load_fit(db, key, scope)
        arrays[array_name][..., 0] += 0.5
        fits.save_fit(db, key, scope, arrays)
    assert store.check() == [f"what is cached for {method} differs from the texts"]


def test_masked_uses_several_shards_above_window_limit(monkeypatch, tmp_path):
    expected = make_store(DOCUMENTS).attribute_all(TEXTS, "masked")
    store = make_store(DOCUMENTS, tmp_path / "store.db")
    store.attribute(TEXTS[0])  # Build the store's own index before the limit is lowered.
    with monkeypatch.context() as patch:
        patch.setattr(inverted_index, "MAX_WINDOWS_PER_SHARD", 8)
        patch.setattr(masked_ridge, "MAX_WINDOWS_PER_SHARD", 8)
        with store.fitted("masked") as fitted:
            assert len(fitted.model.index.shards) > 2
    assert_same_results(store.attribute_all(TEXTS, "masked"), expected)
    assert store.check() == []


@pytest.mark.parametrize(
    ("method", "has_ridge"),
    [("ridge", True), ("masked", True), ("ridge", False)],
    ids=["ridge", "masked", "no ridge"],
)
def test_explain_does_not_score_text_again(method, has_ridge, monkeypatch):
    if not has_ridge:
        disable_ridge(monkeypatch)
    with make_store(DOCUMENTS).fitted(method) as fitted:
        model = fitted.model
        query_batch = QueryBatch([TEXTS[1]])
        [scores] = model.score(query_batch).values
        segment_scores = model.score_segments(query_batch)
        for name in ("score_segments", "project_windows"):
            monkeypatch.setattr(model, name, None, raising=False)
        contributions = model.explain(TEXTS[1], segment_scores, 2, 0)
    assert contributions.values.sum() == pytest.approx(scores[2] - scores[0])


def test_grouped_windows_identify_authors(max_groups):
    store = make_store(make_documents(WRITERS, each=12))
    assert [store.attribute(write()).closest for write in WRITERS.values()] == list(WRITERS)


def test_typography_term_is_bounded():
    lexical_scores = np.linspace(-1, 1, 50)[None]
    typography_scores = 1e6 * np.eye(50)[:1]
    term = compute_typography_term(lexical_scores, typography_scores, np.ones((1, 50)), 1)
    assert 0 < term[0, 0] <= 2 * lexical_scores.std()
