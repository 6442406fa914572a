-- Runs the health check as Argo CD does: in Lua 5.1, with `obj` as its only global.
local function health(obj)
  return setfenv(assert(loadfile("config/gitops/argocd-health.lua")), { obj = obj })()
end

assert(health({}).status == "Progressing")
assert(health({ status = { observedGeneration = -1 } }).status == "Progressing")
local expected = { Pass = "Healthy", MustFix = "Degraded", NeedsHuman = "Degraded", Inconclusive = "Degraded", Cancelled = "Degraded" }
for verdict, status in pairs(expected) do
  local conditions = { { type = "Complete", message = "other" }, { type = "Ready", message = "why" } }
  local result = health({ status = { verdict = verdict, conditions = conditions } })
  assert(result.status == status and result.message == "why", verdict)
end
