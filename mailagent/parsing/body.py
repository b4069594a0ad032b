"""Select the body text from the MIME parts of a message, and list the other parts as attachments."""

import re

from msgspec import Struct

from mailagent.domain.limits import FIELD_LIMIT, SUFFICIENT_TEXT_LENGTH, TAG_LIMIT
from mailagent.domain.message import Attachment
from mailagent.parsing import html
from mailagent.parsing.cleaning import clean_text, collapse_padding, remove_urls
from mailagent.parsing.mime import MimePart

_HTML_TYPES = ("text/html", "text/enriched")
_TEXT_TYPES = ("text/plain", "text", *_HTML_TYPES)
_CALENDAR_TYPES = ("text/calendar", "application/ics")
_ENCRYPTED_TYPES = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
_PGP_MESSAGE_START = "-----BEGIN PGP MESSAGE-----"
_WORD = re.compile(r"\w+")
_MAX_DIFFERING_WORD_COUNT = 2
"""Number of words by which two renderings of the same text may differ."""


class Body(Struct):
    """The content of a part and its descendants."""

    text: str = ""
    """The text without markup. It still contains URLs."""
    is_unreadable: bool = False
    """Whether some text is encrypted, corrupt or past TAG_LIMIT."""
    remaining_tag_count: int = TAG_LIMIT
    html_sources: list[str] = []
    attachments: list[Attachment] = []
    calendars: list[MimePart] = []


def read_body(root: MimePart) -> Body:
    """Return the body of the message `root`. A calendar is read only if no other part has text."""
    body = Body()
    body.text, body.is_unreadable = _read_part(root, body)
    if not body.text and body.calendars:
        calendar, is_corrupt = body.calendars[0].decode_body()
        body.text = _read_plain_text(html.extract_calendar_text(_normalize_line_endings(calendar)), body)
        body.is_unreadable |= is_corrupt
    return body


def is_text_truncated(root: MimePart, text: str) -> bool:
    """Return whether body text may follow the end of `root`, a truncated message from which `text` was read."""
    if _is_sufficient(text):
        return False
    part, is_text_expected = root, False
    while part.children:
        if part.media_type.startswith("multipart/") and not part.is_unterminated:
            return is_text_expected
        # A later alternative may replace a placeholder. In a related part, only resources follow the text.
        if part.media_type == "multipart/related" and any(map(_contains_text, part.children[:-1])):
            return False
        is_text_expected |= part.media_type == "multipart/alternative"
        part = part.children[-1]
    if part is root:
        return _is_body_text(part) or part.media_type in _CALENDAR_TYPES
    return is_text_expected or not text or _is_body_text(part) or _is_displayed_inline(part)


def ends_in_attachment(root: MimePart) -> bool:
    """Return whether the last part of `root` is an attachment that is not displayed within the text."""
    while root.children:
        root = root.children[-1]
    return not (_is_body_text(root) or _is_displayed_inline(root) or root.media_type in _CALENDAR_TYPES)


def _is_body_text(part: MimePart) -> bool:
    """Return whether `part` is text to display. A multipart whose boundary never occurs is read as plain text."""
    if part.media_type in _TEXT_TYPES:
        return part.get_token("content-disposition") != "attachment"
    return part.media_type.startswith("multipart/") and not part.children


def _contains_text(part: MimePart) -> bool:
    """Return whether `part` or one of its descendants is body text."""
    return _is_body_text(part) or any(map(_contains_text, part.children))


def _is_displayed_inline(part: MimePart) -> bool:
    """Return whether a mail client displays `part` between paragraphs, so that text may follow it."""
    disposition = part.get_token("content-disposition")
    return disposition == "inline" or (not disposition and part.media_type.startswith("image/"))


def _is_sufficient(text: str) -> bool:
    """Return whether `text` has SUFFICIENT_TEXT_LENGTH characters apart from URLs and padding."""
    return len(text) >= SUFFICIENT_TEXT_LENGTH and len(collapse_padding(remove_urls(text))) >= SUFFICIENT_TEXT_LENGTH


