from dataclasses import replace

import pytest
from helpers import make_documents, make_store, make_writers

from ngramdb.evaluation import validation


def run_validation(documents, length=10_000, excerpt_count=1):
    with make_store(documents) as store, store.fitted(candidates=["A"]) as fitted:
        return validation.cross_validate_claims(
            fitted.training_set, fitted.recipe, "A", length, excerpt_count
        )


@pytest.fixture(scope="module")
def grouped_documents():
    documents = make_documents(make_writers(6), each=4)
    return [replace(document, meta={"work": index % 2}) for index, document in enumerate(documents)]


@pytest.mark.parametrize("excerpt_count", [1, 2])
def test_ratios_match_verify_on_a_store_without_the_work(grouped_documents, excerpt_count):
    result = run_validation(grouped_documents, excerpt_count=excerpt_count)
    expected = []
    for work in (0, 1):
        training = [document for document in grouped_documents if document.meta["work"] != work]
        held_out = [document for document in grouped_documents if document.meta["work"] == work]
        with make_store(training) as store:
            for start in range(0, len(held_out), excerpt_count):
                sample = held_out[start : start + excerpt_count]
                expected.append((sample[0].author, store.verify("A", sample).log10_lr))
    actual = sorted((trial.author, trial.log10_lr) for trial in result.author_trials)
    assert result.group_by == "work"
    assert actual == [(author, pytest.approx(lr, abs=1e-3)) for author, lr in sorted(expected)]


def test_excerpts_have_the_length_of_the_questioned_text():
    # The cohort and the texts are large enough for a claim to be supported.
    documents = make_documents(make_writers(16), each=8, length=700)
    short_counts, long_counts = (
        validation.count_verdicts(run_validation(documents, length).background_trials, True)
        for length in (60, 10_000)
    )
    assert short_counts.total() > long_counts.total()
    assert round(short_counts["supports"] / short_counts.total()) == 0
    assert round(long_counts["supports"] / long_counts.total()) == 1


def test_large_store_is_limited_to_one_fit_and_a_bounded_sample(grouped_documents, monkeypatch):
    monkeypatch.setattr(validation, "_MAX_TRAINING_CHARACTERS", 1000)
    monkeypatch.setattr(validation, "_MAX_SAMPLES", 6)
    result = run_validation(grouped_documents)
    assert (result.tested_fold_count, result.fold_count, len(result.author_trials)) == (1, 2, 6)
    assert validation.count_verdicts(result.author_trials, True).total() == 2


def test_authors_with_one_document_are_tested_as_outsiders():
    result = run_validation(make_documents(make_writers(8), each=1))
    assert sorted(trial.author for trial in result.author_trials) == list("BCDEFGH")
    assert not validation.count_verdicts(result.background_trials, True)


def test_copy_of_a_training_document_is_not_counted():
    documents = make_documents(make_writers(6), each=3)
    near_copy = replace(documents[0], text=f"{documents[0].text} The end.", name="near-copy")
    result = run_validation([*documents, near_copy])
    assert validation.count_verdicts(result.author_trials, True).total() == 2
