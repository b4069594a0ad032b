"""Remove from decoded text what is not prose: invisible characters, entities, CSS, URLs and padding."""

import html.entities
import re

from mailagent.domain.text import extract_non_ascii_characters, remove_invisible_characters

_SPECIAL_SPACES = "\xa0\u115f\u1160\u2000-\u200a\u202f\u205f\u2800\u3164\uffa0"
_SPECIAL_SPACE_RUN = re.compile(f"[{_SPECIAL_SPACES}][{_SPECIAL_SPACES}]*")
_WHITESPACE_RUN = re.compile(r"\s{3,}")
_PADDING_SAMPLE_LENGTH = 2000
_ENTITY = re.compile(r"&(?:amp;)?(#[0-9]{1,7};|#[xX][0-9a-fA-F]{1,6};|[a-zA-Z][a-zA-Z0-9]{1,30};)")

_CSS_BLOCK = re.compile(
    r"\{(?=[^{}]{0,500}?(?:color|margin|padding|font|width|height|display|border|background|text-|mso-|behavior)"
    r"[\w-]{0,30}+\s*+:)\s*+[\w*-]++\s*+:[^{}]*+\}(?:\s*+\})*+",
    re.IGNORECASE,
)
_CSS_COMMENT = re.compile(r"/\*[^*]{0,500}+\*/")
_CSS_SELECTOR_TOKEN = re.compile(
    r"[.#@*\[(>+~{].*|.*[{]|[0-9]++(?:px|em)\)|[\w\\-]++[.#:\[][a-zA-Z*:].*"
    r"|(?:html|body|table|t[dhr]|div|span|img|[abipu]|h[1-6]|[ou]l|li|only|screen|print|all|and),?"
)
_MAX_SELECTOR_TOKENS = 100

_URL_CHARACTER = r"[!#-&*-;=?-Z\\^-z|~]"
_URL_TAIL = rf"(?:{_URL_CHARACTER}++|\({_URL_CHARACTER}*+\)|\[{_URL_CHARACTER}*+\]|'(?={_URL_CHARACTER}))*+"
# A long line without a space that follows a URL is the rest of that URL, wrapped by the mailer.
_WRAPPED_LINES = rf"(?:\n(?![a-z]++://){_URL_CHARACTER}{{40,}}+(?![^\s>)\]]))*+"
_URL_REST = _URL_TAIL + _WRAPPED_LINES
# Each pattern runs only if the text contains its literal, because a substring search is many times faster.
_URL_PATTERNS = [
    (";base64,", re.compile(r"data:[\w/+.;=-]{0,100};base64,[\w+/=%]*+(?:\n[\w+/=]{20,}+)*+", re.ASCII)),
    ("<http", re.compile(r"<https?://[^<> ]++>")),
    ("://", re.compile(rf"https?://{_URL_REST}")),
    ("://", re.compile(rf"\b[A-Za-z]{{2,10}}+://{_URL_REST}", re.ASCII)),
    ("www.", re.compile(rf"www\.[\w.-]{{1,250}}+[/?]{_URL_REST}")),
    ("mailto:", re.compile(rf"mailto:[^\s?<>]{{0,250}}+\?{_URL_TAIL}")),
    ("cid:", re.compile(r"[\[(<]cid:[^\s\])>]{1,250}+[\])>]")),
    ("[image:", re.compile(r"\[image:[^\[\]]{0,250}+\]")),
]
_URL_MARKER = "\0"
_MARKER_FORMS = ("( \0 )", "[ \0 ]", "< \0 >", "(\0)", "[\0]", "<\0>", _URL_MARKER)


def clean_text(text: str) -> str:
    """Return `text` with HTML entities decoded, and without CSS rules, invisible characters and special spaces."""
    if "&" in text:
        text = _ENTITY.sub(_decode_entity, text)
    if "{" in text:
        text = _remove_css(text)
    if not text.isascii():
        text = remove_invisible_characters(text, keep_joiners=True)
        if _SPECIAL_SPACE_RUN.search(extract_non_ascii_characters(text)):
            text = _SPECIAL_SPACE_RUN.sub(" ", text)
    return text.strip()


def remove_urls(text: str) -> str:
    """Return `text` without URLs, references to inline images and the brackets around them."""
    for literal, pattern in _URL_PATTERNS:
        if literal in text:
            text = pattern.sub(_URL_MARKER, text)
    if _URL_MARKER in text:
        for marker_form in _MARKER_FORMS:
            text = text.replace(marker_form, " ")
    return text.strip()


def collapse_padding(text: str) -> str:
    """Return `text` with runs of whitespace collapsed, if whitespace is more than a third of its start."""
    sample = text[:_PADDING_SAMPLE_LENGTH]
    if 3 * sum(map(sample.count, " \n\t\u3000")) <= len(sample):
        return text
    return _WHITESPACE_RUN.sub(lambda run: "\n\n" if "\n" in run[0] else " ", text)


def _decode_entity(entity: re.Match[str]) -> str:
    """Return the character for `entity`, or its source text if HTML does not define it."""
    name = entity[1]
    return html.unescape(f"&{name}") if name[0] == "#" else html.entities.html5.get(name, entity[0])


def _remove_css(text: str) -> str:
    """Return `text` without CSS declaration blocks and the selectors before them."""
    *segments, remainder = _CSS_BLOCK.split(text)
    prose = []
    for segment in segments:
        tokens = (segment := _CSS_COMMENT.sub("", segment)).rsplit(maxsplit=_MAX_SELECTOR_TOKENS)
        # The first item of a limited split is the unsplit start of the segment.
        for token in reversed(tokens[len(tokens) > _MAX_SELECTOR_TOKENS :]):
            if not _CSS_SELECTOR_TOKEN.fullmatch(token):
                break
            segment = segment.rstrip().removesuffix(token)
        prose.append(segment.rstrip())
    return "\n".join([*filter(None, prose), remainder])
