"""The master user recipe of docs/office.md, on Dovecot."""

import os
import re
import subprocess
import tempfile
from contextlib import closing
from copy import replace
from pathlib import Path

import pytest

from mailagent.backends.registry import open_mailbox
from mailagent.config import load_config
from mailagent.errors import LoginRefusedError
from tests.support.dovecot import Dovecot
from tests.support.mail_clients import ImapMailClient

MANUAL = (Path(__file__).parents[2] / "docs/office.md").read_text()


@pytest.fixture(scope="module")
def office():
    """The server and the configuration of the manual, with its paths in a temporary directory."""
    with tempfile.TemporaryDirectory(dir="/tmp") as directory:
        Path(directory).chmod(0o755)
        text = MANUAL.replace("/etc/mailagent/passwords/", f"{directory}/password_").replace("/etc/dovecot", directory)
        commands, *dovecot_settings, toml_text = re.findall(r"```\w+\n(.*?)```", text, re.DOTALL)
        assert "/etc/" not in commands
        subprocess.run(["sh", "-ec", commands.replace("-g dovecot", "") if os.getuid() else commands], check=True)
        with Dovecot(tuple(dovecot_settings)) as server:
            address = f'"127.0.0.1"\nport = {server.port}\nca_file = "{server.ca_file}"'
            toml_text = toml_text.replace('"mail.example.org"', address).replace("$CREDENTIALS_DIRECTORY", directory)
            config_file = Path(directory, "config.toml")
            config_file.write_text(toml_text + "".join(f"[accounts.person{index}]\n" for index in range(16)))
            yield server, load_config(config_file)


def test_twenty_accounts_each_reach_their_own_mailbox(office):
    server, config = office
    assert len({account.user for account in config.accounts.values()}) == 20
    for name, account in config.accounts.items():
        with closing(ImapMailClient(server, account.user)) as mail_client, closing(open_mailbox(account)) as mailbox:
            mail_client.create_folder(name)
            assert {folder.name for folder in mailbox.list_folders()} == {"INBOX", "Sent", "Trash", name}


def test_a_wrong_master_password_names_both_users(office, tmp_path):
    (tmp_path / "password").write_text("wrong")
    account = replace(office[1].get_account("ann"), password_file=tmp_path / "password")
    with pytest.raises(LoginRefusedError, match=r"password of the master user mailagent for ann@example\.org"):
        open_mailbox(account).list_folders()


def test_the_master_password_is_not_sent_without_sasl_plain(make_account, proxied, connect):
    account = proxied(make_account())
    account.proxy.hide("AUTH=PLAIN")
    with pytest.raises(LoginRefusedError, match="AUTH=PLAIN, which master_user needs"):
        connect(account, master_user="mailagent").list_folders()
    assert not account.proxy.find_commands("LOGIN|AUTHENTICATE")
