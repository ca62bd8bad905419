-- For wrk: posts the logs of the file that it is given, which a NUL ends each, in turn. Ends with a line of JSON.
local requests, turn = {}, 0

function init(arguments)
  for log in assert(io.open(arguments[1], "rb")):read("*a"):gmatch("%Z+") do
    requests[#requests + 1] = wrk.format("POST", nil, nil, log)
  end
end

function request()
  turn = turn % #requests + 1
  return requests[turn]
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format('{"requests": %d, "us": %d, "failures": %d, "delays_us": [%d, %d]}', summary.requests,
    summary.duration, errors.connect + errors.read + errors.write + errors.status + errors.timeout,
    latency:percentile(50), latency:percentile(99)))
end
