"""Every setting, with its default. docs/configuration.md explains each one."""

import os
import re
from collections.abc import Iterable, Iterator
from copy import replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from msgspec import field, structs
lazy from platformdirs import user_state_path

from mailagent.config.defaults import CREDENTIAL_KEYS as CREDENTIAL_KEYS
from mailagent.config.defaults import MAIL_KEYS, NAME_PLACEHOLDER, SERVER_KEYS, apply_defaults
from mailagent.config.oauth2 import OAuth2
from mailagent.config.types import (
    Boolean,
    Command,
    Count,
    Domain,
    FilePath,
    FolderName,
    HeaderCondition,
    Host,
    ListId,
    LocalAddress,
    LocalTcpAddress,
    MailAddress,
    Mode,
    Number,
    TcpAddress,
    Text,
    TimeOfDay,
    require_range,
)
from mailagent.config.validation import ConfigTable, Problem, parse_or_default, parse_value
from mailagent.domain.rules import CONDITION_KEYS, Rule
from mailagent.errors import ConfigError

MAX_KEYWORDS = 12
"""The maximum number of keywords per folder, which is the capacity of a keyword tree."""
_ACCOUNT_NAME = re.compile(r"\w[\w.@+-]{0,63}")

Protocol = Literal["lmtp", "smtp"]


def _parse_keywords(value: object) -> tuple[str, ...]:
    keywords: tuple[str, ...] = parse_value(tuple[Text, ...], value)
    if len(keywords) > MAX_KEYWORDS:
        raise ValueError(f"a folder may have {MAX_KEYWORDS} keywords; drag examples to it to teach it more")
    return keywords


def _is_enabled(value: object) -> bool:
    return bool(parse_or_default(Boolean, value, value is not None))


def _is_within(folder: str, name: str) -> bool:
    return f"{folder}/".casefold().startswith(f"{name}/".casefold())


class RuleTable(ConfigTable, frozen=True, kw_only=True):
    location_hint = "under [[accounts.NAME.rules]]"

    sender: tuple[MailAddress, ...] = ()
    domain: tuple[Domain, ...] = ()
    to: tuple[MailAddress, ...] = ()
    list: tuple[ListId, ...] = ()
    subject: tuple[Text, ...] = ()
    header: tuple[HeaderCondition, ...] = ()
    folder: FolderName | None = None
    keep: Boolean = False

    @classmethod
    def find_conflicts(cls, raw_values: dict[str, Any]) -> Iterator[Problem]:
        if not raw_values.keys() & set(CONDITION_KEYS):
            yield "", f"needs a condition: {', '.join(CONDITION_KEYS[:-1])} or {CONDITION_KEYS[-1]}"
        if ("folder" in raw_values) == _is_enabled(raw_values.get("keep")):
            yield "", 'needs either folder = "..." or keep = true'
        yield from ((key, "must not be an empty list") for key in CONDITION_KEYS if raw_values.get(key) == [])

    def to_rule(self) -> Rule:
        rule = Rule(**structs.asdict(self))
        return replace(rule, folder=None, keep=True) if rule.folder == "INBOX" else rule


class Action(ConfigTable, frozen=True, kw_only=True):
    location_hint = "under [[accounts.NAME.actions]]"

    folder: FolderName | None = None
    importance: Annotated[Number, require_range(ge=0, le=1)] | None = None
    keep: Boolean = False
    flag: Boolean = False
    command: Command | None = None
    timeout_seconds: Annotated[Number, require_range(gt=0, le=3600)] = 30.0

    def matches_message(self, folders: Iterable[str], importance: float | None) -> bool:
        """Return whether the action matches a message with `importance` in one of `folders`."""
        matches_folder = self.folder is None or any(_is_within(folder, self.folder) for folder in folders)
        return matches_folder and (
            self.importance is None or (importance is not None and importance >= self.importance)
        )

    @classmethod
    def find_conflicts(cls, raw_values: dict[str, Any]) -> Iterator[Problem]:
        if not raw_values.keys() & {"folder", "importance"}:
            yield "", "needs a condition: folder or importance"
        if not (_is_enabled(raw_values.get("keep")) or _is_enabled(raw_values.get("flag")) or "command" in raw_values):
            yield "", "needs an effect: keep = true, flag = true or a command"


