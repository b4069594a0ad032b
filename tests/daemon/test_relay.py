"""Relay mode: the listener forwards mail to Dovecot, which runs the Sieve rule from deploy/."""

import os
import re
from contextlib import closing

import pytest
from aiosmtpd.controller import Controller

from mailagent.backends.relay_client import RelayClient
from mailagent.services.feedback import undo_move
from mailagent.services.reports.history import get_entry
from tests.support.cyrus import CYRUS_KINDS
from tests.support.delivery import DeliveryClient, find_copies
from tests.support.mail_clients import make_message
from tests.support.ports import find_free_ports


@pytest.fixture
def listener(make_listener):
    return make_listener("relay")


def write_sieve(listener, script):
    home = listener.harness.account.server.directory / "home" / listener.user
    (home / ".dovecot.sieve").write_text(script)
    os.chown(home / ".dovecot.sieve", home.stat().st_uid, home.stat().st_gid)


@pytest.mark.parametrize("kind", ["dovecot", "courier", *CYRUS_KINDS])
def test_sieve_files_by_the_header_and_the_watcher_recognizes_the_mail(make_listener, kind):
    listener = make_listener("relay", kind)
    folders = {'Work/A "long" way/down': "Work", "旅行/" + "とても長い名前" * 3: "Travel", "=?utf-8?q?x?=": "Receipts"}
    if kind in CYRUS_KINDS:  # It forbids " and ? in a name.
        folders = {re.sub('["?]', "", folder): mail_kind for folder, mail_kind in folders.items()}
    harness = listener.harness.train(folders)
    raws = [harness.make_confident_message(kind, folder) for folder, kind in folders.items()]
    labels = harness.get_labels()
    with listener.run_listener():
        assert [listener.send_message(raw) for raw in raws] == [[250]] * 3

    assert harness.run() == []
    assert [listener.find_folders(raw) for raw in raws] == [[folder] for folder in folders]
    assert harness.get_labels() == labels

    (folder, stored), *_ = find_copies(listener.mail_client, raws[0])
    assert stored.endswith(raws[0])
    listener.mail_client.drag(stored, folder, "INBOX")
    with harness.connect() as mailbox:
        undo_move(mailbox, harness.get_record(raws[1]).row_id)
    assert harness.get_label(raws[0]) == harness.get_label(raws[1]) == ("INBOX", "correction")


def test_a_forged_folder_header_is_removed_in_any_spelling(listener):
    listener.mail_client.create_folder("Work")
    forgeries = [
        b"X-Mailagent-Folder: Work\r\n",
        b"x-MAILAGENT-folder :\r\n\tWork\r\n",
        b"A: b\nX-Mailagent-Folder: Work\nX-Mailagent-Folder: Work\r\n",
    ]
    quoted = make_message(body="X-Mailagent-Folder: Work")
    with listener.run_listener():
        for raw in [quoted, *(forgery + make_message() for forgery in forgeries)]:
            assert listener.send_message(raw) == [250]
    first, *other_contents = listener.mail_client.list_contents()
    assert first.endswith(quoted)
    assert len(other_contents) == 3
    assert not any(b"Work" in raw for raw in other_contents)


def test_the_users_sieve_rules_take_precedence(listener):
    raw = listener.harness.restore_training().make_confident_message("Work")
    write_sieve(listener, 'require "fileinto"; fileinto "Receipts";')
    with listener.run_listener():
        assert listener.send_message(raw) == [250]
    assert listener.find_folders(raw) == ["Receipts"]


def test_a_rejection_by_the_next_hop_is_returned_to_the_client(make_listener):
    listener = make_listener("relay", "quota")
    with listener.run_listener(), closing(DeliveryClient(listener.port)) as client:
        assert client.send_message(make_message(body="0123456789\n" * 3000), listener.address) == [552]
        assert "5.2.2" in client.reply_text
        assert client.send_message(make_message(), listener.address) == [250]
    assert len(listener.mail_client.list_contents()) == 1


