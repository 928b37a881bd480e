-- :Memory

local buffers = require("memory-rlm.buffers")
local cli = require("memory-rlm.cli")
local display = require("memory-rlm.display")
local focus = require("memory-rlm.focus")
local notes = require("memory-rlm.notes")
local pending = require("memory-rlm.pending")

local M = {}

local commands = {}

local function one_line(text)
  return (text:gsub("%s+", " "))
end

--- The current buffer and its name, if it holds a file.
local function current_file()
  local buffer = vim.api.nvim_get_current_buf()
  if not buffers.is_file(buffer) then
    return display.error("this buffer holds no file")
  end
  return buffer, vim.api.nvim_buf_get_name(buffer)
end

--- Call back with the top folder of the focused file's project.
local function in_project(callback)
  local name, buffer = focus.current()
  focus.inspect(name, buffer, function(place)
    callback(place.root)
  end)
end

local function show(root, id)
  cli.run({ "--project", root, "show", "--", id }, { is_text = true }, function(text)
    display.float(id, text, true)
  end)
end

--- `rows` are texts, each perhaps with the `id` or the `file` and `line` that Enter opens.
local function list(root, title, rows)
  local lines = vim.tbl_map(function(row)
    return one_line(row.text)
  end, rows)
  local window, buffer = display.float(title, table.concat(lines, "\n"), true)
  vim.wo[window].cursorline = true
  vim.keymap.set("n", "<CR>", function()
    local row = rows[vim.fn.line(".")]
    if row.file then
      display.close(window)
      local file = buffers.load(vim.fs.joinpath(root, row.file))
      vim.api.nvim_set_current_win(buffers.show(file, row.line))
    elseif row.id then
      show(root, row.id)
    end
  end, { buffer = buffer })
end

local function row_of_hit(hit)
  local labels = { hit.speaker, hit.time:sub(1, 10), unpack(hit.cautions) }
  if hit.status and hit.status ~= "active" then
    table.insert(labels, 1, hit.status:upper())
  end
  local standing = table.concat(labels, ", ")
  local text = ("[%s] %s (%s): %s"):format(hit.id, hit.kind, standing, hit.snippet)
  if hit.kind == "code" then
    return { text = text, file = hit.files[1], line = tonumber(hit.id:match("%d+$")) }
  end
  return { text = text, id = hit.id }
end

function commands.search(words)
  if words == "" then
    return display.error("write what to look for after :Memory search")
  end
  in_project(function(root)
    cli.run({ "--project", root, "search", "--json", "-n", "20", "--", words }, {}, function(found)
      local rows = vim.tbl_map(row_of_hit, found.results)
      if #rows == 0 then
        rows = { { text = found.reason ~= "" and found.reason or "No results." } }
      end
      for _, notice in ipairs(found.notices) do
        table.insert(rows, { text = notice })
      end
      list(root, "Search: Enter opens, q closes", rows)
    end)
  end)
end

function commands.show(id)
  if id == "" then
    return display.error("write an id after :Memory show")
  end
  in_project(function(root)
    show(root, id)
  end)
end

local function rows_of_blame(works)
  local rows = {}
  for _, work in ipairs(works) do
    local heading = ("[%s] “%s”, %s"):format(work.id, work.title, work.evidence)
    table.insert(rows, { text = heading, id = work.id })
    for _, part in ipairs({ "requests", "reasoning", "rejected" }) do
      for _, text in ipairs(work[part]) do
        local label = part == "requests" and "request" or part
        table.insert(rows, { text = ("- %s: “%s”"):format(label, text), id = work.id })
      end
    end
  end
  return #rows > 0 and rows or { { text = "No recorded work is known to be behind this line." } }
end

function commands.line(_, given)
  local buffer, name = current_file()
  if not buffer then
    return
  end
  local line, is_modified = given.line1, vim.bo[buffer].modified
  focus.inspect(name, buffer, function(place)
    if place.path == "" then
      return display.error("this file is withheld from the memory")
    end
    local rows = vim.tbl_map(function(note)
      return { text = note.text, id = note.id }
    end, notes.at(place.notes, line))
    rows = #rows > 0 and rows or { { text = "No note is about this line." } }
    local function finish(more)
      table.insert(rows, { text = "" })
      list(place.root, ("Line %d: Enter opens, q closes"):format(line), vim.list_extend(rows, more))
    end
    local function without_blame(reason)
      finish({ { text = "No blame: " .. reason } })
    end
    if is_modified then
      return without_blame("save the buffer first, since its lines may have moved.")
    end
    local arguments = { "--project", place.root, "blame", "--json", "--", name .. ":" .. line }
    cli.run(arguments, { on_error = without_blame }, function(answer)
      finish(rows_of_blame(answer.work))
    end)
  end)
end

--- Run a subcommand of `editor` on the lines that :Memory was given.
local function with_lines(arguments, words, given, on_answer)
  local buffer, name = current_file()
  if not buffer then
    return
  end
  local lines = buffers.lines(buffer)
  if not lines then
    return display.error(buffers.TOO_LARGE)
  end
  local first, last = tostring(given.line1), tostring(given.line2)
  vim.list_extend(arguments, { "--lines", first, last, "--", name, words })
  cli.run(arguments, { input = lines }, function(answer)
    on_answer(answer, name, buffer)
  end)
end

function commands.remember(words, given)
  if words == "" and given.range == 0 then
    return display.error("select lines, or write the note after the command")
  end
  local arguments = { "editor", "note", given.range > 0 and "--quote" or nil }
  with_lines(arguments, words, given, function(outcome, name, buffer)
    local parts = { ("%s %s"):format(outcome.action, outcome.id), unpack(outcome.warnings or {}) }
    display.message(table.concat(parts, "; "))
    if buffers.is_file(buffer) then
      focus.inspect(name, buffer)
    end
  end)
end

function commands.send(words, given)
  with_lines({ "editor", "leave" }, words, given, function(left)
    display.message(("left for your next prompt, for %d minutes"):format(left.minutes))
  end)
end

function commands.clear()
  require("memory-rlm.agent").clear_diagnostics()
  cli.run({ "editor", "discard", "--", (focus.current()) }, {}, function()
    display.message("cleared")
  end)
end

commands.accept, commands.reject, commands.answer = pending.accept, pending.reject, pending.answer

local function names_from(start)
  local names = vim.tbl_filter(function(name)
    return vim.startswith(name, start)
  end, vim.tbl_keys(commands))
  table.sort(names)
  return names
end

local function run(given)
  local name, words = vim.trim(given.args):match("^(%S*)%s*(.*)$")
  local command = commands[name == "" and "line" or name]
  if not command then
    return display.error("use :Memory with one of " .. table.concat(names_from(""), ", "))
  end
  command(words, given)
end

function M.create()
  vim.api.nvim_create_user_command("Memory", run, {
    desc = "Search and add to the project's memory",
    nargs = "*",
    range = true,
    complete = function(start, line)
      return line:find("Memory%s+%S*$") and names_from(start) or {}
    end,
  })
end

return M
