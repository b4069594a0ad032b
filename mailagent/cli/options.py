"""Options that commands share, and the configuration, accounts and connections that they select."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from copy import replace
from datetime import datetime
from typing import Any

import click

from mailagent.cli.config_option import config_option, get_config_option
lazy from mailagent.cli.progress import show_progress
lazy from mailagent.config import Config, load_config
lazy from mailagent.services.connection import MailboxConnection
lazy from mailagent.services.context import AccountContext, open_account
lazy from mailagent.services.progress import ProgressMonitor
lazy from mailagent.services.training.waiting import wait_for_training

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def account_options[Function: Callable[..., Any]](command: Function) -> Function:
    account = click.option("--account", "-a", metavar="NAME", help="The account, where there are several.")
    return config_option(account(command))


def open_config(account: str | None = None) -> Config:
    """Load the configuration, restricted to `account` unless that is None."""
    config = load_config(get_config_option())
    return replace(config, accounts={account: config.get_account(account)}) if account else config


def open_contexts(account: str | None, dry_run: bool = False) -> list[AccountContext]:
    """Open `account`, or all accounts if it is None."""
    config = open_config(account)
    return [_register_close(open_account(settings, config.state_dir, dry_run)) for settings in config.accounts.values()]


def open_context(account: str | None) -> AccountContext:
    """Open `account`, or the only account if it is None."""
    config = open_config()
    return _register_close(open_account(config.get_account(account), config.state_dir))


def open_trained_context(account: str | None) -> AccountContext:
    """Like `open_context`, but wait for a first training that is running, and raise if the account is untrained."""
    context = open_context(account)
    if not context.is_trained():
        with show_progress() as on_progress:
            wait_for_training(context, ProgressMonitor(on_progress))
        context.require_training()
    return context


def _register_close(context: AccountContext) -> AccountContext:
    click.get_current_context().call_on_close(context.close)
    return context


@contextmanager
def open_connection(context: AccountContext) -> Iterator[MailboxConnection]:
    """Yield a connection to the mailbox of `context`, which reports to a progress bar."""
    with (
        show_progress() as on_progress,
        closing(MailboxConnection(context, ProgressMonitor(on_progress))) as connection,
    ):
        yield connection


class TimestampParam(click.ParamType[float]):
    """Converts a duration before now, or a local date and time, to a Unix timestamp."""

    name = "when"
    _UNIT_SECONDS = (("seconds", 1), ("minutes", 60), ("hours", 3600), ("days", 86_400), ("weeks", 604_800))

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        if duration := re.fullmatch(r"(\d{1,6}(?:\.\d+)?) *([a-z]+)", value.strip().lower()):
            for unit, seconds in self._UNIT_SECONDS:
                if unit.startswith(duration[2]):
                    return time.time() - float(duration[1]) * seconds
        try:
            return datetime.fromisoformat(value).timestamp()
        except ValueError:
            self.fail(f"{value!r} is neither a span such as 30m, 1h, 2d or 1w, nor a date such as 2027-01-31T09:00")
