"""The base class of the configuration tables, which reports all validation errors in one pass, each with its key."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Annotated, Any, ClassVar, Literal, Self, Union, get_args, get_origin
lazy from difflib import get_close_matches

from msgspec import Struct, structs

type Problem = tuple[str, str]
"""A key, or "" for the whole table, and an error message."""
type Location = tuple[str | int, ...]
"""The keys and list indexes that lead to a value."""

_KEY_SYNONYMS = {
    "server": "host", "hostname": "host", "imap_server": "host", "username": "user", "login": "user", "email": "user",
    "ssl": "security", "tls": "security", "starttls": "security", "from": "sender", "list_id": "list",
    "recipient": "to", "cc": "to",
}  # fmt: skip
_SECRET_FILE_KEYS = {
    "password": "password_file",
    "pass": "password_file",
    "token": "token_file",
    "client_secret": "client_secret_file",
    "master_password": "password_file",
}


class InvalidValuesError(Exception):
    def __init__(self, errors: list[tuple[Location, str]]) -> None:
        super().__init__(errors)
        self.errors = errors


class ConfigTable(Struct, frozen=True, kw_only=True):
    """Each field that does not start with an underscore is a key. `parse_value` describes the annotations."""

    location_hint: ClassVar[str]
    """The position of the table's keys in the file, for error messages."""

    @classmethod
    def find_conflicts(cls, raw_values: dict[str, Any]) -> Iterator[Problem]:
        """Yield the conflicts between keys. It reads `raw_values`, so that an invalid value hides no conflict."""
        return iter(())

    @classmethod
    def add_derived_values(cls, raw_values: dict[str, Any]) -> dict[str, Any]:
        """Return `raw_values` with the values that are derived from other keys."""
        return raw_values

    def finalize(self) -> Self:
        """Return the table with the changes that need its parsed values, or raise ValueError."""
        return self

    @classmethod
    @cache
    def get_fields(cls) -> dict[str, structs.FieldInfo]:
        return {field.name: field for field in structs.fields(cls) if not field.name.startswith("_")}

    @classmethod
    def parse(cls, table: object) -> Self:
        """Return the instance for the unvalidated `table`, or raise InvalidValuesError."""
        raw_values, fields = _require_table(table), cls.get_fields()
        suggestions = {key: cls._suggest_key(key) for key in raw_values if key not in fields}
        problems = [(key, _describe_unknown_key(key, suggestion)) for key, suggestion in suggestions.items()]
        # A misspelled key is one error, so it is not reported as missing too.
        corrected = {suggestion: raw_values[key] for key, suggestion in suggestions.items() if suggestion} | raw_values
        problems += cls.find_conflicts(corrected)
        problems += [(key, "is missing") for key, field in fields.items() if field.required and key not in corrected]
        raw_values = cls.add_derived_values(raw_values)
        keys = [key for key in fields if key in raw_values]
        values = _parse_items(
            (((key,), fields[key].type, raw_values[key]) for key in keys),
            [((key,) if key else (), text) for key, text in problems],
        )
        return cls(**dict(zip(keys, values, strict=True))).finalize()

    @classmethod
    def _suggest_key(cls, key: str) -> str | None:
        key, fields = key.strip().lower().replace("-", "_"), cls.get_fields()
        if (suggestion := (_KEY_SYNONYMS | _SECRET_FILE_KEYS).get(key)) in fields:
            return suggestion
        if key not in fields and _find_location_hints(key):
            return None
        return next(iter(get_close_matches(key, fields.keys() - {"name"}, n=1, cutoff=0.7)), None)


def parse_value(annotation: Any, value: Any) -> Any:
    """Return `value` converted to `annotation`, or raise ValueError or InvalidValuesError.

    The metadata of `Annotated` are functions, which do the whole conversion in order. A union is an optional value.
    A tuple may be written as its only item, and a Literal in upper or lower case.
    """
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        for parse in arguments[1:]:
            value = parse(value)
        return value
    if origin is Union:
        return parse_value(arguments[0], value)
    if origin is Literal:
        if (choice := str(value).strip().lower().replace("-", "_")) not in arguments:
            raise ValueError(f"must be {' or '.join(map(repr, arguments))}")
        return choice
    if origin is tuple:
        items = [((index,), item) for index, item in enumerate(value)] if isinstance(value, list) else [((), value)]
        return tuple(_parse_items((location, arguments[0], item) for location, item in items))
    if origin is dict:
        pairs = _require_table(value).items()
        parts = _parse_items(((pair[0],), arguments[index], pair[index]) for pair in pairs for index in (0, 1))
        return dict(zip(parts[::2], parts[1::2], strict=True))
    return value if annotation is str else annotation.parse(value)


def parse_or_default(annotation: Any, value: object, default: Any) -> Any:
    """Return `value` converted to `annotation`, or `default`. An invalid value is reported under its own key."""
    try:
        return parse_value(annotation, value)
    except ValueError, InvalidValuesError:
        return default


def _parse_items(
    items: Iterable[tuple[Location, Any, object]], earlier_errors: Iterable[tuple[Location, str]] = ()
) -> list[Any]:
    """Parse each location, annotation and value of `items`. Raise the errors of all, after `earlier_errors`."""
    values, errors = [], list(earlier_errors)
    for location, annotation, value in items:
        try:
            values.append(parse_value(annotation, value))
        except InvalidValuesError as error:
            errors += [(location + inner_location, text) for inner_location, text in error.errors]
        except ValueError as error:
            errors.append((location, str(error)))
    if errors:
        raise InvalidValuesError(errors)
    return values


def _require_table(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError("must be a table, with its name in [brackets] on a line of its own")
    return {key: item for key, item in value.items() if item is not None}


def _find_location_hints(key: str) -> list[str]:
    """Return the hints of the tables that have `key`. A line appended to the file lands in the last table."""
    return [
        table.location_hint for table in ConfigTable.__subclasses__() if key in table.get_fields() and key != "name"
    ]


def _describe_unknown_key(key: str, suggestion: str | None) -> str:
    if suggestion and key.lower() in _SECRET_FILE_KEYS:
        return f"secrets are not kept in this file; put it in a file of its own and name that in {suggestion}"
    if not suggestion and (location_hints := _find_location_hints(key)):
        return f"belongs {' or '.join(location_hints)}"
    return f"unknown key; did you mean {suggestion}?" if suggestion else "unknown key"
