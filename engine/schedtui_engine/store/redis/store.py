"""Queries and writes as script calls, on one bare connection that never sends anything twice."""

import ssl
from collections.abc import Sequence
from typing import Any

import redis
from msgspec import json

from schedtui_engine.base.clock import Clock
from schedtui_engine.base.errors import StoreError
from schedtui_engine.model.record import Changes, Write
from schedtui_engine.store.address import Address
from schedtui_engine.store.connected import MARKER, PATIENCE, Bodies, ConnectedStore, possible_ids
from schedtui_engine.store.contract import Conflict, Get, Query, Scan
from schedtui_engine.store.format import VERSION, Format, Mode
from schedtui_engine.store.redis.scripts import COMMIT, READ

Command = tuple[str | bytes | int, ...]

_TLS_OPTIONS = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile", "ssl_cert_reqs", "ssl_check_hostname")
_PASSING = ("BUSY", "MISCONF", "MASTERDOWN", "NOREPLICAS", "READONLY", "read only replica", "maxmemory")


class RedisStore(ConnectedStore):
    shared = True
    driver_errors = (redis.RedisError, OSError, UnicodeError)

    def __init__(self, address: Address, prefix: str, mode: Mode, clock: Clock | None) -> None:
        super().__init__(address.label, prefix, mode, clock)
        self._address = address
        self._keys = prefix + "{state}:"  # One hash tag, for proxies that shard by it.
        self._connection: Any = None
        marker = Changes()
        marker.put(Format(version=VERSION, prefix=prefix))
        table, id, _, value, *_ = _encoded(next(iter(marker)))
        self._marker = (table, id, value)

    def _connect(self) -> Bodies:
        address = self._address
        database = address.options.get("db", address.database.strip("/") or "0")
        if not database.isdecimal():
            raise self._unusable("the database in a Redis URL is a number.")
        self._connection = self._dial()
        greeting: list[Command] = []
        if address.user or address.password:
            greeting.append(("AUTH", address.user, address.password) if address.user else ("AUTH", address.password))
        if int(database):
            greeting.append(("SELECT", database))
        *greeted, memory, found = self._exchange(*greeting, ("INFO", "memory"), self._reading([MARKER]))
        for reply in (*greeted, found):
            _checked(reply)
        policy = _fields(memory).get("maxmemory_policy", "")
        if policy.startswith("allkeys"):
            raise self._unusable(
                f"its eviction policy, {policy}, lets Redis drop the ledger when memory runs short. "
                "Set maxmemory-policy to noeviction, or use another Redis."
            )
        return _lines(found[2])

    def _dial(self) -> Any:
        address = self._address
        secure = address.scheme == "rediss"
        options: dict[str, Any] = {name: value for name, value in address.options.items() if name != "db"}
        if options.keys() - set(_TLS_OPTIONS if secure else ()):
            raise self._unusable(f"the URL has an unknown option. A rediss: URL can have {', '.join(_TLS_OPTIONS)}.")
        if secure:
            options["ssl_cert_reqs"] = options.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
            checks_name = options.get("ssl_check_hostname", "true").lower() not in ("false", "no", "0")
            options["ssl_check_hostname"] = checks_name and options["ssl_cert_reqs"] != "none"
        factory: Any = redis.SSLConnection if secure else redis.Connection
        return factory(
            host=address.host or "localhost",
            port=address.port or 6379,
            socket_timeout=PATIENCE,
            socket_connect_timeout=PATIENCE,
            protocol=2,
            # Leaves out the client's greeting, which takes several round trips. Ours goes with the first read.
            redis_connect_func=lambda connection: connection._parser.on_connect(connection),
            **options,
        )

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.disconnect()
            self._connection = None

    def _exchange(self, *commands: Command) -> list[Any]:
        """One round trip. A command that was refused gives its error as its reply."""
        self._connection.send_packed_command(self._connection.pack_commands(commands))
        replies = []
        for _ in commands:
            try:
                replies.append(self._connection.read_response())
            except redis.ResponseError as error:
                replies.append(error)
        return replies

    def _reading(self, queries: Sequence[Query[Any]]) -> Command:
        return ("EVAL", READ, 1, self._keys, json.encode([_question(query) for query in queries]))

    def _fetch(self, queries: Sequence[Query[Any]]) -> tuple[float, Sequence[Bodies]]:
        seconds, microseconds, *answers = _checked(*self._exchange(self._reading(queries)))
        return int(seconds) + int(microseconds) / 1e6, [_lines(answer) for answer in answers]

    def _create(self, marker: Changes) -> None:
        self._apply(marker)

    def _apply(self, changes: Changes) -> None:
        writes = json.encode([_encoded(write) for write in changes])
        if not _checked(*self._exchange(("EVAL", COMMIT, 1, self._keys, writes, *self._marker))):
            raise Conflict

    def _explain(self, error: Exception) -> StoreError:
        cause = self._address.masked(str(error))
        if isinstance(error, redis.AuthenticationError):
            return self._unusable(f"the user or password is wrong or missing ({cause})")
        if isinstance(error, redis.exceptions.NoPermissionError):
            return self._unusable(f"{cause}. Even to read, a user needs +@read +eval +time +select ~{self.prefix}*")
        if isinstance(error.__context__, ssl.SSLCertVerificationError | FileNotFoundError):
            return self._unusable(f"a certificate is missing or not trusted ({cause})")
        if isinstance(error, redis.ConnectionError | redis.TimeoutError | OSError) or any(
            words in cause for words in _PASSING
        ):
            return self._unavailable(cause)
        return self._unusable(cause)

    def _inspect(self) -> list[str]:
        info, fsync, save = self._exchange(("INFO",), ("CONFIG", "GET", "appendfsync"), ("CONFIG", "GET", "save"))
        fields = _fields(info)
        if not fields:
            return ["This user may not run INFO, so Redis's eviction policy and persistence were not checked."]
        warnings = []
        if (policy := fields.get("maxmemory_policy", "")).startswith("volatile"):
            warnings.append(
                f"Redis has the eviction policy {policy}. That spares the ledger, but marks this Redis as a cache, "
                "which somebody may flush. Prefer one with maxmemory-policy noeviction."
            )
        if fields.get("aof_enabled") == "0":
            loses = "everything" if save == [b"save", b""] else "all since its last snapshot"
            warnings.append(f"Redis does not persist each write, so a crash loses {loses}. Set appendonly to yes.")
        elif isinstance(fsync, list) and fsync[1:] not in ([], [b"always"]):
            warnings.append(
                "Redis does not flush each write, so after a power cut a slot can run twice. Set appendfsync to always."
            )
        return warnings


