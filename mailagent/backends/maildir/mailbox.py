"""The Maildir back end. Other programs modify the files concurrently and without locks."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from threading import Event
from time import monotonic
from weakref import WeakSet

from mailagent.backends.base import Folder, MessageSummary, MoveResult, Scan
from mailagent.backends.diagnostics import Diagnostic, report_ok, report_problem
from mailagent.backends.maildir import content, creation, delivery, files, junk_transit
from mailagent.backends.maildir.diagnostics import check_permissions
from mailagent.backends.maildir.keywords import read_keywords, translate_flag_letters
from mailagent.backends.maildir.layout import find_folders, infer_roles
from mailagent.backends.names import parse_flags, resolve_targets, split_folder_name
from mailagent.domain.folders import INBOX, FolderRole
from mailagent.domain.limits import READ_LIMIT
from mailagent.domain.message import Flags, MessageLocation
from mailagent.errors import MailboxError, RefusedError
from mailagent.parsing.fingerprint import compute_fingerprint

UID_VALIDITY = "maildir-2"
"""A file name is never reused, so this changes only with the way that uids and fingerprints are derived."""
_LEGACY_UID_VALIDITY = "maildir"
"""Its uids included an info after ";" or "!". Each of them identifies the same file as today, or none."""
POLL_INTERVAL_SECONDS = 0.2
MAX_POLLS_PER_SECOND = 250
"""For all mailboxes of the process. Most of a poll's cost is waking its thread."""
_FLAG_NAMES_BY_LETTER = {"S": r"\Seen", "R": r"\Answered", "F": r"\Flagged", "T": r"\Deleted"}
_watched_mailboxes = WeakSet[object]()


