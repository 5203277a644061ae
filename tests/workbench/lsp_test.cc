#include <doctest/doctest.h>
#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <random>

#include "compiler/source/text.h"
#include "tests/support/shell.h"

namespace trampc::testing {
namespace {

using nlohmann::json;

// Writes a whole conversation, then runs the server on it.
class Conversation {
 public:
  Conversation() { Request("initialize", {{"capabilities", json::object()}}); }

  void Send(const std::string& body) {
    input_ += fmt::format("content-length: {}\r\n\r\n{}", body.size(), body);
  }
  void Notify(const std::string& method, const json& params) {
    Send(json{{"jsonrpc", "2.0"}, {"method", method}, {"params", params}}.dump());
  }
  int Request(const std::string& method, const json& params) {
    Send(json{{"jsonrpc", "2.0"}, {"id", ++last_id_}, {"method", method}, {"params", params}}
             .dump());
    return last_id_;
  }
  std::string Uri(const std::string& name) const {
    return "file://" + (scratch.path() / name).string();
  }
  void Open(const std::string& name, const std::string& text) {
    Notify("textDocument/didOpen",
           {{"textDocument", {{"uri", Uri(name)}, {"version", 1}, {"text", text}}}});
  }
  int Ask(const std::string& method, const std::string& name, size_t line, size_t character) {
    return Request("textDocument/" + method,
                   {{"textDocument", {{"uri", Uri(name)}}},
                    {"position", {{"line", line}, {"character", character}}}});
  }

  void Run() {
    Request("shutdown", nullptr);
    Notify("exit", nullptr);
    scratch.Write("input", input_);
    const Outcome outcome = scratch.Run("XDG_CACHE_HOME=$PWD/cache trampc lsp <input");
    REQUIRE_MESSAGE(outcome.status == 0, outcome.err);
    for (size_t at = 0; at < outcome.out.size();) {
      const size_t length =
          std::stoul(outcome.out.substr(at + std::strlen("Content-Length: "), 12));
      at = outcome.out.find("\r\n\r\n", at) + 4;
      json message = json::parse(outcome.out.substr(at, length));
      at += length;
      if (message.contains("error")) errors.push_back(message["error"]["code"]);
      if (message.contains("result")) results[message["id"]] = message["result"];
      if (message["method"] == "textDocument/publishDiagnostics")
        diagnostics[message["params"]["uri"]] = message["params"]["diagnostics"];
    }
  }

  Scratch scratch;
  std::vector<int> errors;
  std::map<int, json> results;
  std::map<std::string, json> diagnostics;  // The last for each URI.

