import re
import textwrap
import tomllib
from pathlib import Path

import pytest
import tomli_w

from mailagent.config import load_config
from mailagent.config.validation import ConfigTable

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
SAMPLES = {
    f"{page.name}-{number}": textwrap.dedent(sample)
    for page in PAGES
    for number, sample in enumerate(re.findall(r"```toml\n(.*?)```", page.read_text(), re.DOTALL), 1)
}


@pytest.mark.parametrize("name", SAMPLES)
def test_every_sample_in_the_manual_loads(name, tmp_path, monkeypatch):
    """A partial sample is completed with a minimal account."""
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    settings = tomllib.loads(SAMPLES[name])
    for account in settings.setdefault("accounts", {"home": {}}).values():
        if not (account | settings.get("defaults", {})).keys() & {"host", "maildir", "documents"}:
            account |= {"host": "imap.example.org", "user": "me"} if "oauth2" in account else {"maildir": "Mail"}
    (tmp_path / "config.toml").write_text(tomli_w.dumps(settings))
    assert load_config(tmp_path / "config.toml").accounts.keys() == settings["accounts"].keys()


def test_every_key_is_in_the_manual():
    text = "".join((ROOT / "docs" / page).read_text() for page in ("configuration.md", "importance.md"))
    documented_keys = set(re.findall(r"^(?:\| `|## `\[)(\w+)", text, re.MULTILINE))
    assert {key for table in ConfigTable.__subclasses__() for key in table.get_fields()} <= documented_keys
