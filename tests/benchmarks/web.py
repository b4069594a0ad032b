"""Time each endpoint of the API and each view of the page, on the real daemon and Dovecot.

    python -m tests.benchmarks.web

`measure_latencies` returns the same measurements for other benchmarks.
"""

import itertools
import random
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median

from sqlalchemy import func, insert, select

from mailagent.domain.decision import DecisionSource, Outcome, ReasonCode, describe_reason
from mailagent.domain.folders import FolderRole
from mailagent.domain.lifecycle import MessageState
from mailagent.domain.units import SECONDS_PER_DAY
from mailagent.parsing.parser import parse_message
from mailagent.store.folders import load_folders
from mailagent.store.schema import DECISIONS, MESSAGES
from mailagent.synthetic.generator import KINDS
from tests.support.account_harness import AccountHarness
from tests.support.accounts import MailAccount
from tests.support.browser import launch_chromium, open_page
from tests.support.dovecot import PASSWORD, Dovecot
from tests.support.mail_clients import ImapMailClient
from tests.support.ports import find_free_ports
from tests.support.processes import get_cpu_seconds
from tests.support.waiting import wait_until
from tests.support.web import ApiClient, is_port_open

# Returns the milliseconds from navigating to `fragment` until `selector` has been laid out and nothing is loading.
_TIME_VIEW_SCRIPT = """([fragment, selector]) => new Promise((resolve) => {
  const [view, startTime] = [document.getElementById("view"), performance.now()];
  view.replaceChildren();
  const observer = new MutationObserver(() => {
    if (!view.querySelector(selector)?.offsetHeight || view.querySelector("[aria-busy]")) return;
    observer.disconnect();
    resolve(performance.now() - startTime);
  });
  observer.observe(view, {attributes: true, childList: true, subtree: true});
  location.hash = fragment;
})"""
_TIME_LOAD_SCRIPT = """async () => {
  while (!document.querySelector(".decision")?.offsetHeight) await new Promise((resolve) => setTimeout(resolve));
  return performance.now();
}"""


def measure_latencies(decision_count=100_000, folder_count=200, repeats=5):
    """Return the duration of each repeat in seconds, keyed by endpoint (CPU time) or view (wall time)."""
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(Dovecot())
        mail_client = stack.enter_context(closing(ImapMailClient(server, "bench")))
        (directory / "password").write_text(PASSWORD)
        login = {"user": "bench", "password_file": directory / "password"}
        settings = {"host": "127.0.0.1", "port": server.port, "ca_file": server.ca_file} | login
        harness = AccountHarness(MailAccount("dovecot", mail_client, settings, server), directory)
        stack.callback(harness.restart)
        folder_names = _populate_account(harness, folder_count)
        add_decisions(harness, decision_count)
        daemon = stack.enter_context(harness.run_daemon())
        api = ApiClient(harness.config)
        wait_until(lambda: is_port_open(api.address) and "watching" in harness.log, 120)
        return time_endpoints(harness, daemon, api, folder_names, repeats) | time_views(api, folder_names, repeats)


def _populate_account(harness, folder_count):
    """Create and train `folder_count` folders, and return their names.

    Many folders share a kind of mail, so a rule ensures that part of the backlog can be filed.
    """
    kinds = {f"{kind} {number}": kind for number, kind in zip(range(folder_count), itertools.cycle(KINDS))}
    folder_names = list(kinds)
    rule = f'[[accounts.home.rules]]\nsubject = "ruled"\nfolder = "{folder_names[0]}"'
    harness.configure(tables=f'{rule}\n[web]\naddress = "127.0.0.1:{find_free_ports(1)[0]}"')
    backlog = [harness.generate_message(kind) for kind in KINDS for _ in range(20)]
    harness.mail_client.deliver_many(
        [raw.replace(b"Subject: ", b"Subject: ruled ", 1) for raw in backlog[::2]] + backlog[1::2]
    )
    harness.train(kinds, each=10)
    return folder_names


def add_decisions(harness, count):
    """Insert `count` decisions with no mail on the server. All are under 30 days old, so the statistics count all."""
    rng, now = random.Random(0), time.time()
    messages = [parse_message(harness.generate_message(kind)) for kind in KINDS for _ in range(50)]
    with harness.context.store.write() as transaction:
        folders = [folder for folder in load_folders(transaction).values() if folder.role is FolderRole.USER]
        first_row_id = transaction.scalar(select(func.max(MESSAGES.c.id))) + 1
        message_rows, decision_rows = [], []
        for row_id in range(first_row_id, first_row_id + count):
            timestamp = now - 29 * SECONDS_PER_DAY * (first_row_id + count - row_id) / count
            folder, message = rng.choice(folders), rng.choice(messages)
            state = {"state": MessageState.FILED, "current_folder_id": folder.id, "is_dirty": False}
            timestamps = {"received_at": timestamp, "first_seen_at": timestamp}
            message_rows.append({"id": row_id, "fingerprint": f"{row_id:032x}"} | timestamps | state)
            decision_rows.append(
                {
                    "message_row_id": row_id,
                    "decided_at": timestamp,
                    "outcome": rng.choices([Outcome.FILED, Outcome.STAYED, Outcome.CORRECTED], [70, 28, 2])[0],
                    "folder_id": folder.id,
                    "confidence": 0.97,
                    "message_id": f"<{row_id}.{message.message_id[1:]}",
                    "subject": message.subject,
                    "sender": message.sender,
                    "source": DecisionSource.MODEL,
                    "reason_code": ReasonCode.CONFIDENT,
                    "reason": describe_reason(ReasonCode.CONFIDENT),
                    "evidence": [message.text[start : start + 70] for start in (0, 70, 140)],
                    "runners_up": [(rng.choice(folders).name, 0.02)],
                }
            )
        transaction.execute(insert(MESSAGES), message_rows)
        transaction.execute(insert(DECISIONS), decision_rows)


