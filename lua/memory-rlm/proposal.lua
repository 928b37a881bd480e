-- A proposed edit, as ghost text. The buffer is untouched until the person accepts.

local pending = require("memory-rlm.pending")

local M = {}

local namespace = vim.api.nvim_create_namespace("memory-rlm.proposal")

--- Virtual lines do not wrap, and nobody should accept what they cannot see.
local function ghost_lines(lines, width, tab)
  local ghosts = {}
  for _, line in ipairs(lines) do
    local row, used = { "+ " }, 2
    local visible = vim.fn.strtrans((line:gsub("\t", tab):gsub("%z", "\n")))
    for _, character in ipairs(vim.fn.split(visible, "\\zs")) do
      local cells = vim.api.nvim_strwidth(character)
      if used + cells > width then
        table.insert(ghosts, { { table.concat(row), "MemoryRlmAdded" } })
        row, used = { "  " }, 2
      end
      table.insert(row, character)
      used = used + cells
    end
    table.insert(ghosts, { { table.concat(row), "MemoryRlmAdded" } })
  end
  return ghosts
end

local function draw(buffer, window, edit)
  vim.api.nvim_set_hl(0, "MemoryRlmAdded", { link = "DiffAdd", default = true })
  vim.api.nvim_set_hl(0, "MemoryRlmRemoved", { link = "DiffDelete", default = true })
  local width = vim.api.nvim_win_get_width(window) - vim.fn.getwininfo(window)[1].textoff
  local ghosts = ghost_lines(edit.lines, width, (" "):rep(vim.bo[buffer].tabstop))
  local hint = ("The agent's edit, -%d +%d lines: %s accepts, %s rejects"):format(
    edit.stop - edit.start,
    #edit.lines,
    pending.hint("accept"),
    pending.hint("reject")
  )
  table.insert(ghosts, { { hint, "Comment" } })
  -- Neovim cannot scroll through more virtual lines than the window has rows.
  local room = vim.fn.winheight(window) - 1
  if #ghosts > room then
    error(("the edit takes %d rows, and %d fit; propose it in parts"):format(#ghosts, room), 0)
  end
  if edit.stop > edit.start then
    vim.api.nvim_buf_set_extmark(buffer, namespace, edit.start, 0, {
      end_row = edit.stop - 1,
      line_hl_group = "MemoryRlmRemoved",
    })
  end
  local row, is_on_top = math.max(edit.stop - 1, 0), edit.stop == 0
  vim.api.nvim_buf_set_extmark(buffer, namespace, row, 0, {
    virt_lines = ghosts,
    virt_lines_above = is_on_top,
  })
  vim.api.nvim_win_call(window, function()
    vim.fn.setpos(".", { 0, row + 1, 1, 0 })
    vim.cmd("normal! zvzz")
    if is_on_top then
      vim.fn.winrestview({ topfill = #ghosts })
    elseif vim.fn.winline() + #ghosts > room + 1 then
      vim.cmd("normal! zt")
    end
  end)
end

function M.show(item, buffer, window, edit)
  local before = vim.api.nvim_buf_get_lines(buffer, 0, -1, true)
  local function is_unchanged()
    return vim.api.nvim_buf_is_loaded(buffer)
      and vim.deep_equal(before, vim.api.nvim_buf_get_lines(buffer, 0, -1, true))
  end
  local function withdraw()
    vim.schedule(function()
      pending.finish(item, "changed")
    end)
    return true
  end
  function item.clear()
    vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  end
  function item.accept()
    if not is_unchanged() then
      return pending.finish(item, "changed")
    end
    local ok, problem = pcall(vim.api.nvim_buf_call, buffer, function()
      vim.cmd("let &l:undolevels = &l:undolevels") -- The edit is one step of its own to undo.
      vim.api.nvim_buf_set_lines(buffer, edit.start, edit.stop, true, edit.lines)
    end)
    pending.finish(item, ok and "accepted" or "failed", not ok and tostring(problem) or nil)
  end
  draw(buffer, window, edit)
  local on_change = { on_lines = withdraw, on_reload = withdraw, on_detach = withdraw }
  vim.api.nvim_buf_attach(buffer, false, on_change)
end

return M
