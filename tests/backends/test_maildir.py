"""Maildirs written by other programs."""

import os
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from mailagent.backends.maildir.mailbox import MAX_POLLS_PER_SECOND, POLL_INTERVAL_SECONDS, MaildirMailbox
from mailagent.domain.folders import FolderRole
from mailagent.domain.message import Flags
from mailagent.errors import MailboxError, RefusedError
from tests.support.mail_clients import FLAGGED, make_message
from tests.support.mailbox_queries import get_roles, list_contents, list_locations, move_message


def create_maildir(root, *folders, parts=("cur", "new", "tmp")):
    for folder in folders:
        for part in parts:
            (root / folder / part).mkdir(parents=True)
    return MaildirMailbox(root)


def list_file_names(directory):
    return sorted(str(path.relative_to(directory)) for path in directory.glob("*/*"))


@pytest.mark.parametrize(
    ("directories", "topics", "trash"),
    [
        (["", ".Work", ".Work.Tax", ".Re&AOc-us", ".Trash.Old"], ["Reçus", "Work", "Work/Tax"], ["Trash/Old"]),
        (["", ".INBOX.Work", ".INBOX.Trash"], ["INBOX/Work"], ["INBOX/Trash"]),
        (["Inbox", "Work/Tax", "Work/new", "Reçus", "[Gmail]/Bin"], ["Reçus", "Work/Tax", "Work/new"], ["[Gmail]/Bin"]),
        (["INBOX", "Work", "Work/.Tax", "Trash/.Old"], ["Work", "Work/Tax"], ["Trash/Old"]),
        (["INBOX", "Work.Tax", "archive.org", "[Gmail].Bin"], ["Work.Tax", "archive.org"], ["[Gmail].Bin"]),
        (["INBOX", "INBOX.Work", "INBOX.Trash", "INBOX.Trash.Old"], ["INBOX.Work"], ["INBOX.Trash", "INBOX.Trash.Old"]),
        (["", "INBOX", "Work", ".git/objects", "..DOVECOT-TRASHED"], ["Work"], []),
    ],
    ids=["maildir++", "prefixed", "verbatim", "legacy", "offlineimap", "offlineimap-courier", "clutter"],
)
def test_each_layout_is_recognized(tmp_path, directories, topics, trash):
    roles = get_roles(create_maildir(tmp_path, *directories))
    assert sorted(name for name, role in roles.items() if role is FolderRole.USER) == topics
    assert sorted(name for name, role in roles.items() if role is FolderRole.TRASH) == trash
    assert len(roles) == 1 + len(topics) + len(trash)


def test_directory_of_several_accounts_is_rejected(tmp_path):
    with pytest.raises(MailboxError, match="is no Maildir"):
        create_maildir(tmp_path, "home/INBOX", "work/INBOX").list_folders()


def test_symlinks_missing_subdirectories_and_unrelated_files_are_tolerated(tmp_path):
    mailbox = create_maildir(tmp_path, "INBOX", "Work", parts=["new"])
    (tmp_path / "Alias").symlink_to("Work")
    (tmp_path / "Work/Loop").symlink_to("..")
    (tmp_path / "INBOX/new/.DS_Store").write_text("clutter")
    (tmp_path / "INBOX/new/directory").mkdir()
    Path(os.fsdecode(bytes(tmp_path) + b"/INBOX/new/1.caf\xe9")).write_bytes(raw := make_message())
    assert sorted(get_roles(mailbox)) == ["INBOX", "Work"]
    mailbox.set_flagged(move_message(mailbox, list_locations(mailbox)[0], "Work"))
    assert (list_contents(mailbox), list_contents(mailbox, "Work")) == ([], [raw])


def test_synchronizer_rename_keeps_the_uid_and_move_drops_its_fields(tmp_path):
    mailbox = create_maildir(tmp_path, "INBOX", "Work")
    (tmp_path / "INBOX/new/17.1_2.host,S=9").write_bytes(make_message())
    (location,) = list_locations(mailbox)
    (tmp_path / "INBOX/new/17.1_2.host,S=9").rename(tmp_path / "INBOX/cur/17.1_2.host,S=9,U=41,FMD5=7e33:2,FP")
    assert mailbox.fetch_flags("INBOX", location.uid_validity, [location.uid]) == {location.uid: Flags.FLAGGED}
    move_message(mailbox, location, "Work")
    (name,) = list_file_names(tmp_path / "Work")
    assert name.startswith("cur/") and name.endswith(".mailagent,S=9:2,FP")


