"""The memory and CPU of an idle daemon, what each added account costs, and how quickly many accounts file.

    python -m tests.benchmarks.idle_accounts [--accounts 200] [--seconds 60] [--maildir] MBOX_DIRECTORY

Each account has its own mailbox, connections and database, copied from one trained account. Each files
mail before the measurement, so its model has been loaded and released.
"""

import argparse
import os
import shutil
import time
from contextlib import closing
from itertools import islice
from operator import truediv
from pathlib import Path
from statistics import median
from typing import NamedTuple

from mailagent.backends.registry import open_mailbox
from mailagent.daemon.model_limiter import IDLE_MODEL_SECONDS
from mailagent.services.connection import MailboxConnection
from mailagent.services.context import open_account
from mailagent.services.training.pipeline import learn_from_mailbox
from mailagent.store.properties import MAILBOX_IDENTITY
from tests.benchmarks.speed.accounts import generate_mail
from tests.benchmarks.speed.daemon import wait_for_filed_count
from tests.support.account_harness import create_harness
from tests.support.corpora import deliver_to_folders
from tests.support.listener_harness import create_listener_harness
from tests.support.mail_clients import ImapMailClient, MaildirMailClient
from tests.support.ports import find_free_ports
from tests.support.processes import get_cpu_seconds, get_resident_mb
from tests.support.waiting import wait_until

MESSAGE_COUNT, FOLDER_COUNT = 2500, 25
LATENCY_ACCOUNT_COUNT = 30


class Costs(NamedTuple):
    start_cpu_seconds: float
    burst_cpu_seconds: float
    burst_mb: float
    idle_mb: float
    idle_cpu_percent: float


def open_mail_client(harness, account):
    if account.maildir:
        return closing(MaildirMailClient(account.maildir))
    return closing(ImapMailClient(harness.account.server, account.user))


def print_latencies(harness, raw):
    """File `raw` in one account after another, so that each has to load its model."""
    latencies = []
    for account in islice(harness.config.accounts.values(), LATENCY_ACCOUNT_COUNT):
        with open_mail_client(harness, account) as mail_client:
            mail_client.list_folders()
            started_at = time.perf_counter()
            mail_client.deliver(raw)
            wait_for_filed_count(harness, len(latencies) + 1)
            latencies.append(time.perf_counter() - started_at)
    print(f"  Arrival to filed: median {median(latencies):.2f} s, maximum {max(latencies):.2f} s")


def measure_burst(harness, daemon, raw):
    """File `raw` in all accounts at once. Return the CPU seconds and the peak RSS in MB."""
    accounts, samples_mb = harness.config.accounts.values(), []
    expected_count = harness.log.count("filed message") + len(accounts)
    initial_cpu_seconds, started_at = get_cpu_seconds(daemon.pid), time.perf_counter()
    for account in accounts:
        with open_mail_client(harness, account) as mail_client:
            mail_client.deliver(raw)

    def sample_memory_until_filed():
        samples_mb.append(get_resident_mb(daemon.pid))
        return harness.log.count("filed message") >= expected_count

    wait_until(sample_memory_until_filed, 600)
    print(f"  One message to every account: {time.perf_counter() - started_at:.1f} s")
    return get_cpu_seconds(daemon.pid) - initial_cpu_seconds, max(samples_mb)


def measure_daemon(description, harness, raws, seconds):
    """Start the daemon, file two of `raws`, and leave it idle for `seconds`. Print and return its Costs."""
    print(description, flush=True)
    (harness.directory / "daemon.log").write_text("")
    accounts = harness.config.accounts
    with harness.run_daemon() as daemon:
        wait_until(lambda: harness.log.count(": watching") == len(accounts) or daemon.poll() is not None, 600)
        assert daemon.returncode is None, harness.log
        start_cpu_seconds = get_cpu_seconds(daemon.pid)
        time.sleep(10)
        print_latencies(harness, raws.pop())
        # Otherwise a smaller daemon would still have a larger share of its models loaded.
        time.sleep(IDLE_MODEL_SECONDS + 5)
        burst_costs = measure_burst(harness, daemon, raws.pop())
        # The heap of many accounts is trimmed only about twice a minute.
        time.sleep(IDLE_MODEL_SECONDS + 15 + len(accounts) / 5)
        baseline = get_cpu_seconds(daemon.pid)
        time.sleep(seconds)
        cpu_percent = 100 * (get_cpu_seconds(daemon.pid) - baseline) / seconds
        costs = Costs(start_cpu_seconds, *burst_costs, get_resident_mb(daemon.pid), cpu_percent)
    print_costs(costs)
    return costs


