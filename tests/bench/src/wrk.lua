-- Posts some bodies in turn, each time under a new UUID, and records the receipts that come back.
-- Arguments: posts file, receipts file, seed, the UUID's header, the receipt's header in lower case.
-- A post is two lines: its headers, each ended by a tab, and its body.

local format, random = string.format, math.random
local posts, sent = {}, 0
local receipts, receipt_header

-- Global, so that `done` can read it from the thread.
acknowledged = 0

function init(args)
  local posts_path, receipts_path, seed, uuid_header = unpack(args, 1, 4)
  receipt_header = args[5]
  receipts = assert(io.open(receipts_path, "w"))
  math.randomseed(tonumber(seed))

  local next_line = io.lines(posts_path)
  for line in next_line do
    local headers = { [uuid_header] = "<uuid>" }
    for name, value in line:gmatch("(.-): (.-)\t") do
      headers[name] = value
    end
    posts[#posts + 1] = { wrk.format("POST", nil, headers, next_line()):match("^(.-)<uuid>(.*)$") }
  end
end

function request()
  local uuid = format(
    "%08x-%04x-%04x-%04x-%012x",
    random(0, 0xffffffff),
    random(0, 0xffff),
    random(0x4000, 0x4fff),
    random(0x8000, 0xbfff),
    random(0, 0xffffffffffff)
  )
  sent = sent % #posts + 1
  return posts[sent][1] .. uuid .. posts[sent][2]
end

function response(status, headers)
  if status < 200 or status > 299 then
    return
  end
  acknowledged = acknowledged + 1
  for name, value in pairs(headers) do
    if name:lower() == receipt_header then
      receipts:write(value, "\n")
    end
  end
end

local worker

function setup(thread)
  worker = thread
end

function done(summary, latency)
  local errors, total = summary.errors, worker:get("acknowledged")
  print(format(
    '{"acknowledged":%d,"failed":%d,"duration_us":%d,"p50_us":%d,"p99_us":%d}',
    total,
    summary.requests - total + errors.connect + errors.read + errors.write + errors.timeout,
    summary.duration,
    latency:percentile(50),
    latency:percentile(99)
  ))
end
