-- memory-rlm in Neovim. See docs/neovim.md.

local M = {}

local KEYS = { accept = "<Leader>ma", reject = "<Leader>mr" }

--- A default key is left alone if the user has mapped it.
local function map_keys(chosen)
  local pending = require("memory-rlm.pending")
  for name, default in pairs(KEYS) do
    local key = chosen[name]
    if key == nil and vim.fn.maparg(default, "n") == "" then
      key = default
    end
    if key then
      vim.keymap.set("n", key, pending[name], { desc = "memory-rlm: " .. name })
      pending.keys[name] = key
    end
  end
end

--- @param options? { command?: string|string[], diagnostics?: boolean, keys?: table }
function M.setup(options)
  if vim.fn.has("nvim-0.10") == 0 then
    return vim.notify("memory-rlm needs Neovim 0.10 or later", vim.log.levels.ERROR)
  end
  options = options or {}
  local types = { command = { "string", "table" }, diagnostics = { "boolean" }, keys = { "table" } }
  for name, value in pairs(options) do
    if not types[name] then
      error(("memory-rlm: there is no option %s; use command, diagnostics or keys"):format(name), 2)
    elseif not vim.tbl_contains(types[name], type(value)) then
      error(("memory-rlm: %s must be a %s"):format(name, table.concat(types[name], " or ")), 2)
    end
  end
  require("memory-rlm.cli").command = options.command
  require("memory-rlm.notes").as_diagnostics = options.diagnostics ~= false
  require("memory-rlm.commands").create()
  require("memory-rlm.focus").follow()
  map_keys(options.keys or {})
end

return M
