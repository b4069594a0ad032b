"""Locate and load the configuration file, and format its validation errors."""

import os
import tomllib
from pathlib import Path

lazy from platformdirs.unix import Unix

from mailagent.config.schema import Config
from mailagent.config.syntax import describe_syntax_error
from mailagent.config.types import BASE_DIRECTORY
from mailagent.config.validation import InvalidValuesError, Location
from mailagent.errors import ConfigError


class InvalidConfigError(ConfigError):
    """The file at `path` has syntax or validation errors, one for each item of `problems`."""

    def __init__(self, path: Path, problems: list[str]) -> None:
        super().__init__(f"{path}: " + " | ".join(problems))
        self.path, self.problems = path, problems


def get_config_path(explicit_path: Path | None = None) -> Path:
    path = explicit_path or os.environ.get("MAILAGENT_CONFIG")
    # The XDG path is the documented one on macOS too.
    return Path(path or Unix("mailagent").user_config_path / "config.toml").expanduser()


def load_config(explicit_path: Path | None = None) -> Config:
    path = get_config_path(explicit_path)
    try:
        # The final newline gives an error in the last line a position before the end of the document.
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig") + "\n")
    except FileNotFoundError:
        raise ConfigError(f"there is no configuration at {path}; `mailagent init` writes one") from None
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not in UTF-8; save it again in that encoding") from None
    except tomllib.TOMLDecodeError as error:
        raise InvalidConfigError(path, [describe_syntax_error(error)]) from None
    except RecursionError:
        raise InvalidConfigError(path, ["its lists are nested too deeply"]) from None
    try:
        return parse_config(settings, path.absolute().parent)
    except InvalidValuesError as error:
        raise InvalidConfigError(path, _format_errors(error.errors)) from None


def parse_config(settings: object, directory: Path) -> Config:
    """Validate `settings`, whose paths are relative to `directory`. Raise InvalidValuesError with every error."""
    with BASE_DIRECTORY.set(directory):
        return Config.parse(settings)


def _format_errors(errors: list[tuple[Location, str]]) -> list[str]:
    """Format `errors`. One in `[defaults]` is not repeated for each account that inherits the value."""
    default_errors = {(location[1:], text) for location, text in errors if location[:1] == ("defaults",)}
    return [
        f"{_format_location(location)}: {text}"
        for location, text in errors
        if location[:1] != ("accounts",) or location[2:3] == ("rules",) or (location[2:], text) not in default_errors
    ]


def _format_location(location: Location) -> str:
    return "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in location).removeprefix(".")
