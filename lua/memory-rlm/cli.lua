-- Run the memory-rlm command in the background, with no shell.

local display = require("memory-rlm.display")

local M = {}

local TIMEOUT_MS = 60000

--- Set by setup().
M.command = nil

local function program()
  if M.command then
    return type(M.command) == "table" and vim.deepcopy(M.command) or { vim.fs.normalize(M.command) }
  end
  local claude = vim.env.CLAUDE_CONFIG_DIR or "~/.claude"
  local of_plugin = claude .. "/plugins/data/memory-rlm-memory-rlm/bin/memory-rlm"
  for _, name in ipairs({ "memory-rlm", "~/.local/bin/memory-rlm", of_plugin }) do
    local path = vim.fn.exepath(vim.fs.normalize(name))
    if path ~= "" then
      return { path }
    end
  end
  return { "memory-rlm" }
end

local function failure_of(result)
  if result.code == 124 then
    return "the command took too long"
  end
  local last_line = vim.trim(result.stderr or ""):match("[^\n]*$"):gsub("^memory%-rlm: ", "")
  return last_line ~= "" and last_line or ("the command failed with status " .. result.code)
end

--- `options` may have `input` (lines), `is_text` (the answer is no JSON) and `on_error`.
function M.run(arguments, options, on_answer)
  local on_error = options.on_error or display.error
  local command = vim.list_extend(program(), arguments)
  local function finish(result)
    if result.code ~= 0 or result.signal ~= 0 then
      return on_error(failure_of(result))
    elseif options.is_text then
      return on_answer(result.stdout)
    end
    local ok, answer = pcall(vim.json.decode, result.stdout, { luanil = { object = true } })
    if not ok then
      return on_error(command[1] .. " did not answer in JSON; is it up to date?")
    end
    on_answer(answer)
  end
  local how = { stdin = table.concat(options.input or {}, "\n"), text = true, timeout = TIMEOUT_MS }
  if not pcall(vim.system, command, how, vim.schedule_wrap(finish)) then
    on_error(("cannot run %s; install it, or give setup() its `command`"):format(command[1]))
  end
end

return M
