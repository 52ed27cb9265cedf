"""On degenerate input, every method with verdicts returns finite numbers without a warning."""

import json
from dataclasses import asdict

import pytest
from helpers import SAMPLES, disable_ridge, make_documents, make_store, make_writer, make_writers

from ngramdb import Document

pytestmark = [pytest.mark.filterwarnings("error::RuntimeWarning")]

PROSE = make_writer(0)(120)
KNOWN_TEXTS = {
    "one author": [PROSE],
    "one document per author": [make_writer(seed)(100) for seed in range(5)],
    "identical": [PROSE] * 5,
    "near duplicate": [PROSE, PROSE + " So.", *(make_writer(seed)(100) for seed in range(1, 5))],
    "single characters": list("abc夜."),
    "punctuation": ["...", "!!!", "😀😀", "?!", "— —"],
    "empty after folding": ["\u200b", "\u0301", "_", "\u200d\u200d", "ـ"],
    "several scripts": list(SAMPLES.values()),
    "long and repetitive": ["-" * 20_000, "a" * 20_000, "ab " * 7000, PROSE, "?"],
}
QUESTIONED_TEXTS = [
    "a",
    "?",
    "😀",
    "\u200b",
    "7",
    "-" * 13_000,
    SAMPLES["chinese"],
    PROSE,
    make_writer(9)(1500),
]


@pytest.fixture(params=["ridge", "masked", "no ridge"])
def method(request, monkeypatch):
    if request.param != "no ridge":
        return request.param
    disable_ridge(monkeypatch)
    return "ridge"


@pytest.mark.parametrize("strip_punctuation", [False, True], ids=["unstripped", "stripped"])
@pytest.mark.parametrize("corpus_name", KNOWN_TEXTS)
def test_degenerate_input_gives_finite_numbers_and_no_attribution(
    corpus_name, strip_punctuation, method
):
    with make_store(map(Document, KNOWN_TEXTS[corpus_name], "ABCDEF", strict=False)) as store:
        store.configure(strip_punctuation=strip_punctuation)
        attributions = [
            *store.attribute_all(QUESTIONED_TEXTS, method),
            store.attribute(QUESTIONED_TEXTS[:5], method),
        ]
        verifications = [
            *store.verify_all(QUESTIONED_TEXTS, "A", method),
            store.verify("A", QUESTIONED_TEXTS[:5], method),
        ]
        assert store.check() == []
    json.dumps(list(map(asdict, attributions + verifications)), allow_nan=False)
    for result in attributions:
        probabilities = [candidate.probability for candidate in result.candidates]
        assert probabilities == [None] or sum(probabilities) == pytest.approx(1)
    degenerate_indices = [0, 1, 2, 3, 4, 5, 6, -1]  # the last result is that of the pooled texts
    for index in degenerate_indices:
        assert not attributions[index].author
        assert verifications[index].verdict != "supports"


def test_references_with_only_copies_or_punctuation_do_not_affect_results(method):
    authors = make_writers(6)
    documents = make_documents(authors)
    with make_store(documents) as store:
        store.add(
            [Document(document.text, "Duplicate") for document in documents[4:8]], reference=True
        )
        store.add("?", "Punctuation", reference=True)
        assert store.attribute(authors["A"](700), method).closest == "A"
        assert store.verify("Duplicate", authors["A"](700), method).verdict != "supports"
        assert store.evaluate(method=method, folds=2).authors == list(authors)
        rows = store.compare(methods=[method, "d1"], folds=2)
        # B's four texts are excluded, because Duplicate also has them.
        assert [row.disputed_texts for row in rows] == [20, 20]
