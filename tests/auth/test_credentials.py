import logging
import re
import socket
import threading
from base64 import b64encode
from contextlib import closing, suppress
from unittest.mock import Mock

import pytest

from mailagent.auth import secret_sources
from mailagent.backends.imap import session
from mailagent.backends.imap.mailbox import ImapMailbox
from mailagent.errors import LoginRefusedError, MailboxError
from tests.support.dovecot import PASSWORD
from tests.support.mail_clients import make_message
from tests.support.mailbox_queries import list_contents
from tests.support.ports import find_free_ports
from tests.support.proxy import hang_before, refuse, send_bye
from tests.support.waiting import wait_until
from tests.support.wire import Response

# Dovecot treats a connection as secure if both ends have the same address, and then allows plaintext login.
EXTRA_LISTEN_ADDRESSES = "listen = 127.0.0.1, 127.0.0.2, 127.0.0.3"
PASSWD_FILE_SETTINGS = (
    "passdb {\n driver = passwd-file\n args = @DIR@/passwords\n}",
    "passdb passwd-file {\n passwd_file_path = @DIR@/passwords\n}",
)


@pytest.fixture
def account(make_account):
    return make_account()


def try_login(mailbox):
    with suppress(LoginRefusedError):
        return mailbox.list_folders()


def get_error_text(mailbox, error_type=MailboxError):
    with pytest.raises(error_type) as failure:
        mailbox.list_folders()
    assert (error_type is LoginRefusedError) == isinstance(failure.value, LoginRefusedError)
    assert "\n" not in str(failure.value) and PASSWORD not in str(failure.value)
    return str(failure.value)


@pytest.mark.parametrize("template", ["{}", "{}\r\n", "\ufeff{}\n", "\n{}\n\n", "{}\nurl: example.org\n"])
def test_a_password_is_the_first_line_however_it_was_saved(account, connect, template):
    path = account.settings["password_file"]
    path.write_bytes(template.format(PASSWORD).encode())
    assert connect(account).list_folders()
    assert connect(account, password_file=None, password_command=["cat", path]).list_folders()


def test_the_password_is_read_for_each_connection(account, connect):
    account.settings["password_file"].write_text(f"{PASSWORD} \n")
    mailbox = connect(account)
    assert "ends with a space" in get_error_text(mailbox, LoginRefusedError)
    account.settings["password_file"].write_text(PASSWORD)
    assert mailbox.list_folders()


def test_password_file_can_name_a_systemd_credential(account, connect, monkeypatch):
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(account.settings["password_file"].parent))
    assert connect(account, password_file="$CREDENTIALS_DIRECTORY/password").list_folders()


def test_any_password_can_be_sent(make_account, proxied, connect):
    password = 'pä "ss\\wörd {1} 密'
    account = proxied(make_account("dovecot", EXTRA_LISTEN_ADDRESSES, PASSWD_FILE_SETTINGS))
    (account.server.directory / "passwords").write_text(f"{account.user}:{{PLAIN.b64}}{_encode_base64(password)}\n")
    account.settings["password_file"].write_text(password)
    assert wait_until(lambda: try_login(connect(account)))  # Dovecot rereads the file once a second.
    account.proxy.hide("AUTH=PLAIN")
    assert connect(account).list_folders()
    assert account.proxy.find_commands(r'LOGIN "\w+" \{\d+')


@pytest.mark.parametrize(
    ("content", "expected_error"),
    [(b"", "is empty"), (PASSWORD.encode("utf-16"), "not UTF-8"), (PASSWORD.encode("utf-16-le"), "not UTF-8")],
)
def test_a_password_file_without_a_password_is_named(account, connect, content, expected_error):
    account.settings["password_file"].write_bytes(content)
    assert expected_error in get_error_text(connect(account))


@pytest.mark.parametrize(
    ("command", "expected_error"),
    [
        (["no-such-program", PASSWORD], "cannot run password_command (no-such-program)"),
        (["sh", "-c", f"echo {PASSWORD}; echo {PASSWORD} >&2; exit 3"], "failed with status 3"),
        (["sh", "-c", f"echo {PASSWORD}; exec sleep 30"], "did not finish"),
        (["true"], "is empty"),
    ],
)
def test_failed_command_is_named_without_its_output(account, connect, monkeypatch, command, expected_error):
    monkeypatch.setattr(secret_sources, "COMMAND_TIMEOUT_SECONDS", 0.2 if "sleep" in command[-1] else 60)
    assert expected_error in get_error_text(connect(account, password_file=None, password_command=command))


def test_secret_echoed_by_the_server_is_redacted(account, proxied, connect):
    account = proxied(account)
    account.proxy.hide("AUTH=PLAIN")
    account.proxy.once("LOGIN", lambda command, forward: Response(b"BAD cannot parse " + command.arguments))
    assert "cannot parse" in get_error_text(connect(account), LoginRefusedError)
    account.proxy.once("LOGIN", send_bye(f"what is {PASSWORD}"))
    assert "what is ***" in get_error_text(connect(account))


