"""Refreshing stored OAuth2 tokens, with Dovecot validating them."""

import resource
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from copy import replace

import pytest

from mailagent.auth.credentials import create_credential_provider, find_sign_in_problem
from mailagent.auth.errors import LoginRequiredError, TokenServerError
from mailagent.auth.token_file import load_tokens, lock_tokens
from mailagent.backends.registry import open_mailbox
from mailagent.errors import LoginRefusedError
from tests.support.proxy import before, refuse

PRINT_TOKEN = """
import sys
from mailagent.auth.credentials import create_credential_provider
from mailagent.config import load_config
provider = create_credential_provider(load_config().get_account())
print("ready", flush=True)
sys.stdin.read()
print(provider.get_credential())
"""


@pytest.fixture
def account(signed_in_harness):
    return signed_in_harness.config.get_account()


def expire_stored_token(account):
    with lock_tokens(account.token_path) as save_tokens:
        save_tokens(replace(load_tokens(account.token_path), refresh_at=0))


def list_folders(account):
    with closing(open_mailbox(account)) as mailbox:
        return mailbox.list_folders()


@pytest.mark.parametrize("rotates", [True, False])
def test_only_an_expired_token_is_refreshed_and_it_is_saved_before_use(account, oauth2_account, tokens, rotates):
    tokens.rotates, saved_tokens = rotates, []
    for expected_count in (1, 2):
        expire_stored_token(account)
        oauth2_account.proxy.once("AUTHENTICATE", before(lambda: saved_tokens.append(load_tokens(account.token_path))))
        assert list_folders(account) and list_folders(account)
        assert tokens.count_refreshes() == expected_count
        assert saved_tokens[-1].access_token == tokens.issued[-1]
        assert saved_tokens[-1].refresh_token == tokens.refresh_tokens[-1]
    assert len(tokens.refresh_tokens) == (3 if rotates else 1)


def test_a_rejected_token_is_refreshed_once(account, oauth2_account, tokens):
    tokens.expire_access_tokens()
    assert list_folders(account)
    assert tokens.count_refreshes() == 1
    oauth2_account.proxy.reset()
    oauth2_account.proxy.on("AUTHENTICATE", refuse("NO [AUTHENTICATIONFAILED] invalid"), times=3)
    with pytest.raises(LoginRefusedError, match=r"refused the token .* `mailagent login`"):
        list_folders(account)
    assert (tokens.count_refreshes(), oauth2_account.proxy.connection_count) == (2, 2)


def test_concurrent_threads_and_processes_share_one_refresh(account, tokens):
    expire_stored_token(account)
    tokens.response_delay_seconds = 0.5
    command = [sys.executable, "-c", PRINT_TOKEN]
    processes = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    assert [process.stdout.readline() for process in processes] == ["ready\n"] * 3
    with ThreadPoolExecutor(6) as pool:
        process_outputs = pool.map(lambda process: process.communicate()[0].strip(), processes)
        thread_outputs = pool.map(lambda _: create_credential_provider(account).get_credential(), range(3))
        assert [*process_outputs, *thread_outputs] == tokens.issued[-1:] * 6
    assert tokens.count_refreshes() == 1


def test_no_token_is_rotated_unless_it_can_be_saved(account, tokens):
    expire_stored_token(account)
    result = subprocess.run(
        [sys.executable, "-B", "-c", PRINT_TOKEN],
        input="",
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
    )
    assert "cannot write the OAuth2 tokens" in result.stderr
    assert tokens.count_refreshes() == 0
    assert list_folders(account)