def print_costs(values):
    pairs = zip(Costs._fields, values, strict=True)
    print("  " + ", ".join(f"{name} {value:.2f}" for name, value in pairs), flush=True)


def copy_account(harness, account_count):
    """Configure `account_count` accounts. Each new one has a copy of the mailbox and the state of `harness`."""
    maildir, state_directory = harness.account.settings.get("maildir"), harness.config.state_dir
    home = maildir or harness.account.server.directory / "home" / harness.account.user
    owner, names = home.stat(), [f"copy{index}" for index in range(1, account_count)]
    locations = {name: {"maildir": home.with_name(name)} if maildir else {"user": name} for name in names}
    harness.configure(tables="".join(harness.account.to_toml(name, **locations[name]) for name in names))
    accounts = harness.config.accounts
    for name in (name for name in names if not (state_directory / name).exists()):
        for directory, _, file_names in home.walk():
            (target := home.with_name(name) / directory.relative_to(home)).mkdir()
            os.chown(target, owner.st_uid, owner.st_gid)
            for file_name in file_names:
                # Dovecot modifies its indexes in place, but never a message.
                if directory.name in ("cur", "new"):
                    os.link(f"{directory}/{file_name}", f"{target}/{file_name}")
                else:
                    os.chown(shutil.copy2(directory / file_name, target), owner.st_uid, owner.st_gid)
        shutil.copytree(state_directory / "home", state_directory / name)
        with closing(open_account(accounts[name], state_directory)) as context:
            context.store.set_property(MAILBOX_IDENTITY, open_mailbox(context.account).identity)
            # The first scan of a copy finds every folder changed, which is no cost of the daemon.
            with closing(MailboxConnection(context)) as connection:
                learn_from_mailbox(connection)


def train_account(harness, corpus):
    """Train `harness`, and return messages that it would file, the most confident last."""
    deliver_to_folders(harness.mail_client, list(generate_mail(corpus, MESSAGE_COUNT, FOLDER_COUNT)))
    harness.run()
    arrivals = [message.raw for message in generate_mail(corpus, 200, FOLDER_COUNT, seed=1)]
    confident = (raw for raw in arrivals if harness.classify(raw).filed)
    return sorted(confident, key=lambda raw: harness.classify(raw).confidence)


def main(corpus, account_count, seconds, uses_maildir):
    with create_harness("maildir") if uses_maildir else create_listener_harness("direct") as site:
        harness = site if uses_maildir else site.harness
        raws = train_account(harness, corpus)
        if not uses_maildir:
            web, metrics = (f'address = "127.0.0.1:{port}"' for port in find_free_ports(2))
            site.configure(tables=f"[web]\n{web}\n[metrics]\n{metrics}")
            measure_daemon("1 account, with listener, page and metrics", harness, raws, seconds)
        tenth_count, costs = max(account_count // 10, 1), {}
        for count in sorted({1, tenth_count, account_count}):
            copy_account(harness, count)
            costs[count] = measure_daemon(f"{count} accounts", harness, raws, seconds)
        print("Each added account")
        print_costs(
            (total - single) / (account_count - 1) for total, single in zip(costs[account_count], costs[1], strict=True)
        )
        print(f"{account_count} accounts as a multiple of {tenth_count} (target: 12 for ten times the accounts)")
        print_costs(map(truediv, costs[account_count], costs[tenth_count], strict=True))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--accounts", type=int, default=200)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--maildir", action="store_true", help="Use Maildir accounts instead of Dovecot.")
    options = parser.parse_args()
    main(options.corpus, options.accounts, options.seconds, options.maildir)
