-- Buffers that hold files.

local M = {}

-- editor/exposure.py has the same limit.
M.MAX_BYTES = 1000000
M.TOO_LARGE = "that file has over 1,000,000 bytes"

function M.is_file(buffer)
  if not vim.api.nvim_buf_is_loaded(buffer) or vim.bo[buffer].buftype ~= "" then
    return false
  end
  local name = vim.api.nvim_buf_get_name(buffer)
  return name ~= "" and not name:find("^%a[%w+.-]+://")
end

--- Nil if the buffer is too large.
function M.lines(buffer)
  if vim.api.nvim_buf_get_offset(buffer, vim.api.nvim_buf_line_count(buffer)) < M.MAX_BYTES then
    return vim.api.nvim_buf_get_lines(buffer, 0, -1, true)
  end
end

local function rereads_silently(buffer, name)
  local autoread = vim.fn.getbufvar(buffer, "&autoread") == 1
  return autoread and not vim.bo[buffer].modified and vim.fn.filereadable(name) == 1
end

--- Load a file. Its name goes to functions only, never into a command line.
function M.load(name)
  local buffer = vim.fn.bufadd(name)
  if not vim.api.nvim_buf_is_loaded(buffer) then
    -- A message about a swap file would leave the editor waiting at a prompt.
    local shortmess = vim.o.shortmess
    vim.opt.shortmess:append("A")
    local ok, problem = pcall(vim.fn.bufload, buffer)
    vim.o.shortmess = shortmess
    if not ok then
      error(problem, 0)
    end
    vim.bo[buffer].buflisted = true
  elseif rereads_silently(buffer, name) then
    -- The agent may have just changed the file, and Neovim looks only when it gets the focus.
    vim.cmd("silent checktime " .. buffer)
  end
  return buffer
end

--- The window of this tab that shows the buffer, the current one if it does.
function M.window_of(buffer)
  if vim.api.nvim_get_current_buf() == buffer then
    return vim.api.nvim_get_current_win()
  end
  local window = vim.fn.bufwinid(buffer)
  return window ~= -1 and window or nil
end

--- A terminal, in which the agent itself may be running, is never given another buffer.
local function window_for_files()
  local windows = { vim.api.nvim_get_current_win(), unpack(vim.api.nvim_tabpage_list_wins(0)) }
  for _, window in ipairs(windows) do
    local is_floating = vim.api.nvim_win_get_config(window).relative ~= ""
    local is_for_files = vim.bo[vim.api.nvim_win_get_buf(window)].buftype == ""
    if is_for_files and not is_floating and not vim.wo[window].winfixbuf then
      return window
    end
  end
end

function M.window_to_show(buffer)
  return M.window_of(buffer) or window_for_files()
end

--- Bring a line into view, and return its window. The keyboard stays in the window where it is.
function M.show(buffer, line)
  local window = M.window_to_show(buffer)
    or vim.api.nvim_open_win(buffer, false, { split = "above", win = -1 })
  if window == vim.api.nvim_get_current_win() and vim.fn.mode():find("^[vV\22]") then
    vim.cmd("normal! \27")
  end
  vim.api.nvim_win_call(window, function()
    vim.cmd("normal! m'")
  end)
  vim.api.nvim_win_set_buf(window, buffer)
  vim.api.nvim_win_set_cursor(window, { math.min(line, vim.api.nvim_buf_line_count(buffer)), 0 })
  vim.api.nvim_win_call(window, function()
    vim.cmd("normal! zvzz")
  end)
  return window
end

return M