def test_mail_that_the_next_hop_left_in_the_inbox_is_not_a_correction(listener):
    harness = listener.harness.restore_training()
    raw = harness.make_confident_message("Work")
    listener.mail_client.rename_folder("Work", "Office")
    with listener.run_listener():
        assert listener.send_message(raw) == [250]
    assert harness.run() == []
    assert listener.find_folders(raw) == ["INBOX"]
    assert harness.get_label(raw) is None
    assert get_entry(harness.context, harness.get_record(raw).row_id).outcome == "stayed"


@pytest.mark.parametrize("is_accepted", [True, False])
def test_a_relay_whose_reply_was_lost_leaves_one_copy(listener, monkeypatch, is_accepted):
    harness = listener.harness.restore_training()
    confident, without_received = harness.make_confident_message("Work"), b"X-Spam: yes\r\n" + make_message()
    send_content = RelayClient._send_content

    def drop_reply(*arguments):
        if is_accepted:
            send_content(*arguments)
        raise ConnectionResetError

    with listener.run_listener():
        with monkeypatch.context() as patch:
            patch.setattr(RelayClient, "_send_content", drop_reply)
            assert listener.send_message(confident) == listener.send_message(without_received) == [451]
        harness.clock_offset_seconds = 5
        for _ in range(2):
            assert listener.send_message(confident) == listener.send_message(without_received) == [250]
    assert harness.run() == []
    assert (listener.find_folders(confident), listener.find_folders(without_received)) == (["Work"], ["INBOX"])


def test_senders_that_dovecot_would_reject_do_not_block_delivery(listener):
    senders = ["", "jörg@example.net", "a..b.@example.net", "a@b@example.net", '"a b"@example.net']
    with listener.run_listener():
        assert [listener.send_message(make_message(), sender=value, options=" SMTPUTF8") for value in senders] == [
            [250]
        ] * 5
    assert len(listener.mail_client.list_contents()) == 5


def test_a_connection_closed_by_the_next_hop_defers_no_mail(listener):
    first_raw, second_raw = make_message(), make_message()
    with listener.run_listener():
        assert listener.send_message(first_raw) == [250]
        listener.harness.account.server.restart()
        assert listener.send_message(second_raw) == [250]
    assert listener.find_folders(first_raw) == listener.find_folders(second_raw) == ["INBOX"]


def test_relaying_needs_no_imap(listener):
    listener.harness.account.settings["password_file"].write_text("wrong")
    with listener.run_listener():
        assert listener.send_message(make_message()) == [250]
    assert len(listener.mail_client.list_contents()) == 1


def test_an_smtp_next_hop_gets_the_envelope_and_its_outage_defers_mail(make_listener):
    class RecordingHandler:
        def __init__(self):
            self.envelopes, self.replies = [], ["250 OK", "452 4.3.1 Disk full"]

        async def handle_DATA(self, server, session, envelope):  # noqa: N802
            self.envelopes.append(envelope)
            return self.replies.pop()

    listener, handler, raw = make_listener("direct", "maildir"), RecordingHandler(), make_message(body=".\nGrüße")
    (listener.relay_port,) = find_free_ports(1)
    listener.configure('protocol = "smtp"\nrelay_protocol = "smtp"')
    server = Controller(handler, "127.0.0.1", listener.relay_port, server_hostname="next.example.org")
    with listener.run_listener(), closing(DeliveryClient(listener.port, "EHLO")) as client:

        def send_content():
            return client.send_message(raw, "me+x@example.org", sender="jörg@example.net", options=" SMTPUTF8")

        assert send_content() == [451]
        server.start()
        try:
            assert [send_content(), send_content(), send_content()] == [[451], [250], [250]]
        finally:
            server.stop()
        codes = [
            client.send_command(value)
            for value in ("MAIL FROM:<>", "RCPT TO:<me@example.org>", "RCPT TO:<me+2@example.org>")
        ]
        assert codes == [250, 250, 452]
    _, envelope = handler.envelopes
    assert (envelope.mail_from, envelope.rcpt_tos, envelope.smtp_utf8) == (
        "jörg@example.net",
        ["me+x@example.org"],
        True,
    )
    assert envelope.content.endswith(raw)