@pytest.mark.parametrize(
    ("failure", "expected_delay"),
    [
        ((503, b"<html>down</html>", {"Retry-After": "120"}), 120),
        ((500, b'{"error": "invalid_grant"}'), 0),
        ((429, b'{"error": "slow_down"}', {"Retry-After": "Fri, 31 Dec 2027 23:59:59 GMT"}), 0),
        ((400, b'{"error": "temporarily_unavailable"}'), 0),
        ((403, b"<html>blocked by the proxy</html>"), 0),
        ((200, b"<html>\xff captive portal</html>"), 0),
        ((200, b'{"access_token": "a\\u0001b"}'), 0),
        ((200, b'{"a":' + b"[" * 100_000), 0),
        ((302, b"", {"Location": "/token"}), 0),
    ],
    ids=range(9),
)
def test_an_outage_is_no_refusal_and_keeps_the_tokens(account, tokens, failure, expected_delay):
    expire_stored_token(account)
    tokens.failure = failure
    with pytest.raises(TokenServerError) as error_info:
        list_folders(account)
    assert (error_info.value.retry_after, len(tokens.forms)) == (expected_delay, 1)
    tokens.failure = None
    assert list_folders(account)


def test_a_timeout_is_an_outage(account, tokens, monkeypatch):
    expire_stored_token(account)
    monkeypatch.setattr("mailagent.auth.transport.REQUEST_TIMEOUT_SECONDS", 0.1)
    tokens.response_delay_seconds, tokens.failure = 1, (503, b"")
    with pytest.raises(TokenServerError, match="cannot reach the token server"):
        list_folders(account)


def test_https_proxy_is_used_except_for_loopback(account, tokens, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{proxy.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "")
        expire_stored_token(account)
        assert list_folders(account)
        monkeypatch.setattr("mailagent.auth.transport._LOOPBACK_HOSTS", ())
        monkeypatch.setattr("mailagent.auth.transport.REQUEST_TIMEOUT_SECONDS", 0.1)
        expire_stored_token(account)
        with pytest.raises(TokenServerError):
            list_folders(account)
        with proxy.accept()[0] as connection:
            assert connection.recv(1000).startswith(f"CONNECT {tokens.url.removeprefix('https://')} ".encode())


def test_a_rejection_is_recorded_until_a_refresh_succeeds(account, tokens):
    expire_stored_token(account)
    tokens.failure = (400, b'{"error": "interaction_required"}')
    with pytest.raises(LoginRequiredError, match="cannot be renewed") as error_info:
        list_folders(account)
    assert (find_sign_in_problem(account), error_info.value.is_resolved()) == (str(error_info.value), False)
    tokens.failure = None
    assert list_folders(account)
    assert (find_sign_in_problem(account), error_info.value.is_resolved()) == (None, True)


def test_an_untrusted_token_server_gets_no_secret(account, tokens):
    expire_stored_token(account)
    with pytest.raises(TokenServerError, match="certificate is not trusted"):
        list_folders(replace(account, ca_file=None))
    assert tokens.forms == []


def test_tokens_are_not_sent_to_a_changed_endpoint(account, configure_oauth2, tokens):
    expire_stored_token(account)
    with pytest.raises(LoginRequiredError, match="has changed since the sign-in"):
        list_folders(configure_oauth2(token_url=f"{tokens.url}/other").config.get_account())
    assert tokens.forms == []


@pytest.mark.parametrize("content", [None, b"", b"\xff", b'{"access_token": 1}'])
def test_a_missing_or_corrupt_token_file_asks_for_a_sign_in(account, run_cli, content):
    account.token_path.unlink() if content is None else account.token_path.write_bytes(content)
    with pytest.raises(LoginRequiredError, match="not signed in; run `mailagent login --account home`"):
        list_folders(account)
    assert "`mailagent login" in run_cli("status", code=1).out


def test_a_revoked_grant_is_one_line_in_run_and_status_until_the_next_sign_in(account, run_cli, tokens, monkeypatch):
    tokens.revoke_grant()
    (line,) = run_cli("run", "--once", code=77).err.splitlines()
    assert "was revoked or has expired; run `mailagent login --account home`" in line
    assert tokens.refresh_tokens[0] not in line
    assert run_cli("status", "--json", code=1).json[0]["problem"] == line.removeprefix("mailagent: ")
    monkeypatch.setattr("mailagent.auth.oauth2_client.time.sleep", lambda seconds: None)
    run_cli("login", "--device")
    assert run_cli("status", "--json").json[0]["problem"] is None
