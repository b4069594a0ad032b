"""An account harness with a listener."""

import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

from mailagent.daemon.daemon import Daemon
from mailagent.daemon.listener.server import run_listener
from tests.support import delivery
from tests.support.account_harness import AccountHarness
from tests.support.accounts import MailAccount
from tests.support.dovecot import PASSWORD, Dovecot
from tests.support.mail_clients import ImapMailClient
from tests.support.ports import find_free_ports
from tests.support.waiting import wait_until


class ListenerHarness:
    def __init__(self, harness, relay_port=None):
        """`relay_port` is the next hop's TCP port or socket path, or None for direct mode."""
        self.harness, self.mail_client, self.relay_port = harness, harness.mail_client, relay_port
        self.user = harness.account.settings.get("user", "me")
        self.address = f"{self.user}@example.org"
        (self.port,) = find_free_ports(1)
        self.configure()

    def configure(self, listener_settings="", tables="", **settings):
        next_hop = f"127.0.0.1:{self.relay_port}" if isinstance(self.relay_port, int) else self.relay_port
        relay = f'relay = "{next_hop}"' if next_hop else ""
        tables = f'[listener]\naddress = "127.0.0.1:{self.port}"\n{relay}\n{listener_settings}\n{tables}'
        self.harness.configure(tables=tables, **{"recipients": [self.address]} | settings)

    @contextmanager
    def run_daemon(self, dry_run=False):
        """Run the daemon in this process, and yield it once it is connected."""
        with Daemon(self.harness.config, dry_run) as daemon:
            wait_until(lambda: daemon.watchers[0].is_connected, 90)
            yield daemon

    @contextmanager
    def run_listener(self):
        """Run only the listener, so that nothing else moves mail or connects to the server."""
        config, context = self.harness.config, self.harness.context
        with run_listener(config.listener, config.accounts.values(), [context]):
            yield

    def send_message(self, raw, *recipients, **envelope):
        return delivery.send_message(self.port, raw, *(recipients or [self.address]), **envelope)

    def find_folders(self, raw):
        return delivery.find_folders(self.mail_client, raw)


@contextmanager
def create_listener_harness(mode):
    """Yield a harness for benchmarks, with a dedicated Dovecot that calls fsync as in production."""
    port, snippet = delivery.create_next_hop_settings()
    with (
        tempfile.TemporaryDirectory(prefix="site-") as directory,
        Dovecot(snippet, "mail_fsync = optimized\ndefault_process_limit = 1000\ndefault_client_limit = 4000") as server,
        closing(ImapMailClient(server, "me")) as mail_client,
    ):
        delivery.install_sieve_rule(server)
        (password_file := Path(directory, "password")).write_text(PASSWORD)
        address = {"host": "127.0.0.1", "port": server.port, "ca_file": server.ca_file}
        account = MailAccount("dovecot", mail_client, address | {"user": "me", "password_file": password_file}, server)
        yield ListenerHarness(AccountHarness(account, Path(directory)), port if mode == "relay" else None)