def time_endpoints(harness, daemon, api, folder_names, repeats):
    """Return the CPU time that `daemon` spends on each request."""
    durations = defaultdict(list)

    def time_request(name, send_request, *arguments, **query):
        initial_cpu_seconds = get_cpu_seconds(daemon.pid)
        response = send_request(*arguments, **query)
        durations[name].append(get_cpu_seconds(daemon.pid) - initial_cpu_seconds)
        return response

    decision_count = api.get("status")["recent"]["decided"]
    for _ in range(repeats):
        for endpoint in ("openapi.json", "accounts", "data-version", "status", "folders", "timeline"):
            time_request(f"GET {endpoint}", api.get, endpoint)
        time_request("GET timeline, 10 years", api.get, "timeline", days=3660)
        time_request("GET trees", api.get, "trees", folder=folder_names[0])
        time_request("GET folders/summary", api.get, "folders/summary", folder=folder_names[0])
        latest, *_ = time_request("GET history", api.get, "history")
        time_request("GET history, 1,000 at once", api.get, "history", limit=1000)
        time_request("GET history, last page", api.get, "history", offset=decision_count - 50)
        time_request("GET history, one folder", api.get, "history", folder=folder_names[-1])
        time_request("GET history, an outcome that none has", api.get, "history", outcome="previewed")
        time_request("GET history, a search that finds nothing", api.get, "history", search="no such words")
        time_request("GET explain", api.get, "explain", id=latest["id"])
        time_request("POST classify", api.post, "classify", harness.generate_message(KINDS[0]))
        time_request("POST teach", api.post, "teach", harness.generate_message(KINDS[0]), folder=folder_names[0])
        time_request("POST pause", api.post, "pause")
        time_request("POST resume", api.post, "resume")
        time_request("GET backlog, 50 messages", api.get, "backlog")
        confident_entries = (entry for entry in api.get("backlog", limit=200)["messages"] if entry["filed"])
        moves = [{"id": entry["id"], "folder": entry["folder"]} for entry in itertools.islice(confident_entries, 3)]
        time_request("POST backlog, 1 message", api.post, "backlog", {"moves": moves[:1]})
        api.post("backlog", {"moves": moves[1:]})
        feedback = {"message_id": api.get("explain", id=moves[0]["id"])["message_id"], "folder": folder_names[1]}
        time_request("POST feedback", api.post, "feedback", feedback)
        time_request("POST undo", api.post, "undo", {"id": moves[1]["id"]})
        time_request("POST recall, 1 message", api.post, "recall", {"ids": [moves[2]["id"]]})
        queue = time_request("GET review", api.get, "review")
        answer = {"id": queue["groups"][0]["messages"][0]["id"], "folder": folder_names[1]}
        batch = time_request("POST batches, 1 message", api.post, "batches", {"moves": [answer]})["batch"]
        time_request("GET review, after an answer", api.get, "review", like=answer["id"])
        time_request("GET batches", api.get, "batches")
        time_request("POST batches/resume", api.post, "batches/resume", {"id": batch["id"]})
        time_request("POST batches/undo", api.post, "batches/undo", {"id": batch["id"]})
        time_request("GET suggestions", api.get, "suggestions")
        folders = [{"name": "Suggested", "ids": [answer["id"]]}]
        batch = time_request("POST suggestions, 1 message", api.post, "suggestions", {"folders": folders})["batch"]
        api.post("batches/undo", {"id": batch["id"]})
        senders = time_request("GET senders", api.get, "senders")["senders"]
        sender = max(senders, key=lambda sender: sender["movable_count"])["sender"]
        filing = {"sender": sender, "folder": folder_names[1]}
        batch = time_request("POST senders/file", api.post, "senders/file", filing)["batch"]
        api.post("batches/undo", {"id": batch["id"]})
    return durations


def time_views(api, folder_names, repeats):
    views = {
        "Page: statistics": ("view=statistics", ".plot"),
        "Page: folders": ("view=folders", "tbody"),
        "Page: one folder": (f"view=folders&folder={folder_names[0]}", ".folders-section"),
        "Page: history": ("view=history", ".decision"),
        "Page: review": ("view=review", ".review-row"),
        "Page: senders": ("view=senders", ".senders-row"),
        "Page: suggestions": ("view=suggestions", ".suggestions-archive"),
    }
    durations = defaultdict(list)
    with launch_chromium() as browser, open_page(browser) as page:
        page.goto(f"http://{api.address}/#token={api.token}")
        page.wait_for_selector(".decision")
        for _ in range(repeats):
            page.reload()
            durations["Page: first load"].append(page.evaluate(_TIME_LOAD_SCRIPT) / 1000)
        for _, (name, view) in itertools.product(range(repeats), views.items()):
            durations[name].append(page.evaluate(_TIME_VIEW_SCRIPT, list(view)) / 1000)
            page.wait_for_selector("[aria-busy]", state="detached")
    return durations


if __name__ == "__main__":
    print("| Call or view | Fastest, ms | Median, ms | Slowest, ms |\n|---|--:|--:|--:|")
    for name, seconds in measure_latencies().items():
        print(f"| {name} |", *(f"{aggregate(seconds) * 1000:.0f} |" for aggregate in (min, median, max)))
