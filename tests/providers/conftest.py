import pytest


@pytest.fixture
def imap(make_account, proxied):
    return proxied(make_account("sdbox"))
