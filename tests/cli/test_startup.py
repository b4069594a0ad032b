"""A command imports only what its work needs, because imports take most of a short command's time."""

import re
import subprocess
import sys

import pytest

UNNEEDED_MODULES = {"numpy", "scipy", "deap", "alembic", "apscheduler", "flask", "rich", "turbohtml"}


def list_imported_packages(harness, *arguments):
    _, *command = harness.build_command(*arguments)
    result = subprocess.run([sys.executable, "-X", "importtime", *command], check=True, capture_output=True, text=True)
    return set(re.findall(r"^import time:.*\| +(\w+)", result.stderr, re.MULTILINE))


@pytest.mark.parametrize("arguments", [("status",), ("run", "--once")])
def test_a_command_with_nothing_to_do_imports_no_model_parser_or_server(account, make_harness, arguments):
    harness = make_harness(account).train(each=12)
    harness.run()

    packages = list_imported_packages(harness, *arguments)

    assert "sqlalchemy" in packages
    assert packages & UNNEEDED_MODULES == set()
