import random

import pytest
from helpers import make_documents, make_store, make_writer, make_writers

import ngramdb
from ngramdb import Document
from ngramdb.index import snapshot
from ngramdb.index.duplicates import find_duplicate_pairs, remove_shared_passages
from ngramdb.index.text_reuse import TextReuseDetector, mask_repeated_passages
from ngramdb.text.tokenization import split_words


def count_remaining_words(*texts, **options):
    """Return each text's number of unshared words, and the index of the text that it copies."""
    return [
        (len(split_words(text)), source)
        for text, source in remove_shared_passages(texts, **options)
    ]


def list_duplicate_pairs(documents):
    with make_store(documents)._open_training_set() as training_set:
        return [(first.name, second.name) for first, second in find_duplicate_pairs(training_set)]


@pytest.mark.parametrize(
    ("stored_count", "new_count", "expected"),
    [(700, 200, True), (1000, 0, True), (520, 400, True), (400, 520, False), (100, 800, False)],
)
def test_every_command_has_the_same_definition_of_a_copy(stored_count, new_count, expected):
    authors = make_writers(6)
    documents = make_documents(authors, each=2, length=1000)
    store = make_store(documents)
    source = documents[2]
    text = " ".join([*source.text.split()[:stored_count], authors["A"](new_count)])
    source_name = source.name if expected else None

    assert store.attribute(text).copy_of == source_name
    assert store.verify("A", text).copy_of == source_name
    assert store.cluster(text)[0].copy_of == source_name
    assert (store.same(text, source).reason_code == "copy") == expected
    copies = [neighbor.document for neighbor in store.similar(text) if neighbor.copy]
    assert copies == ([source.name] if expected else [])
    labeled_texts = [Document(text, "A"), Document(authors["A"](300), "A")]
    assert store.evaluate(labeled_texts).copies == expected
    pairs = list_duplicate_pairs([*documents, Document(text, "A", "new")])
    assert pairs == ([("new", source.name)] if expected else [])


@pytest.mark.parametrize("seed", range(5))
def test_masking_matches_a_naive_search_in_a_store_and_in_memory(seed):
    rng = random.Random(seed)
    references = [[f"word{rng.randrange(10**6)}" for _ in range(60)] for _ in range(3)]
    words = []
    for _ in range(12):
        start = rng.randrange(5, 35)
        words += [f"new{len(words)}", *rng.choice(references)[start : start + rng.randrange(16)]]
    shingles = {tuple(text[i : i + 5]) for text in references for i in range(len(text) - 4)}
    masked_indices = {
        index
        for start in range(len(words) - 9)
        if all(tuple(words[i : i + 5]) in shingles for i in range(start, start + 6))
        for index in range(start, start + 10)
    }
    expected = [word for index, word in enumerate(words) if index not in masked_indices]
    assert len(expected) < len(words)

    texts = [" ".join(words)]
    reference_texts = [" ".join(reference) for reference in references]
    in_memory = TextReuseDetector.from_reference_texts(reference_texts, texts)
    assert in_memory.mask_shared_passages(0).split() == expected
    with make_store(
        [Document(text, "A") for text in reference_texts]
    )._open_training_set() as training_set:
        stored = TextReuseDetector.from_training_set(training_set, texts)
    assert stored.mask_shared_passages(0) == in_memory.mask_shared_passages(0)


def test_a_quotation_is_detected_whatever_its_case_and_punctuation():
    authors = make_writers(3)
    documents = make_documents(authors)
    quotation = " ".join(documents[5].text.split()[50:300]).upper().replace(",", "")
    store = make_store(documents)
    result = store.attribute(f"{authors['A'](60)} {quotation}")
    assert (result.copy_of, result.verdict, result.author) == ("B1.txt", "uncertain", None)
    assert store.attribute(f"{authors['A'](900)} {quotation[:400]}").copy_of is None
    assert store.attribute(quotation, candidates=["A", "C"]).copy_of == "B1.txt"
    assert store.attribute(quotation, where="author!=B").copy_of is None


def test_a_concatenation_of_stored_texts_is_a_copy():
    documents = make_documents(make_writers(3))
    concatenation = " ".join(document.text for document in documents[:4])
    source_names = {document.name for document in documents[:4]}
    assert make_store(documents).attribute(concatenation).copy_of in source_names


@pytest.mark.parametrize("shard_characters", [5000, 1_000_000])
def test_duplicate_pairs_are_found_across_shards(monkeypatch, shard_characters):
    monkeypatch.setattr(snapshot, "SHARD_CHARACTERS", shard_characters)
    documents = make_documents(make_writers(3))
    documents += [Document(documents[0].text[:1200], "C", "excerpt")]
    documents += [Document("So short.", author, f"short {author}") for author in "AB"]
    assert list_duplicate_pairs(documents) == [("A0.txt", "excerpt"), ("short A", "short B")]


