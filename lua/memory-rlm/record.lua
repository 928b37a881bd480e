-- This editor's small private file in each checkout's folder. Hooks read it, and never the socket.

local uv = vim.uv

local M = {}

local PRIVATE_FILE, PRIVATE_FOLDER = tonumber("600", 8), tonumber("700", 8)
-- By folder: the latest text, and whether a write is under way.
local wanted, is_writing = {}, {}

local function file_in(folder)
  return ("%s/%d.json"):format(folder, uv.os_getpid())
end

local function write(folder)
  local text, file = wanted[folder], file_in(folder)
  local function finish()
    is_writing[folder] = false
    if wanted[folder] and wanted[folder] ~= text then
      write(folder)
    end
  end
  is_writing[folder] = true
  uv.fs_mkdir(folder, PRIVATE_FOLDER, function()
    uv.fs_open(file .. ".tmp", "w", PRIVATE_FILE, function(_, descriptor)
      if not descriptor then
        return finish()
      end
      uv.fs_write(descriptor, text, 0, function()
        uv.fs_close(descriptor, function()
          uv.fs_rename(file .. ".tmp", file, finish)
        end)
      end)
    end)
  end)
end

--- Neovim's own socket. If it was started on a TCP address only, it is asked for a local one.
local function socket()
  for _, address in ipairs(vim.fn.serverlist()) do
    if address:find("[/\\]") then
      return vim.fn.fnamemodify(address, ":p")
    end
  end
  return vim.fn.serverstart()
end

function M.put(folder, root, path, focused_at)
  local has_socket, address = pcall(socket)
  if not has_socket then
    return
  end
  wanted[folder] = vim.json.encode({
    pid = uv.os_getpid(),
    socket = address,
    root = root,
    path = path,
    focused_at = focused_at,
  })
  if not is_writing[folder] then
    write(folder)
  end
end

function M.remove_all()
  for folder in pairs(wanted) do
    uv.fs_unlink(file_in(folder))
    uv.fs_rmdir(folder)
  end
  wanted = {}
end

--- Seconds on the wall clock, which other processes share.
function M.now()
  local seconds, microseconds = uv.gettimeofday()
  return seconds + microseconds / 1e6
end

return M
