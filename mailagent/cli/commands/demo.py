"""The `demo` command, which simulates a user on a temporary Maildir and reports what the daemon does."""

import mailbox
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import click

from mailagent.cli.commands.status import print_model_summary
from mailagent.cli.commands.trees import print_tree
from mailagent.cli.output import format_percent, print_line, print_table
from mailagent.config import Config
from mailagent.daemon.daemon import Daemon
from mailagent.domain.units import SECONDS_PER_DAY
from mailagent.errors import MailagentError
from mailagent.model.ensemble.population import Population
from mailagent.parsing.parser import parse_message
from mailagent.services.connection import MailboxConnection
from mailagent.services.context import AccountContext
from mailagent.services.reports.history import HistoryEntry, search_history
from mailagent.services.reports.status import get_account_status
from mailagent.services.reports.trees import load_folder_reports, load_population
from mailagent.services.suggestions.apply import apply_suggestions
from mailagent.services.suggestions.proposal import suggest_folders
from mailagent.synthetic import Generator, load_unsorted_script

FOLDERS = ("Receipts", "Travel", "Bank", "Newsletters", "Work", "Family")
NEW_FOLDER = "Choir"
MESSAGES_PER_FOLDER = 40
DRAG_COUNT = 5
PROJECT, PROJECT_FOLDER = "Atlas", "Big client"
MESSAGES_PER_DAY = 8
MAX_DAYS = 14
UNSORTED_COUNT = 300
LATER_KINDS = ("Receipts:shop", "Promotions:shop", "Personal:friends")
TIMEOUT_SECONDS = 120


@click.command("demo")
def run_demo() -> None:
    """Watch the real daemon train, file, learn and suggest folders on throwaway Maildirs of synthetic mail.

    It needs no account, server or configuration, and leaves nothing behind.
    """
    with tempfile.TemporaryDirectory(prefix="mailagent-demo-") as directory_name:
        directory = Path(directory_name)
        mail_client = _SimulatedMailClient(directory / "sorted", Generator(0))
        _print_heading(
            f"1. Training on {MESSAGES_PER_FOLDER * len(FOLDERS)} synthetic messages in {', '.join(FOLDERS)}"
        )
        mail_client.populate_folders()
        with _run_daemon(directory / "sorted") as context:
            _run_sorted_scenario(mail_client, context)

        _print_heading(f"8. Another mailbox has {UNSORTED_COUNT} messages and no folders. `mailagent suggest` proposes")
        mail_client = _SimulatedMailClient(directory / "unsorted", Generator(0, load_unsorted_script()))
        mail_client.populate_inbox()
        with _run_daemon(directory / "unsorted") as context:
            _run_unsorted_scenario(mail_client, context)
    print_line()
    print_line("To try it on your own mail: `mailagent init`, `mailagent train`, then `mailagent sort` for a preview.")
    print_line("If you have no folders yet: `mailagent init`, then `mailagent suggest`.")


@contextmanager
def _run_daemon(maildir: Path) -> Iterator[AccountContext]:
    """Run a daemon on `maildir`, and yield its account once that is trained."""
    account = {"maildir": str(maildir), "poll_seconds": 0.5}
    with Daemon(Config.parse({"state_dir": f"{maildir}-state", "accounts": {"demo": account}})) as daemon:
        (context,), (watcher,) = daemon.contexts, daemon.watchers
        _wait_until("training", lambda: watcher.is_connected or watcher.last_error)
        if watcher.last_error:
            raise watcher.last_error
        yield context


def _run_unsorted_scenario(mail_client: _SimulatedMailClient, context: AccountContext) -> None:
    with closing(MailboxConnection(context)) as connection:
        report = suggest_folders(connection)
        print_table(
            ("Folder", "Messages", "Main sender", "For example"),
            ((item.name, item.count, item.senders[0].address, item.subjects[0]) for item in report.suggestions),
            shrink=("Main sender", "For example"),
        )
        _print_heading("9. `mailagent suggest --apply` creates them, and more mail arrives")
        batch = apply_suggestions(connection, [(item.name, item.list_row_ids()) for item in report.suggestions])
    print_line(
        f"  Moved {batch.moved_count} messages. {len(mail_client.inbox)} stay in the inbox, "
        f"{report.personal_count} of them personal."
    )
    for kind in LATER_KINDS:
        _deliver_and_print(mail_client, context, kind)


