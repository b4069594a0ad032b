"""The peers of the listener: an LMTP/SMTP client, and settings for a Dovecot that accepts relayed mail."""

import re
import shutil
import socket
from contextlib import closing
from pathlib import Path

from tests.support.ports import find_free_ports

DEPLOY_DIRECTORY = Path(__file__).parents[2] / "deploy"
SIEVE_RULE = DEPLOY_DIRECTORY / "dovecot" / "mailagent.sieve"


class DeliveryClient:
    """An LMTP or SMTP client that sends bytes without normalization. `address` is a port or a socket path."""

    def __init__(self, address, greeting="LHLO"):
        self.socket = socket.socket(socket.AF_INET if isinstance(address, int) else socket.AF_UNIX)
        self.socket.settimeout(60)
        try:
            self.socket.connect(("127.0.0.1", address) if isinstance(address, int) else str(address))
        except OSError:
            self.socket.close()
            raise
        self._reader = self.socket.makefile("rb")
        self._is_lmtp = greeting == "LHLO"
        assert self.read_reply() == 220
        assert self.send_command(f"{greeting} mx.example.org") == 250

    def send_command(self, command):
        self.socket.sendall((command if isinstance(command, bytes) else command.encode()) + b"\r\n")
        return self.read_reply()

    def read_reply(self):
        """Return the reply code, and store the whole reply in `reply_text`."""
        self.reply_text = ""
        while True:
            if not (line := self._reader.readline().decode()):
                raise ConnectionResetError("the listener closed the connection")
            self.reply_text += line
            if line[3] != "-":
                return int(line[:3])

    def write_message(self, raw, *recipients, sender="ann@example.net", options=""):
        """Send the envelope and `raw`, without reading the final reply."""
        assert self.send_command(f"MAIL FROM:<{sender}>{options}".encode(errors="surrogateescape")) == 250, (
            self.reply_text
        )
        for recipient in recipients:
            assert self.send_command(f"RCPT TO:<{recipient}>") == 250, self.reply_text
        assert self.send_command("DATA") == 354
        self.socket.sendall((b"\r\n" + raw).replace(b"\r\n.", b"\r\n..")[2:] + b".\r\n")

    def send_message(self, raw, *recipients, **envelope):
        """Send `raw`, and return the final reply codes."""
        self.write_message(raw, *recipients, **envelope)
        return [self.read_reply() for _ in (recipients if self._is_lmtp else recipients[:1])]

    def close(self):
        self._reader.close()
        self.socket.close()


def send_message(address, raw, *recipients, **envelope):
    with closing(DeliveryClient(address)) as client:
        return client.send_message(raw, *recipients, **envelope)


def is_listening(port):
    try:
        DeliveryClient(port).close()
    except OSError:
        return False
    return True


def create_next_hop_settings():
    """Return a free port, and Dovecot settings from deploy/ that accept LMTP on it."""
    (port,) = find_free_ports(1)

    def adapt_snippet(version, username_format):
        snippet = (DEPLOY_DIRECTORY / "dovecot" / f"mailagent-{version}.conf").read_text()
        snippet = snippet.replace("2425", str(port)).replace("/etc/dovecot/mailagent.sieve", "@DIR@/mailagent.sieve")
        settings = f"protocols = imap lmtp\nauth_username_format = {username_format}\n"
        return f"{settings}postmaster_address = me@example.org\n{snippet}"

    # Sieve must never hand a message to this machine's own mail server.
    isolation_settings = "\nsendmail_path = /bin/true\nhostname = imap.example.org\n"
    return port, (
        adapt_snippet("2.3", "%Ln") + isolation_settings,
        adapt_snippet("2.4", "%{user | username | lower}") + isolation_settings,
    )


def install_sieve_rule(server):
    shutil.copy(SIEVE_RULE, server.directory)


def get_message_id(raw):
    return re.search(rb"(?im)^message-id: *(.*?)\r?$", raw)[1]


def find_copies(mail_client, raw):
    """Return the folder and content of each message with the Message-ID of `raw`. Relaying adds headers."""
    expected_id = get_message_id(raw)
    return [
        (folder, content)
        for folder in mail_client.list_folders()
        for content in mail_client.list_contents(folder)
        if get_message_id(content) == expected_id
    ]


def find_folders(mail_client, raw):
    return [folder for folder, _ in find_copies(mail_client, raw)]
