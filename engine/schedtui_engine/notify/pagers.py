"""Services that open an incident for each message, and what it takes to close the right one.

Left to itself, Apprise sends an all-clear to some of them as a new incident. For others it gives every message the
same key, so that one task's all-clear closes another task's incident.
"""

from contextlib import suppress
from typing import Any

# The option that takes the key, where that is not `dedup`.
_KEY_OPTIONS = {"splunk": "entity_id", "victorops": "entity_id", "amonit": "alias"}
# Apprise cannot close an incident of these by its key. It can for the last three in its recent releases, by `dedup`.
_OTHER_PAGERS = {"betterstack", "jira", "opsgenie", "spike", "xmatters", "pagerduty", "pagertree", "signl4"}
_STATED_KEYS = ("dedup", "entity_id", "alias", "thirdparty", "external_id")


def is_pager(url: str) -> bool:
    parts, key_option = _read(url)
    return bool(key_option) or parts.get("schema") in _OTHER_PAGERS


def with_incident(url: str, key: str) -> str | None:
    """A URL on which a success closes the incident with this key. None if it cannot, or has a key or action already."""
    parts, key_option = _read(url)
    has_key = any((parts.get(name) or "").strip("/") for name in _STATED_KEYS)
    if not key_option or has_key or parts.get("action") not in (None, "map"):
        return None
    return f"{url}{'&' if '?' in url else '?'}{key_option}={key}&action=map"


def _read(url: str) -> tuple[dict[str, Any], str]:
    """The URL's parts, and its service's option for an incident's key. Sending reports a URL that cannot be read."""
    with suppress(Exception):
        from apprise import Apprise
        from apprise.plugins import url_to_dict

        if service := Apprise.instantiate(url):
            parts = url_to_dict(url)  # type: ignore[no-untyped-call]
            return parts, _KEY_OPTIONS.get(parts["schema"], "dedup" if "dedup" in service.template_args else "")
    return {}, ""