def _question(query: Query[Any]) -> tuple[object, ...]:
    if isinstance(query, Scan):
        limit = -1 if query.limit is None else query.limit
        return query.kind.TABLE, query.index, query.start, query.stop, query.reverse, str(limit)
    if isinstance(query, Get):
        return query.kind.TABLE, possible_ids(query)
    return (query.kind.TABLE,)


def _encoded(write: Write) -> tuple[str, str, str, str, Sequence[str], Sequence[str]]:
    kind, id, expected, record = write
    if record is None:
        return kind.TABLE, id, str(expected), "", kind.INDEXES, ()
    positions = [getattr(record, index) for index in kind.INDEXES]
    members = ["" if position is None else f"{position}\t{id}" for position in positions]
    value = "\n".join([json.encode(record).decode(), str(record.stamp), *members])
    return kind.TABLE, id, str(expected), value, kind.INDEXES, members


def _checked(reply: Any) -> Any:
    if isinstance(reply, Exception):
        raise reply
    return reply


def _lines(answer: bytes) -> list[bytes]:
    return answer.split(b"\n") if answer else []


def _fields(info: bytes | Exception) -> dict[str, str]:
    """The reply to INFO, which not every user may run."""
    lines = [] if isinstance(info, Exception) else info.decode(errors="replace").splitlines()
    return dict(line.split(":", 1) for line in lines if ":" in line)
