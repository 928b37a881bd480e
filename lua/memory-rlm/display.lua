-- Show text. It is only ever put into a buffer or a message.

local M = {}

local MAX_WIDTH = 100

--- It would cover the code, and `q` would no longer reach it.
local function close_once_left(window)
  vim.api.nvim_create_autocmd("WinEnter", {
    callback = function()
      if vim.api.nvim_win_get_config(0).relative == "" then
        vim.schedule(function()
          pcall(M.close, window)
        end)
        return true
      end
    end,
  })
end

--- A floating window that `q` closes. Unless `is_entered`, it sits in a corner and takes no keys.
function M.float(title, text, is_entered)
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_lines(buffer, 0, -1, true, vim.split(vim.trim(text), "\n"))
  vim.bo[buffer].modifiable = false
  vim.bo[buffer].modeline = false
  vim.bo[buffer].bufhidden = "wipe"
  local width = math.max(math.min(MAX_WIDTH, vim.o.columns - 4), 1)
  local window = vim.api.nvim_open_win(buffer, is_entered, {
    relative = "editor",
    row = 1,
    col = is_entered and (vim.o.columns - width) / 2 - 1 or vim.o.columns - width - 2,
    width = width,
    height = 1,
    style = "minimal",
    border = "rounded",
    title = " " .. title .. " ",
  })
  vim.wo[window].wrap = true
  vim.wo[window].linebreak = true
  local height = vim.api.nvim_win_text_height(window, {}).all
  vim.api.nvim_win_set_height(window, math.max(math.min(height, vim.o.lines - 6), 1))
  vim.keymap.set("n", "q", "<Cmd>close<CR>", { buffer = buffer, nowait = true })
  if is_entered then
    close_once_left(window)
  end
  return window, buffer
end

function M.close(window)
  if vim.api.nvim_win_is_valid(window) then
    vim.api.nvim_win_close(window, true)
  end
end

--- A message wider than the screen would leave the editor waiting at a prompt.
function M.message(text, level)
  local line = "memory-rlm: " .. text
  if vim.fn.strdisplaywidth(line) <= vim.v.echospace and not line:find("\n") then
    return vim.notify(line, level)
  end
  local window = M.float("memory-rlm", text, false)
  vim.defer_fn(function()
    pcall(M.close, window)
  end, 8000)
end

function M.error(text)
  M.message(text, vim.log.levels.WARN)
end

return M
