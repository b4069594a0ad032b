"""The `mailagent` command: loads the subcommand, and converts errors to a message and an exit code."""

import atexit
import gc
import os
import sys
from importlib import import_module

import click

from mailagent import errors
from mailagent.cli.config_option import config_option
lazy from mailagent.cli.output import print_error

# Each command's module and summary. They are listed here so that `--help` imports no command module.
COMMANDS = {
    "Getting started": {
        "demo": ("demo", "Watch the daemon work on a throwaway mailbox."),
        "init": ("init", "Set up an account."),
        "login": ("login", "Sign in with OAuth2."),
        "doctor": ("doctor", "Check an account, and say how to fix what is wrong."),
        "train": ("run", "Learn from the existing folders."),
        "suggest": ("suggest", "Propose folders for the inbox's mail."),
        "run": ("run", "Watch, file and learn."),
        "service": ("service", "Install or remove the systemd user service."),
    },
    "What it did, and why": {
        "status": ("status", "Show each account's health and model."),
        "history": ("history", "List decisions."),
        "explain": ("history", "Say why a message was filed or stayed."),
        "trees": ("trees", "Print a folder's champion tree."),
        "web": ("web", "Print the link to the web page, or the API's token."),
    },
    "Control": {
        "undo": ("undo", "Undo one move, or all moves of a period."),
        "sort": ("sort", "Preview or file the inbox's backlog."),
        "review": ("review", "File the mail that stayed, one key for each message."),
        "senders": ("senders", "List bulk senders, and file all of one's mail."),
        "pause": ("control", "Stop filing. Learning goes on."),
        "resume": ("control", "Start filing again."),
        "forget": ("control", "Delete a folder's training examples."),
        "backup": ("control", "Copy the state."),
    },
    "Trying it out": {
        "classify": ("classify", "Decide on messages or plain text, moving nothing."),
        "inspect": ("inspect", "Show what the preprocessor sees in a file."),
        "evaluate": ("evaluate", "Measure it on your own mail."),
        "evolve-shared": ("evolve_shared", "Evolve the shipped trees again from sorted mail."),
    },
}
_MODULE_NAMES = {name: module for section in COMMANDS.values() for name, (module, _) in section.items()}

# Values from sysexits.h. The first matching type applies.
EXIT_CODES: dict[type[errors.MailagentError], int] = {
    errors.UnreadableMessageError: 65,
    errors.LoginRefusedError: 77,
    errors.MailboxError: 69,
    errors.StoreError: 74,
    errors.BusyError: 75,
    errors.ConfigError: 78,
    errors.UsageError: 2,
    errors.MailagentError: 1,
}

GC_THRESHOLD = 200_000
"""Net allocations between collections. It exceeds those of the imports, which create no garbage."""


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULE_NAMES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULE_NAMES:
            return None
        module = import_module(f"mailagent.cli.commands.{_MODULE_NAMES[cmd_name]}")
        return next(
            member for member in vars(module).values() if isinstance(member, click.Command) and member.name == cmd_name
        )

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, commands in COMMANDS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(10), summary) for name, (_, summary) in commands.items()])


@click.group(
    "mailagent", cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(package_name="mailagent", message="%(package)s %(version)s")
@config_option
def mailagent() -> None:
    """Files incoming mail into your own folders, and learns when you drag a message elsewhere.

    \b
    From an address to a preview:
      mailagent init
      mailagent train
      mailagent sort
    """


def get_exit_code(error: errors.MailagentError) -> int:
    return next(code for error_type, code in EXIT_CODES.items() if isinstance(error, error_type))


def main() -> None:
    # The model's arrays are small, so additional BLAS threads would only busy-wait.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(GC_THRESHOLD)
    # The interpreter's final collections skip frozen objects, and the process's memory is released anyway.
    atexit.register(gc.freeze)
    try:
        mailagent(prog_name="mailagent")
    except (errors.MailagentError, OSError) as error:
        print_error(error)
        sys.exit(get_exit_code(error) if isinstance(error, errors.MailagentError) else 74)