def test_dovecot_s_keywords_keep_their_meaning_in_another_folder(tmp_path):
    mailbox = create_maildir(tmp_path, "", ".Work")
    (tmp_path / "dovecot-keywords").write_text("0 $NotJunk\n1 todo\n")
    (tmp_path / ".Work/dovecot-keywords").write_text("0 todo\n")
    (tmp_path / "cur/1:2,a").write_bytes(make_message())
    (tmp_path / ".Work/dovecot-uidlist.lock").touch()
    with pytest.raises(RefusedError):
        move_message(mailbox, list_locations(mailbox)[0], "Work")
    (tmp_path / ".Work/dovecot-uidlist.lock").unlink()
    move_message(mailbox, list_locations(mailbox)[0], "Work")
    assert list(mailbox.scan_folder("Work").flags.values()) == [Flags.NOT_JUNK]
    assert (tmp_path / ".Work/dovecot-keywords").read_text() == "0 todo\n1 $NotJunk\n"


def test_filing_in_the_maildir_of_a_running_dovecot_shows_over_imap(make_account):
    account = make_account("courier")
    account.mail_client.create_folder("Work/Reçus")
    raw = account.mail_client.deliver(make_message(), flags=[FLAGGED], received_at=1_600_000_000)
    mailbox = MaildirMailbox(account.server.directory / "home" / account.user / "Maildir")
    move_message(mailbox, list_locations(mailbox)[0], "Work/Reçus")
    filed = account.mail_client.find(raw, "Work/Reçus")
    assert (account.mail_client.list_contents(), filed.flags, filed.received_at) == ([], {FLAGGED}, 1_600_000_000)


@pytest.mark.parametrize("style", ["Verbatim", "Legacy", "Maildir++"])
def test_mbsync_propagates_a_filing_to_the_server_and_a_drag_back(make_account, make_harness, tmp_path, style):
    remote, root = make_account("sdbox"), tmp_path / "Mail"
    root.mkdir()
    path_settings = f"Inbox {root}" if style == "Maildir++" else f"Path {root}/\nInbox {root}/Inbox"
    (tmp_path / "mbsyncrc").write_text(
        f"IMAPStore far\nHost localhost\nPort {remote.server.port}\nSSLType IMAPS\nUser {remote.user}\n"
        f'PassCmd "cat {remote.settings["password_file"]}"\nCertificateFile {remote.server.ca_file}\n\n'
        f"MaildirStore near\n{path_settings}\nSubFolders {style}\n\n"
        "Channel all\nFar :far:\nNear :near:\nPatterns *\nCreate Near\nExpunge Both\nCopyArrivalDate yes\nSyncState *\n"
    )

    def synchronize_and_run():
        result = subprocess.run(["mbsync", "-c", tmp_path / "mbsyncrc", "-a"], capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        harness.run()

    harness = make_harness(remote, **dict.fromkeys(remote.settings) | {"maildir": root})
    harness.fill_folders({"Receipts": "Receipts", "Travel": "Travel", "Job/Work": "Work"})
    synchronize_and_run()
    raw = remote.mail_client.deliver(harness.make_confident_message("Work", "Job/Work"))
    synchronize_and_run()
    synchronize_and_run()
    (uploaded,) = [message for message in remote.mail_client.list_messages("Job/Work") if not message.flags]
    assert (remote.mail_client.list_messages(), harness.get_label(raw), harness.get_record(uploaded.raw).state) == (
        [],
        None,
        "filed",
    )
    remote.mail_client.drag(uploaded.raw, "Job/Work", "Travel")
    synchronize_and_run()
    assert harness.get_label(raw) == ("Travel", "correction")


def test_append_stores_unix_line_endings_with_sizes_and_updates_the_quota(make_account, connect):
    account = make_account("maildir")
    mailbox, quota_path = connect(account), account.mail_client.root / "maildirsize"
    mailbox.append("INBOX", b"A: b\r\n\r\n")
    assert not quota_path.exists()
    quota_path.write_text("1000S\n6 1\n")
    mailbox.append("Sent", b"A: b\r\n\r\nbare\nLF, bare\rCR\r\r\n")
    (stored,) = account.mail_client.list_messages("Sent")
    assert stored.handle.read_bytes() == b"A: b\n\nbare\nLF, bare\rCR\r\r\n"
    assert stored.handle.name.endswith(",S=25,W=28")
    assert quota_path.read_text() == "1000S\n6 1\n25 1\n"


def test_many_watched_maildirs_share_one_poll_rate(tmp_path):
    timeouts = []
    stop = SimpleNamespace(wait=lambda seconds: timeouts.append(seconds) or True)
    mailboxes = [create_maildir(tmp_path, "."), *(MaildirMailbox(tmp_path) for _ in range(MAX_POLLS_PER_SECOND))]
    for mailbox in mailboxes:
        mailbox.wait_for_change(60, stop)
    assert timeouts[-1] > 1
    for mailbox in mailboxes:
        mailbox.close()
    mailboxes[0].wait_for_change(60, stop)
    assert timeouts[-1] == POLL_INTERVAL_SECONDS
