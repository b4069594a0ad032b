"""Several accounts in one daemon, their metrics and their health check."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from unittest.mock import Mock

import pytest
from prometheus_client.parser import text_string_to_metric_families

from mailagent.daemon.daemon import Daemon
from mailagent.errors import BusyError
from mailagent.services.reports.status import get_account_status
from mailagent.store import properties
from mailagent.store.database import Store
from tests.support.mail_clients import make_message
from tests.support.ports import find_free_ports
from tests.support.waiting import wait_until


def fetch_path(port, path):
    connection = HTTPConnection("127.0.0.1", port, timeout=30)
    try:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


def read_metrics(port, account="home"):
    families = text_string_to_metric_families(fetch_path(port, "/metrics")[1])
    samples = (sample for family in families for sample in family.samples if sample.labels == {"account": account})
    return {sample.name.removeprefix("mailagent_"): sample.value for sample in samples}


@pytest.fixture
def listener(make_listener):
    return make_listener("direct", "maildir")


def test_accounts_fail_and_recover_independently(listener, make_account):
    harness = listener.harness.train()
    raw, state_directory, (port,) = (
        harness.make_confident_message("Work"),
        harness.directory / "state",
        find_free_ports(1),
    )
    other_accounts = {name: make_account("maildir") for name in ("held", "no-directory", "no-database")}
    tables = "".join(
        account.to_toml(name, recipients=[f"{name}@example.org"]) for name, account in other_accounts.items()
    )
    listener.configure(tables=f'{tables}[metrics]\naddress = "127.0.0.1:{port}"')
    (state_directory / "no-directory").touch()
    (state_directory / "no-database" / "mailagent.db").mkdir(parents=True)

    with ExitStack() as lock_holder:
        lock_holder.enter_context(Store(state_directory / "held").lock_daemon())
        with listener.run_daemon() as daemon:
            listener.mail_client.deliver(raw)
            wait_until(lambda: listener.find_folders(raw) == ["Work"])
            wait_until(
                lambda: daemon.format_status_line().startswith("accounts: 1 well, 3 failing; held: another mailagent")
            )
            code, body = fetch_path(port, "/health")
            assert (code, json.loads(body)["accounts"]) == (
                503,
                {"home": "well"} | dict.fromkeys(other_accounts, "failing"),
            )
            assert [read_metrics(port, name)["well"] for name in ("home", "held")] == [1, 0]
            assert daemon.find_stalled_accounts() == []

            lock_holder.close()
            daemon.retry_inactive_accounts()
            wait_until(lambda: daemon.get_health_states()["held"] == "well", 90)
            assert listener.send_message(late_raw := make_message(), "held@example.org") == [250]
    assert other_accounts["held"].mail_client.list_contents() == [late_raw]


def test_a_second_daemon_on_the_same_account_is_refused_without_affecting_the_first(listener):
    listener.harness.train()
    with listener.run_daemon():
        with pytest.raises(BusyError, match="already running on account home"), Daemon(listener.harness.config):
            pass
        assert listener.send_message(make_message()) == [250]


def test_metrics_count_events_and_contain_no_mail_text(listener):
    harness, (port,) = listener.harness.train(), find_free_ports(1)
    listener.configure(tables=f'[metrics]\naddress = "127.0.0.1:{port}"', poll_seconds=0.1)
    watched_raw, delivered_raw = harness.make_confident_message("Work"), harness.make_confident_message("Travel")
    with listener.run_daemon():
        assert fetch_path(port, "/health") == (200, '{"well": true, "accounts": {"home": "well"}}')
        assert fetch_path(port, "/")[0] == 404
        listener.mail_client.deliver(watched_raw)
        listener.send_message(delivered_raw)
        wait_until(lambda: read_metrics(port)["messages_filed_total"] == 2)
        listener.mail_client.drag(delivered_raw, "Travel", "Receipts")
        wait_until(lambda: read_metrics(port)["top_ups_total"], 90)

        metrics, body = read_metrics(port), fetch_path(port, "/metrics")[1]
        counts = [metrics[f"{name}_total"] for name in ("messages_seen", "messages_corrected", "deliveries")]
        assert (counts, metrics["filing_seconds_count"], metrics["connected"]) == ([2, 1, 1], 2, 1)
        assert 0 < metrics["filing_seconds_sum"] < 60
        assert not any(word in body for word in ("Work", "Travel", "example.org"))

        listener.mail_client.root.rename(harness.directory / "unavailable")
        assert listener.send_message(make_message()) == [451]
        wait_until(lambda: not read_metrics(port)["connected"])
        assert read_metrics(port)["deliveries_deferred_total"] == 1
        assert fetch_path(port, "/health")[0] == 503
        assert not json.loads(harness.run_cli("status", "--json", code=1).stdout)["well"]


def test_databases_of_new_accounts_can_be_created_concurrently(tmp_path):
    stores = [Store(tmp_path / str(index)) for index in range(6)]

    def read_pause_state(store):
        with closing(store):
            return store.get_property(properties.IS_PAUSED)

    with ThreadPoolExecutor(len(stores)) as pool:
        assert list(pool.map(read_pause_state, stores)) == [False] * len(stores)


def test_an_account_is_unhealthy_while_its_deliveries_are_deferred(make_listener):
    listener = make_listener("relay")
    listener.harness.train()
    with listener.run_daemon() as daemon:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(
                "mailagent.backends.relay_client.RelayClient._send_envelope",
                Mock(side_effect=ConnectionRefusedError("down")),
            )
            assert listener.send_message(raw := make_message()) == [451]
        assert daemon.get_health_states() == {"home": "failing"}
        assert (
            get_account_status(listener.harness.context).problem
            == f"cannot relay to 127.0.0.1:{listener.relay_port}: down"
        )
        assert listener.send_message(raw) == [250]
        assert daemon.get_health_states() == {"home": "well"}
        assert get_account_status(listener.harness.context).is_healthy
