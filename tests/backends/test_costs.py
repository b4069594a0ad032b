"""Round trips and transferred bytes, which determine the latency with a remote server."""

import socket

import pytest

from mailagent.backends.imap.session import Session
from mailagent.domain.limits import PREFIX_SIZE
from tests.support.mail_clients import make_message
from tests.support.mailbox_queries import get_change_tokens, list_contents, list_locations, list_summaries, move_message
from tests.support.waiting import wait_until


@pytest.fixture
def account(make_account, proxied):
    return proxied(make_account("sdbox"))


def measure_cost(proxy, operation):
    proxy.reset()
    operation()
    return proxy.round_trips, proxy.bytes_up + proxy.bytes_down


@pytest.mark.skipif(not hasattr(socket, "TCP_QUICKACK"), reason="needs Linux")
def test_no_acknowledgement_is_delayed_while_waiting_for_a_response(mailbox, monkeypatch):
    option_values, is_readable = set(), Session._is_readable

    def record_option(session, timeout_seconds):
        if timeout_seconds:
            option_values.add(session._socket.getsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK))
        return is_readable(session, timeout_seconds)

    monkeypatch.setattr(Session, "_is_readable", record_option)
    for _ in range(5):
        mailbox.list_folders()
    assert option_values == {1}


@pytest.mark.parametrize("hidden_capabilities", [(), ("LIST-STATUS", "CONDSTORE")])
def test_listing_200_folders_takes_one_round_trip_at_any_message_count(
    account, mailbox, mail_client, hidden_capabilities
):
    account.proxy.hide(*hidden_capabilities)
    mail_client.create_folder(*(f"Topic {number}" for number in range(200)))
    assert all(get_change_tokens(mailbox).values())
    round_trips, size = measure_cost(account.proxy, mailbox.list_folders)
    mail_client.deliver_many([make_message() for _ in range(200)], "Topic 7")
    later_round_trips, later_size = measure_cost(account.proxy, mailbox.list_folders)
    assert round_trips == later_round_trips == 1 and later_size < 1.02 * size < 50_000
    assert set(account.proxy.list_verbs()) <= {"NOOP", "LIST", "STATUS"}


def test_mail_is_fetched_in_bulk_and_a_later_scan_costs_only_what_changed(account, mailbox, mail_client):
    mail_client.deliver_many([make_message() for _ in range(300)])
    cursor = mailbox.scan_folder("INBOX").cursor
    assert measure_cost(account.proxy, lambda: list_summaries(mailbox))[0] == 2
    assert measure_cost(account.proxy, lambda: list_contents(mailbox))[0] == 4
    assert len(account.proxy.find_commands("EXAMINE")) == 1  # Opening a large folder can take a server seconds.
    mail_client.deliver(make_message())
    round_trips, size = measure_cost(account.proxy, lambda: mailbox.scan_folder("INBOX", cursor))
    assert round_trips == 1 and size < 1000


@pytest.mark.parametrize(("hidden_capabilities", "expected"), [((), 2), (("MOVE",), 3)])
def test_flag_check_and_move_take_few_round_trips(account, mailbox, mail_client, hidden_capabilities, expected):
    account.proxy.hide(*hidden_capabilities)
    mail_client.create_folder("Work")
    mailbox.list_folders()
    mail_client.deliver_many([raw := make_message(), make_message()])
    location, next_location = list_locations(mailbox)
    account.proxy.reset()
    mailbox.fetch_flags("INBOX", location.uid_validity, [location.uid])
    move_message(mailbox, location, "Work")
    assert (account.proxy.round_trips, mail_client.find_folders(raw)) == (expected, ["Work"])
    mailbox.fetch_flags("INBOX", next_location.uid_validity, [next_location.uid])
    assert len(account.proxy.find_commands("SELECT")) == 1


@pytest.mark.parametrize(("hidden_capabilities", "expected"), [((), 1), (("LITERAL+",), 2)])
def test_appends_in_a_row_are_not_each_preceded_by_a_probe(
    account, mailbox, mail_client, hidden_capabilities, expected, monkeypatch
):
    monkeypatch.setattr("mailagent.backends.imap.session.MAX_FRESH_AGE_SECONDS", 100)
    account.proxy.hide(*hidden_capabilities)
    mailbox.append("INBOX", first := make_message())
    assert measure_cost(account.proxy, lambda: mailbox.append("INBOX", first))[0] == expected
    account.disconnect_sessions()
    wait_until(lambda: not mailbox._session.is_fresh())  # The proxy has yet to relay the disconnection.
    mailbox.append("INBOX", last := make_message())
    assert mail_client.list_contents() == [first, first, last]


def test_a_50_mb_attachment_is_not_downloaded_to_file_its_message(account, make_harness):
    harness = make_harness(account).train()
    header, _, text = harness.make_confident_message("Work").partition(b"\r\n\r\n")
    content_headers = [line for line in header.split(b"\r\n") if line.lower().startswith(b"content-")]
    header = [line for line in header.split(b"\r\n") if line not in content_headers]
    parts = [b"\r\n".join([*header, b"Content-Type: multipart/mixed; boundary=part\r\n"])]
    parts.append(b"\r\n".join([b"", *content_headers, b"", text]))
    parts.append(
        b"\r\nContent-Type: video/mp4\r\nContent-Transfer-Encoding: base64\r\n\r\n" + (b"A" * 76 + b"\r\n") * 650_000
    )
    harness.mail_client.deliver(b"\r\n--part".join([*parts, b"--\r\n"]))
    assert measure_cost(account.proxy, harness.run)[1] < PREFIX_SIZE + 20_000
    assert harness.mail_client.list_contents() == []
    assert harness.mail_client.client.folder_status("Work")[b"MESSAGES"] == 26
