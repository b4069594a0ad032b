from codecs import BOM_UTF8
from datetime import time
from pathlib import Path

import pytest

from mailagent.config import TcpAddress, get_config_path, load_config
from mailagent.config.schema import MAX_KEYWORDS
from mailagent.domain.rules import Rule
from mailagent.errors import ConfigError
from mailagent.model.ensemble.population import build_keyword_tree

SERVER = '[accounts.home]\nhost = "imap.example.org"\nuser = "me"\npassword_file = "password"\n'


def test_config_path_precedence(monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", "/xdg")
    monkeypatch.setenv("MAILAGENT_CONFIG", "")
    assert get_config_path() == Path("/xdg/mailagent/config.toml")
    monkeypatch.setenv("XDG_CONFIG_HOME", "")
    monkeypatch.setenv("HOME", "/home/me")
    assert get_config_path() == Path("/home/me/.config/mailagent/config.toml")
    monkeypatch.setenv("MAILAGENT_CONFIG", "/variable.toml")
    assert (get_config_path(), get_config_path(Path("/option.toml"))) == (Path("/variable.toml"), Path("/option.toml"))


def test_line_endings_bom_and_indentation_are_ignored(load_text):
    toml_text = BOM_UTF8 + SERVER.replace("\n", " \r\n\t").replace('"', "'").rstrip().encode()
    assert load_text(toml_text) == load_text(SERVER)


def test_paths_are_relative_to_the_file_and_expanded(load_text, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", "/home/me")
    monkeypatch.setenv("CERTS", "/certs")
    config = load_text(f'state_dir = "~/state"\n{SERVER}ca_file = "$CERTS/ca.pem"')
    paths = (config.state_dir, config.get_account().ca_file, config.get_account().password_file)
    assert paths == (Path("/home/me/state"), Path("/certs/ca.pem"), tmp_path / "password")


@pytest.mark.parametrize(
    ("toml_text", "key", "value"),
    [
        ('port = "1993"', "port", 1993),
        ('security = " STARTTLS"', "port", 143),
        ('fitness = "Least-Squares"', "fitness", "least_squares"),
        ('stemming = "yes"', "stemming", True),
        ('recipients = "Me <ME@example.org>"', "recipients", ("me@example.org",)),
        ('exclude = ["Bu\u0308ro/", " Old "]', "exclude", ("Büro", "Old")),
        ('digest = "7:30"', "digest", time(7, 30)),
        ("digest = 07:30:00", "digest", time(7, 30)),
        ('keywords.Tax = "refund"', "keywords", {"Tax": ("refund",)}),
        (
            '[accounts.home.rules]\ndomain = "@Example.org"\nfolder = "inbox"',
            "rules",
            (Rule(domain=("example.org",), keep=True),),
        ),
        ('rules = [{list = "Us <A.example>", folder = "A"}]', "rules", (Rule(list=("a.example",), folder="A"),)),
    ],
)
def test_values_are_normalized(load_text, toml_text, key, value):
    assert getattr(load_text(SERVER + toml_text).get_account(), key) == value


@pytest.mark.parametrize("toml_text", ["8025", '":8025"', '"LocalHost:8025"'])
def test_address_defaults_to_loopback(load_text, toml_text):
    assert load_text(f"{SERVER}[web]\naddress = {toml_text}").web.address == TcpAddress("127.0.0.1", 8025)


@pytest.mark.parametrize(
    ("toml_text", "message"),
    [
        ("pol_seconds = 3", "accounts.home.pol_seconds: unknown key; did you mean poll_seconds?"),
        ('state_dir = "x"', "accounts.home.state_dir: belongs at the top of the file"),
        ("[web]\npoll_seconds = 3", "web.poll_seconds: belongs under [accounts.NAME]"),
        (f"keywords.Tax = {list('abcdefghijklm')}", "keywords.Tax: a folder may have 12 keywords"),
        ("port = 1.5", "port: must be a whole number"),
        ('stemming = "maybe"', "stemming: must be true or false"),
        ("stemming = []", "stemming: must be true or false"),
        ('_state_dir = "x"', "_state_dir: unknown key"),
        ('exclude = ["A", 1]', "exclude[2]: must be text"),
        ('keywords."/" = "a"', "keywords./: must name a folder"),
        ("port = true", "port: must be a number"),
        ("port = 70000", "port: must be less than or equal to 65535"),
        ('poll_seconds = "30s"', "poll_seconds: must be a number"),
        ("poll_seconds = nan", "poll_seconds: must be a finite number"),
        ("precision = 95", "precision: must be less than 1"),
        ('security = "none"', "security: must be 'tls' or 'starttls'"),
        ('maildir = "Mail"', "host: is for a server"),
        ('documents = "Papers"', "host: is for mail"),
        ('password_command = "pass show | head"', "password_command: runs without a shell"),
        ('ca_file = "$NO_SUCH_VARIABLE/ca"', "NO_SUCH_VARIABLE is not set"),
        ('digest = "7pm"', "digest: must be a time on the 24-hour clock"),
        ('rules = [{folder = "A"}]', "rules[1]: needs a condition"),
        ('rules = [{sender = "*@example.org", keep = true}]', "rules[1].sender: must be one whole address"),
        ("rules = [{sender = [], keep = true}]", "rules[1].sender: must not be an empty list"),
        ('rules = [{to = ["a@example.org", "b"], keep = true}]', "rules[1].to[2]: must be one whole address"),
        ('rules = [{subject = " ", keep = true}]', "rules[1].subject: must not be empty"),
        ('oauth2 = {client_id = "a", provider = "google"}', "needs exactly one of password_file, oauth2"),
        ('rules = [{header = "X-Priority 1", keep = true}]', "rules[1].header: must be a field name, or a name and"),
        ('rules = [{header = {a = "b"}, keep = true}]', "rules[1].header: must be text"),
        ('oauth2 = {provider = "gmail"}', "oauth2.provider: must be 'google' or 'microsoft'"),
        ('oauth2 = {provider = "google"}', "oauth2.client_id: is missing"),
        ('oauth2 = {scope = "mail"}', "or else authorization_url, token_url"),
        ('oauth2 = {token_url = "http://example.org/token"}', "oauth2.token_url: must be an https URL"),
        ('oauth2 = {token_url = "https://example.org:x/"}', "oauth2.token_url: must be an https URL"),
        ('oauth2 = {client_secret = "a"}', "name that in client_secret_file"),
        ('actions = [{folder = "A"}]', "actions[1]: needs an effect"),
        ('[listener]\naddress = "0.0.0.0:24"', "listener.address: must be on loopback"),
        ("[listener]\naddress = 24\nrelay = 24", "round in a loop"),
        ('[accounts."../x"]\nmaildir = "Mail"', "the name becomes a file name"),
        ('[accounts.HOME]\nmaildir = "Mail"', "only in case"),
        ("ca_file = “ca.pem”", "line 5, the value of ca_file: use straight quotes"),
        ("security = tls", "line 5, the value of security: text needs quotes"),
        ("stemming = True", "line 5, the value of stemming: text needs quotes, true and false are in lower case"),
        ("port\u00a0= 993", "line 5, the value of port: it holds a no-break"),
        ('ca_file = "ca.pem', "line 5, the value of ca_file: a quote is not closed"),
        ('exclude = ["A",', "a quote or a bracket is never closed"),
        ('exclude = ["A"\nport = 993', "line 6: the list before it lacks a comma or its closing ]"),
        ('exclude = [\n  "A"\n  "B"\n]', "line 7: the list before it lacks a comma or its closing ]"),
        ("[[accounts.me@example.org.rules]]", 'needs quotes unless it has only A-Z a-z 0-9 _ -, as in [accounts."me@'),
        ("[accounts.my mail]", "line 5: a name needs quotes"),
        ('keywords.Work/Tax = "VAT"', 'needs quotes unless it has only A-Z a-z 0-9 _ -, as in "Home/Garden" ='),
        ('[accounts.home.keywords]\nBücher = "Roman"', "line 6: a name needs quotes"),
        ('[accounts.home.keywords]\nÄrzte = "Termin"', "line 6: a name needs quotes"),
        ("; note", "line 5: a comment begins with #"),
        ("[accounts.home]", "line 5: it is given twice"),
        ('user = "again"', "line 5, the value of user: it is given twice"),
        ('ca_file = "C:\\Users"', "line 5, the value of ca_file: write a backslash"),
    ],
)
def test_an_error_names_the_key_and_the_cause(get_error, toml_text, message):
    assert message in get_error(SERVER + toml_text + "\n")


def test_all_validation_errors_are_reported_once(get_error):
    message = get_error('workers = 0\n[accounts.a]\nhots = "x"\nport = "x"\n[accounts.b]\n[web]\naddress = "x"')
    keys = [entry.split(": ")[0] for entry in message.partition(".toml: ")[2].split(" | ")]
    account_a_keys = ["accounts.a.hots", "accounts.a.user", "accounts.a", "accounts.a.port"]
    assert keys == ["workers", *account_a_keys, "accounts.b", "web.address"]


def test_only_the_first_syntax_error_is_reported(get_error):
    message = get_error("[accounts.home]\nhost = imap.example.org\nuser = me\npassword_file = 'x'\nport = 0\n")
    assert [entry.split(":")[0] for entry in message.partition(".toml: ")[2].split(" | ")] == [
        "line 2, the value of host"
    ]


@pytest.mark.parametrize(
    "line", ['password = "hunter2"', "password = hunter2", "hunter2", 'password_command = "hunter2\'"']
)
def test_no_error_quotes_a_secret(get_error, line):
    assert "hunter2" not in get_error(SERVER + line)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"", "accounts: there is none"),
        (SERVER.encode("utf-16"), "not in UTF-8"),
        (SERVER.replace(".home", ""), "accounts: needs a name, as in [accounts.home]"),
        (SERVER.replace("accounts", "account"), "did you mean accounts?"),
        ("a = " + "[" * 5000, "nested too deeply"),
    ],
    ids=range(5),
)
def test_file_level_errors_name_the_cause(get_error, text, message):
    assert message in get_error(text)


def test_every_accepted_keyword_gets_a_terminal():
    keywords = [f"word{number}" for number in range(MAX_KEYWORDS)]
    assert [node.words[0] for node in build_keyword_tree(keywords, stemming=False).nodes if node.words] == keywords


def test_missing_file_and_ambiguous_account_name_the_fix(load_text, tmp_path):
    with pytest.raises(ConfigError, match="`mailagent init` writes one"):
        load_config(tmp_path / "missing.toml")
    with pytest.raises(ConfigError, match="several accounts; choose one of: home, work"):
        load_text(SERVER + SERVER.replace("home", "work")).get_account()
