"""100,000 messages in 200 folders, and how the costs scale."""

import itertools
import time
from contextlib import closing

from tests.benchmarks.speed.accounts import create_populated_harness, generate_mail
from tests.benchmarks.speed.commands import measure_commands
from tests.benchmarks.speed.daemon import measure_idle_daemon, wait_for_filed_count
from tests.support.processes import get_cpu_seconds, measure_command
from tests.support.proxy import Proxy


def measure_rows(data_directory):
    poll_costs = []
    for count in (10_000, 100_000):
        with create_populated_harness(generate_mail(data_directory, count, 200)) as harness:
            seconds, peak_mb = measure_command(harness.build_command("train"))
            description = f"First training, {count:,} messages in 200 folders"
            yield description, f"{seconds:.0f} s of CPU, {peak_mb:.0f} MB", "300 s, 500 MB" if count == 100_000 else ""
            poll_costs.append(measure_poll(harness))
            if count == 100_000:
                yield from measure_large_account(harness, data_directory)
    yield "A check for drags, 200 folders of 10,000 messages", poll_costs[0], "no fetch"
    yield "The same with 100,000", poll_costs[1], "the same cost"


def measure_large_account(harness, data_directory):
    confident = next(
        message.raw
        for message in generate_mail(data_directory, 100, 200, seed=1)
        if harness.classify(message.raw).filed
    )
    harness.mail_client.deliver(confident)
    started_at = time.perf_counter()
    with harness.run_daemon() as daemon:
        wait_for_filed_count(harness, 1)
        measurement = f"{time.perf_counter() - started_at:.1f} s, {get_cpu_seconds(daemon.pid):.1f} s of CPU"
        yield "Restart to filing on that account", measurement, "3 s"
        yield measure_idle_daemon(daemon, "The idle daemon on that account")
    yield from measure_commands(harness, data_directory, 200, "100,000 messages", default_repeats=1)


def measure_poll(harness):
    direct_account = harness.account
    with closing(Proxy(direct_account.server)) as proxy:
        harness.account = direct_account.with_proxy(proxy)
        harness.configure()
        with harness.connect() as mailbox:
            for _ in range(2):
                harness.learn(mailbox)
            proxy.reset()
            started_at = time.perf_counter()
            harness.learn(mailbox)
            seconds = time.perf_counter() - started_at
        measurement = (
            f"{seconds * 1e3:.0f} ms, {proxy.bytes_down / 1000:.0f} kB, {len(proxy.find_commands('UID FETCH'))} fetches"
        )
    harness.account = direct_account
    harness.configure()
    return measurement


def measure_growth(data_directory):
    """The larger size stays within the training limit, so that the limit does not understate the growth."""
    sizes = {"base": (1500, 20), "mail": (15_000, 20), "folders": (1500, 200)}
    costs = {name: measure_command_costs(data_directory, *size) for name, size in sizes.items()}
    for name, command in itertools.product(("mail", "folders"), costs["base"]):
        (seconds, peak_mb), (base_seconds, base_peak) = costs[name][command], costs["base"][command]
        measurement = f"{seconds / base_seconds:.1f} times the time, {peak_mb / base_peak:.1f} times the memory"
        yield (
            f"`{command}` with ten times the {name} ({base_seconds:.1f} s to {seconds:.1f} s)",
            measurement,
            "12 times",
        )


def measure_command_costs(data_directory, count, folder_count):
    backlog = (
        message._replace(folder="INBOX", date=time.time())
        for message in generate_mail(data_directory, count // 2, folder_count, seed=1)
    )
    with create_populated_harness(
        itertools.chain(generate_mail(data_directory, count, folder_count), backlog)
    ) as harness:
        return {command: measure_command(harness.build_command(command)) for command in ("train", "evaluate", "sort")}
