"""The old keys of a Redis during a migration."""

from collections.abc import Sequence

from msgspec import json

from schedtui_engine.model.record import Changes
from schedtui_engine.store.contract import Conflict
from schedtui_engine.store.format import Format
from schedtui_engine.store.migrations.migration import Migration, PagedTable
from schedtui_engine.store.redis.store import RedisStore, key_of, stored_value

_COUNT = r"""
local count = 0
for _, table in ipairs(ARGV) do
  local key = KEYS[1] .. table
  if redis.call('TYPE', key).ok == 'hash' then count = count + redis.call('HLEN', key) end
end
return count
"""

# An older runner reads each record before it writes it, so a string in place of the hash makes all its commits fail.
_SET_ASIDE = r"""
local marker = KEYS[1] .. 'format'
if string.match(redis.call('HGET', marker, 'format'), '\n(%d+)') ~= ARGV[1] then return 0 end
redis.call('HSET', marker, 'format', ARGV[2])
for key, new in pairs(cjson.decode(ARGV[3])) do
  if redis.call('EXISTS', KEYS[1] .. key) == 1 then
    if new == '' then redis.call('UNLINK', KEYS[1] .. key) else redis.call('RENAME', KEYS[1] .. key, KEYS[1] .. new) end
  end
end
for _, table in ipairs(cjson.decode(ARGV[4])) do redis.call('SET', KEYS[1] .. table, 'moved by an upgrade') end
return 1
"""

# It deletes what has been converted, so that the upgrade needs little more memory than the state does.
_PAGE = r"""
local hash = KEYS[1] .. ARGV[1]
local index, edge = hash .. ':' .. ARGV[2], '(' .. ARGV[3] .. ' '
local function ids(members)
  for i, member in ipairs(members) do members[i] = string.match(member, '\t([^\t]*)') end
  return members
end
local done = ids(redis.call('ZRANGEBYLEX', index, '-', edge, 'LIMIT', 0, 7000))
if #done > 0 then
  redis.call('HDEL', hash, unpack(done))
  redis.call('ZREMRANGEBYRANK', index, 0, #done - 1)
end
local members = redis.call('ZRANGEBYLEX', index, edge, '+', 'LIMIT', 0, ARGV[4])
if #members == 0 then return {'', ''} end
local last = string.match(members[#members], '[^\t]*')
local values = redis.call('HMGET', hash, unpack(ids(members)))
for i, value in ipairs(values) do values[i] = string.sub(value, 1, string.find(value, '\n', 1, true) - 1) end
return {table.concat(values, '\n'), last}
"""


class OldRedisTables:
    def __init__(self, store: RedisStore) -> None:
        self._store = store

    def count(self, migration: Migration) -> int:
        keys = [migration.key_start + table.name for table in migration.paged]
        return int(self._store.call(self._store.run, _COUNT, *keys))

    def set_aside(self, migration: Migration, old: Format, marker: Changes) -> None:
        paging = {(table.name, table.index) for table in migration.paged}
        names = {}  # An empty name deletes the key.
        for table, indexes in migration.tables.items():
            key, kept = migration.key_start + table, table in migration.kept
            names[key] = new = key_of(table) if kept else migration.old_name(table)
            names |= {f"{key}:{each}": f"{new}:{each}" if kept or (table, each) in paging else "" for each in indexes}
        (value,) = (stored_value(write.record)[0] for write in marker if write.record)
        blocked = [migration.key_start + table for table in migration.tables]
        arguments = old.stamp, value, json.encode(names), json.encode(blocked)
        if not self._store.call(self._store.run, _SET_ASIDE, *arguments):
            raise Conflict

    def read(self, migration: Migration, table: str) -> Sequence[str | bytes]:
        key = migration.old_name(table)
        values = self._store.call(self._store.run, "return redis.call('HVALS', KEYS[1] .. ARGV[1])", key)
        return [value.partition(b"\n")[0] for value in values]

    def page(self, migration: Migration, table: PagedTable, after: str, size: int) -> tuple[Sequence[bytes], str]:
        bodies, last = self._store.call(
            self._store.run, _PAGE, migration.old_name(table.name), table.index, after, size
        )
        return bodies.split(b"\n") if bodies else [], last.decode()

    def drop(self, migration: Migration) -> None:
        keys = [migration.old_name(name) for name in migration.moved]
        keys += [f"{migration.old_name(table.name)}:{table.index}" for table in migration.paged]
        self._store.call(
            self._store.run, "for _, key in ipairs(ARGV) do redis.call('UNLINK', KEYS[1] .. key) end", *keys
        )
