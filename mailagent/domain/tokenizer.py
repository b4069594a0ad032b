"""Tokenize a message into a table of words and their positions."""

import re
import string
import threading
import unicodedata
from itertools import filterfalse
from operator import add

import Stemmer
from msgspec import Struct

from mailagent.domain.message import Message
from mailagent.domain.text import extract_non_ascii_characters, remove_invisible_characters

MAX_BODY_WORDS = 220
MAX_BODY_CHARACTERS = 1900
MAX_HEADER_CHARACTERS = 600
MAX_LIST_ITEMS = 20

# The 30 commonest words of the Brown corpus of English, except "a".
STOP_WORDS = frozenset(
    b"the of and to in that is was he for it with as his on be at by i this "
    b"had not are but from or have an they".split()
)

_ASCII_SEPARATORS = bytes(byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256))
# Listed by block, because \W would also cut words at the vowel marks of Indian scripts.
_UNICODE_SEPARATORS = re.compile(
    "[\x80-\xbf\xd7\xf7\u034f\u060c\u061f\u0964\u2000-\u2bff\u3000-\u3004\u3008-\u303f\u30fb"
    "\ud800-\uf8ff\ufe00-\ufe6f\ufeff\ufff0-\uffff\U0001f000-\U0001faff]+"
)
# Thai, Lao, Burmese, Khmer, kana and Han.
_UNSEGMENTED_SCRIPT_RUN = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]+")
_SPACES = string.whitespace.encode()
_MAX_CACHED_STEM_COUNT = 10_000


class _StemCache(dict[bytes, bytes]):
    """The stem of each recent word, which is empty for STOP_WORDS. A hit is faster than in the stemmer's own cache."""

    _stemmer = Stemmer.Stemmer("english", 0)
    _stemmer_lock = threading.Lock()

    def __missing__(self, word: bytes) -> bytes:
        if len(self) >= _MAX_CACHED_STEM_COUNT:
            self.clear()
        with self._stemmer_lock:
            stem = self[word] = b"" if word in STOP_WORDS else self._stemmer.stemWord(word)
        return stem


_stems = _StemCache()


class TokenizedMessage(Struct, frozen=True, array_like=True):
    """The words of each field in order, with a space on both sides of each.

    This is much smaller than a dictionary of lists, and a word is found by one substring search.
    """

    subject: str
    sender: str
    recipients: str
    body: str
    meta: str
    """Items such as `from:ann@example.org`."""
    hashed_features: bytes = b""
    """Replaces all other fields once the text has expired: an int32 row of feature hashes and one of frequencies."""

    def get_positions(self) -> dict[str, dict[str, list[int]]]:
        """Return the positions of each word, by field."""
        fields = {"subject": self.subject, "people": self.sender + self.recipients, "body": self.body}
        table: dict[str, dict[str, list[int]]] = {name: {} for name in fields}
        for name, words in fields.items():
            for position, word in enumerate(words.split()):
                table[name].setdefault(word, []).append(position)
        return table

    def list_words(self) -> list[str]:
        return f"{self.subject}{self.sender}{self.recipients}{self.body}{self.meta}".split()

    def list_meta_items(self) -> list[str]:
        return self.meta.split()


def tokenize_message(message: Message, stemming: bool) -> TokenizedMessage:
    """Return the words and metadata items of `message`, with the words stemmed if `stemming` is true."""
    recipients = " ".join(address.partition("@")[0] for address in (message.to + message.cc)[:MAX_LIST_ITEMS])
    sender = f"{message.sender_name} {message.sender.partition('@')[0]}"
    return TokenizedMessage(
        subject=_join_words(split_words(message.subject[:MAX_HEADER_CHARACTERS], stemming)),
        sender=_join_words(list(dict.fromkeys(split_words(sender[:MAX_HEADER_CHARACTERS], stemming)))),
        recipients=_join_words(split_words(recipients[:MAX_HEADER_CHARACTERS], stemming)),
        body=_join_words(split_words(message.text[:MAX_BODY_CHARACTERS], stemming)[:MAX_BODY_WORDS]),
        meta=_join_words(
            [item[:120].encode(errors="replace").translate(None, _SPACES) for item in _build_meta_items(message)]
        ),
    )


def split_words(text: str, stemming: bool) -> list[bytes]:
    """Return the case-folded UTF-8 words of `text` without STOP_WORDS, stemmed if `stemming` is true."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", remove_invisible_characters(text))
        characters = extract_non_ascii_characters(text)
        if _UNICODE_SEPARATORS.search(characters):
            text = _UNICODE_SEPARATORS.sub(" ", text)
        if _UNSEGMENTED_SCRIPT_RUN.search(characters):
            text = _UNSEGMENTED_SCRIPT_RUN.sub(_split_into_bigrams, text)
    words = text.casefold().encode().translate(_ASCII_SEPARATORS).split()
    if stemming:
        return list(filter(None, map(_stems.__getitem__, words)))
    return list(filterfalse(STOP_WORDS.__contains__, words))


def _split_into_bigrams(run: re.Match[str]) -> str:
    """Return the character bigrams of `run`, separated by spaces."""
    characters = run[0]
    return f" {' '.join(map(add, characters, characters[1:], strict=False)) or characters} "


def _join_words(words: list[bytes]) -> str:
    """Return `words` with a space on both sides of each."""
    return f" {b' '.join(words).decode()} "


def _build_meta_items(message: Message) -> list[str]:
    """Return the items of `TokenizedMessage.meta` for `message`."""
    items = [f"length:{message.length.bit_length()}"]
    if message.sender:
        items += [f"from:{message.sender}", f"domain:{message.sender.rpartition('@')[2]}"]
    if message.list_id:
        items.append(f"list:{message.list_id}")
    items += [f"to:{address}" for address in message.to[:MAX_LIST_ITEMS]]
    items += [f"cc:{address}" for address in message.cc[:MAX_LIST_ITEMS]]
    items += [f"delivered:{address}" for address in message.delivered_to[:MAX_LIST_ITEMS]]
    items += [f"thread:{reference}" for reference in message.references[:1]]
    items += [f"link:{domain}" for domain in message.link_domains[:MAX_LIST_ITEMS]]
    for attachment in message.attachments[:MAX_LIST_ITEMS]:
        items += [f"file:{attachment.name.lower()}", f"type:{attachment.media_type}"]
    return items
