"""A private Dovecot on loopback. Any user name with PASSWORD gets a fresh account."""

import grp
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from tests.support.ports import find_free_ports
from tests.support.processes import list_running_pids
from tests.support.waiting import wait_until

PASSWORD = "s3cret-horse"
_ALL_CAPABILITIES = "ENABLE IDLE UNSELECT SPECIAL-USE MOVE UIDPLUS CONDSTORE"


def _build_capability_setting(capabilities):
    """Return a setting that advertises `capabilities`. Dovecot still executes the commands of the others."""
    return f"imap_capability = IMAP4rev1 LITERAL+ SASL-IR NAMESPACE {capabilities}"


# Settings as one text, or as a pair: in the syntax of 2.3, and of 2.4.
VARIANTS = {
    "dovecot": "",
    "no-move": _build_capability_setting(_ALL_CAPABILITIES.replace(" MOVE", "")),
    "no-uidplus": _build_capability_setting(_ALL_CAPABILITIES.replace(" UIDPLUS", "")),
    "no-condstore": _build_capability_setting(_ALL_CAPABILITIES.replace(" CONDSTORE", "")),
    "no-idle": _build_capability_setting(_ALL_CAPABILITIES.replace(" IDLE", "")),
    "bare": _build_capability_setting(""),
    "courier": tuple(
        layout + "\nnamespace inbox {\n prefix = INBOX.\n separator = .\n}"
        for layout in ("mail_location = maildir:~/Maildir", "mailbox_list_layout = maildir++")
    ),
    "sdbox": ("mail_location = sdbox:~/sdbox", "mail_driver = sdbox\nmail_path = ~/sdbox"),
    "quota": (
        "mail_plugins = quota\nplugin {\n quota = count:User\n quota_vsizes = yes\n"
        " quota_rule = *:storage=20K\n quota_grace = 0\n}",
        "mail_plugins {\n quota = yes\n}\nquota User {\n storage_size = 20K\n storage_grace = 0\n}",
    ),
}

_BY_VERSION = (
    """
ssl_cert = <{directory}/server.pem
ssl_key = <{directory}/server.key
mail_location = maildir:~/Maildir:LAYOUT=fs
passdb {{
  driver = static
  args = password={password}
}}
userdb {{
  driver = static
  args = uid={uid} gid={gid} home={directory}/home/%u
}}
""",
    """dovecot_config_version = 2.4.0
dovecot_storage_version = 2.4.0
ssl_server_cert_file = {directory}/server.pem
ssl_server_key_file = {directory}/server.key
mail_driver = maildir
mail_path = ~/Maildir
mailbox_list_layout = fs
passdb static {{
  password = {password}
}}
userdb static {{
  fields {{
    uid = {uid}
    gid = {gid}
    home = {directory}/home/%{{user}}
  }}
}}
""",
)
_COMMON = """
protocols = imap
listen = 127.0.0.1
base_dir = {directory}/run
state_dir = {directory}/state
log_path = {directory}/dovecot.log
default_internal_user = {internal_user}
default_internal_group = {internal_group}
default_login_user = {login_user}
first_valid_uid = 1
first_valid_gid = 1
ssl = yes
auth_failure_delay = 0
mail_fsync = never
mail_max_userip_connections = 50
namespace inbox {{
  inbox = yes
  separator = /
  mailbox Trash {{
    special_use = \\Trash
    auto = subscribe
  }}
  mailbox Sent {{
    special_use = \\Sent
    auto = subscribe
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {plain_port}
  }}
  inet_listener imaps {{
    port = {port}
    ssl = yes
  }}
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
"""


