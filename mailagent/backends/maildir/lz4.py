"""Read Dovecot's LZ4 container: a header, then LZ4 blocks that each follow their length. It has no checksum."""

from io import BufferedReader, RawIOBase
from typing import Any, BinaryIO

lazy import cramjam

MAGIC_NUMBER = b"Dovecot-LZ4\x0d\x2a\x9b\xc5"
_LENGTH_SIZE = 4
_BLOCK_SIZE_LIMIT = 1 << 20
"""Dovecot writes blocks of 64 kB, and reads blocks of up to this size."""


class _BlockReader(RawIOBase):
    """The decompressed content of `file`. It holds one block at a time."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._position = file, 0
        self._read_exactly(len(MAGIC_NUMBER) + _LENGTH_SIZE)
        self._block = memoryview(bytearray(_BLOCK_SIZE_LIMIT))
        self._unread = self._block[:0]

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        if not self._unread:
            self._unread = self._decompress_block()
        size = min(len(buffer), len(self._unread))
        buffer[:size], self._unread = self._unread[:size], self._unread[size:]
        self._position += size
        return size

    def _decompress_block(self) -> memoryview:
        """Return the content of the next block, which is empty only at the end of the file."""
        if not (first_byte := self._file.read(1)):
            return self._block[:0]
        length = int.from_bytes(first_byte + self._read_exactly(_LENGTH_SIZE - 1))
        if length > _BLOCK_SIZE_LIMIT:
            raise ValueError(f"a block of {length} bytes exceeds {_BLOCK_SIZE_LIMIT}")
        size = cramjam.lz4.decompress_block_into(self._read_exactly(length), self._block, output_len=len(self._block))
        if not size:
            raise ValueError("a block is empty")
        return self._block[:size]

    def _read_exactly(self, size: int) -> bytes:
        if len(content := self._file.read(size)) < size:
            raise EOFError("the file is truncated")
        return content


def open_stream(file: BinaryIO) -> BufferedReader:
    """Return a stream of the decompressed content of `file`, which starts with MAGIC_NUMBER."""
    return BufferedReader(_BlockReader(file))