_ConfiguredRule = Annotated[Rule, RuleTable.parse, RuleTable.to_rule]


def _get_default_state_dir() -> Path:
    # systemd joins several state directories with colons.
    return Path(os.environ.get("STATE_DIRECTORY", "").partition(":")[0] or user_state_path("mailagent"))


class AccountSettings(ConfigTable, frozen=True, kw_only=True):
    """The keys of `[defaults]` and of an account."""

    location_hint = "under [accounts.NAME]"

    host: Host | None = None
    security: Literal["tls", "starttls"] = "tls"
    port: Annotated[Count, require_range(le=65535)] = 993
    ca_file: FilePath | None = None
    user: Text | None = None
    master_user: Text | None = None
    password_file: FilePath | None = None
    password_command: Command | None = None
    oauth2_token_command: Command | None = None
    oauth2: OAuth2 | None = None
    maildir: FilePath | None = None
    documents: FilePath | None = None
    poll_seconds: Annotated[Number, require_range(gt=0, le=86400)] = 30.0
    recipients: tuple[MailAddress, ...] = ()
    precision: Annotated[Number, require_range(ge=0.5, lt=1)] = 0.95
    stemming: Boolean | None = None
    fitness: Literal["log_loss", "least_squares"] | None = None
    replacement: Literal["generational", "steady_state"] | None = None
    delay_seconds: Annotated[Number, require_range(ge=0)] = 0.0
    exclude: tuple[FolderName, ...] = ()
    keep_security_mail: Boolean = True
    keep_replies: Boolean = True
    training_limit: Count = 20000
    digest: TimeOfDay | None = None
    keywords: dict[FolderName, Annotated[tuple[str, ...], _parse_keywords]] = field(default_factory=dict)
    rules: tuple[_ConfiguredRule, ...] = ()
    actions: tuple[Action, ...] = ()


class Account(AccountSettings, frozen=True, kw_only=True):
    name: str
    """The key in the table header."""
    _state_dir: Path = field(default_factory=_get_default_state_dir)

    @property
    def token_path(self) -> Path:
        """The file of the OAuth2 tokens. It is in the state directory, which a sandboxed service can write."""
        return self._state_dir / self.name / "oauth2.json"

    @property
    def header_conditions(self) -> frozenset[str]:
        """The `header` conditions of all rules, which the parser evaluates."""
        return frozenset(value for rule in self.rules for value in dict(rule.iterate_conditions()).get("header", ()))

    def is_excluded(self, folder: str) -> bool:
        """Return whether `folder` or one of its ancestors is in `exclude`."""
        return any(_is_within(folder, name) for name in self.exclude)

    @classmethod
    def add_derived_values(cls, raw_values: dict[str, Any]) -> dict[str, Any]:
        return (
            {"port": 143} | raw_values if str(raw_values.get("security")).strip().lower() == "starttls" else raw_values
        )

    @classmethod
    def find_conflicts(cls, raw_values: dict[str, Any]) -> Iterator[Problem]:
        if "documents" in raw_values:
            for key in MAIL_KEYS:
                if key in raw_values:
                    yield key, "is for mail, but this account has documents; keep one of them"
        elif "maildir" in raw_values:
            for key in SERVER_KEYS:
                if key in raw_values:
                    yield key, "is for a server, but this account has a maildir; keep one of them"
        elif "host" not in raw_values:
            yield "", "needs a host, a maildir or documents"
        else:
            yield from _find_login_conflicts(raw_values)


def _find_login_conflicts(raw_values: dict[str, Any]) -> Iterator[Problem]:
    credentials = [key for key in CREDENTIAL_KEYS if key in raw_values]
    if "user" not in raw_values:
        yield "user", "is missing"
    if len(credentials) != 1:
        yield "", f"needs exactly one of {', '.join(credentials or CREDENTIAL_KEYS)}"
    elif "master_user" in raw_values and credentials[0].startswith("oauth2"):
        yield "master_user", f"needs password_file or password_command, not {credentials[0]}"


class Listener(ConfigTable, frozen=True, kw_only=True):
    location_hint = "under [listener]"

    protocol: Protocol = "lmtp"
    address: LocalAddress
    socket_mode: Mode = 0o660
    relay: LocalAddress | None = None
    relay_protocol: Protocol = "lmtp"
    max_message_mb: Count = 100

    def finalize(self) -> Self:
        if self.relay == self.address:
            raise ValueError("relay is the listener's own address, so mail would go round in a loop")
        return self


