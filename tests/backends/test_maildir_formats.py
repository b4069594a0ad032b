"""Info separators, compressed files and locks of a Maildir."""

import os
import re
from compression import bz2, gzip, lzma, zstd

import cramjam
import pytest

from mailagent.backends.maildir import content, files
from mailagent.backends.maildir import mailbox as mailbox_module
from mailagent.domain.message import Flags
from mailagent.parsing.fingerprint import compute_fingerprint
from tests.backends.test_maildir import create_maildir, list_file_names
from tests.support.mail_clients import make_message
from tests.support.mailbox_queries import list_contents, list_locations, list_summaries, move_message

SIZE_LIMIT = 100_000
each_separator = pytest.mark.parametrize("separator", ":;!")
LZ4_HEADER = b"Dovecot-LZ4\r*\x9b\xc5\0\1\0\0"


class DovecotLz4:
    @staticmethod
    def compress(raw):
        chunks = (raw[offset : offset + 2**16] for offset in range(0, len(raw), 2**16))
        blocks = (bytes(cramjam.lz4.compress_block(chunk, store_size=False)) for chunk in chunks)
        return LZ4_HEADER + b"".join(len(block).to_bytes(4) + block for block in blocks)


each_codec = pytest.mark.parametrize("codec", [gzip, bz2, lzma, zstd, DovecotLz4], ids=lambda codec: codec.__name__)


@each_separator
@pytest.mark.parametrize("unique_name", ["1.a.h", "1.a.h,U=4", "1.a!b;c,S=9,U=4"])
def test_flags_are_read_set_and_moved_with_each_separator(tmp_path, separator, unique_name):
    mailbox = create_maildir(tmp_path, "INBOX", "Work")
    (tmp_path / f"INBOX/cur/{unique_name}{separator}2,RS").write_bytes(make_message())
    (location,) = list_locations(mailbox)
    mailbox.set_flagged(location)
    assert list_file_names(tmp_path / "INBOX") == [f"cur/{unique_name}{separator}2,FRS"]
    assert mailbox.scan_folder("INBOX").flags == {location.uid: Flags.SEEN | Flags.ANSWERED | Flags.FLAGGED}
    move_message(mailbox, location, "Work")
    (name,) = list_file_names(tmp_path / "Work")
    assert re.fullmatch(rf"cur/[\w.]+(,S=9)?{separator}2,FRS", name)


@each_separator
def test_a_delivered_message_is_flagged_with_the_separator_of_the_maildir(tmp_path, separator):
    mailbox = create_maildir(tmp_path, "INBOX", "Work", "Travel")
    (tmp_path / f"Travel/cur/1{separator}2,S").write_bytes(make_message())
    location = mailbox.append("Work", make_message())
    mailbox.set_flagged(location)
    assert list_file_names(tmp_path / "Work") == [f"cur/{location.uid}{separator}2,F"]


def test_two_infos_in_one_name_are_merged(tmp_path):
    mailbox = create_maildir(tmp_path, "INBOX", "Work")
    (tmp_path / "INBOX/cur/1;2,S:2,F").write_bytes(make_message())
    move_message(mailbox, list_locations(mailbox)[0], "Work")
    assert list_file_names(tmp_path / "Work")[0].endswith(".mailagent;2,FS")


@each_codec
def test_a_compressed_file_is_read_and_moved_unchanged(tmp_path, monkeypatch, codec):
    monkeypatch.setattr(mailbox_module, "READ_LIMIT", SIZE_LIMIT)
    mailbox, raw = create_maildir(tmp_path, "INBOX", "Work"), make_message(body="x" * SIZE_LIMIT)
    (tmp_path / "INBOX/new/1").write_bytes(compressed := codec.compress(raw))
    assert list_contents(mailbox) == [raw[:SIZE_LIMIT]]
    assert [summary.fingerprint for summary in list_summaries(mailbox)] == [compute_fingerprint(raw)]
    location = move_message(mailbox, list_locations(mailbox)[0], "Work")
    assert list(mailbox.fetch_contents("Work", location.uid_validity, [location.uid], whole=True)) == [
        (location.uid, raw)
    ]
    assert (tmp_path / "Work/new" / location.uid).read_bytes() == compressed


