"""Compare a message with the filed mail of its sender. Nothing here depends on a language."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, islice, pairwise

from mailagent.domain.tokenizer import TokenizedMessage, split_words

MIN_EXAMPLE_COUNT = 5
_MIN_NOVEL_WORD_COUNT = 4
_MAX_TEMPLATE_NOVELTY = 0.3
_MAX_COMPARED_EXAMPLES = 24
_NUMBER = re.compile(r"[0-9]")


def is_boilerplate(sentence: str, messages: Sequence[TokenizedMessage]) -> bool:
    """Return whether `sentence` occurs in the bodies of at least two of `messages`, and in at least a third of them."""
    if len(messages) < 2:
        return False
    # The stemming setting of `messages` is unknown, so both forms are tried.
    forms = {b" ".join(split_words(sentence, stemming)).decode() for stemming in (True, False)} - {""}
    match_count = len({index for form in forms for index, tokens in enumerate(messages) if form in tokens.body})
    return match_count >= max(2, len(messages) / 3)


def has_familiar_subject(tokens: TokenizedMessage, messages: Sequence[TokenizedMessage]) -> bool:
    """Return whether a subject in `messages` has two thirds of the subject words of `tokens`, numbers aside."""
    words = _remove_numbers(set(tokens.subject.split()))
    return bool(words) and any(
        3 * len(words.intersection(other.subject.split())) >= 2 * len(words) for other in messages
    )


def is_outlier(
    tokens: TokenizedMessage, messages: Sequence[TokenizedMessage], min_novelty: float, max_varied_share: float
) -> bool:
    """Return whether `tokens` has a novelty of at least `min_novelty` among the sender's `messages`.

    Novelty is the share of a message's distinct words, numbers and boilerplate aside, that none of the others has.
    The result is False unless the sender's vocabulary is closed: at most `max_varied_share` of `messages` may be
    novel themselves, each compared with the rest.
    """
    if len(messages) < MIN_EXAMPLE_COUNT:
        return False
    words = novel_words = set(_list_words(tokens))
    word_lists = []
    min_novel_count: float = _MIN_NOVEL_WORD_COUNT
    # Nearly all mail exits here, after a few examples.
    for other in messages[:_MAX_COMPARED_EXAMPLES]:
        word_lists.append(_list_words(other))
        novel_words = novel_words.difference(word_lists[-1])
        if len(word_lists) == MIN_EXAMPLE_COUNT:
            novel_words = _remove_numbers(novel_words)
            # Boilerplate is slow to find, but a word that two examples lack is none, which gives a lower bound.
            specific_words = _remove_numbers(_find_words_missing_twice(words, word_lists))
            min_novel_count = max(min_novelty * len(specific_words), min_novel_count)
        if len(novel_words) < min_novel_count:
            return False
    word_sets = list(map(set, word_lists))
    repeated_words = _find_repeated_words(word_sets)

    def is_vocabulary_closed(boilerplate: set[str]) -> bool:
        varied_sets = (other for other in word_sets if _is_varied(other - boilerplate, repeated_words))
        return next(islice(varied_sets, int(max_varied_share * len(word_sets)), None), None) is None

    # Boilerplate can only raise the number of varied messages.
    if not is_vocabulary_closed(set()):
        return False
    boilerplate = _find_boilerplate_words(messages[:MIN_EXAMPLE_COUNT])
    min_novel_count = max(min_novelty * len(_remove_numbers(words - boilerplate)), _MIN_NOVEL_WORD_COUNT)
    for other in messages[_MAX_COMPARED_EXAMPLES:]:
        if len(novel_words) >= min_novel_count:
            novel_words.difference_update(_list_words(other))
    return len(novel_words) >= min_novel_count and is_vocabulary_closed(boilerplate)


def _find_words_missing_twice(words: set[str], word_lists: Sequence[list[str]]) -> set[str]:
    """Return the members of `words` that are missing from at least two of `word_lists`."""
    return _find_repeated_words([words.difference(other) for other in word_lists])


def _find_repeated_words(word_sets: Sequence[set[str]]) -> set[str]:
    """Return the words that are in at least two of `word_sets`."""
    seen_words, repeated_words = set[str](), set[str]()
    for words in word_sets:
        repeated_words |= seen_words & words
        seen_words |= words
    return repeated_words


def _is_varied(words: set[str], repeated_words: set[str]) -> bool:
    """Return whether many of a message's `words`, numbers aside, are not among its sender's `repeated_words`."""
    unique_count = len(_remove_numbers(words - repeated_words))
    return unique_count >= max(_MIN_NOVEL_WORD_COUNT, _MAX_TEMPLATE_NOVELTY * len(words))


def _find_boilerplate_words(messages: Sequence[TokenizedMessage]) -> set[str]:
    """Return the words of the bigrams that occur in the bodies of all of `messages` but at most one."""
    frequencies = Counter(chain.from_iterable(set(pairwise(tokens.body.split())) for tokens in messages))
    return {word for bigram, count in frequencies.items() if count >= len(messages) - 1 for word in bigram}


def _list_words(tokens: TokenizedMessage) -> list[str]:
    """Return the words of the subject and the body of `tokens`."""
    return (tokens.subject + tokens.body).split()


def _remove_numbers(words: set[str]) -> set[str]:
    """Return the members of `words` that contain no digit."""
    return {word for word in words if word.isalpha() or not _NUMBER.search(word)}