def _run_sorted_scenario(mail_client: _SimulatedMailClient, context: AccountContext) -> None:
    print_model_summary(get_account_status(context))

    _print_heading("2. New mail arrives")
    for topic in FOLDERS[:4]:
        _deliver_and_print(mail_client, context, topic)

    _print_heading("3. Mail that fits no folder arrives")
    _deliver_and_print(mail_client, context, "Stray")

    _print_heading(f"4. Mail of a new kind arrives. You make a folder, {NEW_FOLDER}, and drag it there")
    arrivals = [_deliver_and_print(mail_client, context, NEW_FOLDER) for _ in range(DRAG_COUNT)]
    mail_client.inbox.add_folder(NEW_FOLDER)
    _move_messages(mail_client, context, [(entry, NEW_FOLDER) for entry in arrivals])
    print_line(f"  Dragged all {DRAG_COUNT} to {NEW_FOLDER}.")
    _wait_until(
        "the drags",
        lambda: any(
            report.name == NEW_FOLDER and report.examples == DRAG_COUNT for report in load_folder_reports(context.store)
        ),
    )

    _print_heading("5. The next such message arrives")
    _print_evidence(_deliver_and_print(mail_client, context, NEW_FOLDER))

    _print_heading(f"6. You want work mail that mentions {PROJECT} in a folder of its own, {PROJECT_FOLDER}")
    latest_entry = _split_work_folder(mail_client, context)

    _print_heading(f"7. What it made of a message about {PROJECT} on that last day")
    _print_decision(latest_entry)
    _print_evidence(latest_entry)