class Web(ConfigTable, frozen=True, kw_only=True):
    location_hint = "under [web]"

    address: LocalTcpAddress = TcpAddress("127.0.0.1", 8025)
    allowed_hosts: tuple[Annotated[Text, str.lower], ...] = ()
    token_file: FilePath | None = None


class Metrics(ConfigTable, frozen=True, kw_only=True):
    location_hint = "under [metrics]"

    address: LocalTcpAddress


class Config(ConfigTable, frozen=True, kw_only=True):
    location_hint = "at the top of the file, above every [heading]"

    state_dir: FilePath = field(default_factory=_get_default_state_dir)
    workers: Annotated[Count, require_range(le=64)] = 1
    defaults: AccountSettings | None = None
    accounts: dict[str, Account] = field(default_factory=dict)
    listener: Listener | None = None
    web: Web | None = None
    metrics: Metrics | None = None

    def get_account(self, name: str | None = None) -> Account:
        """Return the account `name`, or the only account if `name` is None."""
        if name is None and len(self.accounts) == 1:
            return next(iter(self.accounts.values()))
        if name is not None and name in self.accounts:
            return self.accounts[name]
        problem = "there are several accounts" if name is None else f"there is no account named {name!r}"
        raise ConfigError(f"{problem}; choose one of: {', '.join(self.accounts)}")

    def finalize(self) -> Self:
        """Give each account the state directory, and the default rules after its own."""
        default_rules = self.defaults.rules if self.defaults else ()
        accounts = {
            name: replace(account, rules=account.rules + default_rules, _state_dir=self.state_dir)
            for name, account in self.accounts.items()
        }
        return structs.replace(self, accounts=accounts)

    @classmethod
    def add_derived_values(cls, raw_values: dict[str, Any]) -> dict[str, Any]:
        if not isinstance(accounts := raw_values.get("accounts"), dict):
            return raw_values
        named_tables = {
            name: apply_defaults(raw_values.get("defaults"), name, table) | {"name": name}
            for name, table in accounts.items()
            if isinstance(table, dict)
        }
        return raw_values | {"accounts": named_tables}

    @classmethod
    def find_conflicts(cls, raw_values: dict[str, Any]) -> Iterator[Problem]:
        accounts = raw_values.get("accounts")
        if not accounts:
            yield "accounts", "there is none; add a table such as [accounts.home], or run `mailagent init`"
        if isinstance(accounts, dict):
            if not all(isinstance(table, dict) for table in accounts.values()):
                yield "accounts", "needs a name, as in [accounts.home]"
            yield from _find_account_conflicts(accounts, raw_values.get("defaults"))


def _find_account_conflicts(accounts: dict[str, Any], defaults: object) -> Iterator[Problem]:
    names: dict[str, str] = {}
    owners: dict[str, str] = {}
    mailboxes: dict[str, str] = {}
    for name, table in accounts.items():
        if not _ACCOUNT_NAME.fullmatch(name):
            yield f"accounts.{name}", "the name becomes a file name, so use up to 64 letters, digits and . _ - + @"
        if (other_name := names.setdefault(name.casefold(), name)) != name:
            yield (
                f"accounts.{name}",
                f"differs from {other_name} only in case, so some disks would give them one database",
            )
        if not isinstance(table, dict):
            continue
        if "name" in table:
            yield f"accounts.{name}.name", "unknown key; the table's heading is the account's name"
        settings = apply_defaults(defaults, name, table)
        key = "maildir" if "maildir" in settings else "user"
        mailbox = repr([settings.get("host"), settings.get("port"), settings.get(key)])
        # Two accounts on one mailbox would race to move the same messages.
        if key in settings and key not in table and (other_name := mailboxes.setdefault(mailbox, name)) != name:
            fix = f"set its own, or use {NAME_PLACEHOLDER} in the default"
            yield f"accounts.{name}.{key}", f"inherits the same mailbox as the account {other_name}; {fix}"
        for recipient in parse_or_default(tuple[MailAddress, ...], settings.get("recipients", []), ()):
            if (other_name := owners.setdefault(recipient, name)) != name:
                yield f"accounts.{name}.recipients", f"{recipient} already belongs to the account {other_name}"
