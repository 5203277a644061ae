-- Run by bench/lsp, with a copy of the 7.0 spec in the current buffer.
local ROUNDS = 15
local GOOD = "store ip, addresses.func_addr"
local EDITS = {
  { name = "syntax error", text = "store ip, (", code = "syntax", goal = 100 },
  { name = "name error", text = "store ipp, 0", code = "unknown-name", goal = 100 },
  { name = "checker finding", text = "nop 1", code = "unwritten", goal = 1500 },
}

local function now() return vim.loop.hrtime() / 1e6 end

local arrivals = {} -- By diagnostic code.
local client = vim.lsp.start_client({
  cmd = { "trampc", "lsp" },
  flags = { debounce_text_changes = 0 },
  handlers = {
    ["textDocument/publishDiagnostics"] = function(_, result)
      for _, diagnostic in ipairs(result.diagnostics) do
        arrivals[diagnostic.code] = arrivals[diagnostic.code] or now()
      end
    end,
  },
})
vim.lsp.buf_attach_client(0, client)
assert(vim.wait(10000, function() return vim.lsp.get_client_by_id(client).initialized end))

local number = assert(vim.fn.search(GOOD) > 0 and vim.fn.line("."))
local line = vim.fn.getline(number)

local function time_edit(edit)
  arrivals = {}
  local start = now()
  vim.fn.setline(number, (line:gsub(GOOD, edit.text)))
  assert(vim.wait(60000, function() return arrivals[edit.code] ~= nil end, 1), "no " .. edit.code)
  return arrivals[edit.code] - start
end

local function time_command(edit)
  vim.cmd("silent write")
  local start = now()
  local output = vim.fn.system({ "trampc", "check", vim.fn.expand("%") })
  assert(output:find("[" .. edit.code .. "]", 1, true), output)
  return now() - start
end

for _ = 1, ROUNDS do
  for _, edit in ipairs(EDITS) do
    edit.server, edit.command = edit.server or {}, edit.command or {}
    table.insert(edit.server, time_edit(edit))
    table.insert(edit.command, time_command(edit))
  end
end

local ROW = "%-16s %8s %8s %8s %14s\n"
io.stdout:write(ROW:format("ms", "median", "worst", "goal", "trampc check"))
for _, edit in ipairs(EDITS) do
  table.sort(edit.server)
  table.sort(edit.command)
  local middle = math.ceil(ROUNDS / 2)
  io.stdout:write(ROW:format(edit.name, math.ceil(edit.server[middle]), math.ceil(edit.server[ROUNDS]),
    edit.goal, math.ceil(edit.command[middle])))
end
vim.cmd("qall!")