class MailServer:
    """TLS on `port` and STARTTLS on `plain_port`. A subclass implements `_spawn_process`."""

    parent_directory = "/tmp"

    def __init__(self, *settings):
        self.settings = settings
        name = type(self).__name__.lower()
        # Unlike tmp_path, this is short enough for socket paths and accessible to the service users.
        self.directory = Path(tempfile.mkdtemp(prefix=f"{name}-", dir=self.parent_directory))
        self.directory.chmod(0o755)
        self.ca_file = self.directory / "ca.pem"
        self.config_file = self.directory / f"{name}.conf"
        self.port, self.plain_port = find_free_ports(2)
        self._process = None

    def __enter__(self):
        try:
            make_certificates(self.directory)
            return self.start()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.directory, ignore_errors=True)

    def start(self):
        output = self.directory / "start.log"
        with output.open("w") as file:
            self._process = self._spawn_process(stdout=file, stderr=file, start_new_session=True)
        wait_until(lambda: self._process.poll() is not None or self._is_ready())
        if self._process.poll() is not None:
            raise RuntimeError(f"{type(self).__name__} did not start: {output.read_text()}")
        return self

    def stop(self):
        """Kill the process group, including the sessions, which would otherwise outlive the master process."""
        if self._process and self._process.poll() is None:
            os.killpg(self._process.pid, 9)
            self._process.wait()
            # A killed service keeps its sockets until it is scheduled, and a new master refuses to replace them.
            wait_until(lambda: not list_running_pids(self._process.pid) and not self._is_ready())
            (self.directory / "run" / "master.pid").unlink(missing_ok=True)

    def restart(self):
        self.stop()
        self.start()

    def _is_ready(self):
        try:
            with socket.create_connection(("127.0.0.1", self.plain_port), timeout=1) as connection:
                return b"* OK" in connection.recv(200) and (self.directory / "run" / "master.pid").exists()
        except OSError:
            return False


class Dovecot(MailServer):
    """In the settings, @DIR@ stands for `directory`."""

    def doveadm(self, *arguments, check=True):
        command = [_find_program("doveadm"), "-c", self.config_file, *arguments]
        result = subprocess.run(command, capture_output=True, text=True)
        assert not (check and result.returncode), result.stderr
        return result.stdout

    def disconnect_sessions(self, user):
        self.doveadm("kick", user, check=False)
        wait_until(lambda: user not in self.doveadm("who", user))

    def reset_uid_validity(self, user, folder):
        """Change the UIDVALIDITY of `folder`, a server-side name, without changing its UIDs."""
        uid_validity = int(self.doveadm("mailbox", "status", "-u", user, "uidvalidity", folder).rpartition("=")[2])
        self.doveadm("mailbox", "update", "-u", user, "--uid-validity", str(uid_validity + 1000), folder)

    def _spawn_process(self, **options):
        self._write_config()
        return subprocess.Popen([_find_program("dovecot"), "-F", "-c", self.config_file], **options)

    def _write_config(self):
        if os.getuid() == 0:  # Dovecot runs neither logins nor mail as root.
            owner, users = pwd.getpwnam("nobody"), ("dovecot", "dovecot", "dovenull")
        else:
            owner = pwd.getpwuid(os.getuid())
            users = (owner.pw_name, grp.getgrgid(owner.pw_gid).gr_name, owner.pw_name)
        (self.directory / "home").mkdir(exist_ok=True)
        os.chown(self.directory / "home", owner.pw_uid, owner.pw_gid)
        text = (select_settings_for_version(_BY_VERSION) + _COMMON).format(
            **dict(zip(("internal_user", "internal_group", "login_user"), users, strict=True)),
            directory=self.directory,
            port=self.port,
            plain_port=self.plain_port,
            uid=owner.pw_uid,
            gid=owner.pw_gid,
            password=PASSWORD,
        )
        extra = "\n".join(map(select_settings_for_version, self.settings)).replace("@DIR@", str(self.directory))
        self.config_file.write_text(f"{text}{extra}\n")


def select_settings_for_version(settings):
    return settings if isinstance(settings, str) else settings[_get_version() >= (2, 4)]


def make_certificates(directory, names="DNS:localhost,IP:127.0.0.1,IP:127.0.0.2"):
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30"
    for arguments in (
        "-subj /CN=throwaway-ca -keyout ca.key -out ca.pem -addext keyUsage=critical,keyCertSign,cRLSign",
        "-subj /CN=server -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key"
        f" -addext basicConstraints=critical,CA:FALSE -addext subjectAltName={names}",
    ):
        subprocess.run(f"{request} {arguments}".split(), cwd=directory, check=True, capture_output=True)


@cache
def _get_version():
    output = subprocess.run([_find_program("dovecot"), "--version"], capture_output=True, text=True).stdout
    return tuple(int(part) for part in output.split(".")[:2])


def _find_program(name):
    path = shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin", "/usr/local/sbin"]))
    if path is None:
        raise RuntimeError("These tests need Dovecot. On Debian or Ubuntu: apt-get install dovecot-imapd")
    return path
