"""One TLS connection to an IMAP server. Only this module and client.py use IMAPClient's private attributes."""

import imaplib
import select
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from time import monotonic

from imapclient import IMAPClient, SocketTimeout

from mailagent.backends.imap.client import Client
from mailagent.backends.imap.errors import (
    UnreachableError,
    UntrustedError,
    create_command_error,
    format_server_text,
    get_retry_delay,
    translate_errors,
)
from mailagent.backends.imap.responses import Response
from mailagent.backends.imap.ssl_contexts import get_ssl_context
from mailagent.backends.pollable_event import PollableEvent
from mailagent.config import Account
from mailagent.errors import MailboxError, RefusedError

CONNECT_TIMEOUT_SECONDS = 20
RESPONSE_TIMEOUT_SECONDS = 60
MAX_FRESH_AGE_SECONDS = 2
_TCP_QUICKACK = getattr(socket, "TCP_QUICKACK", 0)
# The extensions that mailagent uses and that IMAP4rev2 includes (RFC 9051, appendix E).
_REVISION_2_EXTENSIONS = frozenset({"IDLE", "LIST-EXTENDED", "LIST-STATUS", "MOVE", "NAMESPACE", "UIDPLUS", "UNSELECT"})


class WaitCanceledError(MailboxError):
    """`stop` was set during a wait for the server."""


class Session:
    def __init__(self, account: Account) -> None:
        self.host = str(account.host)
        self.client = _connect(account)
        self.client.folder_encode = False
        self._stop: PollableEvent | None = None
        self._buffer = bytearray()
        self._last_received_at = monotonic()
        self._imap = self.client._imap
        self._imap.debug = 0  # IMAPClient enables imaplib's debug log, which would contain message content.
        self._imap._encoding = "latin-1"  # Round-trips the bytes of any listed folder name.
        # imaplib's buffer hides responses that arrive as IDLE begins, and its reads cannot be canceled.
        self._imap.read, self._imap.readline = self._read, self._read_line
        self._socket: ssl.SSLSocket = self.client.socket()
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.capabilities: frozenset[str] = frozenset(self._imap.capabilities)
        self.is_revision_2 = False
        """Whether the session follows IMAP4rev2, in which folder names are UTF-8."""

    @property
    def is_authenticated(self) -> bool:
        return bool(self._imap.state != "NONAUTH")

    def is_fresh(self) -> bool:
        """Return whether data was received recently and none, such as a BYE, is pending."""
        return (
            monotonic() - self._last_received_at < MAX_FRESH_AGE_SECONDS
            and not self._buffer
            and not self._is_readable(0)
        )

    def refresh_capabilities(self) -> None:
        """Request CAPABILITY. The list from before TLS is untrusted, and that from before login is often incomplete."""
        (response,) = self.send_pipelined("list its capabilities", b"CAPABILITY")
        self.require_ok(response, "list its capabilities")
        names = b" ".join(response.untagged.get("CAPABILITY", ())).upper().split()
        self.capabilities = frozenset(name.decode("latin-1") for name in names)
        self.is_revision_2 = self._negotiate_revision_2()
        if self.is_revision_2:
            self.capabilities |= _REVISION_2_EXTENSIONS
        self.client._cached_capabilities = tuple(name.encode("latin-1") for name in self.capabilities)

    def send_pipelined(self, action: str, *commands: bytes) -> list[Response]:
        """Send `commands` in one round trip and return their responses. `action` describes them in error messages."""
        with translate_errors(self.host, action):
            self._imap.untagged_responses.clear()
            tags = [self._imap._new_tag() for _ in commands]
            self._imap.send(b"".join(b"%b %b\r\n" % line for line in zip(tags, commands, strict=True)))
            responses = [self._read_response(tag, command) for tag, command in zip(tags, commands, strict=True)]
        for response in responses:
            if not response.is_ok and not isinstance(
                error := create_command_error(self.host, action, response.text), RefusedError
            ):
                raise error
        return responses

    def send_with_literal(self, action: str, command: bytes, literal: bytes) -> Response:
        """Send `command` followed by `literal`. imaplib's APPEND would convert a bare CR to a line ending."""
        if "LITERAL+" in self.capabilities:
            return self.send_pipelined(action, b"%b {%d+}\r\n%b" % (command, len(literal), literal))[0]
        with translate_errors(self.host, action):
            tag = self._begin_command(b"%b {%d}" % (command, len(literal)))
            if not self._imap.tagged_commands[tag]:
                self._imap.send(literal + b"\r\n")
            return self._read_response(tag, command)

    def require_ok(self, response: Response, action: str) -> None:
        if not response.is_ok:
            raise create_command_error(self.host, action, response.text)

    @contextmanager
    def use_client(self, action: str) -> Iterator[IMAPClient]:
        """Yield the IMAPClient for its own commands. The caller must log in and select the folder first."""
        self._imap.untagged_responses.clear()
        self._imap.state = "SELECTED"  # imaplib has not seen the commands of `send_pipelined`.
        with translate_errors(self.host, action):
            yield self.client

    @contextmanager
    def cancel_on(self, stop: PollableEvent) -> Iterator[None]:
        self._stop = stop
        try:
            yield
        finally:
            self._stop = None

    def idle(self, timeout_seconds: float) -> Response:
        """Run IDLE until an untagged response arrives or `timeout_seconds` pass, then end it."""
        with translate_errors(self.host, "watch the inbox"):
            tag = self._begin_command(b"IDLE")
            if self._imap.tagged_commands[tag]:
                return self._read_response(tag)
            untagged_responses = self._imap.untagged_responses
            deadline = monotonic() + timeout_seconds
            while not untagged_responses.keys() - {"OK"} and (self._buffer or self._receive(deadline)):
                self._imap._get_response()
            self._imap.send(b"DONE\r\n")
            return self._read_response(tag)

    def close(self) -> None:
        """Send LOGOUT and close without reading the response, because the server may be unresponsive."""
        with suppress(OSError):
            self._socket.setblocking(False)
            self._socket.send(b"Z LOGOUT\r\n")
        with suppress(OSError):
            self.client.shutdown()
        self._socket.close()

    def _negotiate_revision_2(self) -> bool:
        """Return whether IMAP4rev2 is in effect. Beside IMAP4rev1, it is enabled only if it adds an extension."""
        if "IMAP4REV2" not in self.capabilities:
            return False
        if "IMAP4REV1" not in self.capabilities:
            return True
        if self.capabilities >= _REVISION_2_EXTENSIONS or not self.is_authenticated:
            return False
        (response,) = self.send_pipelined("enable IMAP4rev2", b"ENABLE IMAP4rev2")
        return b"IMAP4REV2" in b" ".join(response.untagged.get("ENABLED", ())).upper().split()

    def _begin_command(self, command: bytes) -> bytes:
        """Send `command` and return its tag after a continuation request or the tagged response."""
        self._imap.untagged_responses.clear()
        tag: bytes = self._imap._new_tag()
        self._imap.send(b"%b %b\r\n" % (tag, command))
        while self._imap._get_response() is not None and not self._imap.tagged_commands[tag]:
            pass
        return tag

    def _read_response(self, tag: bytes, command: bytes = b"") -> Response:
        status, (text,) = self._imap._get_tagged_response(tag)
        response = Response(status == "OK", text.decode(errors="replace"), dict(self._imap.untagged_responses))
        self._imap.untagged_responses.clear()
        if response.is_ok and command.startswith(b"LOGIN "):
            self._imap.state = "AUTH"
        return response

    def _read(self, size: int) -> bytes:
        while len(self._buffer) < size:
            self._fill_buffer()
        data = bytes(self._buffer[:size])
        del self._buffer[:size]
        return data

    def _read_line(self) -> bytes:
        while (end := self._buffer.find(b"\n")) < 0:
            if len(self._buffer) > imaplib._MAXLINE:  # type: ignore[attr-defined]
                raise ValueError("a response line exceeds imaplib._MAXLINE")
            self._fill_buffer()
        return self._read(end + 1)

    def _fill_buffer(self) -> None:
        if not self._receive(monotonic() + RESPONSE_TIMEOUT_SECONDS):
            raise TimeoutError

    def _is_readable(self, timeout_seconds: float) -> bool:
        """Wait for data. The event of `cancel_on` also ends the wait."""
        poller = select.poll()
        poller.register(self._socket, select.POLLIN)
        if self._stop:
            poller.register(self._stop, select.POLLIN)
        return bool(self._socket.pending()) or self._socket.fileno() in dict(poller.poll(1000 * timeout_seconds))

    def _receive(self, deadline: float) -> bool:
        if _TCP_QUICKACK:
            # A server with Nagle's algorithm, such as Cyrus, withholds its next response until the last one is
            # acknowledged, which Linux delays by 40 ms. The kernel resets this option by itself.
            self._socket.setsockopt(socket.IPPROTO_TCP, _TCP_QUICKACK, 1)
        while not self._is_readable(max(0, deadline - monotonic())):
            if self._stop and self._stop.is_set():
                raise WaitCanceledError("the read was canceled by the stop event")
            if monotonic() >= deadline:
                return False
        if not (data := self._socket.recv(1 << 16)):
            bye_text = self._imap.untagged_responses.get("BYE", [b"the server closed the connection"])[-1]
            raise ConnectionError(bye_text.decode(errors="replace"))
        self._buffer += data
        self._last_received_at = monotonic()
        return True


