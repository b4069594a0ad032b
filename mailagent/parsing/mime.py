"""Parse a message with the standard library's `email` package, within the limits on its structure."""

import email.message
import re
from base64 import b64decode
from collections.abc import Iterable
from contextlib import suppress
from email import errors
from email.feedparser import FeedParser
from functools import cached_property, lru_cache
from typing import Any, cast

from msgspec import Struct, field

from mailagent.domain.limits import FIELD_COUNT_LIMIT, FIELD_LIMIT, LINE_LIMIT, NESTING_LIMIT, PART_LIMIT, PREFIX_SIZE
from mailagent.errors import UnreadableMessageError
from mailagent.parsing.decoding import decode_header_text, decode_text
from mailagent.parsing.elision import ElidedLines
from mailagent.parsing.framing import get_header_length, split_header

_CHUNK_SIZE = 64 * 1024
_FOLD = re.compile(r"\r?\n[ \t]++")
_TOKEN = re.compile(r"[^\s;(]*+")
_TYPE_WITHOUT_SEMICOLON = re.compile(r"\A([\w/.+-]{1,100}+)(?=\s{1,100}+\w{1,20}+=)")
_PADDED_SOFT_BREAK = re.compile(r"=[ \t]++(?=\r?\n)")
_ATTACHED_MESSAGE_TYPES = ("message/rfc822", "message/global")
_COMPOSITE_TYPES = ("multipart", "message")
_MAX_CACHED_VALUE_LENGTH = 200


class _ParseState(Struct):
    """The state of one message, including its attached messages."""

    part_count: int = 1
    line_count: int = 0
    elided_lines: ElidedLines = field(default_factory=ElidedLines)


class MimePart(email.message.Message):
    """A message or one of its parts. The parser's calls to `attach` enforce the limits."""

    is_truncated = False
    """Whether parsing stopped at LINE_LIMIT. It is set on the root."""

    _headers: list[tuple[str, str]]
    _payload: str | list[MimePart] | None

    def __init__(self, state: _ParseState, depth: int, fields: Iterable[tuple[str, str]] = ()) -> None:
        super().__init__()
        self._state, self.depth = state, depth
        self.headers: dict[str, list[str]] = {}
        """The folded, undecoded values for each lower-case field name."""
        self._content_type = ""
        for name, value in fields:
            self.set_raw(name, value)

    def set_raw(self, name: str, value: str) -> None:
        """Store a header field for the parser, and index it, because the base class searches a list on each access."""
        self._headers.append((name, value))
        self.headers.setdefault(name.lower(), []).append(value)

    def get(self, name: str, failobj: Any = None) -> Any:
        """Return the first undecoded value of the field `name`, or `failobj`."""
        if not (values := self.headers.get(name := name.lower())):
            return failobj
        # `email` ignores the boundary or charset if the mailer omitted the semicolon before it.
        return _TYPE_WITHOUT_SEMICOLON.sub(r"\1;", values[0]) if name == "content-type" else values[0]

    def get_content_type(self) -> str:
        """Return the base class's result, which the parser requests several times after it has read the header."""
        self._content_type = self._content_type or super().get_content_type()
        return self._content_type

    def attach(self, payload: MimePart) -> None:  # type: ignore[override]
        """Append the child part `payload`. Raise UnreadableMessageError past a limit."""
        payload.depth = self.depth + 1
        self._state.part_count += 1
        if self._state.part_count > PART_LIMIT:
            raise UnreadableMessageError(f"the message has more than {PART_LIMIT} parts")
        if payload.depth > NESTING_LIMIT:
            raise UnreadableMessageError(f"the message's parts are nested more than {NESTING_LIMIT} deep")
        if len(self) > FIELD_COUNT_LIMIT:
            raise UnreadableMessageError(f"a multipart has more than {FIELD_COUNT_LIMIT} header fields")
        super().attach(payload)

    @cached_property
    def media_type(self) -> str:
        """The declared type. Unlike `get_content_type`, this does not report an invalid type as text/plain."""
        return decode_header_value(self.get_token("content-type")) or self.get_default_type()

    @cached_property
    def children(self) -> list[MimePart]:
        """The parts of a multipart, or the root of an attached message."""
        is_attached_message = self.media_type in _ATTACHED_MESSAGE_TYPES
        if not self.is_multipart() or not (is_attached_message or self.media_type.startswith("multipart/")):
            return []
        children = cast("list[MimePart]", self.get_payload())
        # `email` ignores the transfer encoding of an attached message, and returns the base64 as its body.
        if is_attached_message and self.get_token("content-transfer-encoding") == "base64":
            with suppress(ValueError):
                chunks, _ = _read_chunks(b64decode(children[0]._restore_payload()), 0, self._state)
                return [_parse_chunks(chunks, MimePart(self._state, self.depth + 1), self._state)]
            return []
        return children

    @property
    def is_unterminated(self) -> bool:
        """Whether this is a multipart without its closing delimiter, as in a truncated message."""
        return self._has_defect(errors.CloseBoundaryNotFoundDefect)

    def get_raw_headers(self, *names: str) -> list[str]:
        """Return the unfolded but undecoded values of the fields `names`."""
        return [_unfold(value) for name in names if name in self.headers for value in self.headers[name]]

    def get_header(self, name: str) -> str:
        """Return the first decoded value of the field `name`, or an empty string."""
        return decode_header_value(self.headers[name][0]) if name in self.headers else ""

    def get_token(self, name: str) -> str:
        """Return the value of the field `name` in lower case, without its parameters."""
        token = _TOKEN.match(self.headers[name][0]) if name in self.headers else None
        return token[0].lower() if token else ""

    def decode_filename(self) -> str:
        """Return the decoded file name, or an empty string."""
        return self._decode_parameter("content-disposition", "filename") or self._decode_parameter(
            "content-type", "name"
        )

    def decode_body(self) -> tuple[str, bool]:
        """Return the body as text, and whether its transfer encoding is corrupt."""
        if not self.is_multipart():
            self.set_payload(self._restore_payload())
        content = cast("bytes | None", self.get_payload(decode=True)) or b""
        # `email` returns base64 undecoded if it ends one character after a group of four, as a prefix may.
        if self._has_defect(errors.InvalidBase64LengthDefect):
            try:
                content = b64decode(content[:-1], validate=True)
            except ValueError:
                return "", True
        text = decode_text(content, self._decode_parameter("content-type", "charset"))
        return text, self._has_defect(errors.InvalidBase64CharactersDefect)

    def _restore_payload(self) -> str:
        """Return the undecoded body, without the padding after soft line breaks that `email` keeps (RFC 2045, 6.7)."""
        payload = self._state.elided_lines.restore(self._payload) if isinstance(self._payload, str) else ""
        is_quoted_printable = self.get_token("content-transfer-encoding") == "quoted-printable"
        return _PADDED_SOFT_BREAK.sub("=", payload) if is_quoted_printable else payload

    def _decode_parameter(self, field_name: str, parameter_name: str) -> str:
        """Return the parameter `parameter_name` of the field `field_name`, or an empty string."""
        value = self.get(field_name, "")
        decode = _decode_short_parameter if len(value) <= _MAX_CACHED_VALUE_LENGTH else _decode_parameter
        return decode(value, parameter_name)

    def _has_defect(self, defect_type: type[errors.MessageDefect]) -> bool:
        return any(isinstance(defect, defect_type) for defect in self.defects)


