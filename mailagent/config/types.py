"""The value types of the settings. No error message quotes a value, which may be a secret."""

import math
import operator
import os
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from datetime import time
from pathlib import Path
from typing import Annotated, NamedTuple
lazy import ipaddress
lazy import shlex
lazy from urllib.parse import urlsplit

BASE_DIRECTORY = ContextVar("BASE_DIRECTORY", default=Path())
"""The directory against which relative paths are resolved."""
_BOOLEANS = dict.fromkeys(("true", "t", "yes", "y", "on", "1", 1), True) | dict.fromkeys(
    ("false", "f", "no", "n", "off", "0", 0), False
)
_COMPARISONS = {
    "gt": "greater than",
    "ge": "greater than or equal to",
    "lt": "less than",
    "le": "less than or equal to",
}
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)\})")
_HOST_AND_PORT = re.compile(r"(?:(\[[^\]]+\]|[^:]*):)?([0-9]{1,5})")


class TcpAddress(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


Address = TcpAddress | Path
"""A Path is a Unix socket."""


def _get_variable(match: re.Match[str]) -> str:
    name = match[1] or match[2]
    if not os.environ.get(name):
        raise ValueError(f"the environment variable {name} is not set")
    return os.environ[name]


def _expand_path(text: str) -> Path:
    try:
        return Path(_VARIABLE.sub(_get_variable, text)).expanduser()
    except RuntimeError:
        raise ValueError("the home directory after ~ is unknown") from None


def _parse_path(value: object) -> Path:
    if not isinstance(value, str | Path) or not str(value).strip() or "\0" in str(value):
        raise ValueError("must be a path, in quotes")
    return BASE_DIRECTORY.get() / _expand_path(str(value).strip())


def _parse_command(value: object) -> tuple[str, ...]:
    try:
        arguments = shlex.split(value) if isinstance(value, str) else value
    except ValueError:
        raise ValueError("has a quote that is not closed") from None
    if not isinstance(arguments, list | tuple) or not all(
        isinstance(argument, str) and "\0" not in argument for argument in arguments
    ):
        raise ValueError("must be a command line or a list of arguments, in quotes")
    if not arguments or not arguments[0]:
        raise ValueError("must name a program")
    if isinstance(value, str) and {"|", "||", "&&", ";", ">", "<"}.intersection(arguments):
        raise ValueError('runs without a shell; for a pipe or redirection write ["sh", "-c", "..."]')
    program = str(_parse_path(arguments[0])) if "/" in arguments[0] else arguments[0]
    return (
        program,
        *(os.path.expanduser(argument) if argument.startswith("~/") else argument for argument in arguments[1:]),  # noqa: PTH111
    )


def _parse_address(value: object) -> Address:
    if isinstance(value, TcpAddress | Path):
        return value
    text = str(value).strip()
    if "://" not in text and ("/" in text or text.endswith(".sock")):
        return _parse_path(text.removeprefix("unix:"))
    match = _HOST_AND_PORT.fullmatch(text)
    if not match or not 0 < int(match[2]) < 65536:
        raise ValueError('must be a host and port such as "127.0.0.1:2424", or the path of a socket')
    host = (match[1] or "localhost").strip("[]").lower()
    return TcpAddress("127.0.0.1" if host == "localhost" else host, int(match[2]))


def _require_loopback(address: Address) -> Address:
    try:
        if isinstance(address, Path) or ipaddress.ip_address(address.host).is_loopback:
            return address
    except ValueError:
        pass
    raise ValueError("must be on loopback (127.0.0.1 or [::1]), because the connection is not encrypted")


def _require_tcp(address: Address) -> TcpAddress:
    if isinstance(address, Path):
        raise ValueError('must be a host and port such as "127.0.0.1:8025"')
    return address


def _parse_host(host: str) -> str:
    try:
        return str(ipaddress.ip_address(host.strip("[]")))
    except ValueError:
        if not re.fullmatch(r"[\w-]+(?:\.[\w-]+)*\.?", host):
            raise ValueError('must be a name alone, such as "imap.example.org"; the port has its own key') from None
    return host.lower()


def _parse_mail_address(text: str) -> str:
    if not (match := re.fullmatch(r"(?:[^<>@]*<)?([^\s<>@,*]+@[^\s<>@,*]+)>?", text)):
        raise ValueError('must be one whole address, such as "me@example.org"')
    return match[1].lower()


def _parse_domain(text: str) -> str:
    if not (match := re.fullmatch(r"\*?[@.]?([\w-]+(?:\.[\w-]+)*)", text)):
        raise ValueError('must be a domain, such as "example.org"')
    return match[1].lower()


def _parse_https_url(text: str) -> str:
    with suppress(ValueError):
        url = urlsplit(text)
        is_plain = re.fullmatch(r"[!-~]+", text) and url.username is None and not url.fragment
        if url.scheme == "https" and url.hostname and url.port != 0 and is_plain:
            return text
    raise ValueError('must be an https URL, such as "https://login.example.org/token"')


def _join_scopes(value: object) -> object:
    return " ".join(map(str, value)) if isinstance(value, list) else value


def _parse_header_condition(text: str) -> str:
    if not (match := re.fullmatch(r"([A-Za-z0-9_.-]+)\s*(?::\s*(.*))?", text)):
        raise ValueError('must be a field name, or a name and a phrase such as "X-Priority: 1"')
    return f"{match[1]}: {match[2]}" if match[2] else match[1]


def _parse_time_of_day(value: object) -> time:
    if isinstance(value, time):
        return value
    if not (match := re.fullmatch(r"([01]?[0-9]|2[0-3]):([0-5][0-9])(?::00)?", str(value).strip())):
        raise ValueError('must be a time on the 24-hour clock, such as "07:30"')
    return time(int(match[1]), int(match[2]))


def _parse_mode(value: object) -> int:
    if not isinstance(value, str) or not re.fullmatch(r"0?[0-7]{3}", value.strip()):
        raise ValueError('must be three octal digits in quotes, such as "660"')
    return int(value, 8)


def _parse_folder_name(name: str) -> str:
    if not name.strip("/"):
        raise ValueError("must name a folder")
    return "INBOX" if name.upper() == "INBOX" else unicodedata.normalize("NFC", name).strip("/")


def _parse_text(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError("must be text, in quotes")
    if not value.strip():
        raise ValueError("must not be empty")
    return value.strip()


def _parse_boolean(value: object) -> bool:
    key = value.lower() if isinstance(value, str) else value
    if not isinstance(key, str | int | float) or key not in _BOOLEANS:
        raise ValueError("must be true or false")
    return _BOOLEANS[key]


def _parse_number(value: object) -> float:
    try:
        number = float(str(value))
    except ValueError:
        hint = ", with a point for decimals and no unit" if isinstance(value, str) else ""
        raise ValueError(f"must be a number{hint}") from None
    if not math.isfinite(number):
        raise ValueError("must be a finite number")
    return number


def _parse_integer(value: object) -> int:
    with suppress(ValueError):
        if (number := _parse_number(value)).is_integer():
            return int(number)
    raise ValueError("must be a number" if isinstance(value, bool) else "must be a whole number")


def require_range(**bounds: float) -> Callable[[float], float]:
    """Return a check of a number against `bounds`, whose keys are gt, ge, lt and le."""

    def check_range(number: float) -> float:
        for comparison, bound in bounds.items():
            if not getattr(operator, comparison)(number, bound):
                raise ValueError(f"must be {_COMPARISONS[comparison]} {bound}")
        return number

    return check_range


Text = Annotated[str, _parse_text]
Boolean = Annotated[bool, _parse_boolean]
Number = Annotated[float, _parse_number]
Count = Annotated[int, _parse_integer, require_range(ge=1)]
FilePath = Annotated[Path, _parse_path]
Command = Annotated[tuple[str, ...], _parse_command]
LocalAddress = Annotated[Address, _parse_address, _require_loopback]
LocalTcpAddress = Annotated[TcpAddress, _parse_address, _require_tcp, _require_loopback]
Host = Annotated[Text, _parse_host]
MailAddress = Annotated[Text, _parse_mail_address]
Domain = Annotated[Text, _parse_domain]
ListId = Annotated[Text, lambda text: text.rpartition("<")[2].rstrip(">").lower()]
HeaderCondition = Annotated[Text, _parse_header_condition]
HttpsUrl = Annotated[Text, _parse_https_url]
Scope = Annotated[str, _join_scopes, _parse_text]
FolderName = Annotated[Text, _parse_folder_name]
TimeOfDay = Annotated[time, _parse_time_of_day]
Mode = Annotated[int, _parse_mode]
