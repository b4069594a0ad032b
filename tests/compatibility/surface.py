"""Collect the public interface as a set of lines of the form `group: name`."""

import json
import re
import shlex
import subprocess
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from itertools import groupby
from textwrap import wrap

from tests.compatibility.cli_process import build_command, list_commands, list_python_api, run_main
from tests.compatibility.released_account import ReleasedAccount
from tests.support.bulk_mail import build_bulk_message
from tests.support.ports import find_free_ports
from tests.support.waiting import wait_until

_MESSAGE = "From: booking@air.example\nTo: user@home.example\nSubject: flight seat\n\nboarding gate hotel\n"
_DATA_KEYED_PATH = re.compile(r"(words|fields\.\w+)\..*")
"""The keys of these objects are the message's words."""


def collect_surface(directory, cli):
    account = ReleasedAccount(directory, cli)
    (directory / "message.eml").write_text(_MESSAGE)
    action_command = shlex.join(["tee", str(directory / "action.json")])
    web_port, metrics_port = find_free_ports(2)
    with account.config_file.open("a") as file:
        file.write(f'[[accounts.home.actions]]\nfolder = "Travel"\ncommand = {json.dumps(action_command)}\n')
        file.write(f"[web]\naddress = {web_port}\n[metrics]\naddress = {metrics_port}\n")
    return {
        *cli.call(list_commands),
        *cli.call(list_python_api, account.config_file),
        *_list_account_json(account, cli),
        *_list_documents_json(directory, cli),
        *_list_exit_codes(account, cli),
        *_list_daemon_surface(account, cli, web_port, metrics_port),
        *(f"state files: {path.relative_to(directory / 'state')}" for path in _list_state_files(directory)),
    }


def collect_batch_surface(directory, cli):
    """Return the JSON fields of the commands that move mail in batches, which commit 3f123dd does not have."""
    account = ReleasedAccount(directory, cli)
    cli.call(run_main, "--config", account.config_file, "resume")
    for index in range(20):
        raw = build_bulk_message("news@garden.example", "<https://garden.example/off>", "List-Id: <garden.example>")
        account.deliver_bytes(f"cur/bulk-{index}:2,S", raw)
    return {
        line
        for name, *arguments in (
            ("review",),
            ("senders",),
            ("suggest",),
            ("suggest --apply", "--yes"),
            ("undo --batch", 1),
            ("senders --file", "news@garden.example", "--into", "Work"),
            ("undo --list",),
        )
        for line in _list_json_fields(name, account.run_json(*name.split(), *arguments))
    }


def format_surface(lines):
    """Return `lines` as text, with the names of each group on as few lines as possible."""
    groups = groupby(sorted(line.split(": ") for line in lines), lambda pair: pair[0])
    return "".join(
        f"{group}: {row}\n"
        for group, pairs in groups
        for row in wrap(" ".join(name for _, name in pairs), 90, break_long_words=False, break_on_hyphens=False)
    )


def parse_surface(text):
    rows = (line.split(": ") for line in text.splitlines())
    return {f"{group}: {name}" for group, names in rows for name in names.split()}


def _list_state_files(directory):
    return [path for path in (directory / "state").rglob("*") if re.fullmatch(r"\w+\.(db|lock|token)", path.name)]


def _list_field_paths(value, prefix=""):
    if isinstance(value, list):
        for item in value:
            yield from _list_field_paths(item, prefix)
    elif isinstance(value, dict):
        for key, item in value.items():
            path = f"{prefix}{key}".replace("children.children", "children")
            if not _DATA_KEYED_PATH.fullmatch(path):
                yield path
                yield from _list_field_paths(item, f"{path}.")


def _list_json_fields(name, documents):
    return [f"json {name}: {path}" for path in _list_field_paths(documents)]


def _list_account_json(account, cli):
    # The extracted lock files must not count as files that this version creates.
    for path in account.database_file.parent.glob("*.lock"):
        path.unlink()
    cli.call(run_main, "--config", account.config_file, "resume")
    account.deliver_message("booking@air.example", "flight gate", "boarding seat hotel itinerary")
    message_file = account.directory / "message.eml"
    for name, *arguments in (
        ("run", "--once"),
        ("status",),
        ("doctor",),
        ("history",),
        ("explain",),
        ("trees",),
        ("web",),
        ("sort",),
        ("undo",),
        ("backup", account.directory / "backup.db"),
        ("classify", message_file),
        ("inspect", message_file),
    ):
        yield from _list_json_fields(name, account.run_json(name, *arguments))
    new_config_file = account.directory / "new.toml"
    yield from _list_json_fields(
        "init", cli.run_json(new_config_file, "init", "--maildir", account.maildir, "--no-check")
    )
    yield from _list_json_fields("action", json.loads((account.directory / "action.json").read_text()))


