"""Extract the visible text and the link domains from HTML and iCalendar content."""

import re

lazy import turbohtml

from mailagent.domain.limits import LIST_LIMIT

_INLINE_TAG = (
    r"/?+(?i:font|span|[abius]|em|tt|big|code|nobr|small|strike|strong|wbr|mark|abbr|img)(?=[\s/>])"
    r"""[^>=]*+(?:=(?:"[^"]*+"|'[^']*+')?+[^>=]*+)*+>?"""
)
# A comment is matched whole, or a match inside it could remove its end, as in `<!--[if !mso]><!-->`.
_COMMENT = r"!--(?:-?>|[^-]*+(?:-(?!-!?>)[^-]*+)*+(?:--!?>)?)"
# In these elements `<!--` starts no comment.
_RAW_TEXT_ELEMENT = r"(?i:(style|script)[\s>][^<]*+(?:<(?!/\1)[^<]*+)*+[^>]*+>?)"
# Removing these first keeps a styled word in one text node. It also prevents the parser from reopening unclosed tags
# in every paragraph.
_INLINE_MARKUP = re.compile(f"<(?:{_INLINE_TAG}|{_COMMENT}|{_RAW_TEXT_ELEMENT})", re.ASCII)
_WORD_JOINER = "\u2060"
_HIDDEN_TAGS = "title,style,script,template,xml"
_TAG_NAMES = r"(?i:html|head|body|meta|center|div|span|font|table|tbody|t[dhr]|img|br|h[1-6r]|[ou]l|li|strong|[abipu])"
_DOCUMENT_START = re.compile(r"\s*+<(?i:!doctype html|\?xml[^>]*+>\s*+<(?:!doctype )?html|html|head|body|style)[\s>]")
_MARKUP_EVIDENCE = re.compile(rf"<(?:/(?:{_TAG_NAMES}|(?i:style))>|(?i:br ?/?>|img\s))")
_EMBEDDED_MARKUP = re.compile(
    r"<(?:(?i:style[^<>]*+>(?:[^<]++|<!--)*+</style>|!doctype[^<>]*+>)|!--[^<>]*+>"
    rf"|/?{_TAG_NAMES}(?:\s[^<>]*+|/)?>)"
)
_LINK = re.compile(r"://(?:[^\s/@<>\"']{1,100}+@)?([\w-]{1,63}+(?:\.[\w-]{1,63}+){1,10}+)")
_SCHEMELESS_LINK = re.compile(r"www\.(?<!//www\.)([\w-]{1,63}+(?:\.[\w-]{1,63}+){1,10}+)[/?]")
# Two patterns with a literal prefix are several times faster than one case-insensitive pattern.
_HTML_LINKS = {href: re.compile(href + r"""\s*+=\s*+["']?[A-Za-z]{3,5}""" + _LINK.pattern) for href in ("href", "HREF")}
_CALENDAR_FOLD = re.compile(r"\n[ \t]")
_CALENDAR_TEXT = re.compile(
    r'^(?:SUMMARY|LOCATION|DESCRIPTION|COMMENT)(?:;(?:[^":\n]|"[^"\n]*+")*+)?:(.+)', re.I | re.M
)
_CALENDAR_ESCAPE = re.compile(r"\\(.)")


def extract_html_text(html: str, max_tag_count: int) -> tuple[str, int]:
    """Return the visible text of `html` with one line for each block, and the number of its tags.

    Text after `max_tag_count` tags is omitted. Inline tags are not counted.
    """
    html = _INLINE_MARKUP.sub(_WORD_JOINER, html)
    if (tag_count := html.count("<")) > max_tag_count:
        html = "<".join(html.split("<", max_tag_count + 1)[:-1])
    document = turbohtml.parse(html, positions=False, allow_declarative_shadow_roots=False).remove(_HIDDEN_TAGS)
    text = "\0".join(document.stripped_strings).replace(_WORD_JOINER, "")
    return "\n".join(filter(None, map(" ".join, map(str.split, text.split("\0"))))), tag_count


def is_html_document(text: str) -> bool:
    """Return whether `text`, which was declared as plain text, starts as an HTML document does."""
    return bool(_DOCUMENT_START.match(text))


def has_embedded_markup(text: str) -> bool:
    """Return whether the plain `text` contains an HTML end tag, line break or image."""
    return "<" in text and bool(_MARKUP_EVIDENCE.search(text))


def remove_embedded_markup(text: str) -> str:
    """Return the plain `text` without common HTML tags. Line breaks and other angle brackets remain."""
    return _EMBEDDED_MARKUP.sub(lambda tag: "" if _INLINE_MARKUP.match(tag[0]) else "\n", text)


def extract_calendar_text(calendar: str) -> str:
    """Return the summaries, locations, descriptions and comments in the iCalendar text `calendar` (RFC 5545)."""
    text = "\n".join(dict.fromkeys(_CALENDAR_TEXT.findall(_CALENDAR_FOLD.sub("", calendar))))
    return _CALENDAR_ESCAPE.sub(lambda escape: "\n" if escape[1] in "nN" else escape[1], text)


def extract_link_domains(text: str, html: str) -> tuple[str, ...]:
    """Return the distinct lower-case hosts, without "www.", of the URLs in `text` and the links in `html`."""
    hosts = _LINK.findall(text) if "://" in text else []
    if "www." in text:
        hosts += _SCHEMELESS_LINK.findall(text)
    if html:
        hosts += [host for href, pattern in _HTML_LINKS.items() if href in html for host in pattern.findall(html)]
    if not hosts:
        return ()
    return tuple(dict.fromkeys([host.lower().removeprefix("www.") for host in dict.fromkeys(hosts)]))[:LIST_LIMIT]
