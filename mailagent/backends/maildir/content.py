"""Read a message file, which Dovecot may have compressed. An unreadable file raises OSError."""

import errno
import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from io import BufferedIOBase
from pathlib import Path

from mailagent.backends.maildir import lz4
from mailagent.domain.limits import PREFIX_SIZE

DECOMPRESSED_SIZE_LIMIT = 256 << 20
"""Bytes. Exchange, which allows the largest messages, stops at 150 MB."""
_CHUNK_SIZE = 1 << 20
_HEADER_CHUNK_SIZE = 1 << 14
# Each group but lz4 names a module in `compression`. These are optional in a Python build, so they load on use.
_MAGIC_NUMBER = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<bz2>BZh[1-9]1AY&SY)|(?P<lzma>\xfd7zXZ\0)|(?P<zstd>\x28\xb5\x2f\xfd)"
    rb"|(?P<lz4>%s)" % re.escape(lz4.MAGIC_NUMBER)
)
_MAGIC_NUMBER_SIZE = len(lz4.MAGIC_NUMBER)


def is_compressed(path: Path) -> bool:
    with path.open("rb", buffering=0) as file:
        return bool(_MAGIC_NUMBER.match(file.read(_MAGIC_NUMBER_SIZE)))


def read_header(path: Path) -> bytes:
    """Return a prefix of the message that contains its header, or its first PREFIX_SIZE bytes."""
    with _open_message(path) as (stream, _):
        prefix = stream.read(_HEADER_CHUNK_SIZE)
        while b"\n\n" not in prefix and b"\n\r\n" not in prefix:
            if not (chunk := stream.read(max(0, min(len(prefix), PREFIX_SIZE - len(prefix))))):
                break
            prefix += chunk
        return prefix


def read_message(path: Path, size: int | None) -> bytes:
    """Return the first `size` bytes of the message, or all of it if `size` is None.

    A compressed file is decompressed to its end in either case, because its checksum is there.
    """
    with _open_message(path) as (stream, is_decompressing):
        if not is_decompressing:
            return stream.read(size)
        content = bytearray()
        while chunk := stream.read(_CHUNK_SIZE):
            if stream.tell() > DECOMPRESSED_SIZE_LIMIT:
                raise OSError(errno.EFBIG, f"the content exceeds {DECOMPRESSED_SIZE_LIMIT} bytes")
            content += chunk if size is None else chunk[: size - len(content)]
        return bytes(content)


@contextmanager
def _open_message(path: Path) -> Iterator[tuple[BufferedIOBase, bool]]:
    """Yield the stream of the message, and whether it decompresses the file."""
    with path.open("rb") as file:
        if not (match := _MAGIC_NUMBER.match(file.peek(_MAGIC_NUMBER_SIZE))):
            yield file, False
            return
        try:
            open_stream = lz4.open_stream if match["lz4"] else import_module(f"compression.{match.lastgroup}").open
            with open_stream(file) as stream:
                yield stream, True
        except Exception as error:  # The codecs' exceptions have no narrower common base class.
            raise OSError(errno.EBADMSG, f"cannot decompress with {match.lastgroup}: {error}", str(path)) from error