@each_codec
def test_corrupt_or_oversized_file_is_skipped(tmp_path, monkeypatch, codec):
    monkeypatch.setattr(content, "DECOMPRESSED_SIZE_LIMIT", 2 * SIZE_LIMIT)
    mailbox, compressed = create_maildir(tmp_path, "INBOX"), codec.compress(make_message(body="x" * SIZE_LIMIT))
    (tmp_path / "INBOX/new/1.truncated").write_bytes(compressed[:-3])
    (tmp_path / "INBOX/new/2.corrupt").write_bytes(compressed[:20] + b"\xff" * 50)
    (tmp_path / "INBOX/new/3.oversized").write_bytes(codec.compress(make_message(body="x" * 2 * SIZE_LIMIT)))
    (tmp_path / "INBOX/new/4.valid").write_bytes(codec.compress(raw := make_message()))
    assert list_contents(mailbox) == [raw]


@pytest.mark.parametrize(
    ("blocks", "reason"),
    [(b"\0\0", "truncated"), (b"\xff" * 8, "exceeds"), (b"\0\0\0\1\0", "empty"), (b"\0\0\0\2\xff\xff", "")],
)
def test_invalid_lz4_block_raises_with_the_reason(tmp_path, blocks, reason):
    (path := tmp_path / "1").write_bytes(DovecotLz4.compress(make_message()) + blocks)
    with pytest.raises(OSError, match=f"cannot decompress with lz4: .*{reason}"):
        content.read_message(path, None)


def test_corrupt_file_stays_in_the_inbox(make_account, make_harness):
    harness = make_harness(make_account("maildir")).train()
    inbox = harness.mail_client.root / "new"
    (inbox / "1.damaged").write_bytes(gzip.compress(harness.make_confident_message("Work"))[:-3])
    (inbox / "2.valid").write_bytes(gzip.compress(harness.make_confident_message("Work")))
    harness.run()
    assert [path.name for path in inbox.iterdir()] == ["1.damaged"]


def test_legacy_uid_validity_makes_no_old_mail_new(make_account, make_harness, monkeypatch):
    harness = make_harness(make_account("maildir")).fill_folders()
    inbox = harness.mail_client.root / "new"
    old_messages = [harness.generate_message("Work") for _ in range(6)]
    for index, raw in enumerate(old_messages[:3]):
        (inbox / f"{index}.a,U=4;2,").write_bytes(raw)
    for index, raw in enumerate(old_messages[3:]):
        (inbox / f"{index}.b").write_bytes(gzip.compress(raw))
    old_names = sorted(inbox.iterdir())
    with monkeypatch.context() as patch:
        patch.setattr(mailbox_module, "UID_VALIDITY", "maildir")
        patch.setattr(files, "CHANGE_TOKEN_SUFFIX", "")
        patch.setattr(files, "_UNIQUE_NAME_END", re.compile(":"))
        patch.setattr(content, "_MAGIC_NUMBER", re.compile(rb"(?!)"))
        harness.run()
    labels = harness.get_labels()

    harness.file_message("Travel")

    assert sorted(inbox.iterdir()) == old_names
    assert [harness.get_record(raw).state for raw in old_messages] == ["backlog"] * 6
    assert harness.get_labels() == labels


@pytest.mark.parametrize(("target_keyword", "lock_time"), [("todo", None), ("other", 0), ("other", 4e9)])
def test_a_lock_blocks_no_move_if_it_is_stale_or_unneeded(tmp_path, target_keyword, lock_time):
    mailbox = create_maildir(tmp_path, "", ".Work")
    (tmp_path / "dovecot-keywords").write_text("0 todo\n")
    (tmp_path / ".Work/dovecot-keywords").write_text(f"0 {target_keyword}\n")
    (tmp_path / "cur/1:2,a").write_bytes(make_message())
    (lock := tmp_path / ".Work/dovecot-uidlist.lock").touch()
    if lock_time is not None:
        os.utime(lock, (lock_time, lock_time))
    move_message(mailbox, list_locations(mailbox)[0], "Work")
    assert list_file_names(tmp_path / ".Work")[0].endswith(":2,a" if lock_time is None else ":2,b")
    assert lock.exists() == (lock_time is None)
