-- wrk script for ingestion.py. Arguments: the numbers of users and of bundles in the shop, the
-- events in a request, a prefix for ids, and "orders" to send order lines as a webhook does.
local users, bundles, size, prefix, orders
local count, user = 0, 0

function init(arguments)
  users, bundles, size = tonumber(arguments[1]), tonumber(arguments[2]), tonumber(arguments[3])
  prefix, orders = arguments[4], arguments[5] == "orders"
  wrk.headers["Content-Type"] = "application/json"
end

local function event()
  count = count + 1
  if not orders or count % 3 == 0 then user = math.random(users) - 1 end
  local bundle = math.floor(bundles * math.random() ^ 3)
  local product = orders
    and ('"order_id":"%s%d","product_id":"b%d"'):format(prefix, math.floor(count / 3), bundle)
    or ('"bundle_id":"b%d"'):format(bundle)
  local form = '{"user_id":"u%d",%s,"event_id":"%s%d","timestamp":%d}'
  return form:format(user, product, prefix, count, os.time())
end

function request()
  local events = {}
  for n = 1, size do events[n] = event() end
  local body = size == 1 and events[1] or "[" .. table.concat(events, ",") .. "]"
  return wrk.format("POST", "/interactions", nil, body)
end
