"""A test mail account, with its mail client and its settings."""

import json
from dataclasses import dataclass, replace
from uuid import uuid4

from mailagent.config import Account
from tests.support.cyrus import CYRUS_KINDS, CYRUS_VARIANTS, Cyrus
from tests.support.dovecot import PASSWORD, VARIANTS, Dovecot, MailServer
from tests.support.mail_clients import ImapMailClient, MailClient, MaildirMailClient
from tests.support.proxy import Proxy

MAILDIR_KINDS = ("maildir", "maildir-nested")
ACCOUNT_KINDS = (*MAILDIR_KINDS, *(variant for variant in VARIANTS if variant != "quota"))
"""The kinds that support every test. "quota" is limited to 20 kB, for over-quota tests."""
_INBOX_PREFIX_KINDS = ("courier", "cyrus-debian")


@dataclass(frozen=True)
class MailAccount:
    kind: str
    mail_client: MailClient
    settings: dict
    server: MailServer | None = None
    proxy: Proxy | None = None

    @property
    def user(self):
        return self.settings["user"]

    def with_settings(self, **settings):
        """Return a copy with `settings` applied. A value of None removes the key."""
        merged_settings = {key: value for key, value in (self.settings | settings).items() if value is not None}
        return replace(self, settings=merged_settings)

    def with_proxy(self, proxy):
        """Return a copy that mailagent reaches through `proxy`. The mail client still connects directly."""
        return replace(self.with_settings(port=proxy.port), proxy=proxy)

    def to_toml(self, name="home", **settings):
        lines = [
            f"{key} = {json.dumps(value, default=str)}"
            for key, value in self.with_settings(**settings).settings.items()
        ]
        return "\n".join([f"[accounts.{name}]", *lines, ""])

    def to_config(self, name="home", **settings):
        return Account.parse(json.loads(json.dumps(self.with_settings(name=name, **settings).settings, default=str)))

    def disconnect_sessions(self):
        self.server.disconnect_sessions(self.user)

    def reset_uid_validity(self, folder="INBOX"):
        self.server.reset_uid_validity(self.user, self.mail_client.get_server_name(folder))


def create_account(kind, directory, get_server):
    """Create an account with an empty INBOX, Sent and Trash. `get_server(type, settings)` returns a running server."""
    if kind in MAILDIR_KINDS:
        mail_client = MaildirMailClient(directory / "Mail", nested=kind == "maildir-nested")
        return MailAccount(kind, mail_client, {"maildir": mail_client.root})
    user = uuid4().hex[:12]
    if kind in CYRUS_KINDS:
        server = get_server(Cyrus, CYRUS_VARIANTS[kind])
        server.add_user(user)
    else:
        server = get_server(Dovecot, VARIANTS[kind])
    namespace = ("INBOX.", ".") if kind in _INBOX_PREFIX_KINDS else ()
    (directory / "password").write_text(f"{PASSWORD}\n")
    (directory / "password").chmod(0o600)
    login = {"user": user, "password_file": directory / "password"}
    address = {"host": "127.0.0.1", "port": server.port, "ca_file": server.ca_file}
    return MailAccount(kind, ImapMailClient(server, user, *namespace), address | login, server)
