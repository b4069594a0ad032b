"""Name and list the files of one Maildir folder, and detect changes to them."""

import os
import re
import secrets
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from time import time, time_ns

_UNSTABLE_PREFIX = "unstable"
CHANGE_TOKEN_SUFFIX = "-v2"
"""Changes with the mailbox's UID_VALIDITY, so that unmodified folders are scanned again too."""
# File timestamp resolution: a few milliseconds, or up to two seconds without fractional timestamps.
_TICK_NANOSECONDS = 50_000_000
_COARSE_TICK_NANOSECONDS = 2_100_000_000
# mbsync and offlineimap add the server's uid and folder to a name, at any time.
_SYNC_FIELDS = re.compile(r",(?:U|FMD5)=[^,]*")
_SIZE_FIELDS = re.compile(r",[SW]=\d+")
# Where a file system forbids ":", programs separate the info with ";" or "!".
_INFO = re.compile(r"([:;!])2,([A-Za-z0-9]*)")
_UNIQUE_NAME_END = re.compile(r":|[;!]2,")
_SEPARATOR_SAMPLE_SIZE = 100


def get_change_token(directory: Path) -> str:
    """Return a token derived from the timestamps of `directory`.

    A second change in the same clock tick leaves them unchanged, so the token is random until that tick has passed.
    """
    timestamps = []
    for subdirectory in ("new", "cur"):
        with suppress(FileNotFoundError):
            status = os.stat(f"{directory}/{subdirectory}")  # noqa: PTH116 - a Path costs more than the call
            timestamps += [status.st_mtime_ns, status.st_ctime_ns]
    if not timestamps:
        raise FileNotFoundError(2, "No such folder", str(directory))
    tick = _TICK_NANOSECONDS if any(timestamp % 1_000_000_000 for timestamp in timestamps) else _COARSE_TICK_NANOSECONDS
    if any(abs(time_ns() - timestamp) < tick for timestamp in timestamps):
        return f"{_UNSTABLE_PREFIX}-{secrets.token_hex(8)}{CHANGE_TOKEN_SUFFIX}"
    return "-".join(map(str, timestamps)) + CHANGE_TOKEN_SUFFIX


def list_messages(directory: Path) -> dict[str, str]:
    """Return by UID the path of each message, relative to `directory`."""
    change_token = get_change_token(directory)
    messages = _list_once(directory)
    if get_change_token(directory) == change_token:
        return messages
    # A listing can miss a file that is being renamed, as it is whenever its flags change.
    second_listing = _list_once(directory)
    return second_listing if messages.keys() <= second_listing.keys() else second_listing | _list_once(directory)


def parse_uid(name: str) -> str:
    unique_name = _strip_info(name)
    if "," in unique_name:
        unique_name = _SYNC_FIELDS.sub("", unique_name)
    return unique_name if unique_name.isascii() else os.fsencode(unique_name).decode("ascii", "backslashreplace")


def parse_flag_letters(path: str) -> str:
    """Return the flag letters. A program that assumed another separator may have appended a second info."""
    return "".join(flag_letters for _, flag_letters in _INFO.findall(path))


def replace_flag_letters(path: str, flag_letters: str, separator: str) -> str:
    return f"{_strip_info(path)}{separator}2,{''.join(sorted(set(flag_letters)))}"


def get_info_separator(name: str) -> str | None:
    return match[1] if (match := _INFO.search(name)) else None


def detect_info_separator(directories: Iterable[Path]) -> str:
    """Return the most frequent separator among the first files of `directories` that have one, or ":"."""
    names = chain.from_iterable(map(_iterate_file_names, directories))
    counts = Counter(islice(filter(None, map(get_info_separator, names)), _SEPARATOR_SAMPLE_SIZE))
    return max(counts, key=counts.__getitem__, default=":")


def generate_unique_name(previous_name: str = "") -> str:
    """Return an unused file name, so that a rename overwrites nothing.

    It keeps the size fields of `previous_name` but not its server UID, which mbsync would misread in another folder.
    """
    return f"{time():.0f}.R{secrets.token_hex(16)}.mailagent{''.join(_SIZE_FIELDS.findall(previous_name))}"


def ensure_subdirectory(directory: Path, subdirectory: str) -> Path:
    (directory / subdirectory).mkdir(mode=0o700, exist_ok=True)
    return directory / subdirectory


def fsync_directory(directory: Path) -> None:
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _strip_info(name: str) -> str:
    return _UNIQUE_NAME_END.split(name, maxsplit=1)[0]


def _iterate_file_names(directory: Path) -> Iterator[str]:
    for subdirectory in ("cur", "new"):
        with suppress(OSError), os.scandir(directory / subdirectory) as entries:
            yield from (entry.name for entry in entries)


def _list_once(directory: Path) -> dict[str, str]:
    messages: dict[str, str] = {}
    for subdirectory in ("new", "cur"):  # Files move from new to cur, so this order misses none.
        with suppress(FileNotFoundError), os.scandir(directory / subdirectory) as entries:
            names = sorted(entry.name for entry in entries if not entry.name.startswith(".") and entry.is_file())
            messages |= {parse_uid(name): f"{subdirectory}/{name}" for name in names}
    return messages