def _split_work_folder(mail_client: _SimulatedMailClient, context: AccountContext) -> HistoryEntry:
    """Simulate days until one needs no correction, and return a decision of the last day.

    Both folders have the same senders, so only the folder's tree can separate them.
    """
    mail_client.inbox.add_folder(PROJECT_FOLDER)
    _wait_until(
        "the new folder", lambda: any(report.name == PROJECT_FOLDER for report in load_folder_reports(context.store))
    )
    print_line("Its tree before:")
    print_tree(_load_project_population(context).champion)
    for day in range(1, MAX_DAYS + 1):
        generation = _load_project_population(context).generation
        mentions_by_id = {
            mail_client.deliver_message("Work", PROJECT, mentions_project): mentions_project
            for mentions_project in (True, False) * (MESSAGES_PER_DAY // 2)
        }
        expected_folders = [
            (_wait_for_decision(context, message_id), PROJECT_FOLDER if mentions_project else "Work")
            for message_id, mentions_project in mentions_by_id.items()
        ]
        misfiled = [(entry, folder) for entry, folder in expected_folders if entry.current_folder != folder]
        _move_messages(mail_client, context, misfiled)
        line = f"  Day {day}: {MESSAGES_PER_DAY} work messages arrive, and you drag {len(misfiled)}."
        if _wait_for_evolution(context, [entry for entry, _ in misfiled], generation):
            line += f" A top-up evolves generation {_load_project_population(context).generation}."
        print_line(line)
        if not misfiled and PROJECT.lower() in _load_project_population(context).champion.list_words():
            break
    print_line("Its tree after:")
    print_tree(_load_project_population(context).champion)
    return expected_folders[0][0]


def _move_messages(
    mail_client: _SimulatedMailClient, context: AccountContext, drags: list[tuple[HistoryEntry, str]]
) -> None:
    """Apply `drags` between two scans of the daemon, so that the demo is deterministic."""
    with context.store.lock_mailbox():
        for entry, folder in drags:
            mail_client.move_message(entry, folder)


def _wait_for_evolution(context: AccountContext, moved_entries: list[HistoryEntry], generation: int) -> bool:
    """Wait until `moved_entries` are learned, and return whether the population evolved past `generation`."""

    def is_evolution_complete() -> bool:
        if any(
            _wait_for_decision(context, entry.message_id).current_folder == entry.current_folder
            for entry in moved_entries
        ):
            return False
        with context.models.lock_classifier() as model:
            is_done = not model.find_underperforming_folders()
            current_generation = model.get_population(_load_project_population(context).folder_id).generation
        return is_done and current_generation == _load_project_population(context).generation

    _wait_until("the top-up", is_evolution_complete)
    return _load_project_population(context).generation > generation


def _print_evidence(entry: HistoryEntry) -> None:
    for line in entry.evidence:
        print_line(f"      - {line}")


def _wait_for_decision(context: AccountContext, message_id: str) -> HistoryEntry:
    _wait_until("a decision", lambda: search_history(context.store, search=message_id))
    # The daemon holds the lock until it has moved the message.
    with context.store.lock_mailbox():
        (entry,) = search_history(context.store, search=message_id)
    return entry


def _deliver_and_print(mail_client: _SimulatedMailClient, context: AccountContext, topic: str) -> HistoryEntry:
    entry = _wait_for_decision(context, mail_client.deliver_message(topic))
    _print_decision(entry)
    return entry


def _print_decision(entry: HistoryEntry) -> None:
    print_line(f'  "{entry.subject}" from {entry.sender}')
    if entry.can_undo:
        print_line(f"    -> {entry.summary} ({format_percent(entry.confidence)} sure)", color="green")
    else:
        print_line(f"    -> {entry.summary}: {entry.reason}", color="yellow")


def _load_project_population(context: AccountContext) -> Population:
    (report,) = load_folder_reports(context.store, PROJECT_FOLDER)
    return load_population(context.store, report.id)


def _print_heading(text: str) -> None:
    print_line()
    print_line(text, bold=True)


def _wait_until[Result](description: str, predicate: Callable[[], Result]) -> Result:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (result := predicate()):
        if time.monotonic() > deadline:
            raise MailagentError(f"the demo timed out after {TIMEOUT_SECONDS} s waiting for {description}")
        time.sleep(0.05)
    return result


def _add_read_message(folder: mailbox.Maildir, raw: bytes, date: float) -> None:
    message = mailbox.MaildirMessage(raw)
    message.set_date(date)
    message.set_subdir("cur")
    message.set_flags("S")
    folder.add(message)


class _SimulatedMailClient:
    """Modifies the Maildir directly, as a mail client does."""

    def __init__(self, root: Path, generator: Generator) -> None:
        self.inbox = mailbox.Maildir(root)
        self._generator = generator

    def populate_folders(self) -> None:
        for index, name in enumerate(FOLDERS):
            folder = self.inbox.add_folder(name)
            for age in range(MESSAGES_PER_FOLDER, 0, -1):
                date = time.time() - age * SECONDS_PER_DAY + index * 600
                _add_read_message(folder, self._generator.generate_message(name, date), date)

    def populate_inbox(self) -> None:
        dates = [time.time() - age * SECONDS_PER_DAY / MESSAGES_PER_DAY for age in range(UNSORTED_COUNT, 0, -1)]
        for date, (_, raw) in zip(dates, self._generator.generate_mixed_mail(dates), strict=True):
            _add_read_message(self.inbox, raw, date)

    def deliver_message(self, topic: str, word: str = "", has_word: bool = True) -> str:
        """Deliver a message on `topic` that contains `word` if and only if `has_word`. Return its Message-ID."""
        while True:
            message = parse_message(raw := self._generator.generate_message(topic, time.time()))
            if word in message.text if has_word else word not in message.subject + message.text:
                self.inbox.add(raw)
                return message.message_id

    def move_message(self, entry: HistoryEntry, target: str) -> None:
        source = self.inbox if entry.current_folder in (None, "INBOX") else self.inbox.get_folder(entry.current_folder)
        key = next(
            key for key in source.iterkeys() if parse_message(source.get_bytes(key)).message_id == entry.message_id
        )
        self.inbox.get_folder(target).add(source.get_bytes(key))
        source.remove(key)
