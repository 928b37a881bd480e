-- Follow which file has the focus. The command is asked about a file when it is entered or saved.

local buffers = require("memory-rlm.buffers")
local cli = require("memory-rlm.cli")
local display = require("memory-rlm.display")
local notes = require("memory-rlm.notes")
local record = require("memory-rlm.record")

local M = {}

-- A run through many buffers, such as :bufdo, costs one process.
local SETTLE_MS = 80
local FRESH_SECONDS = 30

-- False while the terminal says that another of its windows has the keyboard.
M.has_keyboard = true
-- After CTRL-Z only the interface stops, and requests are still answered.
M.is_suspended = false

-- By buffer: its place in the order of visits.
local visits, visit_count = {}, 0
-- By the name of a file or a folder: the command's answer, and when it was asked.
local places, asked = {}, {}
-- By name: when the person was last there.
local seen = {}
-- By the folder of a record: what it says.
local published = {}
local last_seen, has_warned, timer = record.now(), false, vim.uv.new_timer()

--- The buffers that hold files, the one that was focused last first.
function M.recent()
  local found = vim.tbl_filter(buffers.is_file, vim.api.nvim_list_bufs())
  table.sort(found, function(a, b)
    return (visits[a] or -a) > (visits[b] or -b)
  end)
  return found
end

--- The focused file and its buffer, or else the working folder.
function M.current()
  local buffer = M.recent()[1]
  return buffer and vim.api.nvim_buf_get_name(buffer) or vim.fn.getcwd(), buffer
end

local function publish()
  local latest = {}
  for name, place in pairs(places) do
    if place.folder then
      local before = latest[place.folder]
      local time = math.max(seen[name] or 0, before and before.time or 0)
      latest[place.folder] = { root = place.root, time = time }
    end
  end
  for _, buffer in ipairs(M.recent()) do
    local place = places[vim.api.nvim_buf_get_name(buffer)]
    if place and place.folder then
      latest[place.folder].path = latest[place.folder].path or place.path
    end
  end
  for folder, before in pairs(published) do
    latest[folder] = latest[folder] or { root = before.root, time = before.time }
  end
  for folder, entry in pairs(latest) do
    if not vim.deep_equal(entry, published[folder]) then
      published[folder] = entry
      record.put(folder, entry.root, entry.path or "", entry.time)
    end
  end
end

local function warn_once(text)
  if not has_warned then
    has_warned = true
    display.error(text)
  end
end

--- Ask about a file or a folder now. With `on_place`, the person is waiting for the answer.
function M.inspect(name, buffer, on_place)
  local tick = buffer and vim.b[buffer].changedtick
  local options = {
    input = buffer and buffers.lines(buffer),
    on_error = on_place and display.error or warn_once,
  }
  asked[name] = record.now()
  cli.run({ "editor", "inspect", "--", name }, options, function(place)
    places[name] = { folder = place.folder, root = place.root, path = place.path }
    publish()
    if buffer and buffers.is_file(buffer) and vim.b[buffer].changedtick == tick then
      notes.show(buffer, place.notes)
    elseif buffer then
      asked[name] = nil -- The lines have moved meanwhile.
    end
    if on_place then
      on_place(place)
    end
  end)
end

local function settle()
  local name, buffer = M.current()
  seen[name] = last_seen
  publish()
  if record.now() - (asked[name] or 0) > FRESH_SECONDS then
    M.inspect(name, buffer)
  end
end

local function settle_soon()
  timer:start(SETTLE_MS, 0, vim.schedule_wrap(settle))
end

--- Make a buffer the focused one, though the keyboard may be in another window.
function M.visit(buffer)
  visit_count = visit_count + 1
  visits[buffer] = visit_count
  settle_soon()
end

local function enter()
  if M.has_keyboard then
    last_seen = record.now()
  end
  -- Loading a buffer in the background enters it for a moment, in a window of its own.
  if vim.fn.win_gettype() ~= "autocmd" then
    M.visit(vim.api.nvim_get_current_buf())
  end
end

function M.follow()
  local group = vim.api.nvim_create_augroup("memory-rlm", {})
  local function on(events, callback)
    vim.api.nvim_create_autocmd(events, { group = group, callback = callback })
  end
  on({ "BufEnter", "WinEnter", "InsertEnter", "DirChanged" }, enter)
  on({ "FocusGained", "VimResume" }, function()
    M.has_keyboard, M.is_suspended = true, false
    enter()
  end)
  on("FocusLost", function()
    M.has_keyboard = false
  end)
  on("VimSuspend", function()
    M.has_keyboard, M.is_suspended = false, true
  end)
  on({ "BufReadPost", "BufWritePost", "BufFilePost" }, function(event)
    asked[vim.api.nvim_buf_get_name(event.buf)] = nil
    settle_soon()
  end)
  on("InsertLeave", settle_soon)
  on("BufUnload", settle_soon)
  on("VimLeavePre", function()
    timer:stop()
    record.remove_all()
  end)
  enter()
end

return M
