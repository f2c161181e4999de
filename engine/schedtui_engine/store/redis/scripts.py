"""The Lua scripts. Each takes the start of the state's keys as its one key, and a JSON list as its argument.

A kind is a hash from id to lines: the body, the stamp, and the member that the record has in each index, if any.
An index is a sorted set of `<position><tab><id>`. All scores are 0, so members sort as their positions do.
In the ledger's index by slot, each member goes on with what a report sums, so that a report reads no row.
"""

# Lua can pass only a few thousand arguments to one call.
_IN_SLICES = r"""
local function in_slices(command, key, words, replies)
  for first = 1, #words, 2000 do
    local reply = redis.call(command, key, unpack(words, first, math.min(first + 1999, #words)))
    if replies then for i = 1, #reply do replies[first + i - 1] = reply[i] end end
  end
  return replies
end
"""

# Each query is [table], [table, ids] or [table, index, start, stop, reverse, limit]. A scan of the index by slot may
# add a grace, to get sums. Gives the seconds, the microseconds, and one line for each body or sum of each query.
READ = (
    _IN_SLICES
    + r"""
local function sums(members, limit, grace)
  local on_time, late, lines, match = {}, {}, {}, string.match
  for _, member in ipairs(members) do
    local kind, slots, delay, seconds = match(member, '\t[^\t]*\t([^\t]*)\t(%d*)\t([^\t]*)\t(.*)')
    local groups = tonumber(delay) > grace and late or on_time
    local sum = groups[kind] or {0, 0, 0, -math.huge}
    groups[kind], sum[1] = sum, sum[1] + (slots == '1' and 1 or tonumber(slots))
    if seconds ~= '' then
      seconds = tonumber(seconds)
      sum[2], sum[3] = sum[2] + 1, sum[3] + seconds
      if seconds > sum[4] then sum[4] = seconds end
    end
  end
  local next_start = #members == limit and cjson.encode(match(members[#members], '[^\t]*') .. ' ') or 'null'
  for is_late, groups in pairs({[0] = on_time, late}) do
    for kind, sum in pairs(groups) do
      local lengths = sum[2] > 0 and string.format('%.17g,%.17g', sum[3], sum[4]) or 'null,null'
      lines[#lines + 1] = ('["%s %d",%.0f,%d,%s,%s]\n'):format(kind, is_late, sum[1], sum[2], lengths, next_start)
    end
  end
  return lines
end

local reply = redis.call('TIME')
for number, query in ipairs(cjson.decode(ARGV[1])) do
  local hash, values = KEYS[1] .. query[1], {}
  if #query == 1 then
    values = redis.call('HVALS', hash)
  elseif #query == 7 then
    local start, stop = '[' .. query[3], '(' .. query[4]
    local members = redis.call('ZRANGEBYLEX', hash .. ':by_slot', start, stop, 'LIMIT', 0, query[6])
    values = sums(members, tonumber(query[6]), query[7])
  else
    local ids = query[2]
    if #query > 2 then
      local index, start, stop = hash .. ':' .. query[2], '[' .. query[3], '(' .. query[4]
      if query[5] then
        ids = redis.call('ZREVRANGEBYLEX', index, stop, start, 'LIMIT', 0, query[6])
      else
        ids = redis.call('ZRANGEBYLEX', index, start, stop, 'LIMIT', 0, query[6])
      end
      for i, member in ipairs(ids) do ids[i] = string.match(member, '\t([^\t]*)') end
    end
    for _, value in ipairs(in_slices('HMGET', hash, ids, {})) do
      if value then values[#values + 1] = value end
    end
  end
  for i, value in ipairs(values) do
    values[i] = string.sub(value, 1, (string.find(value, '\n', 1, true) or 0) - 1)
  end
  reply[number + 2] = table.concat(values, '\n')
end
return reply
"""
)

# Each batch is [table, indexes, writes], and each write is [id, expected stamp, value or "", members].
# The other arguments are the format's table, id and value, which a Redis that was emptied needs again.
# Gives 1, or 0 for a conflict.
COMMIT = (
    _IN_SLICES
    + r"""
local removals, additions, inserts = {}, {}, false
for _, batch in ipairs(cjson.decode(ARGV[1])) do
  local hash, indexes, ids, deleted, put, left, joined = KEYS[1] .. batch[1], batch[2], {}, {}, {}, {}, {}
  for i, write in ipairs(batch[3]) do ids[i] = write[1] end
  for i in ipairs(indexes) do left[i], joined[i] = {}, {} end
  local lines = '^\n([^\n]*)' .. string.rep('\n([^\n]*)', #indexes)
  for number, value in ipairs(in_slices('HMGET', hash, ids, {})) do
    local write = batch[3][number]
    local before = value and {string.match(value, lines, string.find(value, '\n', 1, true))} or {'0'}
    if before[1] ~= write[2] then return 0 end
    inserts = inserts or not value
    if write[3] == '' then deleted[#deleted + 1] = write[1] else put[#put + 1], put[#put + 2] = write[1], write[3] end
    for i = 1, #indexes do
      local old, new, list = before[i + 1] or '', write[4][i] or '', joined[i]
      if old ~= new and old ~= '' then table.insert(left[i], old) end
      if old ~= new and new ~= '' then list[#list + 1], list[#list + 2] = '0', new end
    end
  end
  if #deleted > 0 then table.insert(removals, {'HDEL', hash, deleted}) end
  table.insert(additions, {'HSET', hash, put})
  for i, index in ipairs(indexes) do
    table.insert(additions, {'ZREM', hash .. ':' .. index, left[i]})
    table.insert(additions, {'ZADD', hash .. ':' .. index, joined[i]})
  end
end
-- A full Redis refuses only a script's first write, and never a deletion. So a commit that deletes and adds no record
-- goes through, which lets `prune` free it, and any other is refused whole.
if inserts or #removals == 0 then redis.call('HSETNX', KEYS[1] .. ARGV[2], ARGV[3], ARGV[4]) end
for _, call in ipairs(removals) do in_slices(unpack(call)) end
for _, call in ipairs(additions) do in_slices(unpack(call)) end
return 1
"""
)
