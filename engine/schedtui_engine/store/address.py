"""The URL of a store on a server, made fit for the library that reads it and for the people who see it."""

import re
from urllib.parse import parse_qsl, quote, unquote, urlencode

from msgspec import Struct

from schedtui_engine.base.errors import StoreError

_HOST = r"(?:\[[\w:.%]+\]|[^\s/?#@:,\[\]]*)(?::(?:[1-9]\d{0,4})?)?"
_URL = re.compile(
    rf"[^:]*://(?:(?P<user>[^/?#:\[\]]*)(?::(?P<password>[^/?#\[\]]*))?@)?(?P<hosts>{_HOST}(?:,{_HOST})*)"
    r"(?P<path>/[^?#@]*)?(?:\?(?P<query>[^#@]*))?"
)


class Address(Struct, frozen=True, kw_only=True):
    scheme: str
    user: str
    password: str
    hosts: str  # As written, with their ports. PostgreSQL takes several.
    path: str
    options: dict[str, str]

    @property
    def label(self) -> str:
        """It has no password and no options, which can hold one."""
        login = self.user + (":***" if self.password else "")
        return f"{self.scheme}://{login}{'@' if login else ''}{self.hosts}{self.path}"

    @property
    def url(self) -> str:
        """The login is encoded, because libraries disagree about which @ ends it."""
        login = quote(self.user, safe="") + (f":{quote(self.password, safe='')}" if self.password else "")
        return f"{self.scheme}://{login}{'@' if login else ''}{self.hosts}{self.path}?{urlencode(self.options)}"

    def __repr__(self) -> str:
        return self.label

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
    return Address(
        scheme=scheme,
        user=options.pop("user", unquote(parts["user"] or "")),
        password=options.pop("password", unquote(parts["password"] or "")),
        hosts=parts["hosts"],
        path=parts["path"] or "",
        options=options,
    )
