"""Read the links of List-Unsubscribe (RFC 2369)."""

import re
from collections.abc import Iterable
from urllib.parse import unquote, urlsplit

MAX_LINK_LENGTH = 4000
_MAX_HEADER_LENGTH = 5 * MAX_LINK_LENGTH
_BRACKETED_URL = re.compile(r"<([^<>]*+)>")
# Browsers read a backslash as a slash, so it could make them open another host than the one displayed.
_URL = re.compile(r"[!-\[\]-~]+")
_HOST = re.compile(r"[a-z0-9_-]+(?:\.[a-z0-9_-]+)+")
_ADDRESS = re.compile(r"[^\s@,;]+@([^@]+)")


def extract_unsubscribe_links(header: str) -> tuple[str, ...]:
    """Return the first https link and the first mailto link in `header`. Other schemes and invalid URLs are omitted."""
    if not header:
        return ()
    header = header[:_MAX_HEADER_LENGTH]
    # Folding may put whitespace inside the brackets, and some senders omit them.
    urls: Iterable[str] = ("".join(url.split()) for url in _BRACKETED_URL.findall(header) or header.split(","))
    links: dict[str, str] = {}
    for url in filter(get_link_host, urls):
        links.setdefault(urlsplit(url).scheme, url)
    return tuple(links[scheme] for scheme in sorted(links))


def get_link_host(url: str) -> str | None:
    """Return the host of an https `url` without credentials, or the domain of a mailto `url` with one recipient."""
    if len(url) > MAX_LINK_LENGTH or not _URL.fullmatch(url):
        return None
    try:
        parts = urlsplit(url)
    except ValueError:
        return None
    host = None
    if parts.scheme == "https" and "@" not in parts.netloc:
        host = parts.hostname
    elif parts.scheme == "mailto" and (address := _ADDRESS.fullmatch(unquote(parts.path))):
        field_names = {unquote(field.partition("=")[0]).lower() for field in parts.query.split("&") if field}
        # Other fields can add recipients or attach a local file.
        host = address[1].lower() if field_names <= {"subject", "body"} else None
    return host if host and _HOST.fullmatch(host) else None
