-- The one question or proposed edit that waits for the person. The editor carries on meanwhile.

local display = require("memory-rlm.display")
local focus = require("memory-rlm.focus")
local record = require("memory-rlm.record")

local M = {}

local LOOK_MS = 100

--- The keys that setup() has mapped.
M.keys = {}

local waiting

function M.hint(name)
  return M.keys[name] or (":Memory " .. name)
end

--- Tell the agent how `item` ended, unless it already has.
function M.finish(item, outcome, words)
  if waiting == item then
    waiting = nil
    pcall(vim.rpcnotify, item.channel, "outcome", outcome, words or "")
    pcall(item.clear)
  end
end

--- What waits, unless its time is up or the agent has gone.
local function current()
  if waiting then
    local has_agent = vim.api.nvim_get_chan_info(waiting.channel).id
    if record.now() > waiting.deadline or not has_agent then
      M.finish(waiting, "expired")
    end
  end
  return waiting
end

local function watch(item)
  if current() == item then
    vim.defer_fn(function()
      watch(item)
    end, LOOK_MS)
  end
end

--- `show` displays the item, and gives it `clear` and `accept`, and to a question `answer`.
function M.begin(request, show)
  if current() then
    error("the user has yet to answer an earlier question or edit", 0)
  elseif focus.is_suspended then
    error("the user has suspended Neovim and would not see it; ask in the conversation", 0)
  end
  local item = { channel = request.channel, deadline = record.now() + request.seconds }
  show(item)
  waiting = item
  watch(item)
end

local function with_waiting(act)
  return function(...)
    local item = current()
    if not item then
      return display.error("the agent is not waiting for anything")
    end
    act(item, ...)
  end
end

M.accept = with_waiting(function(item)
  item.accept()
end)

M.reject = with_waiting(function(item)
  M.finish(item, "rejected")
end)

M.answer = with_waiting(function(item, words)
  if not item.answer then
    display.error("an edit waits; use :Memory accept or reject")
  elseif words == "" then
    display.error("write the answer after :Memory answer")
  else
    item.answer(words)
  end
end)

return M
