import pytest
from helpers import OTHER_LATIN, make_documents, make_store, make_writer, make_writers


@pytest.fixture(scope="module")
def store():
    return make_store(make_documents(make_writers(12), each=4, length=2000))


def test_separates_same_author_pairs_from_different_author_pairs(store):
    for seed in range(20, 23):
        write = make_writer(seed)
        same_author = store.same(write(3000), write(3000))
        different_authors = store.same(write(3000), make_writer(-seed)(3000))
        assert same_author.log10_lr > 0.5 > 0 > different_authors.log10_lr
        assert same_author.population == 12


def test_likelihood_ratio_is_symmetric(store):
    first = make_writer(20)(300)
    second = make_writer(21)(2000)
    assert store.same(first, second).log10_lr == store.same(second, first).log10_lr is not None


def test_result_is_invariant_to_orthography(store, transform_orthography):
    first = make_writer(20)(1000)
    second = make_writer(21)(1000)
    expected = store.same(first, second)
    assert store.same(transform_orthography(first), transform_orthography(second)) == expected


def test_shared_passage_does_not_change_the_likelihood_ratio(store):
    first = make_writer(20)(980)
    second = make_writer(21)(980)
    passage = make_writer(9)(700)
    result = store.same(f"{first} {passage}", f"{passage} {second}")
    assert result.log10_lr == pytest.approx(store.same(first, second).log10_lr, abs=0.1)


def test_stored_texts_can_be_verified(store):
    first, second, *_ = store.texts("A")
    assert store.same(first, second).verdict == "supports"


def test_untestable_pairs_have_no_likelihood_ratio(store):
    write = make_writer(20)
    write_other_language = make_writer(20, OTHER_LATIN)
    text = write()
    for expected_code, result in [
        ("copy", store.same(text, text)),
        ("copy", store.same(text, f"{write(2000)} {text}")),
        ("no_words", store.same(text, write(10))),
        ("no_words", store.same(text, "?!")),
        ("other_language", store.same(write_other_language(), write_other_language())),
        ("other_language", store.same(text, write_other_language())),
        ("no_rivals", store.same(text, write(), where="author<E")),
    ]:
        assert result.log10_lr is None
        assert result.verdict == "inconclusive"
        assert result.reason_code == expected_code


def test_population_excludes_authors_in_another_language():
    other_language_writers = {f"x{seed}": make_writer(seed, OTHER_LATIN) for seed in range(8)}
    bilingual_store = make_store(make_documents(make_writers(6) | other_language_writers))
    result = bilingual_store.same(make_writer(20)(), make_writer(21)())
    assert result.population == 6
    assert result.verdict != "supports"
