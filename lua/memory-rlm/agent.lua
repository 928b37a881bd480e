-- What the MCP server asks of this editor. The server decides what the agent may see.

local buffers = require("memory-rlm.buffers")
local display = require("memory-rlm.display")
local focus = require("memory-rlm.focus")
local pending = require("memory-rlm.pending")
local proposal = require("memory-rlm.proposal")
local record = require("memory-rlm.record")

local M = {}

local namespace = vim.api.nvim_create_namespace("memory-rlm.agent")
local actions = {}

local function load(name)
  local is_loaded = vim.fn.bufloaded(name) == 1
  if not is_loaded and vim.fn.getfsize(name) >= buffers.MAX_BYTES then
    error(buffers.TOO_LARGE, 0)
  end
  return buffers.load(name)
end

local function show(buffer, line)
  local is_typing = focus.has_keyboard and vim.fn.mode():find("^[iRsS\19]")
  if is_typing and buffers.window_to_show(buffer) == vim.api.nvim_get_current_win() then
    error("the user is typing, so the cursor was left where it is; try again later", 0)
  end
  local window = buffers.show(buffer, line)
  focus.visit(buffer)
  return window
end

--- Leaving a window ends its selection, so the last one is given if there is none now.
local function selection_in(buffer)
  local is_current = vim.api.nvim_get_current_buf() == buffer
  local is_active = is_current and vim.fn.mode():find("^[vV\22]") ~= nil
  local kind = is_active and vim.fn.mode() or nil
  local selection
  local function look()
    local from = vim.fn.getpos(is_active and "v" or "'<")
    local to = vim.fn.getpos(is_active and "." or "'>")
    local ok, lines = pcall(vim.fn.getregion, from, to, { type = kind or vim.fn.visualmode() })
    if ok and from[2] > 0 then
      local first, last = math.min(from[2], to[2]), math.max(from[2], to[2])
      selection = { first = first, last = last, lines = lines, is_active = is_active }
    end
  end
  if is_current then
    look()
  else
    vim.api.nvim_buf_call(buffer, look)
  end
  return selection
end

function actions.buffers()
  return { names = vim.tbl_map(vim.api.nvim_buf_get_name, focus.recent()) }
end

function actions.load(request)
  return { count = vim.api.nvim_buf_line_count(load(request.name)) }
end

function actions.read(request)
  local buffer = load(request.name)
  local lines = buffers.lines(buffer) or error(buffers.TOO_LARGE, 0)
  local window = buffers.window_of(buffer)
  local position = window and vim.fn.getcursorcharpos(window)
  local last_line = math.min(math.max(vim.fn.getbufinfo(buffer)[1].lnum, 1), #lines)
  return {
    lines = lines,
    cursor = position and { position[2], position[3] } or { last_line, 1 },
    selection = selection_in(buffer),
    is_modified = vim.bo[buffer].modified,
    tick = vim.b[buffer].changedtick,
  }
end

function actions.go_to(request)
  show(load(request.name), request.line)
end

function actions.diagnose(request)
  local diagnostics = vim.tbl_map(function(item)
    return {
      lnum = item.line - 1,
      col = 0,
      message = item.message,
      severity = vim.diagnostic.severity[item.level],
      source = "agent",
    }
  end, request.items)
  vim.diagnostic.set(namespace, load(request.name), diagnostics)
end

function actions.ask(request)
  pending.begin(request, function(item)
    local hint = (":Memory answer TEXT, or %s to decline"):format(pending.hint("reject"))
    local window = display.float("The agent asks", request.question .. "\n\n" .. hint, false)
    function item.clear()
      display.close(window)
    end
    function item.accept()
      vim.api.nvim_feedkeys(":Memory answer ", "ni", false)
    end
    function item.answer(words)
      pending.finish(item, "answered", words)
    end
  end)
end

function actions.propose(request)
  local buffer = load(request.name)
  if vim.b[buffer].changedtick ~= request.tick then
    error("the buffer has just changed; read it again", 0)
  elseif not vim.bo[buffer].modifiable then
    error("that buffer cannot be modified", 0)
  end
  pending.begin(request, function(item)
    proposal.show(item, buffer, show(buffer, request.start + 1), request)
  end)
end

function M.clear_diagnostics()
  vim.diagnostic.reset(namespace)
end

--- After `deadline` the agent has been told that the editor hangs, so nothing must happen.
function M.handle(action, request, deadline)
  if record.now() > deadline then
    return { error = "Neovim was too slow to answer" }
  end
  local ok, result = pcall(actions[action], request)
  if not ok then
    return { error = tostring(result) }
  end
  return result or vim.empty_dict()
end

return M
