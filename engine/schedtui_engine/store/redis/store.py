"""Queries and writes as script calls, on one bare connection that never sends anything twice."""

import hashlib
import ssl
from collections.abc import Sequence
from functools import cache
from typing import Any
from urllib.parse import unquote, urlsplit

import redis
from msgspec import json

from schedtui_engine.base.clock import Clock
from schedtui_engine.base.errors import StoreError
from schedtui_engine.model.ledger import Row
from schedtui_engine.model.record import Changes, Record
from schedtui_engine.store.address import Address
from schedtui_engine.store.connected import MARKER, PATIENCE, ConnectedStore, Fetched, decoder, possible_ids
from schedtui_engine.store.contract import Conflict, Get, Query, Scan
from schedtui_engine.store.format import FORMAT, VERSION, Format, Mode
from schedtui_engine.store.redis.scripts import COMMIT, READ
from schedtui_engine.store.summaries import Outline, Totals, totals_from

RedisCommand = tuple[str | bytes | int, ...]

_TLS_OPTIONS = ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile", "ssl_cert_reqs", "ssl_check_hostname")
_DATABASE_OPTIONS = ("db", "virtual_host")  # The second is Celery's name for it.
_PASSING = ("BUSY", "MISCONF", "MASTERDOWN", "NOREPLICAS", "READONLY", "read only replica")
_NEARLY_FULL = 0.9
_KEYS = "{state}:"  # Follows the prefix. It is one hash tag, for proxies that shard by it.


class RedisStore(ConnectedStore):
    shared = True
    driver_errors = (redis.RedisError, OSError, UnicodeError)

    def __init__(self, address: Address, prefix: str, mode: Mode, clock: Clock | None) -> None:
        super().__init__(address.label, prefix, mode, clock)
        self._address = address
        self.keys = prefix + _KEYS
        self._connection: Any = None
        self._marker = (Format.TABLE, FORMAT, stored_value(Changes().put(Format(version=VERSION, prefix=prefix)))[0])

    def _connect(self) -> Sequence[bytes]:
        address = self._address
        options = address.options_among((*_DATABASE_OPTIONS, *_TLS_OPTIONS))
        named = [options.pop(name) for name in _DATABASE_OPTIONS if name in options]
        database = named[0] if named else "0" if address.scheme == "unix" else address.path.strip("/") or "0"
        if not database.isdecimal():
            raise self._unusable("the database in a Redis URL is a number.")
        self._connection = self._dial(options)
        greeting: list[RedisCommand] = []
        if address.user or address.password:
            greeting.append(("AUTH", address.user, address.password) if address.user else ("AUTH", address.password))
        if int(database):
            greeting.append(("SELECT", database))
        marker = ("EVAL", READ, 1, self.keys, _questions([MARKER]))
        *greeted, memory, found = self._exchange(*greeting, ("INFO", "memory"), marker)
        for reply in (*greeted, found):
            _checked(reply)
        policy = _fields(memory).get("maxmemory_policy", "")
        if policy.startswith("allkeys"):
            raise self._unusable(
                f"its eviction policy, {policy}, lets Redis drop the ledger when memory runs short. "
                "Set maxmemory-policy to noeviction, or use another Redis."
            )
        return _lines(found[2])

    def _dial(self, options: dict[str, Any]) -> Any:
        address = self._address
        secure = address.scheme in ("rediss", "valkeys") or bool(address.ssl)
        if options and not secure:
            raise self._unusable(f"{min(options)} needs a URL that starts with rediss:.")
        if "," in address.hosts:
            raise self._unusable("a Redis URL names one host.")
        if secure:
            options["ssl_cert_reqs"] = options.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
            checks_name = options.get("ssl_check_hostname", "true").lower() not in ("false", "no", "0")
            options["ssl_check_hostname"] = checks_name and options["ssl_cert_reqs"] != "none"
        factory: Any
        if address.scheme == "unix":
            factory, options["path"] = redis.UnixDomainSocketConnection, unquote(address.path)
        else:
            factory, place = redis.SSLConnection if secure else redis.Connection, urlsplit(f"//{address.hosts}")
            options |= {"host": place.hostname or "localhost", "port": place.port or 6379}
        return factory(
            socket_timeout=PATIENCE,
            socket_connect_timeout=PATIENCE,
            protocol=2,
            # This leaves out the client's greeting, which takes several round trips. Ours goes with the first read.
            redis_connect_func=lambda connection: connection._parser.on_connect(connection),
            **options,
        )

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.disconnect()
            self._connection = None

    def _exchange(self, *commands: RedisCommand) -> list[Any]:
        """One round trip. A command that was refused gives its error as its reply."""
        self._connection.send_packed_command(self._connection.pack_commands(commands))
        replies = []
        for _ in commands:
            try:
                replies.append(self._connection.read_response())
            except redis.ResponseError as error:
                replies.append(error)
        return replies

    def run(self, script: str, *arguments: str | bytes | int) -> Any:
        """Sends only the script's hash, unless Redis has forgotten the script or denies this user EVALSHA."""
        (reply,) = self._exchange(("EVALSHA", _hash(script), 1, self.keys, *arguments))
        denied = isinstance(reply, redis.exceptions.NoPermissionError) and "evalsha" in str(reply)
        if denied or isinstance(reply, redis.exceptions.NoScriptError):
            (reply,) = self._exchange(("EVAL", script, 1, self.keys, *arguments))
        return _checked(reply)

    def _prefixes(self) -> list[str]:
        ending, cursor, keys = _KEYS + Format.TABLE, b"", set()
        while cursor != b"0":
            (reply,) = self._exchange(("SCAN", cursor or b"0", "MATCH", f"*{ending}", "COUNT", 10_000))
            cursor, found = _checked(reply)
            keys.update(found)
        return [key.decode().removesuffix(ending) for key in keys]

    def _fetch(self, queries: Sequence[Query[Any]]) -> Fetched:
        seconds, microseconds, *answers = self.run(READ, _questions(queries))
        return Fetched(int(seconds) + int(microseconds) / 1e6, "", [_lines(answer) for answer in answers])

    def _records(self, query: Query[Any], answer: Sequence[bytes]) -> list[Any]:
        if isinstance(query, Totals) and query.index == "by_slot":
            return totals_from(map(decoder(list), answer))
        if isinstance(query, Totals):
            return query.of(list(map(decoder(Row), answer)))
        if query.kind is Outline:
            return list(map(Outline.of, map(decoder(Row), answer)))
        return list(map(decoder(query.kind), answer))

    def _create(self, marker: Changes) -> None:
        self._apply(marker)

    def _apply(self, changes: Changes) -> None:
        writes: dict[type[Record], list[object]] = {}
        for kind, id, expected, record, _ in changes:
            writes.setdefault(kind, []).append((id, str(expected), *(stored_value(record) if record else ("", ()))))
        batches = [(key_of(kind.TABLE), kind.INDEXES, of_kind) for kind, of_kind in writes.items()]
        if not self.run(COMMIT, json.encode(batches), *self._marker):
            raise Conflict

    def _explain(self, error: Exception) -> StoreError:
        cause = self._address.masked(str(error))
        if isinstance(error, redis.AuthenticationError):
            return self._unusable(f"the user or password is wrong or missing ({cause})")
        if isinstance(error, redis.exceptions.NoPermissionError):
            return self._unusable(
                f"{cause}. Even to read, a user needs +@read +eval +evalsha +time +select ~{self.prefix}*"
            )
        if isinstance(error.__context__, ssl.SSLCertVerificationError | FileNotFoundError):
            return self._unusable(f"a certificate is missing or not trusted ({cause})")
        if "maxmemory" in cause:
            return self._unavailable(f"Redis is full ({cause}) Raise maxmemory, or run `schedtui prune --days N`.")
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
        used, most = (int(fields.get(name, 0)) for name in ("used_memory", "maxmemory"))
        if most and used > most * _NEARLY_FULL:
            state = "nearly full" if used < most else "full"
            warnings.append(
                f"Redis is {state}: it uses {used / 2**20:,.0f} of {most / 2**20:,.0f} MB. "
                "No task can start in a full one. Raise maxmemory, or run `schedtui prune --days N`."
            )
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


