"""Where a store on a server is."""

from urllib.parse import parse_qsl, unquote, urlsplit

from msgspec import Struct

from schedtui_engine.base.errors import StoreError


class Address(Struct, frozen=True, kw_only=True):
    scheme: str
    user: str
    password: str
    host: str
    port: int | None
    database: str
    options: dict[str, str]
    label: str  # With no password and no options, which can hold one.

    def __repr__(self) -> str:
        return self.label

    def masked(self, text: str) -> str:
        return text.replace(self.password, "***") if self.password else text


def parse_address(scheme: str, url: str) -> Address:
    # Where a URL does not parse, any part of it may be the password, so none is repeated.
    malformed = StoreError(
        f"The state URL is malformed. Write it as {scheme}://user:password@host:port/database, "
        "and percent-encode any of @ / ? # [ ] inside a part."
    )
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        raise malformed from None
    if not url.partition(":")[2].startswith("//") or "@" in parts.path + parts.query or parts.fragment or port == 0:
        raise malformed
    options = dict(parse_qsl(parts.query))
    login = (parts.username or "") + (":***" if parts.password else "")
    place = parts.netloc.rpartition("@")[2]
    return Address(
        scheme=scheme,
        user=options.pop("user", unquote(parts.username or "")),
        password=options.pop("password", unquote(parts.password or "")),
        host=unquote(place.partition(":")[0] if place.startswith("%") else parts.hostname or ""),
        port=port,
        database=unquote(parts.path.removeprefix("/")),
        options=options,
        label=f"{scheme}://{login}{'@' if login else ''}{place}{parts.path}",
    )
