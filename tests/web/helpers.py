"""Serves an account harness's page and API, and validates the traffic against the OpenAPI document."""

import json
import re
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from openapi_core import OpenAPI
from openapi_core.testing import MockRequest, MockResponse

from mailagent.web.app import OPERATIONS
from mailagent.web.openapi import build_openapi_document
from mailagent.web.server import serve_web
from tests.support.ports import find_free_ports
from tests.support.web import ApiClient

DOCS_DIRECTORY = Path(__file__).parents[2] / "docs"
MARKUP_FOLDER = '<img src=x onerror=alert(1)> & "Büro" #1 100%'
MARKUP_SUBJECT = "<script>alert(2)</script><b>bold</b> &amp; `x`"
FOLDERS = {"Receipts": "Receipts", "Travel": "Travel", MARKUP_FOLDER: "Work"}
TRAVEL_TEXT = "Your flight is booked, with a café at the gate. Check in online, and print your boarding pass."
SEEN_FLAGS = (r"\Seen",)


@cache
def _get_validator():
    return OpenAPI.from_dict(json.loads(json.dumps(build_openapi_document(OPERATIONS))))


class ValidatingClient(ApiClient):
    """Validates every response, and every successful request, against the OpenAPI document."""

    def send(self, method, path, body=None, headers=None, **query):
        response = super().send(method, path, body, headers, **query)
        if any((operation.method, operation.path) == (method, path) for operation in OPERATIONS):
            data = json.dumps(body).encode() if isinstance(body, dict) else None
            arguments = {name: str(value) for name, value in query.items()}
            mock_headers = {"Authorization": "Bearer token"}
            request = MockRequest("http://localhost", method, path, args=arguments, headers=mock_headers, data=data)
            content_type = response.headers["Content-Type"]
            mock_response = MockResponse(response.content, response.status, content_type=content_type)
            _get_validator().validate_response(request, mock_response)
            if response.status == 200 and (data or body is None):
                _get_validator().validate_request(request)
        return response


def enable_web(harness, extra_toml=""):
    """Add a [web] table with a free port and `extra_toml` to the configuration, and return `harness`."""
    harness.configure(tables=f'[web]\naddress = "127.0.0.1:{find_free_ports(1)[0]}"\n{extra_toml}')
    return harness


@contextmanager
def run_server(harness, *other_contexts):
    with serve_web(harness.config, [harness.context, *other_contexts]):
        yield ValidatingClient(harness.config)


def replace_header(raw, name, value):
    return re.sub(rf"(?m)^{name}: .*\r\n".encode(), f"{name}: {value}\r\n".encode(), raw, count=1)


def read_code_blocks(file_name, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (DOCS_DIRECTORY / file_name).read_text(), re.M | re.S)
