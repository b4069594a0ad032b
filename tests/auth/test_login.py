"""`mailagent login`, against the token server on loopback."""

import os
import socket
import sys
import time
from types import SimpleNamespace
from urllib.error import HTTPError
from urllib.parse import parse_qsl, urlsplit

import pytest

from mailagent.auth import oauth2_client, redirect
from mailagent.auth.oauth2_client import OAuth2Client
from mailagent.auth.token_file import load_tokens
from mailagent.cli import sign_in
from mailagent.config import Account
from mailagent.config.oauth2 import OAuth2
from tests.support.proxy import refuse
from tests.support.tokens import USER_CODE


def parse_query(url):
    return dict(parse_qsl(urlsplit(url).query))


def load_stored_tokens(harness):
    return load_tokens(harness.config.get_account().token_path)


@pytest.fixture
def browser(oauth2_account, tokens, monkeypatch):
    """Replaces the browser. `browser.visit` receives the link."""
    browser = SimpleNamespace(visit=tokens.open_in_browser)
    monkeypatch.setenv("BROWSER", "true")
    monkeypatch.setattr("webbrowser.open", lambda url: browser.visit(url))
    return browser


@pytest.fixture
def paste(tokens, monkeypatch):
    """paste(template): on the next sign-in, standard input gives `template` formatted with the redirect address."""
    read_descriptor, write_descriptor = os.pipe()

    def set_input(template):
        def write_input(url):
            os.write(write_descriptor, template.format(tokens.authorize(parse_query(url))).encode())
            monkeypatch.setattr(sys, "stdin", stdin)

        monkeypatch.setattr(sign_in, "_open_browser", write_input)

    with os.fdopen(read_descriptor) as stdin:
        yield set_input
    os.close(write_descriptor)


@pytest.fixture
def poll_intervals(monkeypatch):
    """The sleeps of the device flow, which take no real time."""
    intervals = []
    clock = SimpleNamespace(time=time.time, sleep=intervals.append, monotonic=lambda: sum(intervals))
    monkeypatch.setattr(oauth2_client, "time", clock)
    return intervals


def test_browser_sign_in_stores_private_tokens(configure_oauth2, run_cli, browser, tokens, tmp_path):
    tokens.client_secret = "the-client-secret"
    (tmp_path / "secret").write_text("\ufeffthe-client-secret \r\n")
    harness = configure_oauth2(client_secret_file=str(tmp_path / "secret"))
    output = run_cli("login")
    assert output.out == f"home: signed in as {tokens.user}.\n"
    path = harness.directory / "state/home/oauth2.json"
    assert [item.stat().st_mode & 0o777 for item in (path, *path.parents[:2])] == [0o600, 0o700, 0o700]
    assert load_tokens(path).refresh_token == tokens.refresh_tokens[0]
    assert not any(secret in output.err for secret in (*tokens.issued, *tokens.refresh_tokens, tokens.client_secret))
    assert "logged in" in run_cli("doctor").out


def test_unrelated_browser_requests_do_not_end_the_sign_in(configure_oauth2, run_cli, browser, tokens):
    def visit_after_other_requests(url):
        redirect_uri = parse_query(url)["redirect_uri"]
        with socket.create_connection(("127.0.0.1", urlsplit(redirect_uri).port)):
            with pytest.raises(HTTPError, match="404"):
                tokens.open_in_browser(f"{redirect_uri}favicon.ico")
            tokens.open_in_browser(url)

    browser.visit, harness = visit_after_other_requests, configure_oauth2()
    run_cli("login")
    assert load_stored_tokens(harness)


@pytest.mark.parametrize("template", ["{}\n", ' "{}#" \r\n', "\nnot an address\n{}\n"])
def test_a_pasted_redirect_address_signs_in(configure_oauth2, run_cli, paste, template):
    harness = configure_oauth2()
    paste(template)
    assert run_cli("login").err.count("Paste the whole address") == template.count("not an address")
    assert load_stored_tokens(harness)