 private:
  std::string input_;
  int last_id_ = 0;
};

json Range(int line, int first, int last) {
  return {{"start", {{"line", line}, {"character", first}}},
          {"end", {{"line", line}, {"character", last}}}};
}

TEST_CASE("Neovim edits the Linux specs") {
  const Outcome outcome = Scratch().Run(R"(
    mkdir 'spécs #1' && cd 'spécs #1' && cp -rL "$ROOT/specs/linux" "$ROOT/specs/prelude" . && chmod -R u+w .
    unset XDG_CACHE_HOME
    HOME=$PWD nvim --headless -n -i NONE --cmd "set runtimepath+=$ROOT/tools/editors/vim" \
      -c "luafile $ROOT/tests/workbench/neovim.lua" -c cquit)");
  CHECK_MESSAGE(outcome.out == "passed\n", outcome.err);
}

TEST_CASE("columns are UTF-16 units, whatever ends the lines") {
  Conversation talk;
  const std::string line = "let b = \"😀é\" == ";  // 17 units.
  talk.Open("crlf.tramp", "let a = \"\"\r\n" + line + "zz\r\n");
  talk.Open("cr.tramp", "let a = \"\"\r" + line + "zz\r");
  talk.Open("bom.tramp", "\xef\xbb\xbf" + line + "zz");
  talk.Open("edited.tramp", "let a = \"\"\r\n" + line + "zz\r\n");
  talk.Notify("textDocument/didChange",
              {{"textDocument", {{"uri", talk.Uri("edited.tramp")}, {"version", 2}}},
               {"contentChanges", {{{"range", Range(1, 17, 999)}, {"text", "a"}}}}});
  const int definition = talk.Ask("definition", "edited.tramp", 1, 17);
  talk.Run();
  CHECK(talk.diagnostics[talk.Uri("crlf.tramp")][0]["range"] == Range(1, 17, 19));
  CHECK(talk.diagnostics[talk.Uri("cr.tramp")][0]["range"] == Range(1, 17, 19));
  CHECK(talk.diagnostics[talk.Uri("bom.tramp")][0]["range"] == Range(0, 18, 20));
  CHECK(talk.diagnostics[talk.Uri("edited.tramp")] == json::array());
  CHECK(talk.results[definition]["range"] == Range(0, 4, 5));
}

TEST_CASE("no bundled file has an error when it is opened, not even a part") {
  for (const auto& entry : std::filesystem::recursive_directory_iterator("specs")) {
    if (entry.path().extension() != ".tramp") continue;
    Conversation talk;
    talk.scratch.Run("cp -rL \"$ROOT/specs\" . && chmod -R u+w specs");
    talk.Open(entry.path(), ReadText(entry.path()));
    talk.Run();
    CHECK_MESSAGE(talk.diagnostics[talk.Uri(entry.path())] == json::array(), entry.path());
  }
}

TEST_CASE("a wrong message gets its error code, and the server goes on") {
  Conversation talk;
  talk.Send("{");
  talk.Send("[]");
  talk.Send(std::string(17 << 20, '?'));  // Too long to be read, so it gets no answer.
  talk.Send(std::string(100'000, '[') + std::string(100'000, ']'));
  talk.Request("textDocument/rename", json::object());
  talk.Request("textDocument/hover", {{"textDocument", 1}});
  talk.Ask("hover", "closed.tramp", 0, 0);
  talk.Notify("textDocument/didChange", json::object());
  talk.Notify("$/cancelRequest", {{"id", 1}});
  talk.Run();
  CHECK(talk.errors == std::vector{-32700, -32600, -32700, -32601, -32602, -32602});

  CHECK(talk.scratch.Run("trampc lsp").status == 1);
  const Outcome unframed = talk.scratch.Run(R"(printf 'Content-Length: -1\r\n\r\n' | trampc lsp)");
  CHECK(unframed.status == 2);
  CHECK(Contains(unframed.err, "Content-Length"));
}

TEST_CASE("every request is answered in a half-typed spec, and what is whole is still found") {
  const std::string whole = ReadText("specs/linux/linux-7.0.tramp");
  const size_t first = whole.find("block main");
  const size_t use = whole.find("u64[n]") + 4;
  const auto place = [&](size_t offset) {
    return std::pair(std::count(whole.begin(), whole.begin() + offset, '\n'),
                     offset - whole.rfind('\n', offset - 1) - 1);
  };
  std::mt19937 random(8);
  Conversation talk;
  std::vector<int> definitions;
  for (int i = 0; i < 30; ++i) {
    const size_t cut = first + random() % (whole.size() - first);
    const size_t resume = i % 2 == 0 ? whole.size() : whole.find('\n', cut);
    talk.Open("a.tramp", whole.substr(0, cut) +
                             std::array{"", "(", "\"", "{", "}", "."}[random() % 6] +
                             whole.substr(resume));
    for (const char* method : {"hover", "definition", "completion", "formatting"})
      talk.Ask(method, "a.tramp", place(cut).first, place(cut).second);
    definitions.push_back(talk.Ask("definition", "a.tramp", place(use).first, place(use).second));
  }
  talk.Run();
  CHECK(talk.errors.empty());
  for (const int id : definitions)
    CHECK(talk.results[id]["range"] == Range(place(whole.find("let n ")).first, 4, 5));
}

TEST_CASE("a slot's hover gives its address from each line that is at a known distance") {
  Conversation talk;
  talk.Open("a.tramp", R"(struct S { a: u8; b: u32; c: u16 }
frame {
  --- entry ---
  kept: u64
  --- rbx ---
  head: S
  slack: u8[dynamic]
  gap: pad to 16
  count: u16
  --- rsp ---
})");
  const int head = talk.Ask("hover", "a.tramp", 5, 2);
  const int count = talk.Ask("hover", "a.tramp", 8, 2);
  talk.Run();
  CHECK(Contains(talk.results[head]["contents"]["value"].get<std::string>(),
                 "address  entry - 20\naddress  rbx - 12\nsize     12\n"));
  CHECK(Contains(talk.results[count]["contents"]["value"].get<std::string>(),
                 "address  entry - 20 - size(slack) - frame_size\naddress  slack - frame_size\n"
                 "address  rsp\nsize     2\n"));
}

// The compiler evaluates each formula in a derived spec, which emits `cc` if it is right.
void CheckFormulas(const std::string& spec, const std::vector<std::string>& slots,
                   const std::vector<std::string>& cases) {
  Conversation talk;
  talk.scratch.Write("base.tramp", spec);
  std::string uses = "extends \"base\"\n";
  for (const std::string& slot : slots) uses += fmt::format("let of_{} =\n{}\n", slot, slot);
  talk.Open("uses.tramp", uses);
  std::vector<int> hovers;
  for (size_t i = 0; i < slots.size(); ++i)
    hovers.push_back(talk.Ask("hover", "uses.tramp", 2 + 2 * i, 0));
  talk.Run();

  size_t compared = 0;
  for (const std::string& options : cases) {
    const Outcome layout = talk.scratch.Run("trampc layout base.tramp --format json " + options);
    REQUIRE_MESSAGE(layout.status == 0, layout.err);
    const json frame = json::parse(layout.out);
    std::string probe = "extends \"base\"\nreplace block main {\n";
    for (const json& slot : frame["slots"]) {
      const size_t index =
          std::ranges::find(slots, slot["name"].get<std::string>()) - slots.begin();
      if (index == slots.size()) continue;
      const std::string hover = talk.results[hovers[index]]["contents"]["value"];
      const std::string_view formula = Split(hover, '\n')[1].substr(std::strlen("address  rbp"));
      probe += fmt::format("if 0{} == {} {{ int3 }} else {{ leave }}\n", formula,
                           slot["rbp"].get<int>());
      ++compared;
    }
    talk.scratch.Write("probe.tramp", probe + "}\n");
    const Outcome emitted = talk.scratch.Run("trampc emit probe.tramp --format hex " + options);
    INFO(probe, options, emitted.err);
    CHECK(emitted.out == std::string(2 * (std::ranges::count(probe, '\n') - 2), 'c') + "\n");
  }
  CHECK(compared >= slots.size());
}

TEST_CASE("a slot's formula gives the offset that `layout` gives") {
  std::vector<std::string> cases;
  for (const char* hooks : {"fentry", "fexit+ip", "fsession+cookie*2,fmod_ret"}) {
    for (const char* arguments : {"int", "int,int,int,int,int,int,int,int,int"})
      cases.push_back(fmt::format(
          "--signature 'int f({})' --hooks {} --set flags.tail_call_ctx=true", arguments, hooks));
  }
  for (const char* version : {"6.1", "7.0", "7.3.6"}) {
    const bool is_old = version == std::string("6.1");
    CheckFormulas(
        fmt::format("extends \"linux-{}\"\n", version),
        {"incoming", "link", "saved_rbp", "ret", "args", "func_meta", "ip", "saved_rbx", "run_ctx",
         "gap", "outgoing", "tail_word"},
        is_old ? std::vector{cases[0], cases[2], cases[0] + " --set flags.ip_arg=true"} : cases);
  }
  CheckFormulas(
      "input a: bool\ninput n: 0..3\nstruct S { x: u64[2]; y: u64 }\nblock main {}\n"
      "frame { p: S[n + 1]; q: u64 at -(200 + 8 * n) if not (a and n > 1); r: u64[a ? 1 : 2] }\n",
      {"p", "q", "r"},
      {"--set a=true --set n=2", "--set a=false --set n=3", "--set a=true --set n=0"});
}

}  // namespace
}  // namespace trampc::testing
