"""The URL of a store on a server, taken apart for the driver, and masked for the people who see it."""

import re
from collections.abc import Collection
from urllib.parse import parse_qsl, unquote

from msgspec import Struct

from schedtui_engine.base.errors import StoreError

_HOST = r"(?:\[[\w:.%]+\]|[^\s/?#@:,\[\]]*)(?::(?:[1-9]\d{0,4})?)?"
_URL = re.compile(
    rf"[^:]*://(?:(?P<user>[^/?#:\[\]]*)(?::(?P<password>[^/?#\[\]]*))?@)?(?P<hosts>{_HOST}(?:,{_HOST})*)"
    r"(?P<path>/[^?#@]*)?(?:\?(?P<query>[^#@]*))?"
)
# An application's URL may tune its own driver. None of these says where the data is, or how safely it travels.
_TUNES_A_DRIVER = re.compile(
    r"timeout|pool|cache|retry|keepalive|reconnect|health_check|conn(ection)?s?_(limit|max_age)|max_connections"
    r"|^(pgbouncer|supa|charset|encoding|protocol|decode_responses|client_name)$",
    re.IGNORECASE,
)
_SWITCH = dict.fromkeys(("true", "1", "yes", "on"), True) | dict.fromkeys(("false", "0", "no", "off"), False)


class Address(Struct, frozen=True, kw_only=True):
    scheme: str
    user: str
    password: str
    hosts: str  # As written, with their ports. PostgreSQL takes several.
    path: str
    options: dict[str, str]
    ssl: bool | str | None  # The option of that name, which many drivers have: on, off, or a mode of the database's.

    @property
    def label(self) -> str:
        """It has no password and no options, which can hold one."""
        login = self.user + (":***" if self.password else "")
        return f"{self.scheme}://{login}{'@' if login else ''}{self.hosts}{self.path}"

    def __repr__(self) -> str:
        return self.label

    def options_among(self, known: Collection[str]) -> dict[str, str]:
        """Leaves out those that only tune another driver, and refuses any other that is not `known`."""
        options = {name.lower().replace("-", "_"): value for name, value in self.options.items()}
        for name in options:
            if name not in known and not _TUNES_A_DRIVER.search(name):
                raise StoreError(f"The state URL {self.label} has the unknown option {name!r}. Mend it or remove it.")
        return {name: value for name, value in options.items() if name in known}

    def masked(self, text: str) -> str:
        return text.replace(self.password, "***") if self.password else text


def parse_address(scheme: str, url: str) -> Address:
    parts = _URL.fullmatch(url)
    if not parts or any(int(port) > 65535 for port in re.findall(r":(\d+)(?:,|$)", parts["hosts"])):
        # Any part of such a URL may be the password, so none is repeated.
        raise StoreError(
            f"The state URL is malformed. Write it as {scheme}://user@host:port/database, with a colon and the "
            "password after the user. Percent-encode any of @ / ? # [ ] inside a part."
        )
    options = dict(parse_qsl(parts["query"]))
    ssl = options.pop("ssl", "").lower()
    return Address(
        scheme=scheme,
        user=options.pop("user", unquote(parts["user"] or "")),
        password=options.pop("password", unquote(parts["password"] or "")),
        hosts=parts["hosts"],
        path=parts["path"] or "",
        options=options,
        ssl=_SWITCH.get(ssl, ssl or None),
    )
