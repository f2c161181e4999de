"""The two Lua scripts. Each takes the start of every key as its one key, and a JSON list as its argument.

A kind is a hash from id to lines: the body, the stamp, and the member that the record has in each index, if any.
An index is a sorted set of `<position><tab><id>`. All scores are 0, so members sort as their positions do.
"""

# Each query is [table], [table, ids] or [table, index, start, stop, reverse, limit].
# Gives the seconds, the microseconds, and one line for each body of each query.
READ = r"""
local reply = redis.call('TIME')
for number, query in ipairs(cjson.decode(ARGV[1])) do
  local hash, values = KEYS[1] .. query[1], {}
  if #query == 1 then
    values = redis.call('HVALS', hash)
  else
    local ids = query[2]
    if #query > 2 then
      local index, start, stop = hash .. ':' .. query[2], '[' .. query[3], '(' .. query[4]
      if query[5] then
        ids = redis.call('ZREVRANGEBYLEX', index, stop, start, 'LIMIT', 0, query[6])
      else
        ids = redis.call('ZRANGEBYLEX', index, start, stop, 'LIMIT', 0, query[6])
      end
      for i, member in ipairs(ids) do ids[i] = string.match(member, '\t(.*)') end
    end
    for first = 1, #ids, 1000 do
      for _, value in ipairs(redis.call('HMGET', hash, unpack(ids, first, math.min(first + 999, #ids)))) do
        if value then values[#values + 1] = value end
      end
    end
  end
  for i, value in ipairs(values) do
    values[i] = string.sub(value, 1, (string.find(value, '\n', 1, true) or 0) - 1)
  end
  reply[number + 2] = table.concat(values, '\n')
end
return reply
"""

# Each write is [table, id, expected stamp, value or "", indexes, members]. Gives 1, or 0 for a conflict.
# The other arguments are the format's table, id and value, which a Redis that was emptied needs again.
COMMIT = r"""
local writes, before = cjson.decode(ARGV[1]), {}
for number, write in ipairs(writes) do
  local value, lines = redis.call('HGET', KEYS[1] .. write[1], write[2]), {}
  if value then
    for line in string.gmatch(string.sub(value, string.find(value, '\n', 1, true) or 1), '\n([^\n]*)') do
      lines[#lines + 1] = line
    end
  end
  if (lines[1] or '0') ~= write[3] then return 0 end
  before[number] = lines
end
-- First, because a Redis that is out of memory refuses only a script's first write, and no deletion.
redis.call('HSETNX', KEYS[1] .. ARGV[2], ARGV[3], ARGV[4])
for number, write in ipairs(writes) do
  local hash = KEYS[1] .. write[1]
  if write[4] == '' then redis.call('HDEL', hash, write[2]) else redis.call('HSET', hash, write[2], write[4]) end
  for i, index in ipairs(write[5]) do
    local old, new = before[number][i + 1] or '', write[6][i] or ''
    if old ~= new then
      if old ~= '' then redis.call('ZREM', hash .. ':' .. index, old) end
      if new ~= '' then redis.call('ZADD', hash .. ':' .. index, 0, new) end
    end
  end
end
return 1
"""
