"""A private Postfix on loopback, configured by the snippets in deploy/. Mail for any other domain is discarded."""

import json
import os
import re
import shutil
import smtplib
import subprocess
import tempfile
from pathlib import Path

from tests.support.ports import find_free_ports

SNIPPET_DIRECTORY = Path(__file__).parents[2] / "deploy" / "postfix"

_MAIN = """
compatibility_level = 3.6
queue_directory = {directory}/queue
data_directory = {directory}/data
maillog_file = {directory}/log
maillog_file_prefixes = {directory}
myhostname = mx.example.org
inet_interfaces = 127.0.0.1
inet_protocols = ipv4
mydestination =
alias_maps =
alias_database =
virtual_mailbox_domains = example.org
recipient_delimiter = +
default_transport = discard
relay_transport = discard
smtpd_peername_lookup = no
local_header_rewrite_clients =
in_flow_delay = 0
queue_run_delay = 1s
minimal_backoff_time = 1s
maximal_backoff_time = 2s
"""
_MASTER = """
127.0.0.1:{port} inet n - n - - smtpd
cleanup unix n - n - 0 cleanup
qmgr unix n - n 1 1 qmgr
rewrite unix - - n - - trivial-rewrite
bounce unix - - n - 0 bounce
defer unix - - n - 0 bounce
trace unix - - n - 0 bounce
flush unix n - n 1000? 0 flush
proxymap unix - - n - - proxymap
showq unix n - n - - showq
error unix - - n - - error
retry unix - - n - - error
discard unix - - n - - discard
anvil unix - - n - 1 anvil
scache unix - - n - 1 scache
postlog unix-dgram n - n - 1 postlogd
"""


class Postfix:
    """Accepts SMTP on `port`, and delivers mail for example.org to a listener. `mode` is "direct" or "relay"."""

    def __init__(self, listener_port, mode):
        self.directory = Path(tempfile.mkdtemp(prefix="postfix-", dir="/tmp"))
        self.directory.chmod(0o755)
        (self.port,) = find_free_ports(1)
        self._main = (SNIPPET_DIRECTORY / "main.cf").read_text().replace(":2424", f":{listener_port}")
        self._master = (SNIPPET_DIRECTORY / f"master-{mode}.cf").read_text()
        self._is_running = False

    def __enter__(self):
        try:
            self._start_server()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        if self._is_running:
            self._run_program("postfix", "abort")
        shutil.rmtree(self.directory, ignore_errors=True)
        if self.directory.exists():
            subprocess.run(_build_root_command("rm", "-rf", self.directory), check=False)

    def connect_client(self):
        return smtplib.SMTP("127.0.0.1", self.port, local_hostname="client.example.net", timeout=60)

    def list_queue(self):
        return [json.loads(line) for line in self._run_program("postqueue", "-j").splitlines()]

    @property
    def log(self):
        return (self.directory / "log").read_text(errors="replace")

    def list_statuses(self):
        """Return the status of each delivery attempt: sent, deferred or bounced."""
        return re.findall(r"postfix/(?:lmtp|error)\[.* status=(\w+)", self.log)

    def _start_server(self):
        (self.directory / "queue").mkdir()
        (self.directory / "log").touch()
        for name, text in (("main.cf", _MAIN + self._main), ("master.cf", _MASTER + self._master)):
            (self.directory / name).write_text(text.format(directory=self.directory, port=self.port))
            # Postfix delays its start while the mtime of a configuration file is recent.
            os.utime(self.directory / name, (0, 0))
        self._run_program("postfix", "start")
        self._is_running = True

    def _run_program(self, name, *arguments):
        program = shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"]))
        if program is None:
            raise RuntimeError("These tests need Postfix. On Debian or Ubuntu: apt-get install postfix")
        result = subprocess.run(
            _build_root_command(program, "-c", self.directory, *arguments), capture_output=True, text=True
        )
        assert result.returncode == 0, result.stderr + self.log
        return result.stdout


def _build_root_command(*command):
    if os.getuid() == 0:
        return command
    if not shutil.which("sudo") or subprocess.run(["sudo", "-n", "true"], capture_output=True).returncode:
        raise RuntimeError("Postfix starts only as root: run these tests as root, or run `sudo -v` just before them")
    return ("sudo", "-n", *command)