def test_a_stock_phrase_is_no_duplicate_of_the_texts_that_use_it():
    phrase = "I am your obedient servant."
    documents = [
        Document(f"{document.text} {phrase} Yes{index}.", document.author, document.name)
        for index, document in enumerate(make_documents(make_writers(2)))
    ]
    assert list_duplicate_pairs([*documents, Document(phrase, "A")]) == []


def test_two_editions_of_a_quoted_text_count_once():
    authors = make_writers(3)
    quotation = authors["C"](150)
    editions = [Document(quotation, "C", "first"), Document(f"{quotation} End.", "C", "second")]
    store = make_store(make_documents(authors) + editions)
    assert store.attribute(f"{authors['A'](350)} {quotation}").copy_of is None


def test_a_shared_passage_is_masked_in_both_texts():
    write = make_writer(1)
    passage = write(42)
    first = f"{write(70)} one {passage} two {write(70)}"
    second = f"{write(70)} six {passage.upper()} ten"
    assert count_remaining_words(first, second) == [(142, None), (72, None)]


def test_a_short_footer_is_masked_but_the_same_words_inside_a_text_are_not():
    footers = "a b c sent from my phone", "d e sent from my phone"
    assert count_remaining_words(*footers) == [(3, None), (2, None)]
    phrases = "a sent from my phone b", "c sent from my phone d"
    assert count_remaining_words(*phrases) == [(6, None), (6, None)]


def test_an_excerpt_is_a_copy_of_the_text_that_contains_it():
    excerpt = make_writer(1)(56)
    text = f"{make_writer(2)(280)} {excerpt}"
    assert count_remaining_words(text, excerpt) == [(336, None), (56, 0)]


def test_of_mutual_copies_the_preferred_or_the_shortest_is_the_source():
    text = make_writer(1)(280)
    texts = f"{text} the end", text, text.lower()
    assert count_remaining_words(*texts) == [(282, 1), (280, None), (280, 1)]
    assert count_remaining_words(*texts, preferred={0}) == [(282, None), (280, 0), (280, 0)]


def test_a_concatenation_does_not_make_its_parts_copies_of_each_other():
    texts = [make_writer(seed)(210) for seed in range(8)]
    sources = [source for _, source in remove_shared_passages([*texts, " ".join(texts)])]
    assert sources[:8] == [None] * 8
    assert sources[8] in range(8)


def test_overlapping_windows_name_a_source_that_they_overlap():
    words = make_writer(1)(4200).split()
    windows = [" ".join(words[start : start + 250]) for start in range(0, 4000, 100)]
    sources = [source for _, source in remove_shared_passages(windows)]
    distances = {abs(source - index) for index, source in enumerate(sources) if source is not None}
    assert distances <= {1, 2}
    assert distances


def test_a_known_text_is_the_source_of_its_questioned_copies():
    documents = make_documents(make_writers(2), each=2)
    members = make_store(documents).cluster([documents[1].text] * 2)
    assert [member.copy_of for member in members] == ["A1.txt"] * 2 + [None] * 4


def test_a_text_that_is_all_signature_keeps_its_words():
    assert count_remaining_words("see you soon", "See you soon") == [(3, None)] * 2


def test_the_source_is_found_among_many_texts_with_one_disclaimer():
    disclaimer = make_writer("disclaimer")(210)
    texts = [f"{make_writer(seed)(28)} {disclaimer}" for seed in range(40)]
    sources = [source for _, source in remove_shared_passages([*texts, texts[-1]])]
    assert sources == [None] * 40 + [39]


def test_many_equal_texts_have_one_source():
    texts = [make_writer(1)(70)] * 300
    assert count_remaining_words(*texts) == [(70, None)] + [(70, 0)] * 299


def test_a_long_disclaimer_makes_no_copies():
    disclaimer = make_writer(0)(280)
    texts = [f"{make_writer(seed)(28)} {disclaimer}" for seed in range(1, 4)]
    assert count_remaining_words(*texts) == [(28, None)] * 3
    assert [member.copy_of for member in ngramdb.cluster(texts)] == [None] * 3

    store = make_store([Document(text, str(index)) for index, text in enumerate(texts[1:])])
    result = store.attribute(texts[0])
    assert (result.verdict, result.reason_code, result.copy_of) == ("uncertain", "copy", None)


def test_only_the_repeats_of_a_passage_are_masked():
    passage = " ".join(f"word{index}" for index in range(12))
    masked_text = mask_repeated_passages(f"{passage} one {passage} two")
    assert masked_text == f"{passage} one {' ' * len(passage)} two"
