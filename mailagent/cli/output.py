"""Print command output. Control characters from mail are replaced here, so they never reach the terminal."""

import json
import os
import re
import shutil
import sys
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import zip_longest

import click
import msgspec
lazy from rich.cells import cell_len, set_cell_size
lazy from rich.console import Console
lazy from rich.text import Text

# C0 and C1 controls, line separators, bidirectional controls, and surrogates.
_CONTROL_CHARACTERS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_COLUMN_GAP = "  "
_MIN_COLUMN_WIDTH = 4


def escape_controls(text: object) -> str:
    return _CONTROL_CHARACTERS.sub(
        lambda match: " " if match[0] in "\t\r\n" else "\N{REPLACEMENT CHARACTER}", str(text)
    )


def print_line(line: str = "", bold: bool = False, color: str | None = None) -> None:
    text = escape_controls(line)
    is_styled = (bold or color) and not os.environ.get("NO_COLOR")
    click.echo(click.style(text, fg=color, bold=bold) if is_styled else text)


def print_error(error: Exception, prefix: str = "") -> None:
    """Print `error` after `prefix` on standard error, keeping its line breaks."""
    text = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else str(error)
    click.echo("\n".join(map(escape_controls, f"mailagent: {prefix}{text}".split("\n"))), err=True)


def print_json(value: object) -> None:
    click.echo(json.dumps(msgspec.to_builtins(value)))


def print_table(
    headings: Sequence[str], rows: Iterable[Sequence[object]], shrink: Sequence[str] = (), wrap: Sequence[str] = ()
) -> None:
    """Print `rows` below `headings`.

    To fit a terminal, the columns in `shrink` are truncated and those in `wrap` are wrapped.
    In a pipe, each row is complete and on one line.
    """
    # rich's Table takes longer to lay out a row than the model takes to classify its message.
    table = [list(map(escape_controls, row)) for row in (headings, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    if sys.stdout.isatty():
        widths = _fit_widths(widths, [index for index, name in enumerate(headings) if name in (*shrink, *wrap)])
    for row_index, row in enumerate(table):
        is_heading = row_index == 0
        cells = (
            _fit_cell(cell, width, wraps=heading in wrap and not is_heading)
            for cell, width, heading in zip(row, widths, headings, strict=True)
        )
        for line in zip_longest(*cells, fillvalue=""):
            print_line(_COLUMN_GAP.join(map(set_cell_size, line, widths, strict=True)).rstrip(), bold=is_heading)


def _fit_widths(widths: Sequence[int], flexible_indexes: Sequence[int]) -> list[int]:
    """Return `widths` fitted to the terminal. The widest of `flexible_indexes` is narrowed first, and then any."""
    available_width = shutil.get_terminal_size().columns - len(_COLUMN_GAP) * (len(widths) - 1)
    widths = [min(width, max(available_width, _MIN_COLUMN_WIDTH)) for width in widths]
    for indexes in filter(None, (flexible_indexes, range(len(widths)))):
        while (
            sum(widths) > available_width and widths[widest := max(indexes, key=widths.__getitem__)] > _MIN_COLUMN_WIDTH
        ):
            widths[widest] -= 1
    return widths


def _fit_cell(text: str, width: int, wraps: bool) -> list[str]:
    """Return the lines of `text` in a column of `width`."""
    if cell_len(text) <= width:
        return [text]
    if wraps:
        return [line.plain for line in Text(text).wrap(_get_console(), width, overflow="fold")]
    return [set_cell_size(text, width - 1) + "\N{HORIZONTAL ELLIPSIS}"]


@cache
def _get_console() -> Console:
    return Console()


def format_percent(fraction: float | None) -> str:
    """Format `fraction` as a percentage. A value below 1 is never rounded up to 100%."""
    return "-" if fraction is None else f"{min(fraction, 0.99) if fraction < 1 else 1:.0%}"


def format_count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
