-- wrk ... -- BODY_FILE. Prints requests a second, the p99 in seconds, and the failures.
function init(args)
  wrk.method, wrk.body = "POST", io.open(args[1], "rb"):read("*a")
end

function done(summary, latency)
  local errors = summary.errors
  local failures = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  print(summary.requests / summary.duration * 1e6, latency:percentile(99) / 1e6, failures)
end