def _list_documents_json(directory, cli):
    # The test set has its labels swapped, so that `evaluate` reports confusions.
    for parent, folders in (("train", ("Travel", "Work")), ("test", ("Work", "Travel"))):
        for folder, text in zip(folders, ("flight boarding gate", "meeting agenda budget"), strict=True):
            (directory / parent / folder).mkdir(parents=True)
            for index in range(3):
                (directory / parent / folder / f"{index}.txt").write_text(f"{text} {parent} {index}")
    config_file, predictions_file = directory / "documents.toml", directory / "predictions.jsonl"
    config_file.write_text('state_dir = "documents-state"\n[accounts.papers]\ndocuments = "train"\n')
    yield from _list_json_fields("train", cli.run_json(config_file, "train"))
    arguments = (directory / "train", "--test", directory / "test", "--predictions", predictions_file)
    yield from _list_json_fields("evaluate", cli.run_json(config_file, "evaluate", *arguments))
    yield from _list_json_fields("predictions", list(map(json.loads, predictions_file.read_text().splitlines())))


def _list_exit_codes(account, cli):
    directory, config_file = account.directory, account.config_file
    (directory / "binary").write_bytes(bytes(range(256)) * 8)
    (directory / "invalid.toml").write_text("unknown_key = 1\n")
    (directory / "missing.toml").write_text('state_dir = "missing-state"\n[accounts.home]\nmaildir = "missing"\n')
    for case, arguments in {
        "success": (config_file, "history"),
        "unknown_message": (config_file, "explain", 9999),
        "wrong_usage": (config_file, "history", "--unknown"),
        "unreadable_message": (config_file, "classify", directory / "binary"),
        "missing_maildir": (directory / "missing.toml", "run", "--once"),
        "unhealthy_status": (directory / "missing.toml", "status"),
        "unhealthy_doctor": (directory / "missing.toml", "doctor"),
        "unwritable_file": (config_file, "backup", directory / "missing/backup.db"),
        "invalid_configuration": (directory / "invalid.toml", "status"),
    }.items():
        yield f"exit codes: {case}={cli.call(run_main, '--config', *arguments)[0]}"


def _fetch_page(port, path, token=""):
    """Return the body of a 200 response, or None."""
    connection = HTTPConnection("127.0.0.1", port, timeout=30)
    try:
        with suppress(ConnectionError):
            connection.request("GET", path, headers={"Authorization": f"Bearer {token}"})
            response = connection.getresponse()
            return response.read().decode() if response.status == 200 else None
    finally:
        connection.close()


@contextmanager
def _start_daemon(config_file):
    with subprocess.Popen(build_command("--config", config_file, "run")) as process:
        try:
            yield
        finally:
            process.kill()


def _list_daemon_surface(account, cli, web_port, metrics_port):
    token = account.run_json("web")[0]["token"]
    with _start_daemon(account.config_file):
        openapi = json.loads(wait_until(lambda: _fetch_page(web_port, "/api/openapi.json", token)))
        lines = list(_list_openapi(openapi))
        lines += ["http pages: /"] * bool(_fetch_page(web_port, "/"))
        wait_until(lambda: json.loads(_fetch_page(metrics_port, "/health") or "{}").get("accounts") == {"home": "well"})
        lines += _list_json_fields("/health", json.loads(_fetch_page(metrics_port, "/health")))
        metrics = _fetch_page(metrics_port, "/metrics")
        exit_code, _, _ = cli.call(run_main, "--config", account.config_file, "train")
    lines += [f"metrics {kind}: {name}" for name, kind in re.findall(r"# TYPE (mailagent_\w+) (\w+)", metrics)]
    lines += [f"metrics by account: {name}" for name in re.findall(r'(\w+)\{account="home"\}', metrics)]
    return [line for line in lines if not line.endswith("_created")] + [f"exit codes: account_locked={exit_code}"]


def _list_types(schema):
    """Return the JSON types, schema names and enum values that `schema` allows."""
    if "anyOf" in schema:
        return [name for alternative in schema["anyOf"] for name in _list_types(alternative)]
    if "items" in schema:
        return [f"[{name}]" for name in _list_types(schema["items"])]
    return schema.get("enum") or [schema.get("$ref", schema.get("type", "any")).rpartition("/")[2]]


def _list_openapi(openapi):
    for path, operations in openapi["paths"].items():
        for method, operation in operations.items():
            names = [f"operationId={operation['operationId']}"]
            for parameter in operation.get("parameters", ()):
                names += [f"?{parameter['name']}={name}" for name in _list_types(parameter["schema"])]
                names += [f"?{parameter['name']}=optional"] * (not parameter.get("required"))
            for role, body in ({"body": operation.get("requestBody", {})} | operation["responses"]).items():
                for media_type, content in body.get("content", {}).items():
                    is_json = media_type == "application/json"
                    names += [
                        f"{role}={name}" for name in (_list_types(content["schema"]) if is_json else [media_type])
                    ]
            yield from (f"http {method.upper()} {path}: {name}" for name in names)
    for schema_name, schema in openapi["components"]["schemas"].items():
        yield from (f"schema {schema_name}: {value}" for value in schema.get("enum", ()))
        for field, field_schema in schema.get("properties", {}).items():
            yield from (f"schema {schema_name}: {field}={name}" for name in _list_types(field_schema))