@pytest.mark.parametrize(
    ("table", "server_state", "template", "expected_error"),
    [
        ({"client_id": "wrong"}, {}, "{}\n", "invalid_client: Unknown client (check client_id"),
        ({}, {"denies_consent": True}, "{}\n", "access_denied (consent was denied)"),
        ({}, {}, "{}x\n", "state does not match"),
        ({}, {}, "http://127.0.0.1/?code=abc\n", "state does not match"),
        ({}, {}, "{}&code=other\n", "invalid_grant"),
        ({}, {}, "{}&error=odd&error_description=%1b[2J%0aline\n", "answered odd: [2J line"),
        ({}, {"user": "another-user"}, "{}\n", "run `mailagent login` as"),
        ({}, {"failure": (200, b'{"access_token": "a"}')}, "{}\n", "no refresh token"),
    ],
)
def test_a_failed_sign_in_names_the_cause_and_changes_nothing(
    signed_in_harness, configure_oauth2, run_cli, paste, tokens, table, server_state, template, expected_error
):
    harness = configure_oauth2(**table)
    expected_state = harness.config_file.read_bytes(), load_stored_tokens(harness)
    vars(tokens).update(server_state)
    paste(template)
    assert expected_error in run_cli("login", code=77).err.splitlines()[-1]
    assert (harness.config_file.read_bytes(), load_stored_tokens(harness)) == expected_state


def test_an_abandoned_sign_in_times_out(configure_oauth2, run_cli, monkeypatch):
    configure_oauth2()
    monkeypatch.setattr(redirect, "SIGN_IN_TIMEOUT_SECONDS", 0)
    assert "if the browser showed an error, check client_id" in run_cli("login", code=77).err


def test_tokens_are_kept_if_the_imap_server_is_unavailable(configure_oauth2, run_cli, browser):
    harness = configure_oauth2()
    harness.account.proxy.once("AUTHENTICATE", refuse("NO [UNAVAILABLE] try again later"))
    assert "saved, but could not be checked" in run_cli("login", code=69).err
    assert load_stored_tokens(harness)


def test_a_json_client_secret_is_rejected_before_the_link(configure_oauth2, run_cli, tmp_path):
    (tmp_path / "secret.json").write_text('{"installed": {"client_secret": "hunter2"}}')
    configure_oauth2(client_secret_file=str(tmp_path / "secret.json"))
    error_text = run_cli("login", code=69).err
    assert "only the value of client_secret" in error_text
    assert "hunter2" not in error_text and "https://" not in error_text


def test_device_sign_in_polls_at_the_requested_interval(configure_oauth2, run_cli, tokens, poll_intervals):
    harness = configure_oauth2()
    tokens.device_errors = ["authorization_pending", "slow_down", "temporarily_unavailable"]
    assert f"{tokens.url}/verify and enter the code {USER_CODE}" in run_cli("login", "--device").err
    assert poll_intervals == [2, 2, 7, 14]
    assert load_stored_tokens(harness).access_token == tokens.issued[0]


@pytest.mark.parametrize(
    ("table", "device_errors", "exit_code", "expected_error"),
    [
        ({"client_id": "wrong"}, [], 77, "check client_id"),
        ({}, ["access_denied"], 77, "consent was denied"),
        ({}, ["expired_token"], 77, "device code expired"),
        ({}, ["slow_down"] * 50, 77, "device code expired"),
        ({}, ["server_error"] * 50, 69, "is not working"),
        ({"device_url": None}, [], 78, "oauth2 has no device_url"),
        ({"device_url": None, "provider": "google"}, [], 78, "Google allows no device code"),
    ],
)
def test_a_failed_device_sign_in_names_the_cause(
    configure_oauth2, run_cli, tokens, poll_intervals, table, device_errors, exit_code, expected_error
):
    harness, tokens.device_errors = configure_oauth2(**table), list(device_errors)
    assert expected_error in run_cli("login", "--device", code=exit_code).err
    assert load_stored_tokens(harness) is None


def test_an_account_without_oauth2_is_a_configuration_error(run_cli, tmp_path):
    (tmp_path / "config.toml").write_text('[accounts.home]\nmaildir = "Mail"')
    assert "has no oauth2 table" in run_cli("login", "--config", tmp_path / "config.toml", code=78).err


@pytest.mark.parametrize(
    ("provider", "expected_host", "expected_parameters"),
    [
        ("google", "accounts.google.com", {"redirect_uri": "http://127.0.0.1:5000/", "access_type": "offline"}),
        ("microsoft", "login.microsoftonline.com", {"redirect_uri": "http://localhost:5000/"}),
    ],
)
def test_provider_links(provider, expected_host, expected_parameters):
    """The link is only built, never requested."""
    table = OAuth2.parse({"provider": provider, "client_id": "id"})
    client = OAuth2Client(Account(name="home", host="127.0.0.1", user="me+a&b@example.org", oauth2=table))
    first_url, second_url = (client.create_authorization_request(5000).url for _ in range(2))
    assert urlsplit(first_url).hostname == expected_host
    assert parse_query(first_url).items() >= (expected_parameters | {"login_hint": "me+a&b@example.org"}).items()
    assert all(parse_query(first_url)[key] != parse_query(second_url)[key] for key in ("state", "code_challenge"))
