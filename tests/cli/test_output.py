import sys

import pytest
from rich.cells import cell_len

from mailagent.cli.output import print_table


@pytest.mark.parametrize("terminal_type", ["xterm", "dumb"])
def test_piped_table_has_one_complete_line_per_row(capsys, monkeypatch, terminal_type):
    monkeypatch.setenv("COLUMNS", "20")
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", terminal_type)
    subject = "[bold]a[/bold] [/x] :smile: " + "word " * 500 + "end"
    print_table(("No.", "Subject"), [(1, subject), (22, "a\nb")], wrap=("Subject",))
    assert capsys.readouterr().out.splitlines() == ["No.  Subject", f"1    {subject}", "22   a b"]


def test_terminal_table_truncates_and_wraps_to_fit(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "40")
    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    print_table(("No.", "Subject", "Outcome"), [(12345, "請求書 " * 30, "word " * 10)], ("Subject",), ("Outcome",))
    output = capsys.readouterr().out
    assert max(map(cell_len, output.splitlines())) <= 40
    assert (output.count("12345"), output.count("…"), output.count("word")) == (1, 1, 10)


def test_a_wrapped_column_never_truncates_a_long_word(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    host = "shop.example.unsubscribe.other.example"
    print_table(("Host",), [(host,)], wrap=("Host",))
    assert capsys.readouterr().out.splitlines()[1:] == [host[:20], host[20:]]