def key_of(table: str) -> str:
    """The format is part of each key but the marker's, so that an older runner can never write to these."""
    return table if table == Format.TABLE else f"{VERSION}:{table}"


def stored_value(record: Record) -> tuple[str, list[str]]:
    """The record's value in its hash, and its member in each index."""
    positions = [getattr(record, index) for index in record.INDEXES]
    members = ["" if position is None else f"{position}\t{record.id}" for position in positions]
    if isinstance(record, Row):
        members[Row.INDEXES.index("by_slot")] += _summed(record)
    return "\n".join([json.encode(record).decode(), str(record.stamp), *members]), members


def _summed(row: Row) -> str:
    last = row.last
    delay, seconds = (last.started_at - row.slot, last.duration) if last else (0, None)
    kind = f"{row.task_id} {row.status} {row.owed:d} {row.is_extra:d}"
    return f"\t{kind}\t{row.count}\t{delay:.3f}\t{'' if seconds is None else round(seconds, 6)}"


@cache
def _hash(script: str) -> str:
    return hashlib.sha1(script.encode(), usedforsecurity=False).hexdigest()


def _questions(queries: Sequence[Query[Any]]) -> bytes:
    return json.encode([_question(query) for query in queries])


def _question(query: Query[Any]) -> tuple[object, ...]:
    table = key_of(query.kind.TABLE)
    if isinstance(query, Scan):
        scan = (
            table,
            query.index,
            query.start,
            query.stop,
            query.reverse,
            str(-1 if query.limit is None else query.limit),
        )
        return (*scan, query.grace) if isinstance(query, Totals) and query.index == "by_slot" else scan
    if isinstance(query, Get):
        return table, possible_ids(query)
    return (table,)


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
