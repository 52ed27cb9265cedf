"""A text that is too long to be trimmed is scored once, and results align with their inputs."""

import hashlib
import re

import numpy as np
import pytest
from helpers import make_documents, make_store, make_writers

from ngramdb import Document, NgramdbError
from ngramdb.attribution import explanation, pipeline
from ngramdb.attribution.verification import verify_claims_with_evidence


@pytest.fixture(scope="module")
def authors():
    return make_writers(5)


@pytest.fixture(scope="module")
def store(authors):
    return make_store(make_documents(authors))


@pytest.fixture
def record_scored_texts(store, monkeypatch):
    """Return a function that starts recording the texts that a method's `score_segments` gets."""

    def start_recording(method="ridge"):
        with store.fitted(method) as fitted:
            model_class = type(fitted.model)
        score_segments = model_class.score_segments
        scored_texts = []

        def record_and_score(model, query_batch):
            if type(model) is model_class:  # the `masked` check uses a subclass
                scored_texts.extend(query_batch.texts)
            return score_segments(model, query_batch)

        monkeypatch.setattr(model_class, "score_segments", record_and_score)
        return scored_texts

    return start_recording


@pytest.mark.parametrize("method", ["ridge", "masked", "d1"])
@pytest.mark.parametrize("text_count", [1, 3])
def test_explain_scores_each_text_once(store, authors, record_scored_texts, method, text_count):
    texts = [authors["A"](500) for _ in range(text_count)]
    scored_texts = record_scored_texts(method)
    assert store.explain(texts, method).phrases
    assert len(scored_texts) == text_count


@pytest.mark.parametrize("claim", [None, "A"])
@pytest.mark.parametrize("together", [False, True])
def test_report_scores_each_text_once(
    store, authors, record_scored_texts, tmp_path, claim, together
):
    texts = [authors["A"](500), authors["A"](600)]
    scored_texts = record_scored_texts()
    store.report(tmp_path / "report.html", texts, claim=claim, together=together)
    assert "Phrases for" in (tmp_path / "report.html").read_text("utf-8")
    assert [scored_texts.count(text) for text in texts] == [1, 1]
    if claim is None:  # a claim's cross-validation also scores known texts
        assert len(scored_texts) == 2


def test_pooling_weights_are_square_root_lengths_and_exclude_copies(store, authors, monkeypatch):
    monkeypatch.setattr(pipeline, "_SCORING_BATCH_SIZE", 10)  # two texts a batch
    texts = [authors["A"](100), store.texts("B")[0].text, authors["A"](400)]
    with store.fitted() as fitted:
        [batch] = fitted.score_texts([*texts, texts[0]], together=True, keep_details=True)
    [details] = batch.details
    assert details.texts == texts
    assert details.pooling_weights == pytest.approx([1 / 3, 0, 2 / 3], abs=0.005)
    assert details.pooling_weights[1] == 0
    assert np.array_equal(details.scores, batch.scores[0])


def test_large_batch_is_scored_incrementally(store, authors, record_scored_texts, monkeypatch):
    monkeypatch.setattr(pipeline, "_SCORING_BATCH_SIZE", 10)  # two texts a batch
    documents = [Document(authors["A"](500)) for _ in range(10)]
    scored_texts = record_scored_texts()
    with store.fitted() as fitted:
        details = next(fitted.attribute_aligned(documents, keep_details=True)).details
        assert len(scored_texts) == 2
        [pooled_outcome] = fitted.attribute_aligned(documents, together=True)
    assert pooled_outcome.details is None
    arrays = [details.scores, *details.segment_scores[0].arrays.values()]
    assert all(array.base is None for array in arrays)  # a view would keep its batch in memory


def test_outcomes_are_aligned_with_inputs(store, authors):
    texts = [authors["B"](), " ", authors["A"](), "Ноћ је била тамна", authors["C"]()]
    documents = [Document(text, name="same.txt") for text in texts]
    with store.fitted("delta") as fitted:
        outcomes = list(fitted.attribute_aligned(documents))
    closest_authors = [outcome.attribution and outcome.attribution.closest for outcome in outcomes]
    assert closest_authors == ["B", None, "A", None, "C"]
    assert [bool(outcome.error) for outcome in outcomes] == [False, True, False, True, False]
    assert str(outcomes[1].error) == "same.txt: the text is empty"


@pytest.mark.parametrize("claim", [None, "A"])
def test_texts_with_same_label_get_separate_sections(store, authors, tmp_path, claim):
    texts = [authors["A"](), authors["B"]()]
    documents = [Document(text, name="same.txt") for text in (texts[0], " ", texts[1])]
    errors = []
    store.report(tmp_path / "report.html", documents, claim=claim, on_error=errors.append)
    sections = (tmp_path / "report.html").read_text("utf-8").split('<section id="text-')[1:]
    assert len(errors) == 1
    for section, text, author in zip(sections, texts, "AB", strict=True):
        assert hashlib.sha256(text.encode()).hexdigest()[:16] in section
        assert text[:60] in re.sub("<[^>]*>", "", section)
        if claim is None:
            assert f"<bdi>{author}</bdi> is closest, and its verdict" in section


def test_claim_evidence_comes_from_fit_without_copies(authors):
    documents = make_documents(authors)
    copied_document = Document(documents[0].text + " Indeed.", "B", "copy.txt")
    claims = [Document(authors["A"](), "A"), Document(authors["A"](), "A")]
    with make_store([*documents, copied_document]).fitted(candidates=["A"]) as fitted:
        first_outcome, second_outcome = verify_claims_with_evidence(
            fitted, claims, False, evidence_limit=1
        )
        evidence_fit, outcome = first_outcome.evidence
        [batch] = evidence_fit.score_texts([claims[0].text])
    assert "copy.txt" not in [document.name for document in evidence_fit.training_set.documents]
    assert outcome.details.scores == pytest.approx(batch.scores[0])
    assert first_outcome.verification.log10_lr == pytest.approx(
        batch.decide_claims(0, [0])[0].log10_lr
    )
    assert second_outcome.evidence is None


@pytest.mark.parametrize("claim", [None, "A"])
def test_report_omits_evidence_if_pooled_text_is_too_long(
    store, authors, tmp_path, monkeypatch, claim
):
    monkeypatch.setattr(explanation, "MAX_EXPLAINED_CHARACTERS", 100)
    texts = [authors["A"](), authors["A"]()]
    store.report(tmp_path / "report.html", texts, claim=claim, together=True)
    assert "too many to explain" in (tmp_path / "report.html").read_text("utf-8")


def test_explain_raises_error_of_unscorable_text(store):
    with pytest.raises(NgramdbError, match="Cyrillic script"):
        store.explain("Ноћ је била тамна", "delta")
