"""The `oauth2` table, and the endpoints and client registration steps of the built-in providers."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from mailagent.config.types import FilePath, HttpsUrl, Scope, Text
from mailagent.config.validation import ConfigTable, Problem

_REQUIRED_ENDPOINT_KEYS = ("authorization_url", "token_url", "scope")
_MICROSOFT_URL = "https://login.microsoftonline.com/common/oauth2/v2.0"


@dataclass(frozen=True, slots=True)
class OAuth2Provider:
    settings: dict[str, str] = field(default_factory=dict)
    """Default values for the `oauth2` table."""
    registration_steps: tuple[str, ...] = ()
    needs_client_secret: bool = False
    redirect_host: str = "127.0.0.1"
    authorization_parameters: dict[str, str] = field(default_factory=dict)


OAUTH2_PROVIDERS = {
    "google": OAuth2Provider(
        # Google's device flow rejects the mail scope, so there is no device_url.
        {
            "authorization_url": "https://accounts.google.com/o/oauth2/v2/auth",
            "token_url": "https://oauth2.googleapis.com/token",
            "scope": "https://mail.google.com/",
        },
        (
            "At https://console.cloud.google.com, create a project and set up its OAuth consent screen.",
            'Choose the audience "Internal" in Google Workspace. Otherwise choose "External" and publish the app: '
            'while its status is "Testing", a sign-in expires after seven days.',
            'Create an OAuth client of the type "Desktop app", and copy its client ID and client secret.',
        ),
        needs_client_secret=True,
        # Without these, Google may omit the refresh token from a repeated sign-in.
        authorization_parameters={"access_type": "offline", "prompt": "consent"},
    ),
    "microsoft": OAuth2Provider(
        {
            "authorization_url": f"{_MICROSOFT_URL}/authorize",
            "token_url": f"{_MICROSOFT_URL}/token",
            "device_url": f"{_MICROSOFT_URL}/devicecode",
            "scope": "https://outlook.office.com/IMAP.AccessAsUser.All offline_access",
        },
        (
            'At https://entra.microsoft.com, open "App registrations" and choose "New registration". '
            "This needs a directory, which a personal account gets with a free Azure account.",
            'Choose "Accounts in any organizational directory and personal Microsoft accounts".',
            'Add the redirect URI http://localhost for the platform "Public client/native (mobile & desktop)".',
            'For `mailagent login --device`, enable "Allow public client flows" under "Authentication".',
            'Copy the "Application (client) ID". No client secret is needed.',
        ),
        redirect_host="localhost",  # It must match the registered redirect URI, except for the port.
    ),
}


class OAuth2(ConfigTable, frozen=True, kw_only=True):
    location_hint = "under [accounts.NAME.oauth2]"

    client_id: Text
    client_secret_file: FilePath | None = None
    provider: Literal["google", "microsoft"] | None = None
    # `find_conflicts` requires these three unless `provider` supplies them.
    authorization_url: HttpsUrl = ""
    token_url: HttpsUrl = ""
    scope: Scope = ""
    device_url: HttpsUrl | None = None

    def get_provider(self) -> OAuth2Provider:
        return OAUTH2_PROVIDERS[self.provider] if self.provider else OAuth2Provider()

    @classmethod
    def add_derived_values(cls, raw_values: dict[str, Any]) -> dict[str, Any]:
        provider = OAUTH2_PROVIDERS.get(str(raw_values.get("provider")).strip().lower())
        return provider.settings | raw_values if provider else raw_values

    @classmethod
    def find_conflicts(cls, raw_values: dict[str, Any]) -> Iterator[Problem]:
        missing_keys = [key for key in _REQUIRED_ENDPOINT_KEYS if key not in raw_values]
        if missing_keys and "provider" not in raw_values:
            yield "", f'needs provider = "google" or "microsoft", or else {", ".join(missing_keys)}'
