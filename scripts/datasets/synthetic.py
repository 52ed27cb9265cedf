"""Generate texts by synthetic authors, who differ only in their word and punctuation rates."""

from itertools import accumulate, batched
from random import Random

from ngramdb import Document
from scripts.datasets.corpora import Problem
from scripts.datasets.sampling import Split, TextsByAuthor

_WORD_TEMPLATES = (
    *("{}", "{},", "{}.", "{}!", "{}?", "{}...", "{}:"),
    *("#{}", "@{}", "({})", "{} -", "X{}", "{} 1"),
)
_QUESTIONED_MESSAGE_COUNT = 3  # per author
_WORDS_PER_AUTHOR = 8000  # in the known texts, and again in the questioned texts
_SENTENCES_PER_TEXT = 40


def generate_synthetic_split(rng: Random) -> Split:
    """Return prose by authors who differ only in their word distributions.

    It gives training examples in which no topic, genre or edition adds noise.
    """
    sigma = rng.uniform(0.2, 1)
    vocabulary = _generate_vocabulary(rng)
    known: TextsByAuthor = {}
    questioned: TextsByAuthor = {}
    for index in range(rng.choice([6, 10, 16])):
        weights = (rng.lognormvariate(0, sigma) / (rank + 2) for rank in range(len(vocabulary)))
        cumulative_weights = list(accumulate(weights))
        sentence_length = rng.randint(12, 16)
        for texts_by_author in (known, questioned):
            words = rng.choices(vocabulary, cum_weights=cumulative_weights, k=_WORDS_PER_AUTHOR)
            texts_by_author[f"writer {index}"] = _join_into_texts(words, sentence_length)
    return Split(known=known, questioned=questioned)


def generate_synthetic_messages(rng: Random) -> Problem:
    """Return short messages by authors whose word distributions vary in skew.

    Excerpts of long works cannot teach the network that a few words can identify an author. Every
    fourth author is an outsider.
    """
    vocabulary = _generate_vocabulary(rng)
    author_count = rng.choice([5, 12, 25, 50, 50])
    mean_word_count = rng.choice([6, 12, 20])
    message_count = rng.choice([10, 40, 100]) + _QUESTIONED_MESSAGE_COUNT
    max_sigma = rng.uniform(1, 2.5)
    known = []
    questioned = []
    for index in range(author_count):
        sigma = rng.uniform(0.5, max_sigma)
        messages = _generate_messages(rng, vocabulary, sigma, message_count, mean_word_count)
        documents = [Document(message, str(index)) for message in messages]
        questioned += documents[:_QUESTIONED_MESSAGE_COUNT]
        if index % 4:
            known += documents[_QUESTIONED_MESSAGE_COUNT:]
    return Problem(name="messages", known=known, questioned=questioned)


def _generate_messages(
    rng: Random, vocabulary: list[str], sigma: float, message_count: int, mean_word_count: int
) -> list[str]:
    """Return one author's messages. `sigma` scales the log-normal noise on Zipf's law."""
    weights = (1 / (rank + 2) * rng.lognormvariate(0, sigma) for rank in range(len(vocabulary)))
    cumulative_weights = list(accumulate(weights))
    word_counts = [
        rng.randint(mean_word_count // 2, 3 * mean_word_count // 2) for _ in range(message_count)
    ]
    template_weights = [
        (9 if template == "{}" else 0.3) * rng.lognormvariate(0, sigma)
        for template in _WORD_TEMPLATES
    ]
    messages = []
    for word_count in word_counts:
        templates = rng.choices(_WORD_TEMPLATES, template_weights, k=word_count)
        words = rng.choices(vocabulary, cum_weights=cumulative_weights, k=word_count)
        messages.append(" ".join(map(str.format, templates, words, strict=True)))
    return messages


def _generate_vocabulary(rng: Random) -> list[str]:
    """Return random words in order of rank, with the short words first."""
    long_word_count = rng.choice([900, 4000])
    lengths = [2] * 25 + [3] * 75 + [rng.randint(4, 9) for _ in range(long_word_count)]
    return ["".join(rng.choices("aabcdeefghiiklmnooprstuuv", k=length)) for length in lengths]


def _join_into_texts(words: list[str], sentence_length: int) -> list[str]:
    sentences = [
        " ".join(batch).capitalize() + "."
        for batch in batched(words, sentence_length, strict=False)
    ]
    return [" ".join(batch) for batch in batched(sentences, _SENTENCES_PER_TEXT, strict=False)]
