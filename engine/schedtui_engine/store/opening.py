"""Opens the store that a path or URL names. Each backend is imported only when it is asked for."""

import re
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from schedtui_engine.base.clock import Clock
from schedtui_engine.base.errors import StoreError
from schedtui_engine.base.progress import upgrade_progress
from schedtui_engine.store.address import parse_address
from schedtui_engine.store.contract import Store
from schedtui_engine.store.format import Mode, OldFormat
from schedtui_engine.text.sanitising import as_path

if TYPE_CHECKING:
    from schedtui_engine.store.connected import ConnectedStore

__all__ = ["Mode", "open_store", "prefixes_at", "sqlite_path", "upgrade_progress"]

_SCHEME = re.compile(r"\s*(sqlite|postgresql|postgres|mysql|mariadb|rediss?|[\w.-]+(?=[+\w]*://))(?:\+\w+)?:", re.I)
_HOST_AND_PORT = re.compile(r"\s*([^/@]*@)?[\w.-]+:\d{2,5}(/|$)")
_EXTRAS = {"psycopg": "postgres", "pymysql": "mysql"}


def open_store(
    location: str, prefix: str = "schedtui_", *, mode: Mode = Mode.CREATE, clock: Clock | None = None
) -> Store:
    """Connects and checks the format. `clock` stands in for the store's own."""
    store = _store_at(location, prefix, mode, clock)
    try:
        store.open()
    except OldFormat:
        if not mode.upgrades:
            raise
        from schedtui_engine.store.migrations.upgrading import upgrade

        with _store_at(location, prefix, Mode.UPGRADE, None) as old:
            upgrade(old, upgrade_progress.get())
        store.open()
    return store


def prepare_to_create(location: str) -> None:
    """Imports what creating a SQLite state takes, for a caller that must first wait for something else."""
    if sqlite_path(location):
        import_module("schedtui_engine.store.sql.schema")
        import_module("sqlalchemy.dialects.sqlite")


def prefixes_at(location: str, prefix: str) -> list[str]:
    """Those of every state in the database. Raises `NoState` if it is a file that does not exist."""
    return _store_at(location, prefix, Mode.READ, None).prefixes()


def sqlite_path(location: str, folder: Path = Path()) -> Path | None:
    """The file that `location` names, or None if it names a server."""
    name = location
    if match := _SCHEME.match(location):
        if match[1].lower() != "sqlite":
            return None
        name = unquote(location[match.end() :].strip().partition("?")[0])
        if name.startswith("//"):
            host, _, name = name[2:].partition("/")
            name = "" if host else name
    elif _HOST_AND_PORT.match(location):  # As a file, each server would get a ledger of its own.
        raise StoreError("The state looks like a server's address. Begin it with postgresql://, mysql:// or redis://.")
    if name.strip() in ("", ":memory:") or "\0" in name:
        raise StoreError("The state must name a file: a path, sqlite:///relative.db or sqlite:////absolute.db.")
    return (folder / Path(as_path(name)).expanduser()).absolute()


def _store_at(location: str, prefix: str, mode: Mode, clock: Clock | None) -> "ConnectedStore":
    try:
        return _backend_at(location, prefix, mode, clock)
    except ModuleNotFoundError as error:
        if error.name not in _EXTRAS:
            raise
        extra = _EXTRAS[error.name]
        raise StoreError(
            f"This state URL needs the driver {error.name}, which comes with the `{extra}` extra. "
            f'In schedtui\'s folder, run: pip install ".[{extra}]"'
        ) from None


def _backend_at(location: str, prefix: str, mode: Mode, clock: Clock | None) -> "ConnectedStore":
    if path := sqlite_path(location):
        from schedtui_engine.store.sql.sqlite import SqliteStore

        return SqliteStore(path, prefix, mode, clock)
    url = location.strip()
    scheme, _, driver = url.partition(":")[0].lower().partition("+")
    if scheme in ("redis", "rediss", "valkey", "valkeys", "unix"):
        from schedtui_engine.store.redis.store import RedisStore

        address = parse_address("unix" if driver in ("socket", "unix") else scheme, url)
        return RedisStore(address, prefix, mode, clock)
    if scheme in ("postgresql", "postgres", "postgis"):
        from schedtui_engine.store.sql.postgres import PostgresStore

        return PostgresStore(parse_address(scheme, url), prefix, mode, clock)
    if scheme in ("mysql", "mariadb"):
        from schedtui_engine.store.sql.mysql import MysqlStore

        return MysqlStore(parse_address(scheme, url), prefix, mode, clock)
    raise StoreError(
        f"The state cannot be kept in `{scheme}:`. Give a path, or a sqlite:, postgresql:, mysql: or redis: URL."
    )
