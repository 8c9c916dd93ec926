-- wrk script for top_k.py. Arguments: a file of user ids, one of bundle ids, the share of
-- requests that are writes, and "once" to take the users in turn rather than at random.
local users, bundles, writes, once, count = {}, {}, 0, false, 0

function init(arguments)
  for line in io.lines(arguments[1]) do users[#users + 1] = line end
  for line in io.lines(arguments[2]) do bundles[#bundles + 1] = line end
  writes, once = tonumber(arguments[3]), arguments[4] == "once"
  wrk.headers["Content-Type"] = "application/json"
  math.randomseed(os.time())
end

function request()
  count = count + 1
  local user = users[once and count % #users + 1 or math.random(#users)]
  if math.random() < writes then
    local event = '{"user_id":"%s","bundle_id":"%s"}'
    return wrk.format("POST", "/interactions", nil, event:format(user, bundles[math.random(#bundles)]))
  end
  return wrk.format("GET", "/users/" .. user .. "/bundles?k=20")
end
