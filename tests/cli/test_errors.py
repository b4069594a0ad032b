"""Each error prints one line that names the cause, and an exit code."""

import pytest

from tests.support.ports import find_free_ports


def assert_one_line(output, cause):
    (line,) = output.err.splitlines()
    assert line.startswith("mailagent: ")
    assert cause in line


@pytest.mark.parametrize("command", [["train"], ["run", "--once"], ["run"]])
def test_connection_errors_have_a_message_and_exit_code(harness, make_account, run_cli, command, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    harness.account = make_account("dovecot")
    (harness.directory / "wrong").write_text("not the password")
    failure_cases = [
        ({"password_file": "wrong"}, 77, "refused"),
        ({"password_file": "missing"}, 69, "missing"),
        ({"port": find_free_ports(1)[0]}, 69, "cannot connect"),
        ({"ca_file": None}, 69, "certificate"),
    ]
    for settings, code, cause in failure_cases:
        harness.configure(**settings)
        assert_one_line(run_cli(*command, code=code), cause)
        assert cause in run_cli("status", code=1).out


def test_misspelled_key_and_missing_file_are_named(harness, run_cli):
    assert_one_line(run_cli("status", "--config", "nowhere.toml", code=78), "nowhere.toml")
    assert_one_line(run_cli("inspect", "nowhere.eml", code=69), "nowhere.eml")
    harness.config_file.write_text(harness.config_file.read_text() + "pol_seconds = 1\n")
    assert_one_line(run_cli("run", code=78), "pol_seconds")


@pytest.mark.parametrize("command", [["sort"], ["trees"], ["classify", "config.toml"]])
def test_untrained_account_is_rejected(harness, run_cli, command):
    assert_one_line(run_cli(*command, code=1), "mailagent train")


def test_unknown_names_and_numbers_are_rejected(harness, run_cli):
    harness.train(each=12)
    assert_one_line(run_cli("forget", "Trvel", code=1), 'did you mean "Travel"')
    assert_one_line(run_cli("explain", "9" * 30, code=1), "no decision")
    assert_one_line(run_cli("undo", code=1), "no move to undo")
    assert_one_line(run_cli("undo", "9999", code=1), "no message 9999")
    assert_one_line(run_cli("history", "--account", "work", code=78), "choose one of: home")
    assert_one_line(run_cli("backup", "config.toml", code=74), "File exists")
    assert "neither a span" in run_cli("undo", "--since", "lately", code=2).err


def test_undo_since_requires_yes_without_a_terminal(harness, run_cli):
    raw = harness.train(each=12).file_message("Work")

    assert "--yes" in run_cli("undo", "--since", "1h", code=2).err
    assert harness.find_folders(raw) == ["Work"]