class MaildirMailbox:
    def __init__(self, root: Path) -> None:
        self.identity = str(root)
        self._root = root
        self._directories: dict[str, Path] = {}
        self._last_listing: tuple[Path, dict[str, str]] = (root, {})
        self._inbox_listing: tuple[str, dict[str, str]] = ("", {})
        """The cursor and paths of the last inbox scan, so that a new message does not cost a stat of every file."""
        self._watched_token = ""

    def check(self) -> tuple[list[Diagnostic], list[Folder]]:
        try:
            folders = self.list_folders()
        except MailboxError as error:
            fix = "Set maildir to the directory that holds all your mail folders."
            return [report_problem("connection", error, fix)], []
        names = [folder.name for folder in folders if folder.role in (FolderRole.INBOX, FolderRole.USER)]
        diagnostics = check_permissions({name: self._directories[name] for name in names})
        return [report_ok("connection", f"{self._root} is a Maildir"), *diagnostics], folders

    def list_folders(self) -> list[Folder]:
        roles = infer_roles(list(self._find_folders()))
        return [Folder(name, role, _try_get_change_token(self._directories[name])) for name, role in roles.items()]

    def check_folder_name(self, name: str) -> None:
        with _translate_errors(RefusedError, f"create the folder {name!r}"):
            creation.resolve_directory(self._root, self._find_folders(), split_folder_name(name))

    def create_folder(self, name: str) -> None:
        levels = split_folder_name(name)
        with _translate_errors(RefusedError, f"create the folder {name!r}"):
            creation.create_folder(self._root, self._find_folders(), levels)

    def scan_folder(self, folder: str, cursor: str | None = None) -> Scan:
        directory = self._get_directory(folder)
        with _translate_errors(RefusedError, f"list {folder}"):
            change_token = files.get_change_token(directory)
            previous_token, _, count = (cursor or "").partition(" ")
            if change_token == previous_token and count.isdecimal():
                return Scan(UID_VALIDITY, f"{change_token} {count}", {}, is_complete=False, count=int(count))
            paths = self._list_messages(directory)
            get_flags = _create_flag_parser(directory)
            previous_paths = self._inbox_listing[1] if folder == INBOX and cursor == self._inbox_listing[0] else {}
            changed_uids = [uid for uid, path in paths.items() if previous_paths.get(uid) != path]
            changed_uids.sort(key=lambda uid: (_get_mtime(f"{directory}/{paths[uid]}"), uid))
        # Under _LEGACY_UID_VALIDITY compressed files had no distinct fingerprint, so they would count as new mail.
        is_upgrade = folder == INBOX and bool(cursor) and not previous_token.endswith(files.CHANGE_TOKEN_SUFFIX)
        compression_by_uid = (
            self._apply_to_files(folder, UID_VALIDITY, changed_uids, content.is_compressed, skip_unreadable=True)
            if is_upgrade
            else ()
        )
        reappeared_uids = frozenset(uid for uid, is_compressed in compression_by_uid if is_compressed)
        cursor = f"{change_token} {len(paths)}"
        if folder == INBOX:
            self._inbox_listing = (cursor, paths)
        flags = {uid: get_flags(paths[uid]) for uid in changed_uids}
        return Scan(
            UID_VALIDITY,
            cursor,
            flags,
            is_complete=not previous_paths,
            count=len(paths),
            reappeared_uids=reappeared_uids,
        )

    def fetch_summaries(self, folder: str, uid_validity: str, uids: Sequence[str]) -> Iterator[MessageSummary]:
        for uid, (header, received_at) in self._apply_to_files(
            folder, uid_validity, uids, _read_header_and_mtime, skip_unreadable=True
        ):
            yield MessageSummary(uid, compute_fingerprint(header), received_at)

    def fetch_contents(
        self, folder: str, uid_validity: str, uids: Sequence[str], whole: bool = False
    ) -> Iterator[tuple[str, bytes]]:
        read_file = partial(content.read_message, size=None if whole else READ_LIMIT)
        return self._apply_to_files(folder, uid_validity, uids, read_file, skip_unreadable=True)

    def fetch_flags(self, folder: str, uid_validity: str, uids: Sequence[str]) -> dict[str, Flags]:
        def read_current_flags(path: Path) -> Flags:
            path.stat()
            return get_flags(path.name)

        with _translate_errors(RefusedError, f"read the flags in {folder}"):
            get_flags = _create_flag_parser(self._get_directory(folder))
            return dict(self._apply_to_files(folder, uid_validity, uids, read_current_flags))

    def find_moved_from_junk(
        self, junk_folders: Collection[str], uids: Collection[str], inbox_scanned_at: float, junk_removal_at: float
    ) -> set[str]:
        with _translate_errors(MailboxError, "read file times"):
            return junk_transit.find_moved_from_junk(self._root, junk_folders, uids, inbox_scanned_at, junk_removal_at)

    def move_messages(self, folder: str, uid_validity: str, targets: Mapping[str, str]) -> dict[str, MoveResult]:
        directories, refusals = resolve_targets(folder, targets, self._get_directory)
        results: dict[str, MoveResult] = dict.fromkeys(targets) | refusals
        changed_directories = set()
        for uid, target in ((uid, target) for uid, target in targets.items() if uid not in refusals):
            source = MessageLocation(folder, uid_validity, uid)
            try:
                with _translate_errors(RefusedError, f"move a message to {target}"):
                    new_path = self._apply_to_file(source, partial(_move_into, directories[target]))
            except RefusedError as error:
                results[uid] = error
                continue
            if new_path:
                results[uid] = MessageLocation(target, UID_VALIDITY, files.parse_uid(new_path.name))
                changed_directories.add(new_path.parent)
        with _translate_errors(MailboxError, "move messages"):
            for directory in changed_directories:
                files.fsync_directory(directory)
        return results

    def finish_move(self, source: MessageLocation) -> bool:
        return False  # A rename is atomic.

    def append(self, folder: str, raw: bytes) -> MessageLocation | None:
        directory = self._get_directory(folder)
        with _translate_errors(RefusedError, f"store a message in {folder}"):
            name = delivery.store_message(self._root, directory, raw)
        with _translate_errors(MailboxError, f"store a message in {folder}"):
            files.fsync_directory(directory / "new")
        return MessageLocation(folder, UID_VALIDITY, name)

    def set_flagged(self, location: MessageLocation) -> None:
        def add_flag(path: Path) -> Path:
            directories = dict.fromkeys([path.parent.parent, *self._directories.values()])
            separator = files.get_info_separator(path.name) or files.detect_info_separator(directories)
            name = files.replace_flag_letters(path.name, files.parse_flag_letters(path.name) + "F", separator)
            return path.rename(files.ensure_subdirectory(path.parent.parent, "cur") / name)

        with _translate_errors(RefusedError, f"flag a message in {location.folder}"):
            self._apply_to_file(location, add_flag)

    def wait_for_change(self, seconds: float, stop: Event) -> bool:
        deadline = monotonic() + seconds
        inbox = self._get_directory(INBOX)
        _watched_mailboxes.add(self)
        while not stop.wait(max(0, min(_get_poll_interval(), deadline - monotonic()))):
            with _translate_errors(MailboxError, "watch the inbox"):
                previous_token, self._watched_token = self._watched_token, files.get_change_token(inbox)
            if previous_token != self._watched_token:
                return True
            if monotonic() >= deadline:
                break
        return False

    def close(self) -> None:
        _watched_mailboxes.discard(self)
        self._last_listing, self._inbox_listing = (self._root, {}), ("", {})

    def _find_folders(self) -> dict[str, Path]:
        with _translate_errors(MailboxError, "read the Maildir"):
            self._directories = find_folders(self._root)
        return self._directories

    def _get_directory(self, folder: str) -> Path:
        directory = self._directories.get(folder)
        if directory is None or not _try_get_change_token(directory):
            directory = self._find_folders().get(folder)
        if directory is None:
            raise RefusedError(f"{self._root} has no folder {folder}")
        return directory

    def _list_messages(self, directory: Path) -> dict[str, str]:
        self._last_listing = (directory, files.list_messages(directory))
        return self._last_listing[1]

    def _apply_to_file[Result](self, location: MessageLocation, action: Callable[[Path], Result]) -> Result | None:
        return dict(self._apply_to_files(location.folder, location.uid_validity, [location.uid], action)).get(
            location.uid
        )

    def _apply_to_files[Result](
        self,
        folder: str,
        uid_validity: str,
        uids: Sequence[str],
        action: Callable[[Path], Result],
        skip_unreadable: bool = False,
    ) -> Iterator[tuple[str, Result]]:
        """Yield each of `uids` that still exists with the result of `action`, retrying files renamed concurrently."""
        if uid_validity not in (UID_VALIDITY, _LEGACY_UID_VALIDITY):
            raise RefusedError(f"the messages of {folder} have been renumbered")
        directory = self._get_directory(folder)
        paths = self._last_listing[1] if self._last_listing[0] == directory else {}
        for attempt in range(3):
            missing_uids = []
            for uid in uids:
                try:
                    yield uid, action(directory / paths[uid])
                except KeyError, FileNotFoundError:
                    missing_uids.append(uid)
                except OSError:
                    if not skip_unreadable:
                        raise
            if not missing_uids or attempt == 2:
                return
            with _translate_errors(RefusedError, f"list {folder}"):
                paths = self._list_messages(directory)
            uids = [uid for uid in missing_uids if uid in paths]