def _connect(account: Account) -> IMAPClient:
    context = _load_ssl_context(account)
    is_implicit_tls = account.security == "tls"
    server = f"{account.host}:{account.port}"
    timeout = SocketTimeout(connect=CONNECT_TIMEOUT_SECONDS, read=RESPONSE_TIMEOUT_SECONDS)
    try:
        client = Client(account.host, account.port, ssl=is_implicit_tls, ssl_context=context, timeout=timeout)
        if not is_implicit_tls:
            _start_tls(client, context, server)
    except ssl.SSLCertVerificationError as error:
        reason = error.verify_message.rstrip(".")
        advice = "check host; a private server needs ca_file, or `init --ca-file`"
        raise UntrustedError(f"the certificate of {server} is not trusted: {reason} ({advice})") from None
    except ssl.SSLError as error:
        raise UnreachableError(f"cannot agree on TLS with {server}: {error.reason} (check port and security)") from None
    except TimeoutError:
        raise UnreachableError(f"{server} did not answer in time (check host, port and security)") from None
    except (OSError, imaplib.IMAP4.error, ValueError) as error:
        text = format_server_text(getattr(error, "strerror", None) or str(error))
        raise UnreachableError(f"cannot connect to {server}: {text}", retry_after=get_retry_delay(text)) from None
    return client


def _start_tls(client: IMAPClient, context: ssl.SSLContext, server: str) -> None:
    try:
        if not client.has_capability("STARTTLS"):
            raise UnreachableError(f"{server} does not offer STARTTLS, and nothing is sent without TLS")
        client.starttls(context)
    except BaseException:
        with suppress(OSError):
            client.shutdown()
        raise


def _load_ssl_context(account: Account) -> ssl.SSLContext:
    try:
        return get_ssl_context(account.ca_file)
    except ssl.SSLError:
        raise UntrustedError(f"ca_file {account.ca_file} holds no certificate in PEM form") from None
    except OSError as error:
        raise UntrustedError(f"cannot read ca_file {account.ca_file}: {error.strerror}") from None
