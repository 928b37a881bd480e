-- Notes on symbols, as diagnostics.

local M = {}

local namespace = vim.api.nvim_create_namespace("memory-rlm.notes")

--- Set by setup().
M.as_diagnostics = true

function M.show(buffer, notes)
  local severity, diagnostics = vim.diagnostic.severity, {}
  for _, note in ipairs(M.as_diagnostics and notes or {}) do
    for _, span in ipairs(note.spans) do
      table.insert(diagnostics, {
        lnum = span[1] - 1,
        col = 0,
        message = note.text,
        source = "memory-rlm",
        severity = note.is_in_doubt and severity.INFO or severity.HINT,
      })
    end
  end
  vim.diagnostic.set(namespace, buffer, diagnostics)
end

--- The notes on the symbols that hold the line, then those on the whole file.
function M.at(notes, line)
  local on_symbols, on_file = {}, {}
  for _, note in ipairs(notes) do
    local holds_line = vim.iter(note.spans):any(function(span)
      return span[1] <= line and line <= span[2]
    end)
    if holds_line or #note.spans == 0 then
      table.insert(holds_line and on_symbols or on_file, note)
    end
  end
  return vim.list_extend(on_symbols, on_file)
end

return M
