"""Validate a new account against the configuration file that it will be added to, and test its login."""

import os
import re
from contextlib import closing
from pathlib import Path
from typing import Any

from mailagent.backends.registry import open_mailbox
from mailagent.config import Account
from mailagent.config.defaults import CREDENTIAL_KEYS, apply_defaults
from mailagent.config.reader import parse_config
from mailagent.config.validation import InvalidValuesError
from mailagent.config.writer import append_tables, read_raw_config
from mailagent.domain.folders import INBOX, FolderRole
from mailagent.errors import ConfigError

type Settings = dict[str, Any]


class ConfigFile:
    """The configuration at `path`, which may not exist yet."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._raw_config = read_raw_config(path)
        defaults = self._raw_config.get("defaults")
        self._defaults: Settings = defaults if isinstance(defaults, dict) else {}

    @property
    def has_accounts(self) -> bool:
        return bool(self._raw_config["accounts"])

    def has_default_credential(self, settings: Settings) -> bool:
        """Return whether `[defaults]` has a credential, such as a master password, for the host in `settings`."""
        return self._is_default_host(settings) and any(key in self._defaults for key in CREDENTIAL_KEYS)

    def build_account(self, name: str, settings: Settings) -> Account:
        """Return the account that `settings` will load as. Raise ConfigError if it is invalid or a duplicate."""
        table = apply_defaults(self._defaults, name, self._override_defaults(settings))
        raw_config = {"accounts": {name: table}}
        if "oauth2" in table and "state_dir" in self._raw_config:  # It locates the token file.
            raw_config["state_dir"] = self._raw_config["state_dir"]
        try:
            account = parse_config(raw_config, self.path.parent).get_account()
        except InvalidValuesError as error:
            causes = (f"{_format_location(location, settings)}: {text}" for location, text in error.errors)
            raise ConfigError("\n".join(causes)) from None
        self._reject_duplicate(account)
        return account

    def add_account(self, name: str, settings: Settings) -> None:
        append_tables(self.path, {"accounts": {name: self._override_defaults(settings)}})

    def _is_default_host(self, settings: Settings) -> bool:
        return "host" in self._defaults and str(self._defaults["host"]).strip().lower() == settings.get("host")

    def _override_defaults(self, settings: Settings) -> Settings:
        """Return `settings` with an explicit port and security, if `[defaults]` has those but no host."""
        if "host" not in settings or "host" in self._defaults or not self._defaults.keys() & {"port", "security"}:
            return settings
        security = settings.get("security", "tls")
        return settings | {"security": security, "port": settings.get("port", 993 if security == "tls" else 143)}

    def _reject_duplicate(self, account: Account) -> None:
        for name, own_table in self._raw_config["accounts"].items():
            table = apply_defaults(self._defaults, name, own_table)
            if account.maildir:
                other_maildir = self.path.parent / os.path.expanduser(str(table.get("maildir")))  # noqa: PTH111
                is_same = other_maildir.resolve() == account.maildir.resolve()
            else:
                other_login = (
                    str(table.get("host")).lower(),
                    str(table.get("user")).lower(),
                    table.get("port", account.port),
                )
                is_same = other_login == (account.host, str(account.user).lower(), account.port)
            # Two accounts on one mailbox would race to move the same messages.
            if is_same:
                raise ConfigError(
                    f"{self.path} already has this mailbox, as the account {name}; edit the file to change it"
                )
            if name.casefold() == account.name.casefold():
                raise ConfigError(
                    f"{self.path} already has an account named {name}; choose another name with --account"
                )


def derive_account_name(settings: Settings) -> str:
    """Derive a name from `settings`. The name selects the state, so a constant could reuse another mailbox's."""
    if "maildir" in settings:
        name = Path(settings["maildir"]).name
    else:
        name = settings["user"] if "@" in settings["user"] else f"{settings['user']}@{settings['host']}"
    return re.sub(r"[^\w.@+-]+", "-", name).lstrip(".@+-")[:64] or "mail"


def list_destination_folders(account: Account) -> list[str]:
    """Log in to `account`, open its inbox, and return the folders that mail can be filed into."""
    with closing(open_mailbox(account)) as mailbox:
        folders = sorted(folder.name for folder in mailbox.list_folders() if folder.role is FolderRole.USER)
        mailbox.scan_folder(INBOX)  # Exchange accepts logins to mailboxes that it then will not open.
    return folders


def _format_location(location: tuple[int | str, ...], settings: Settings) -> str:
    """Return the `init` flag or the configuration key that the validation error at `location` refers to."""
    if location[:1] == ("state_dir",):
        return "state_dir"
    if len(location) <= 2:
        return "the account"
    key = str(location[-1] if location[2] == "oauth2" else location[2])
    return "--" + key.replace("_", "-") if location[2] in settings else f"defaults.{key}"