def _read_part(part: MimePart, body: Body, skip_html: bool = False) -> tuple[str, bool]:
    """Return the text of `part` and whether some is unreadable. Add its links and attachments to `body`.

    If `skip_html` is true, HTML is searched for links but not rendered.
    """
    if _is_body_text(part):
        return _read_text_part(part, body, skip_html)
    if not part.media_type.startswith("multipart/"):
        body.attachments.append(Attachment(part.decode_filename()[:FIELD_LIMIT], part.media_type[:FIELD_LIMIT]))
    if part.media_type in _CALENDAR_TYPES:
        body.calendars.append(part)
    if part.media_type == "multipart/alternative":
        return _read_alternatives(part.children, body, skip_html)
    results = [_read_part(child, body, skip_html) for child in part.children]
    is_unreadable = part.media_type in _ENCRYPTED_TYPES or any(is_unreadable for _, is_unreadable in results)
    return "\n\n".join([text for text, _ in results if text]), is_unreadable


def _read_text_part(part: MimePart, body: Body, skip_html: bool) -> tuple[str, bool]:
    """Return the result of `_read_part` for a `part` that is body text."""
    content, is_unreadable = part.decode_body()
    if part.media_type in _HTML_TYPES or html.is_html_document(content):
        body.html_sources.append(content)
        text, is_truncated = ("", False) if skip_html else _render_html(content, body)
        is_unreadable |= is_truncated and not _is_sufficient(text)
    else:
        text = _read_plain_text(_normalize_line_endings(content), body)
    is_encrypted = text.startswith(_PGP_MESSAGE_START) or f"\n{_PGP_MESSAGE_START}" in text[:SUFFICIENT_TEXT_LENGTH]
    return text, is_unreadable or is_encrypted


def _render_html(content: str, body: Body) -> tuple[str, bool]:
    """Return the cleaned text of the HTML `content`, and whether `body.remaining_tag_count` truncated it."""
    text, tag_count = html.extract_html_text(content, body.remaining_tag_count)
    is_truncated = tag_count > body.remaining_tag_count
    body.remaining_tag_count = max(body.remaining_tag_count - tag_count, 0)
    return clean_text(text), is_truncated


def _normalize_line_endings(text: str) -> str:
    return text.replace("\r\n", "\n")


def _read_plain_text(content: str, body: Body) -> str:
    """Return the cleaned plain text `content`. If it contains HTML tags, add it to `body.html_sources`."""
    if html.has_embedded_markup(content):
        body.html_sources.append(content)
        content = html.remove_embedded_markup(content)
    return clean_text(content)


def _read_alternatives(alternatives: list[MimePart], body: Body, skip_html: bool) -> tuple[str, bool]:
    """Return the result of `_read_part` for the children `alternatives` of a multipart/alternative."""
    selected_text, is_any_unreadable, is_last_readable = "", False, False
    for alternative in alternatives:
        is_complete = not is_any_unreadable and _is_sufficient(selected_text)
        text, is_unreadable = _read_part(alternative, body, skip_html or is_complete)
        if is_complete or not (text or is_unreadable):
            continue
        selected_text = text if is_any_unreadable and text else _merge_alternatives(selected_text, text)
        is_any_unreadable |= is_unreadable
        is_last_readable = not is_unreadable
    # An earlier alternative may be a placeholder, so only a later one replaces an unreadable one.
    return selected_text, is_any_unreadable and not is_last_readable


def _merge_alternatives(plain_text: str, rich_text: str) -> str:
    """Return `plain_text` if it has the words of `rich_text`, which is the alternative that mail clients display.

    Otherwise return `rich_text`, followed by `plain_text` if that is longer and mostly different: either may be
    the placeholder.
    """
    if not plain_text:
        return rich_text
    plain_words, rich_words = _extract_words(plain_text), _extract_words(rich_text)
    if len(rich_words - plain_words) <= min(_MAX_DIFFERING_WORD_COUNT, len(rich_words) // 10):
        return plain_text
    return f"{rich_text}\n\n{plain_text}" if len(plain_words - rich_words) > len(rich_words) else rich_text


def _extract_words(text: str) -> set[str]:
    """Return the distinct lower-case words at the start of `text`, apart from URLs."""
    tokens = set(collapse_padding(remove_urls(text))[: 2 * SUFFICIENT_TEXT_LENGTH].lower().split())
    # The pattern is slow, so it only splits the tokens that contain punctuation.
    words = set(filter(str.isalnum, tokens))
    return words.union(_WORD.findall(" ".join(tokens - words)))
