"""Clean untrusted text, and format it for a line of output."""

import re
from collections.abc import Sequence

MAX_LISTED_NAMES = 8
_INVISIBLE_CHARACTERS = "\u00ad\u034f\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u206f\ufeff"
# `[x][x]*` is searched faster than `[x]+`, because the regex engine skips to its first character.
_INVISIBLE_RUN = re.compile(f"[{_INVISIBLE_CHARACTERS}][{_INVISIBLE_CHARACTERS}]*")
_ASCII_BYTES = bytes(range(128))
_JOINERS = ("\u200c", "\u200d")
_FIRST_JOINING_CHARACTER = "\u0600"


def flatten_text(text: str) -> str:
    """Return `text` with each run of white space and control characters replaced by one space."""
    return " ".join("".join(character if character.isprintable() else " " for character in text).split())


def format_names(names: Sequence[str]) -> str:
    """Return the first `names`, separated by commas, and the count of the others."""
    omitted_count = len(names) - MAX_LISTED_NAMES
    return ", ".join(names[:MAX_LISTED_NAMES]) + (f" and {omitted_count} more" if omitted_count > 0 else "")


def extract_non_ascii_characters(text: str) -> str:
    """Return the characters of `text` that are not ASCII.

    Most text has few, so searching them first is several times faster than searching `text` for a character class.
    """
    return text.encode(errors="surrogatepass").translate(None, _ASCII_BYTES).decode(errors="surrogatepass")


def remove_invisible_characters(text: str, keep_joiners: bool = False) -> str:
    """Return `text` without soft hyphens, zero-width characters and direction marks.

    If `keep_joiners` is true, a single joiner remains where it affects rendering, as in Persian and emoji.
    """

    def replace_run(run: re.Match[str]) -> str:
        is_significant = run[0] in _JOINERS and text[run.start() - 1 : run.start()] >= _FIRST_JOINING_CHARACTER
        return run[0] if is_significant else ""

    if text.isascii() or not _INVISIBLE_RUN.search(extract_non_ascii_characters(text)):
        return text
    return _INVISIBLE_RUN.sub(replace_run if keep_joiners else "", text)
