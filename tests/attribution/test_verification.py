from unittest.mock import Mock

import pytest
from helpers import make_documents, make_store, make_writer, make_writers, run_cli, run_cli_json

from ngramdb import Document, NgramdbError, Store, models

CYRILLIC_ALPHABET = "аабвгдееиијклмнооппрстуз"


@pytest.fixture
def authors():
    return make_writers(8)


@pytest.fixture
def store(authors, tmp_path):
    with make_store(make_documents(authors, each=4, length=700), tmp_path / "s.db") as store:
        yield store


def add_near_duplicates(store, author):
    """Add a near duplicate of each document by `author`, under another author's name."""
    duplicates = [
        Document(f"{document.text} The end.", "Duplicate", document.name)
        for document in store.texts(author)
    ]
    store.add(duplicates)


def test_only_true_claim_is_supported(large_store, authors):
    text = authors["A"](1000)
    true_result, *false_results = [large_store.verify(author, text) for author in authors]
    assert (true_result.claimed, true_result.verdict) == ("A", "supports")
    assert 1 <= true_result.log10_lr <= 2
    assert "times likelier if A wrote" in true_result.reason
    assert all(-2 <= result.log10_lr < 0 for result in false_results)
    assert any(result.verdict == "against" for result in false_results)


def test_outsider_texts_are_not_supported(store):
    results = store.verify_all([make_writer(seed)(700) for seed in range(100, 120)], "A")
    assert all(result.verdict != "supports" for result in results)


def test_small_cohort_reason_suggests_reference_authors():
    for author_count in 1, 3:
        with make_store(make_documents(make_writers(author_count))) as store:
            result = store.verify("A", make_writer(50)())
        assert (result.verdict, result.log10_lr) == ("inconclusive", None)
        assert "Add reference authors" in result.reason


def test_copies_of_claimed_author_are_excluded_from_cohort(store, authors):
    text = authors["A"](200)
    expected = store.verify("A", text)
    add_near_duplicates(store, "A")
    assert store.verify("A", text).log10_lr == pytest.approx(expected.log10_lr)


def test_authors_with_only_copies_do_not_count_toward_cohort_size(authors):
    text = authors["A"]()
    with make_store([Document(text, name) for name in "ABCDEF"]) as store:
        assert "too few other authors" in store.verify("A", authors["A"]()).reason


def test_copied_text_is_inconclusive(store):
    document = store.texts("A")[1]
    true_result = store.verify("A", document.text)
    false_result = store.verify("B", document.text)
    for result in (true_result, false_result):
        assert (result.verdict, result.copy_of) == ("inconclusive", "A1.txt")
        assert "copies" in result.reason
    assert true_result.log10_lr is None
    store.remove(document.name)
    assert false_result.log10_lr == pytest.approx(store.verify("B", document.text).log10_lr)


@pytest.mark.parametrize(
    ("text", "expected_reason"),
    [("1 2 3 " * 99, "no words"), (make_writer(0, CYRILLIC_ALPHABET)(), "script")],
    ids=["no words", "other script"],
)
def test_abstention_has_no_likelihood_ratio(store, text, expected_reason):
    result = store.verify("A", text)
    assert (result.verdict, result.log10_lr) == ("inconclusive", None)
    assert expected_reason in result.reason


def test_only_author_of_a_language_is_inconclusive(store):
    store.add(make_documents({"X": make_writer(1, CYRILLIC_ALPHABET)}))
    result = store.verify("X", make_writer(2, CYRILLIC_ALPHABET)())
    assert (result.verdict, result.log10_lr) == ("inconclusive", None)
    assert result.reason_code == "no_rivals"


def test_method_without_verdicts_is_rejected(store):
    with pytest.raises(NgramdbError, match="only ridge and masked"):
        store.verify("A", "Some text.", "delta")


@pytest.mark.parametrize("method", ["ridge", "masked"])
def test_together_returns_one_result_per_claimed_author(store, authors, method):
    claims = [Document(authors["A"](150), name) for name in "AB" * 6]
    true_result, false_result = store.verify_all(claims, method=method, together=True)
    assert (true_result.claimed, true_result.verdict, false_result.claimed) == (
        "A",
        "supports",
        "B",
    )
    assert false_result.log10_lr < 0
    assert true_result == store.verify("A", claims[::2], method)


def test_batched_claims_share_fits_and_equal_single_claims(store, authors, monkeypatch):
    store.add(store.texts("A")[0].text, "B", name="copy")
    claims = [Document(write(300), author) for write in authors.values() for author in "ABCD"]
    fit_model = Mock(wraps=models.fit_model)
    monkeypatch.setattr(models, "fit_model", fit_model)
    results = store.verify_all(claims)
    # One fit uses the whole store, and A and B each need one without the other's copy.
    assert fit_model.call_count == 3
    assert results == [store.verify(claim.author, claim.text) for claim in claims]


def test_invalid_claims_are_rejected(store):
    with pytest.raises(NgramdbError, match="no author 'Z'"):
        store.verify("Z", "Some text.")
    errors = []
    claims = [Document("text"), Document("text", "Z"), Document(" ", "A"), Document("text", "A")]
    assert len(store.verify_all(claims, on_error=errors.append)) == 1
    assert len(errors) == 3


def test_verify_command_accepts_author_or_claims_table(store, authors, tmp_path):
    store_path = tmp_path / "s.db"
    text_path = tmp_path / "q.txt"
    claims_path = tmp_path / "claims.csv"
    text_path.write_text(authors["A"](700))
    claims_path.write_text("author,path\nA,q.txt\nB,q.txt\n")
    [row] = run_cli_json("verify", store_path, "A", text_path)
    expected = store.verify("A", text_path.read_text())
    assert row["log10_lr"] == pytest.approx(expected.log10_lr)
    assert row["reason_code"] == expected.reason_code
    assert (row["text"], row["claimed"], row["verdict"]) == (str(text_path), "A", expected.verdict)
    true_row, false_row = run_cli_json("verify", store_path, "--claims", claims_path)
    assert true_row["log10_lr"] == row["log10_lr"] > false_row["log10_lr"]

    claims_path.write_text("author,path\nA,q.txt\nZ,q.txt\n")
    process = run_cli("verify", store_path, "--claims", claims_path)
    assert process.returncode == 1
    assert expected.verdict in process.stdout
    assert "no author 'Z'" in process.stderr
    for arguments in [["A"], ["A", text_path, "--claims", claims_path]]:
        assert "either an author" in run_cli("verify", store_path, *arguments).stderr


def test_fit_without_copies_is_cached_in_store(store, authors, monkeypatch, tmp_path):
    add_near_duplicates(store, "A")
    text = authors["A"](200)
    expected = store.verify("A", text)
    assert not store.check()
    monkeypatch.setattr("ngramdb.models.kernel_ridge.fit_regressions", None)
    with Store(tmp_path / "s.db") as reopened_store:
        assert reopened_store.verify("A", text) == expected