def parse_mime(raw: bytes) -> MimePart:
    """Return the part tree of the message `raw`. Raise UnreadableMessageError past a limit."""
    header_length = get_header_length(raw)
    if header_length >= PREFIX_SIZE:
        raise UnreadableMessageError(f"the message's header is longer than {PREFIX_SIZE // 1024} kB")
    state = _ParseState()
    root = MimePart(state, 0, split_header(raw[:header_length]))
    chunks, root.is_truncated = _read_chunks(raw, header_length, state)
    if root.get_content_maintype() in _COMPOSITE_TYPES:
        return _parse_chunks(chunks, root, state)
    # The body of any other type has no structure, and follows the blank line.
    root.set_payload("".join(chunks).partition("\n")[2])
    return root


def _read_chunks(raw: bytes, offset: int, state: _ParseState) -> tuple[list[str], bool]:
    """Return `raw` from `offset` as text, and whether LINE_LIMIT truncated it. Its lines are added to `state`."""
    chunks = []
    while offset < len(raw) and state.line_count < LINE_LIMIT:
        chunk = raw[offset : (offset := offset + _CHUNK_SIZE)]
        # A message of one chunk cannot reach the limit, even with its attached messages, and counting is slow.
        if state.line_count or len(raw) > _CHUNK_SIZE:
            state.line_count += max(chunk.count(b"\n"), chunk.count(b"\r"))
        chunks.append(chunk.decode("ascii", "surrogateescape"))
    return chunks, offset < len(raw)


def _parse_chunks(chunks: list[str], root: MimePart, state: _ParseState) -> MimePart:
    """Return `root` after `email` has added the header fields and the parts in `chunks` to it."""
    unused_parts = [root]
    parser = FeedParser(lambda: unused_parts.pop() if unused_parts else MimePart(state, 0))
    try:
        for chunk in chunks:
            parser.feed(state.elided_lines.elide(chunk))
        return parser.close()
    except (TypeError, ValueError) as error:
        raise UnreadableMessageError("the message has an invalid boundary parameter") from error


def _decode_parameter(field_value: str, parameter_name: str) -> str:
    """Return the parameter `parameter_name` in `field_value`, decoded from RFC 2231 or RFC 2047."""
    part = MimePart(_ParseState(), 0, [("field", field_value)])
    try:
        value = part.get_param(parameter_name, "", "field")
    except TypeError, ValueError:  # The continuation numbers are inconsistent or too long.
        return ""
    if isinstance(value, tuple):
        return decode_text(value[2].encode("latin-1", "surrogateescape"), value[0] or "")
    return decode_header_value(value[: 2 * FIELD_LIMIT])


_decode_short_parameter = lru_cache(maxsize=64)(_decode_parameter)  # Most text parts have the same Content-Type.


def _unfold(value: str) -> str:
    """Return the header `value` on one line, without surrounding whitespace."""
    return (_FOLD.sub(" ", value) if "\n" in value else value).strip(" \t\r")


def decode_header_value(value: str) -> str:
    return decode_header_text(_unfold(value))