@contextmanager
def _translate_errors(error_type: type[MailboxError], action: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        path_suffix = f" ({error.filename})" if error.filename else ""
        raise error_type(f"cannot {action}: {error.strerror}{path_suffix}") from None


def _get_poll_interval() -> float:
    return max(POLL_INTERVAL_SECONDS, len(_watched_mailboxes) / MAX_POLLS_PER_SECOND)


def _try_get_change_token(directory: Path) -> str:
    with suppress(OSError):
        return files.get_change_token(directory)
    return ""


def _get_mtime(path: str) -> float:
    with suppress(FileNotFoundError):
        return os.stat(path).st_mtime  # noqa: PTH116 - a Path for each message of a large folder costs more than this
    return float("inf")


def _create_flag_parser(directory: Path) -> Callable[[str], Flags]:
    names = _FLAG_NAMES_BY_LETTER | read_keywords(directory)
    return lambda path: parse_flags(names.get(letter, "") for letter in files.parse_flag_letters(path))


def _read_header_and_mtime(path: Path) -> tuple[bytes, float]:
    return content.read_header(path), path.stat().st_mtime


def _move_into(target: Path, path: Path) -> Path:
    """Move `path` into `target` by one atomic rename, which is safe against concurrent moves."""
    name = files.generate_unique_name(path.name)
    if separator := files.get_info_separator(path.name):
        name = files.replace_flag_letters(
            name, translate_flag_letters(files.parse_flag_letters(path.name), path.parent.parent, target), separator
        )
    return path.rename(files.ensure_subdirectory(target, path.parent.name) / name)
