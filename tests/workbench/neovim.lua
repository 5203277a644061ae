-- Neovim's own client drives `trampc lsp`, set up as docs/guide/editors.md says, on a copy of specs/linux.
local api = vim.api

-- Only a hang should pass this, even under the sanitizers.
local patience_ms = 240000

local function expect(found, wanted)
  if not vim.deep_equal(found, wanted) then
    error(("expected %s, found %s"):format(vim.inspect(wanted), vim.inspect(found)), 2)
  end
end

local function expect_part(text, part)
  if not text:find(part, 1, true) then error(("expected %q in %q"):format(part, text), 2) end
end

local function open(file)
  vim.cmd("edit! " .. file)
  assert(vim.wait(30000, function()
    local _, client = next(vim.lsp.buf_get_clients(0))
    return client and client.initialized
  end), "no server attached")
end

-- Moves the cursor to the `^` of the first occurrence of `text`.
local function go_to(text)
  local before = (text:find("^", 1, true) or 1) - 1
  for number, line in ipairs(api.nvim_buf_get_lines(0, 0, -1, true)) do
    local start = line:find((text:gsub("%^", "")), 1, true)
    if start then return api.nvim_win_set_cursor(0, { number, start - 1 + before }) end
  end
  error("no " .. text, 2)
end

