-- wrk script for top_k.py. Arguments: a file of user ids, one of bundle ids, the share of
-- requests that are writes, and "unique" to make every read differ from all before it.
local users, bundles, writes, unique, count = {}, {}, 0, false, 0

function init(arguments)
  for line in io.lines(arguments[1]) do users[#users + 1] = line end
  for line in io.lines(arguments[2]) do bundles[#bundles + 1] = line end
  writes, unique = tonumber(arguments[3]), arguments[4] == "unique"
  wrk.headers["Content-Type"] = "application/json"
  math.randomseed(os.time())
end

function request()
  local user = users[math.random(#users)]
  if math.random() < writes then
    local event = '{"user_id":"%s","bundle_id":"%s"}'
    return wrk.format("POST", "/interactions", nil, event:format(user, bundles[math.random(#bundles)]))
  end
  count = count + 1
  -- Excluding an unknown id changes no list, but no cache has seen the request.
  return wrk.format("GET", "/users/" .. user .. "/bundles?k=20" .. (unique and "&exclude=no" .. count or ""))
end