def test_neither_the_secret_nor_mail_is_logged_at_any_level(account, connect, caplog):
    raw = account.mail_client.deliver(make_message("confidential"))
    caplog.set_level(logging.NOTSET)
    caplog.clear()
    assert list_contents(connect(account)) == [raw]
    sensitive_texts = (PASSWORD, _encode_base64(f"\0{account.user}\0{PASSWORD}"), "confidential")
    assert caplog.text and not any(text in caplog.text for text in sensitive_texts)


def test_starttls_works_where_no_login_is_offered_before_it(make_account, connect):
    account = make_account("dovecot", EXTRA_LISTEN_ADDRESSES, PASSWD_FILE_SETTINGS)
    with socket.create_connection(("127.0.0.2", account.server.plain_port)) as plain:
        assert b"LOGINDISABLED" in plain.recv(1000)
    assert connect(account, host="127.0.0.2", port=account.server.plain_port, security="starttls").list_folders()


def test_each_connection_failure_is_one_line_with_its_cause(make_account, connect, tmp_path):
    account = make_account("dovecot", EXTRA_LISTEN_ADDRESSES, PASSWD_FILE_SETTINGS)
    server = account.server
    (tmp_path / "empty").write_text("no certificate")
    for settings, cause in [
        ({"ca_file": None}, "is not trusted: unable to get local issuer"),
        ({"host": "127.0.0.3"}, "is not trusted: IP address mismatch"),
        ({"ca_file": None, "port": server.plain_port, "security": "starttls"}, "is not trusted"),
        ({"ca_file": tmp_path / "missing"}, "cannot read ca_file"),
        ({"ca_file": tmp_path / "empty"}, "holds no certificate"),
        ({"port": server.plain_port}, "cannot agree on TLS"),
        ({"port": find_free_ports(1)[0]}, "Connection refused"),
    ]:
        assert cause in get_error_text(connect(account, **settings))
    assert account.user not in (server.directory / "dovecot.log").read_text()
    wrong = connect(account, password_file=None, password_command="echo wrong")
    assert f"refused the password of {account.user}" in get_error_text(wrong, LoginRefusedError)


def test_ca_file_may_hold_the_server_s_own_certificate(account, connect):
    assert connect(account, ca_file=account.server.directory / "server.pem").list_folders()


def test_busy_or_unresponsive_server_is_not_a_login_refusal(account, proxied, connect, monkeypatch):
    account = proxied(account)
    account.proxy.greeting = "* BYE Too many connections"
    assert "Too many connections" in get_error_text(connect(account))
    account.proxy.greeting = None
    account.proxy.on("AUTHENTICATE", hang_before)
    monkeypatch.setattr(session, "RESPONSE_TIMEOUT_SECONDS", 1)
    assert re.search("stopped answering|did not answer", get_error_text(connect(account)))


@pytest.mark.parametrize(
    ("greeting", "offered"), [(b"OK", b"AUTH=PLAIN"), (b"OK", b"STARTTLS AUTH=PLAIN"), (b"PREAUTH", b"STARTTLS")]
)
def test_nothing_is_sent_when_starttls_is_missing_refused_or_skipped(account, connect, greeting, offered):
    received_verbs = []

    def serve():
        with listener.accept()[0] as client, client.makefile("rb") as lines:
            client.sendall(b"* %b ready\r\n" % greeting)
            for tag, verb, *_ in map(bytes.split, lines):
                received_verbs.append(verb)
                response = b"* CAPABILITY IMAP4rev1 %b\r\n%b OK done\r\n" % (offered, tag)
                client.sendall(response if verb == b"CAPABILITY" else tag + b" NO never\r\n")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        (server := threading.Thread(target=serve)).start()
        assert "TLS" in get_error_text(connect(account, port=listener.getsockname()[1], security="starttls")).upper()
        server.join()
    assert set(received_verbs) <= {b"CAPABILITY", b"STARTTLS"}


def _encode_base64(text):
    return b64encode(text.encode()).decode()


def test_only_a_rejected_credential_is_invalidated(account, proxied):
    account = proxied(account)
    provider = Mock(is_token=False, get_credential=lambda: PASSWORD, invalidate=Mock(return_value=False))
    with closing(ImapMailbox(account.to_config(), provider)) as mailbox:
        account.proxy.once("AUTHENTICATE", refuse("NO [UNAVAILABLE] try again later"))
        get_error_text(mailbox)
        provider.invalidate.assert_not_called()
        account.proxy.once("AUTHENTICATE", refuse("NO [AUTHENTICATIONFAILED] invalid"))
        get_error_text(mailbox, LoginRefusedError)
        assert mailbox.list_folders()
        provider.invalidate.assert_called_once()
