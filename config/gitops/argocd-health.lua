-- Argo CD's health of a ReviewRun. Argo CD turns Lua's standard libraries off, so this uses none.
local status = obj.status or {}
local health = { status = "Progressing", message = "Waiting for the reviewrun operator" }

local conditions = status.conditions or {}
for index = 1, #conditions do
  if conditions[index].type == "Ready" then
    health.message = conditions[index].message
  end
end

if status.verdict == "Pass" then
  health.status = "Healthy"
elseif status.verdict ~= nil then
  health.status = "Degraded"
end
return health