local function replace(old, new)
  go_to(old)
  local line, column = unpack(api.nvim_win_get_cursor(0))
  api.nvim_buf_set_text(0, line - 1, column, line - 1, column + #old, vim.split(new, "\n"))
end

local function ask(method, text)
  go_to(text)
  local _, reply = next(vim.lsp.buf_request_sync(0, "textDocument/" .. method, vim.lsp.util.make_position_params(), 30000))
  assert(not reply.error, vim.inspect(reply.error))
  return reply.result
end

-- The file's name, and its line from the definition on.
local function definition(text)
  local found = ask("definition", text)
  local path, start = vim.uri_to_fname(found.uri), found.range.start
  local line = vim.fn.readfile(path)[start.line + 1]
  return vim.fn.fnamemodify(path, ":t") .. ": " .. line:sub(start.character + 1):gsub(" +", " ")
end

local function offers(text, label)
  return #vim.tbl_filter(function(item) return item.label == label end, ask("completion", text)) == 1
end

local function await(code, buffer)
  local found
  assert(vim.wait(patience_ms, function()
    found = vim.tbl_filter(function(one) return one.code == code end, vim.diagnostic.get(buffer or 0))[1]
    return found ~= nil
  end), "no " .. code .. " in " .. vim.inspect(vim.diagnostic.get(buffer or 0)))
  return found
end

local function await_none(buffer)
  assert(vim.wait(patience_ms, function() return #vim.diagnostic.get(buffer or 0) == 0 end), "diagnostics stay")
end

local function marked(diagnostic)
  local line = api.nvim_buf_get_lines(diagnostic.bufnr, diagnostic.lnum, diagnostic.lnum + 1, true)[1]
  return line:sub(diagnostic.col + 1, diagnostic.end_col)
end

local function highlight(text)
  go_to(text)
  return vim.fn.synIDattr(vim.fn.synID(vim.fn.line("."), vim.fn.col("."), 1), "name")
end

local function test_reading()
  open("linux/linux-7.0.tramp")
  for text, group in pairs({
    ["^block main"] = "trampDeclaration", ["^cookies:"] = "trampMember", ["--- ^rbp"] = "trampRule",
    ["mov ^rbx, rax"] = "trampRegister", ["^je.short"] = "trampCall", ["{ ^keep_tail_word"] = "trampCall",
    ["# ^The"] = "trampComment", ["a.^struct"] = "", ["^if flags.ip_arg"] = "trampControl",
  }) do
    expect({ text, highlight(text) }, { text, group })
  end

  local hover = ask("hover", "store ^ip, addresses").contents.value
  expect_part(hover, "address  rbp - 16 - (flags.call_orig or flags.ret_fentry_ret ? 8 : 0) - 8 * n\n")
  expect_part(hover, "address  ctx - 16\n")
  expect_part(hover, "present  if flags.ip_arg\n")

  expect_part(ask("hover", "^test rax, rax").contents.value, "test reg/mem, imm\n# bits: 8, 16, 32 or 64\n# flags: writes CPZSO")
  assert(offers("je.^short", "near") and not offers("je.^short", "imm32") and offers("mov rsi, ^rbx", "r8b"))

  expect_part(definition("  ^prologue"), "sysv.tramp: prologue {")
  expect_part(definition("if flags.^skip_frame"), "inputs.tramp: skip_frame: bool")
  expect_part(definition("function.^packed_words"), "sysv.tramp: function: signature")
  expect_part(definition("mov rdi, p.^prog"), "inputs.tramp: prog: address")
  expect_part(definition("mov rdi, ^p.prog"), "linux-7.0.tramp: p, keep_result)")
  expect_part(definition("select_cookie ^p; run p, false"), "p in programs.fexit")
  expect_part(definition("run_ctx.^cookie"), "cookie: u64")
  expect_part(definition("Meta(^count: n)"), "count: 0..7")
  expect_part(definition("je.short ^skip"), "skip:")
  expect_part(definition('import "^callees"'), "callees.tramp: #")
  expect(ask("definition", "mov ^rbx, rax"), nil)

  open("linux/linux-7.2.tramp")
  expect_part(definition("nop 5; ^super"), "linux-7.0.tramp: run(p, keep_result)")
  expect_part(definition("let ^max_programs"), "inputs.tramp: max_programs = 38")
  open("linux/callees.tramp")
  expect_part(definition("&^run_ctx"), "linux-7.0.tramp: run_ctx: RunContext")
end

local function test_typing()
  open("linux/linux-7.1.tramp")
  local child = api.nvim_get_current_buf()
  open("linux/linux-7.0.tramp")

  replace("store ip, addresses.func_addr }", 'bytes "😀é", store_ip }')
  expect(marked(await("unknown-name")), "store_ip")
  expect(marked(await("unknown-name", child)), '"linux-7.0"')
  -- Neovim 0.10 misreports a cursor near the end of such a line, so the line goes on.
  replace("store_ip }", "flags. }  # more\n  sav (")
  await("syntax")
  assert(offers("flags.^ }", "call_orig") and not offers("flags.^ }", "ibt"))
  assert(offers("sav^ (", "save_words") and offers("sav^ (", "mov") and not offers("sav^ (", "saved_rbx"))
  assert(offers("mov rsi, ^rbx", "keep_result") and offers("mov rsi, ^rbx", "saved_rbx"))
  expect_part(ask("hover", "mov ^saved_rbx").contents.value, "present  always")
  replace("  sav (", "")
  replace('bytes "😀é", flags. }  # more', "store ip, addresses.func_addr }")
  await_none()
  await_none(child)

  replace("store ip, addresses.func_addr }", "nop 1 }")
  local finding = await("unwritten")
  expect_part(marked(finding), "ip")
  -- The witness is a command. The saved file still has the store, so there the case passes.
  local witness = finding.message:match("witness: (.*)")
  expect_part(witness, "trampc check ")
  expect_part(vim.fn.system(witness), "no findings in 1 given case")
end

-- Returns a list that gains the name of each file for which diagnostics arrive from now on.
local function record_publications()
  local names, method = {}, "textDocument/publishDiagnostics"
  local handle = vim.lsp.handlers[method]
  vim.lsp.handlers[method] = function(failure, result, ...)
    table.insert(names, vim.fn.fnamemodify(result.uri, ":t"))
    return handle(failure, result, ...)
  end
  return names
end

local function test_warnings()
  local published = record_publications()
  vim.fn.writefile({ "caller { patch_site: true }", "block main { ret }" }, "unsigned.tramp")
  open("unsigned.tramp")
  local warning = await("no-signature")
  expect(warning.severity, vim.diagnostic.severity.WARN)
  expect(marked(warning), "patch_site")
  -- Its check follows its analysis at once, ahead of the kernel specs that still wait for theirs.
  expect(published[vim.fn.index(published, "unsigned.tramp") + 2], "unsigned.tramp")
end

local function test_formatting()
  vim.fn.writefile({ 'extends  "linux-7.0" #😀\r', "amend frame{depth:u64 below run_ctx}\r" }, "alone.tramp")
  open("alone.tramp")
  expect_part(definition("below ^run_ctx"), "linux-7.0.tramp: run_ctx: RunContext")
  local format = vim.lsp.buf.format or function() vim.lsp.buf.formatting_sync(nil, 30000) end
  format({ timeout_ms = 30000 })
  expect(api.nvim_buf_get_lines(0, 0, -1, true),
    { 'extends "linux-7.0"  #😀', "amend frame { depth: u64  below run_ctx }" })
end

vim.o.hidden = true
local passed, failure = xpcall(function()
  test_reading()
  test_typing()
  test_warnings()
  test_formatting()
end, debug.traceback)
io.stdout:write(passed and "passed\n" or failure .. "\n")
vim.cmd(passed and "qall!" or "cquit!")
