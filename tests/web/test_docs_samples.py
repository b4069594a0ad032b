"""The samples in docs/web.md and docs/api.md, run against the real daemon. Only ports and paths are changed."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect

from tests.support.browser import launch_chromium, open_page
from tests.support.dovecot import make_certificates
from tests.support.ports import find_free_ports
from tests.support.waiting import wait_until
from tests.support.web import ApiClient, is_port_open
from tests.web.helpers import read_code_blocks, replace_header

NGINX_CONFIG_TEMPLATE = """
daemon off; master_process off; pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    {server}
}}
"""


def run_script(harness, script, curl_options=""):
    """Run `script` in Bash and return its standard output. An HTTP error in curl fails the test."""
    (harness.directory / ".curlrc").write_text(f'silent\nshow-error\nfail-with-body\nnoproxy = "*"\n{curl_options}')
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "MAILAGENT_CONFIG": str(harness.config_file),
        "CURL_HOME": str(harness.directory),
    }
    script = script.replace("127.0.0.1:8025", str(harness.config.web.address))
    result = subprocess.run(
        ["bash", "-ec", script], env=environment, cwd=harness.directory, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@contextmanager
def run_daemon(harness, web_table):
    harness.configure(tables=web_table.replace("8025", str(find_free_ports(1)[0])))
    with harness.run_daemon("--verbose"):
        wait_until(lambda: is_port_open(harness.config.web.address))
        yield


@contextmanager
def run_nginx(directory, server, port):
    executable = shutil.which("nginx", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    assert executable, "This test needs nginx. On Debian: apt-get install nginx-light"
    server, count = re.subn("listen 443", f"listen 127.0.0.1:{port}", server)
    assert count == server.count("listen") == 1
    (directory / "nginx.conf").write_text(
        NGINX_CONFIG_TEMPLATE.format(server=server.replace("/etc/ssl/mailagent", str(directory)))
    )
    with subprocess.Popen([executable, "-p", directory, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            wait_until(lambda: is_port_open(("127.0.0.1", port)))
            yield
        finally:
            process.terminate()


def test_api_samples_succeed_and_the_token_is_not_logged(maildir_harness):
    maildir_harness.train()
    raw = maildir_harness.mail_client.deliver(
        replace_header(maildir_harness.make_confident_message("Receipts"), "Message-ID", "<1234@shop.example>")
    )
    (maildir_harness.directory / "message.eml").write_bytes(maildir_harness.make_confident_message("Receipts"))
    maildir_harness.run()
    with run_daemon(maildir_harness, read_code_blocks("web.md", "toml")[0]):
        output = run_script(maildir_harness, "".join(read_code_blocks("api.md", "sh")), r'write-out = "\n"')
        old_client = ApiClient(maildir_harness.config)
        renew_output = run_script(maildir_harness, read_code_blocks("web.md", "sh")[1])
        old_client.get("status", status=401)
    status, openapi_document, message, text, history, feedback, teach_response = map(
        json.loads, filter(None, output.splitlines())
    )
    assert teach_response == {"folder": "Travel"}
    assert (status["running"], openapi_document["openapi"]) == (True, "3.1.0")
    assert message.keys() == json.loads(read_code_blocks("api.md", "json")[0]).keys()
    assert (message["folder"], message["filed"], text["folder"]) == ("Receipts", True, "Travel")
    assert feedback == {"id": history[0]["id"], "folder": "Travel"}
    assert maildir_harness.find_folders(raw) == ["Travel"]
    assert "the page is at" in maildir_harness.log
    assert old_client.token not in maildir_harness.log
    assert renew_output.strip().partition("#token=")[2] not in maildir_harness.log


def test_page_and_api_work_through_the_sample_tls_proxy(maildir_harness):
    raw = maildir_harness.train().file_message("Work")
    make_certificates(maildir_harness.directory, "DNS:mail.home.arpa")
    (port,) = find_free_ports(1)
    link_script, _, status_script = read_code_blocks("web.md", "sh")
    curl_options = f'cacert = "ca.pem"\nconnect-to = "::127.0.0.1:{port}"'
    with run_daemon(maildir_harness, read_code_blocks("web.md", "toml")[1]):
        address = str(maildir_harness.config.web.address)
        with run_nginx(
            maildir_harness.directory, read_code_blocks("web.md", "nginx")[0].replace("127.0.0.1:8025", address), port
        ):
            assert json.loads(run_script(maildir_harness, status_script, curl_options))["account"] == "home"
            script_template = "curl -o /dev/null -w '%{{http_code}} ' {} https://mail.home.arpa/api/status || true\n"
            rejected_script = script_template.format("") + script_template.format("-H 'Host: other.home.arpa'")
            assert run_script(maildir_harness, rejected_script, curl_options) == "401 421 "

            link = run_script(maildir_harness, link_script).strip()
            # curl has verified the certificate. Chromium trusts only the system's certificate authorities.
            with launch_chromium() as browser, open_page(browser, ignore_https_errors=True) as page:
                page.goto(link.replace(f"http://{address}", f"https://mail.home.arpa:{port}"))
                page.get_by_role("button", name="Undo").click()
                expect(page.locator("#notification")).to_contain_text("Moved to the inbox")
    assert maildir_harness.find_folders(raw) == ["INBOX"]
