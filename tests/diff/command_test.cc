// `trampc diff`, and the pictures of `trampc layout`, as users run them.
#include <doctest/doctest.h>

#include <nlohmann/json.hpp>
#include <regex>

#include "compiler/source/text.h"
#include "tests/diff/reports.h"
#include "tests/support/shell.h"
#include "tests/support/short_run.h"

namespace trampc::testing {
namespace {

using Json = nlohmann::json;

Json DiffJson(const Scratch& scratch, const std::string& arguments) {
  const Outcome outcome = scratch.Run("trampc diff --format json " + arguments);
  INFO(outcome.err);
  for (const std::string_view line : Split(outcome.err, '\n'))
    REQUIRE((line.empty() || line.starts_with("trampc: note: ")));
  Json diff = Json::parse(outcome.out);
  CHECK(outcome.status == (diff["verdict"] == "breaking" ? 1 : 0));
  return diff;
}

struct Edit {
  const char* text;
  const char* verdict;
  const char* subject = nullptr;  // One that has the verdict's class.
};

void CheckEdits(const std::string& base, const std::vector<Edit>& edits,
                const std::string& options = "") {
  const Scratch scratch;
  scratch.Write("toy.tramp", ReadText("tests/diff/toy.tramp"));
  const std::string arguments = base + " new.tramp" + options;
  for (const Edit& edit : edits) {
    scratch.Write("new.tramp", "extends \"" + base + "\"\n" + edit.text + "\n");
    const Json diff = DiffJson(scratch, arguments);
    INFO(std::string(edit.text), "\n", diff.dump(1).substr(0, 3000));
    CHECK(diff["verdict"] == edit.verdict);
    if (edit.subject != nullptr) CHECK(Subjects(diff, edit.verdict).contains(edit.subject));
  }
}

TEST_CASE("appending to a context is compatible, and taking away is not") {
  const Scratch scratch;
  CHECK(Subjects(DiffJson(scratch, "perf-event-4.9 perf-event-4.17"), "compatible") ==
        Names{"addr"});
  CHECK(DiffJson(scratch, "perf-event-4.17 perf-event-callchain")["verdict"] == "compatible");
  CHECK(Subjects(DiffJson(scratch, "perf-event-callchain perf-event-4.17"), "breaking") ==
        Names{"callchain"});
  const Json removed = DiffJson(scratch, "perf-event-4.17 perf-event-4.9");
  CHECK(Subjects(removed, "breaking") == Names{"addr"});
  scratch.Write("case.jsonl", removed["changes"][0]["witness"].dump());
  CHECK(scratch.Run("trampc access perf-event-4.17 --cases case.jsonl").status == 0);
  CHECK(scratch.Run("trampc access perf-event-4.9 --cases case.jsonl").out.starts_with("refused"));

  CheckEdits(
      "perf-event-callchain",
      {
          {"amend view bpf_perf_event_data { addr: u64 reads [8] from data.addr }", "breaking",
           "addr"},
          {"amend view bpf_perf_event_data { addr: u64 reads [1, 2, 4, 8] from data.period }",
           "breaking", "addr"},
          {"amend view bpf_perf_event_data { regs: pt_regs reads [4, 8] from regs }", "compatible",
           "regs"},
          {"amend view bpf_perf_event_data { early: u64 reads [8] from data.addr above addr }",
           "breaking", "callchain"},
          {"amend struct pt_regs { r15: u64 below r14 }", "breaking", "regs"},
          {"amend struct perf_callchain_entry { flags: u64 above nr }", "breaking", "callchain"},
      });
}

TEST_CASE("each kind of edit gets its verdict") {
  const std::vector<Edit> edits = {
      {"replace bits Meta { is_return: 63; jar: 8..15; count: 0..7 }", "identical"},
      {"replace let n = count(function.words) + count(hooks) * 0", "identical"},
      {"replace block epilogue { mov rsp, rbp; pop rbp; ret }", "bytes-only", "code"},
      {"amend encoding { zero_with_xor: true }", "bytes-only", "code"},
      {"amend encoding { sign_extend: false }", "bytes-only", "code"},
      {"amend frame { more: u64 below cookies }", "compatible", "more"},
      {"amend frame { spare: u64 above cookies }", "compatible"},
      {"amend bits Meta { jar: 8..23 }", "compatible", "meta.jar"},
      {"amend view ctx { own: [-1] holds 0 if depth > 9 }", "identical"},
      {"replace input depth: 0..9 = 0", "compatible", "depth"},
      {"input fast: bool = false\nreplace block epilogue { if fast { nop 1 }; super }",
       "compatible", "fast"},
      {"caller { stack_alignment: 8 }", "compatible"},
      {"amend frame { more: u64 below ret }", "breaking", "ret"},
      {"amend frame { more: u64 if depth == 2 and n == 3 below meta }", "breaking", "ip"},
      {"amend bits Meta { is_return: 62 }", "breaking", "meta.is_return"},
      {"amend view ctx { remove ip }", "breaking", "ip"},
      {"amend view ctx { ip: [-2] holds target + 5 if with_ip }", "breaking", "ip"},
      {"amend view ctx { ip: [-2] if with_ip }", "breaking", "ip"},
      {"replace block run(h) { if not h.cookie { super } }", "breaking", "Hook.handler"},
      {"replace block run(h) { mov ret, r11; super }", "breaking"},
      {"replace input depth: 0..1 = 0", "breaking", "depth"},
      {"replace input hooks: list(Hook, 2)", "breaking", "hooks"},
      {"input needed: bool", "breaking", "needed"},
      {"amend record Hook { cookie: bool = false spelled \"+jar\" }", "breaking", "Hook.cookie"},
      {"amend encoding { max_size: 150 else E2BIG }", "breaking", "max_size"},
      {"amend encoding { max_distance: 0xfffffff else EINVAL }", "breaking", "max_distance"},
      {"amend bits Meta { count: 0..0 }", "breaking", "bit_overflow"},
  };
  for (size_t i = 0; i < edits.size(); ++i) {
    if (!IsLeftOut(i)) CheckEdits("toy.tramp", {edits[i]});
  }
}

TEST_CASE("code that only some arguments get is seen to move") {
  const Scratch scratch;
  const std::string base = ReadText("tests/diff/toy.tramp") +
                           "block rare { for w in function.words where .index == 1 and "
                           ".argument.struct { xor r10, r10 } }\n";
  scratch.Write("old.tramp", base + "replace block epilogue { rare; xor r11, r11; super }");
  scratch.Write("new.tramp", base + "replace block epilogue { xor r11, r11; rare; super }");
  CHECK(DiffJson(scratch, "old.tramp new.tramp")["verdict"] == "bytes-only");
}

TEST_CASE("edits of a Linux spec that only rare cases show" * doctest::skip(IsShortRun())) {
  CheckEdits("linux-7.0",
             {{"replace let wants_ip = false", "breaking", "ip"},
              {"replace let max_programs = 37", "breaking", "few_programs"},
              {"replace block run(p, keep_result) { nop 40; super }", "bytes-only", "code"}},
             " --quick");
  CheckEdits(
      "linux-7.0",
      {{"amend frame { odd: u64 if n == 11 and cookie_count == 3 below ret }", "breaking", "ret"},
       {"replace block save_word(w) { super; if w.index == 9 and w.argument.size == 2 { "
        "nop 1 } }",
        "bytes-only", "code"},
       {"replace block select_cookie(p) { if p.jited or session(p) != 7 { super } }", "breaking"}});
}

TEST_CASE("specs of different families are told apart by a sample" * doctest::skip(IsShortRun())) {
  const Scratch scratch;
  for (const char* pair : {"perf-event-4.9 linux-7.0", "linux-7.3.6 perf-event-callchain",
                           "userspace linux-6.1", "userspace perf-event-4.9"}) {
    const Json diff = DiffJson(scratch, pair);
    CHECK(diff["verdict"] == "breaking");
    CHECK(diff["exhaustive"] == false);
  }
}

TEST_CASE("one insertion is one cause, with its condition, offsets and witness" *
          doctest::skip(IsShortRun())) {
  const Scratch scratch;
  scratch.Write(
      "new.tramp",
      "extends \"linux-7.0\"\namend frame { depth: u64 if flags.ip_arg below cookies }\n");
  const Json diff = DiffJson(scratch, "linux-7.0 new.tramp --instructions");
  REQUIRE(diff["changes"].size() == 1);
  const Json& change = diff["changes"][0];
  CHECK(change["message"] == "slot `depth` is added at rbp-24 (ctx-24), 8 bytes");
  CHECK(change["condition"] == "flags.ip_arg");
  CHECK(change["details"][0] ==
        "`saved_rbx` moves down 8, from rbp-24 (ctx-24) to rbp-32 (ctx-32), with `run_ctx`");
  CHECK(change["old"]["frame_size"] == 40);
  CHECK(change["new"]["frame_size"] == 48);
  CHECK(Contains(change["instructions"].dump(), "sub rsp, 0x30"));
  scratch.Write("case.jsonl", change["witness"].dump());
  const Outcome before = scratch.Run("trampc emit linux-7.0 --cases case.jsonl --format hex");
  const Outcome after = scratch.Run("trampc emit new.tramp --cases case.jsonl --format hex");
  CHECK(before.status + after.status == 0);
  CHECK(before.out != after.out);

  const std::string one_case = "linux-7.0 new.tramp --signature 'int f(int)' --hooks ";
  CHECK(DiffJson(scratch, one_case + "fexit")["verdict"] == "identical");
  CHECK(DiffJson(scratch, one_case + "fexit+ip")["changes"][0]["new"]["frame_size"] == 64);
}

TEST_CASE("findings are listed apart from changes") {
  const Scratch scratch;
  scratch.Write("toy.tramp", ReadText("tests/diff/toy.tramp"));
  scratch.Write("new.tramp", "extends \"toy\"\nreplace block epilogue { mov rbx, 1; super }\n");
  const Json diff = DiffJson(scratch, "toy.tramp new.tramp");
  CHECK(Subjects(diff, "breaking") == Names{"callee_saved"});
  REQUIRE(diff["findings"].size() == 1);
  CHECK(diff["findings"][0]["check"] == "callee_saved");
  CHECK(diff["findings"][0]["status"] == "new");
  const Json mended = DiffJson(scratch, "new.tramp toy.tramp");
  CHECK(mended["verdict"] == "bytes-only");
  CHECK(mended["findings"][0]["status"] == "gone");
}

TEST_CASE("a repository against a revision") {
  const Scratch scratch;
  const std::string toy = ReadText("tests/diff/toy.tramp");
  scratch.Write(
      "specs/toy.tramp",
      toy + "import \"parts/most\"\nrequire few: count(hooks) <= most else E2BIG \"full\"\n");
  scratch.Write("specs/parts/most.tramp", "let most = 3\n");
  scratch.Write("specs/old name.tramp", toy);
  scratch.Write("specs/doomed.tramp", "input n: 0..3\nframe { a: u64[n] }\n");
  REQUIRE(scratch
              .Run("git init -q && git add . && git -c user.name=t -c user.email=t@example.org "
                   "commit -qm a")
              .status == 0);
  CHECK(DiffJson(scratch, "--against HEAD")["verdict"] == "identical");

  scratch.Write("specs/parts/most.tramp", "let most = 2\n");
  scratch.Write("specs/fresh.tramp", "input m: bool\nframe { b: u64 if m }\n");
  scratch.Run("rm specs/doomed.tramp; mv 'specs/old name.tramp' specs/moved.tramp");
  Names seen;
  const Json diff = DiffJson(scratch, "--against HEAD");
  for (const Json& spec : diff["specs"])
    seen.insert(spec["new"].get<std::string>() + " " + spec["status"].get<std::string>() + " " +
                spec["verdict"].get<std::string>());
  CHECK(seen == Names{"specs/toy.tramp compared breaking", "specs/doomed.tramp deleted breaking",
                      "specs/fresh.tramp added compatible", "specs/moved.tramp renamed identical"});
  CHECK(DiffJson(scratch, "--against HEAD specs/fresh.tramp")["verdict"] == "compatible");
  CHECK(scratch.Run("cd specs/parts && trampc diff --against HEAD most.tramp")
            .out.starts_with("breaking: 1 spec against HEAD\n"));
  CHECK(Contains(scratch.Run("trampc diff --against HEAD --format github").out,
                 "\n::error file=specs/toy.tramp,line="));

  scratch.Write(".trampc-accepted", "\xef\xbb\xbf# why\r\ntoy few: nobody has three\r\n");
  CHECK(scratch.Run("trampc diff --against HEAD").status == 1);
  scratch.Run("echo 'doomed doomed: unused' >> .trampc-accepted");
  const Outcome accepted = scratch.Run("trampc diff --against HEAD");
  CHECK(accepted.status == 0);
  CHECK(accepted.out.starts_with("breaking (accepted)"));
  CHECK(Contains(accepted.out, "accepted: nobody has three\n"));
  CHECK_FALSE(Contains(accepted.out, "Stale"));
  scratch.Run("git checkout -q specs/parts");
  CHECK(Contains(scratch.Run("trampc diff --against HEAD").out,
                 "Stale accepted breaks:\n  - `few` of toy"));

  scratch.Write(".trampc-accepted", "toy few\n");
  CHECK(scratch.Run("trampc diff --against HEAD")
            .err.starts_with(".trampc-accepted:1:1: error: expected"));
  scratch.Write("specs/parts/most.tramp", "let most = \n");
  const Outcome broken = scratch.Run("trampc diff --against HEAD");
  CHECK(broken.status == 1);
  CHECK(broken.err.starts_with("specs/parts/most.tramp:"));
  for (const char* wrong : {"--against nowhere", "--against=--output=x",
                            "--against HEAD absent.tramp", "linux-7.0", "a.tramp b.tramp"}) {
    const Outcome outcome = scratch.Run(std::string("trampc diff ") + wrong);
    CHECK(outcome.status == 2);
    CHECK(outcome.out.empty());
    CHECK_FALSE(outcome.err.empty());
  }
}

TEST_CASE("names and reasons stay text in every format") {
  const Scratch scratch;
  scratch.Write("toy.tramp", ReadText("tests/diff/toy.tramp"));
  scratch.Write(
      "<script>|*.tramp",
      "extends \"toy\"\nrequire few: depth < 2 else EINVAL \"<script> a|b */ 100% `x`` @all\"\n");
  scratch.Write("accepted", "<script>|* few: <script>|*/\033[31m " + std::string(100, 'x') + "\n");
  const auto report = [&](const std::string& format) {
    return scratch
        .Run("trampc diff toy.tramp '<script>|*.tramp' --accepted accepted --format " + format)
        .out;
  };
  CHECK_FALSE(Contains(report("html"), "<script>"));
  CHECK(Contains(report("html"), "&lt;script&gt; a|b */"));
  CHECK(Contains(report("markdown"), R"(\<script\> a\|b \*/ 100% \`x\`\` \@all)"));
  CHECK_FALSE(Contains(report("markdown"), "<script>"));
  CHECK(Contains(report("github"), "a|b */ 100%25"));
  CHECK_FALSE(Contains(report("text"), "\033"));
  CheckFitsMail(report("text"));

  scratch.Write(
      "case.jsonl",
      R"({"id": "*/ <script> /*", "function": {"args": [], "ret": {"size": 8}}, "hooks": []})");
  const std::string layout = "trampc layout '<script>|*.tramp' --cases case.jsonl --format ";
  CHECK(Contains(scratch.Run(layout + "svg").out, "*/ &lt;script&gt;"));
  CHECK_FALSE(Contains(scratch.Run(layout + "svg").out, "<script>"));
  CHECK(scratch.Run(layout + "comment > a.c && echo 'int x;' >> a.c && gcc -Wall -Werror -c a.c")
            .status == 0);
}

TEST_CASE("a long witness is wrapped so that it can be pasted, and a terminal gets colour") {
  const Scratch scratch;
  const std::string command =
      "trampc diff linux-fsession-v5 linux-7.0 --hooks fsession --signature "
      "'int f(long, long, long, long, long, long, long, long, long, long, long, long)'";
  const std::string text = scratch.Run(command).out;
  CheckFitsMail(text);
  const size_t begin = text.find("witness: ") + 9;
  const Outcome pasted = scratch.Run("trampc layout linux-7.0 " +
                                     text.substr(begin, text.find("\n\n", begin) - begin));
  CHECK_MESSAGE(Contains(pasted.out, "args[12]"), text, pasted.err);
  CHECK(Contains(scratch.Run("NO_COLOR= script -qc " + ShellQuote(command) + " /dev/null").out,
                 "\033[1;31mbreaking"));
}

TEST_CASE("the Bazel rule fails on a break") {
  const Outcome outcome = Scratch().Run("cd $ROOT && tests/diff/unaccepted_break.sh");
  CHECK(outcome.status == 1);
  CHECK(Contains(outcome.out, "breaking: `in_registers` refuses"));
}

// Without the count of cases and the line numbers, which move with every edit to a plan or a spec.
std::string Steady(const std::string& text) {
  return std::regex_replace(text, std::regex(R"((Compared |\.tramp:)\d+)"), "$1");
}

// In a `console` block, "$ " begins a command and the other lines are its output.
TEST_CASE("the examples and the picture in the docs are what trampc prints" *
          doctest::skip(IsShortRun())) {
  const Scratch scratch;
  scratch.Run(R"(ln -s "$ROOT"/examples .)");
  const std::string page = ReadText("docs/guide/diff.md") + ReadText("docs/reference/pictures.md");
  size_t examples = 0;
  for (size_t at = 0; (at = page.find("```console\n$ ./", at)) != std::string::npos; ++examples) {
    at += 15;
    const size_t output = page.find('\n', at) + 1;
    CHECK(Steady(scratch.Run(page.substr(at, output - at)).out) ==
          Steady(page.substr(output, page.find("```\n", at) - output)));
  }
  CHECK(examples >= 3);
  const size_t begin = page.find("trampc layout linux-7.0 --format svg");
  scratch.Run("mkdir docs; " + page.substr(begin, page.find("```", begin) - begin));
  CHECK(scratch.Read("docs/frame.svg") == ReadText("docs/frame.svg"));
}

}  // namespace
}  // namespace trampc::testing
