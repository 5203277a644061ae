// What `diff` says of one case: each rule of compiler/diff/comparer.h, and its harmless twins.
#include <doctest/doctest.h>

#include <nlohmann/json.hpp>

#include "tests/support/shell.h"
#include "tests/support/short_run.h"

namespace trampc::testing {
namespace {

using Json = nlohmann::json;

constexpr const char* kTwoWords = "--signature 'long f(long, long)'";
constexpr const char* kHarmless = nullptr;

struct Rewrite {
  std::string before;
  std::string after;
  const char* break_said;  // A part of the message of one of its breaks.
};

Json Compare(const std::string& base, const std::string& before, const std::string& after,
             const std::string& options) {
  const Scratch scratch;
  for (const std::string name : {"around.tramp", "toy.tramp"})
    scratch.Write(name, ReadText("tests/diff/" + name));
  scratch.Write("old.tramp", "extends \"" + base + "\"\n" + before + "\n");
  scratch.Write("new.tramp", "extends \"" + base + "\"\n" + after + "\n");
  const Outcome outcome = scratch.Run("trampc diff old.tramp new.tramp --format json " + options);
  INFO(before, "\n", after, "\n", outcome.err);
  REQUIRE_FALSE(outcome.out.empty());
  return Json::parse(outcome.out);
}

void CheckRewrites(const std::string& base, const std::string& options,
                   const std::vector<Rewrite>& rewrites) {
  for (const Rewrite& rewrite : rewrites) {
    const Json diff = Compare(base, rewrite.before, rewrite.after, options);
    std::string breaks;
    for (const Json& change : diff["changes"]) {
      if (change["class"] == "breaking") breaks += change["message"].get<std::string>() + "\n";
    }
    INFO(rewrite.before, "\n->\n", rewrite.after, "\nbreaks: ", breaks);
    if (rewrite.break_said == kHarmless) {
      CHECK(breaks.empty());
      CHECK(diff["verdict"] != "identical");
    } else {
      CHECK(Contains(breaks, rewrite.break_said));
    }
  }
}

std::string Early(const std::string& code) { return "replace block early {\n" + code + "\n}\n"; }
std::string Late(const std::string& code) { return "replace block late {\n" + code + "\n}\n"; }

// Calls `second` unless `test` jumps.
std::string Guarded(const std::string& test) {
  return Early(test + " skip\ncall second(1)\nskip:");
}

TEST_CASE("promises are compared however the hook is reached") {
  const std::string by_register = R"(replace block run(h) {
    store meta, Meta(count: n); mov r11, h.handler; lea rdi, args; call r11 }
  )";
  const std::string by_slot = R"(replace block run(h) {
    store meta, Meta(count: n); store spare, h.handler; lea rdi, args; call spare }
  )";
  const std::string less = "amend view ctx { remove ret }";
  CheckRewrites("toy", "--signature 'long f(long)' --hooks early",
                {{by_register, by_register + less, "`ret` is no longer promised"},
                 {by_slot, by_slot + less, "`ret` is no longer promised"},
                 {"", by_register, kHarmless},
                 {by_slot, "", kHarmless}});
}

TEST_CASE("a new fault is a break, unless it takes nothing from anyone") {
  const std::string rbx = "waive old: callee_saved \"known\"\n";
  const std::string keeps_r10 = "caller { passes: [r10] }\n";
  CheckRewrites(
      "around", kTwoWords,
      {{"", Late("mov rbx, 1"), "`callee_saved` now fails"},
       {"", rbx + Late("mov rbx, 1"), "`callee_saved` now fails"},
       {rbx + Late("mov rbx, 1"), rbx + Late("mov rbx, 1; mov r12, 1"), "r12 should hold"},
       {"", Early("mov args[1], 0"), "`arguments` now fails"},
       {"", Late("mov ret[0], 0"), "`result` now fails"},
       {"", Late("ud2"), "`pairing` now fails"},
       {Early("call first(1)"), Early("push rax; call first(1); pop rax"), "`stack_alignment`"},
       {keeps_r10, Early("mov r10, 1"), "r10 should hold"},
       {"", keeps_r10 + Early("mov r10, 1"), kHarmless},
       {"", Early("mov r11, kept"), kHarmless},
       {"", Early("push rax; call extra(1); pop rax"), kHarmless},
       {rbx + Late("mov rbx, 1"), rbx + Late("mov rbx, 2"), kHarmless}});
  CheckRewrites(
      "toy", "--signature 'long f(long)' --hooks early",
      {{"", "amend view ctx { more: [-3] holds 5 }\nreplace block epilogue { nop 1; super }",
        kHarmless}});
}

TEST_CASE("mending is no break, nor is what a waiver left to the layout") {
  CheckRewrites(
      "around", kTwoWords,
      {{Early("mov args[1], 0; call first(&args)"), Early("call first(&args)"), kHarmless},
       {Early("call first(kept)"), Early("call first(0)"), kHarmless},
       {Early("mov args[1], 0; call first(&args)"), "", "a call of `first` is gone"}});
  const std::string slot = "amend frame { depth: u64 below cookies }";
  CheckRewrites("linux-7.0", "--signature 'void f(long)' --hooks fexit",
                {{"", slot, kHarmless}, {slot, "", kHarmless}});
}

TEST_CASE("to call a hook that was left out takes nothing from the hooks after it") {
  const std::string skips_first = "replace block run(h) { if index(h) > 0 { super } }";
  const std::string shares_cookie = "replace let session(h) = 0";
  for (const std::string hooks : {"early+cookie,early+cookie", "early=0x1000,late=0x1000"}) {
    CheckRewrites("toy", "--signature 'long f(long)' --hooks " + hooks,
                  {{skips_first, "", kHarmless}, {"", skips_first, "is gone"}});
  }
  CheckRewrites("toy", "--signature 'long f(long)' --hooks early+cookie,early+cookie",
                {{"", shares_cookie, "the word of owner 0 instead of the word of owner 1"}});
}

TEST_CASE("a routine must be called as often, on the same paths and side of the body") {
  const std::string once = Early("call second(1)");
  const std::string asks = "call first(0); test rax, rax\n";
  const std::string twice = "mov kept, 2\nagain:\ncall second(1); dec kept; jne again";
  const std::string polls = "again:\ncall extra(0); test rax, rax; jne again\n";
  const char* const skipped = "`second` is skipped";
  CheckRewrites(
      "around", kTwoWords,
      {{once, "", "a call of `second` is gone"},
       {once, Guarded("jmp"), "a call of `second` is gone"},
       {once, Early("call first(1)"), "a call of `second` is gone"},
       {once, Late("call second(1)"), "`second` now follows"},
       {Early(twice), once, "a call of `second` is gone"},
       {once, Guarded("cmp args[0], 0; je"), skipped},
       {once, Guarded("cmp mem[rip + flag], 0; je"), skipped},
       {Guarded("cmp mem[rip + flag], 0; je"), Guarded("cmp mem[rip + flag], 0; jne"), skipped},
       {Guarded("cmp args[0], 0; je"), Guarded("cmp args[1], 0; je"), skipped},
       {Guarded(asks + "je"), Guarded(asks + "jne"), skipped},
       {Guarded(asks + "je"), Guarded(asks + "je skip; cmp args[0], 0; je"), skipped},
       {Guarded(asks + "je"), Early("call first(0); call second(1)"), "what `first` returns"},
       {Guarded("call first(0); test al, 1; je"), Early("call first(0); call second(1)"),
        "what `first` returns"},
       {Guarded(asks + "je"), Guarded("call first(0); mov kept, rax; cmp kept, 0; je"), kHarmless},
       {Guarded(asks + "je"), Guarded(asks + "jne go; jmp skip\ngo:\njmp on\non:\nje"), kHarmless},
       {Guarded("cmp args[0], 0; je"), once, kHarmless},
       {Early(twice), Early("call second(1); call second(1)"), kHarmless},
       {once, Early(polls + "call second(1)"), kHarmless},
       {Early(polls + "call second(1)"), Early("nop 1\n" + polls + "call second(1)"), kHarmless},
       {once, Early("call second(2); call second(1)"), kHarmless},
       {once,
        Early("cmp args[0], 0; je zero; call second(1); jmp out\nzero:\ncall second(1)\nout:"),
        kHarmless},
       {Early("cmp args[0], 0; je zero; call second(1); jmp out\nzero:\ncall second(1)\nout:"),
        once, kHarmless},
       {Guarded("jmp"), "", kHarmless}});
  CheckRewrites("linux-7.3.6", "--signature 'int f(int)' --hooks fmod_ret",
                {{"", "replace block run(p, keep_result) { super; mov ret, 0 }",
                  "the body is run even if a hook's verdict says otherwise"}});
}

TEST_CASE("a routine with no extern must get the same arguments") {
  const std::string timed = Early("call first(&args) -> kept") + Late("call second(&args, kept)");
  const std::string filled = "mov pair[0], 1; mov pair[1], 2; call first(&pair)";
  const std::string clocks = "call first(0) -> kept; call first(0) -> other\n";
  CheckRewrites(
      "around", kTwoWords,
      {{timed, Early("call first(&args) -> kept") + Late("call second(kept, &args)"),
        "`second` gets what `first` returned in rdi"},
       {timed, Early("call first(&args)") + Late("call second(&args, 0)"),
        "gets 0x0 in rsi, and got what `first` returned"},
       {timed, Early("call first(&args); call extra(0) -> kept") + Late("call second(&args, kept)"),
        "gets what `extra` returned in rsi"},
       {Early(clocks + "call second(kept, other)"), Early(clocks + "call second(other, kept)"),
        "`second` gets another value in rdi"},
       {Early("call first(1, 2)"), Early("call first(1)"), "in rsi, and got 0x2"},
       {Early("call first"), Early("mov rsi, 0; call first"), "and got the caller's rsi"},
       {Early("mov rsi, 1; call first"), Early("mov rdi, 0; mov rsi, 1; call first"), "in rdi"},
       {Early(filled), Early("mov pair[0], 1; mov pair[1], 3; call first(&pair)"),
        "gets 0x3 at [rdi+8]"},
       {Early("store kept, &args; call first(&kept)"),
        Early("mov pair[0], 1; store kept, &pair; call first(&kept)"), "`first` gets 0x1"},
       {Late("call second(ret[0])"), Late("call second(args[0])"), "and got the result"},
       {timed, Early("call first(&args) -> other") + Late("call second(&args, other)"), kHarmless},
       {timed, timed + "amend frame { more: u64[3] above args }", kHarmless},
       {timed,
        Early("call first(&args) -> other; call first(&args) -> kept") +
            Late("call second(&args, kept)"),
        kHarmless},
       {timed,
        Early("call first(&args) -> kept; call first(&args) -> other") +
            Late("call second(&args, kept)"),
        kHarmless},
       {Early(filled), Early("mov other, 2; mov pair[1], 2; mov pair[0], 1; call first(&pair)"),
        kHarmless},
       {Early("mov rcx, 5; mov kept, rcx; call first(&kept)"),
        Early("mov r11, 5; mov other, r11; call first(&other)"), kHarmless},
       {Early("call first(1)"), Early("call first(1, 2)"), kHarmless}});
  const std::string six = "; call first(1, 2, 3, 4, 5, 6); add rsp, 16";
  CheckRewrites(
      "around", kTwoWords,
      {{Early("push 8; push 7" + six), Early("push 9; push 7" + six), "gets 0x9 at [rsp+8]"},
       {Early("push 8; push 7" + six), Early("mov other, 1; push 8; push 7" + six), kHarmless}});
  CheckRewrites(
      "around", "--signature 'void f(void)'",
      {{Early("mov other, 1; call first(&args)"),
        "amend frame { more: u64 above args }\n" + Early("call first(&args)"), kHarmless}});
  CheckRewrites(
      "around", "--signature 'void f(int)'",
      {{Early("call first(&args)"), Early("mov high(args[0]), 0; call first(&args)"), kHarmless}});
}

TEST_CASE("an argument counts wherever it was set, and whatever else was done with it") {
  const auto with = [](std::string code, const char* was, const char* now, const char* said) {
    const size_t at = code.find('$');
    return Rewrite{Early(std::string(code).replace(at, 1, was)), Early(code.replace(at, 1, now)),
                   said};
  };
  CheckRewrites(
      "around", kTwoWords,
      {with("mov rdi, 1; mov rsi, $; mov kept, rsi; call first", "2", "3", "gets 0x3 in rsi"),
       with("mov rdi, $; cmp args[0], 0; je b; call first; jmp out\nb:\ncall second\nout:", "1",
            "2", "0x2 in rdi"),
       with("mov rdi, $; mov ecx, 3\nspin:\ndec ecx; jne spin; call first", "1", "2", "0x2 in rdi"),
       with("mov eax, $; call first(0)", "1", "0", "gets 0x0 in rax"),
       with("mov r10, $; call first(0)", "1", "2", "gets 0x2 in r10"),
       with("mov rax, flag; call first(mem[rax + $])", "0", "8", "gets another value in rdi"),
       with("mov rdi, $[16]; call first", "fs", "gs", "gets another value in rdi"),
       with("mov rax, flag; $; call first", "mov rdi, mem[rax + 8]",
            "add rax, 8; mov rdi, mem[rax]", kHarmless),
       with("$; call first(&kept)", "mov rsi, 5; mov kept, rsi", "mov kept, 5", kHarmless),
       with("mov rcx, $; mov other, rcx; call first(0)", "1", "2", kHarmless)});
  const std::string vector =
      "remove require simple\nreplace block main { prologue; movups args[0], xmm0; ";
  CheckRewrites("around", "--signature 'void f(__m128)'",
                {{vector + "movups xmm0, args[0]; call first; epilogue }",
                  vector + "movq xmm0, args[0]; call first; epilogue }", "in xmm0"}});
}

TEST_CASE("the body and the caller get what they got, even where no check asks for it") {
  const std::string waived = "waive meant: arguments, result \"on purpose\"\n";
  const std::string entered = "replace block main { jmp target + ";
  CheckRewrites(
      "around", kTwoWords,
      {{entered + "5 }", entered + "0 }", "`target` is entered -5 bytes from where it was"},
       {waived + Early("mov args[0], 0"), waived + Early("mov args[0], 1"),
        "`target` gets 0x1 in rdi"},
       {waived + Late("mov ret[0], 1"), waived + Late("mov ret[0], 2"), "the caller gets 0x2"},
       {waived + Late("mov ret[0], 1"), Late("nop 1"), kHarmless}});

  const Scratch scratch;
  const auto verdict = [&](const std::string& was, const std::string& now) {
    const std::string start =
        "input hook: code(h)\ninput plain: address\nextern h { returns result }\n"
        "caller { has_body: false }\nblock main { sub rsp, 8; ";
    scratch.Write("old.tramp", start + was + "; add rsp, 8; ret }");
    scratch.Write("new.tramp", start + now + "; add rsp, 8; ret }");
    return Json::parse(scratch.Run("trampc diff old.tramp new.tramp --format json").out)["verdict"];
  };
  CHECK(verdict("call hook", "call hook; xor eax, eax") == "breaking");
  CHECK(verdict("call plain; mov eax, 1", "call plain; mov eax, 2") == "breaking");
  CHECK(verdict("call plain", "call plain; call hook") == "compatible");
}

TEST_CASE("all that an extern reads or writes is compared") {
  const auto told = [](const std::string& claims, const std::string& code) {
    return "input hook: code(told)\nextern told { " + claims + " }\n" + Early(code);
  };
  const std::string pushes = "; call hook; add rsp, 16";
  const std::string buffer = told("rdi holds &pair; writes pair", "call hook(&pair)");
  CheckRewrites("around", kTwoWords,
                {{told("reads r11", "mov r11, 1; call hook"),
                  told("reads r11", "mov r11, 2; call hook"), "gets 0x2 in `r11`"},
                 {told("reads mem[rsp]", "push 0; push 1" + pushes),
                  told("reads mem[rsp]", "push 0; push 2" + pushes), "gets 0x2 in `mem[rsp+0]`"},
                 {told("returns ticket", "call hook"),
                  told("returns ticket", "mov rsi, 0; call hook"), "and got the caller's rsi"},
                 {buffer + "amend frame { pair: u64[4] }", buffer, "(16 bytes), and was promised"},
                 {buffer, buffer + "amend frame { pair: u64[4] }", kHarmless}});
  const std::string field =
      "amend bits Meta { unsaid: 20 }\nreplace block run(h) { store meta, Meta(count: n";
  const std::string call = "); call h.handler(&args) }";
  CheckRewrites("toy", "--signature 'long f(long)' --hooks early",
                {{field + ", unsaid: 1" + call, field + call, "in `meta`"}});
}

TEST_CASE("what an extern leaves unsaid must stay the same too") {
  const std::string hook = "input hook: code(told)\nextern told { rdi holds &pair }\n";
  const std::string before = hook + Early("mov pair[0], 1; call hook(&pair, 2)");
  CheckRewrites(
      "around", kTwoWords,
      {{before, hook + Early("mov pair[0], 1; call hook(&pair, 3)"), "gets 0x3 in rsi"},
       {before, hook + Early("mov pair[0], 0; call hook(&pair, 2)"), "gets 0x0 at [rdi+0]"},
       {before, hook + Early("mov rdx, 1; mov pair[0], rdx; call hook(&pair, 2)"), kHarmless}});
  const std::string row = "amend view ctx { spare: [-2] }\n";
  CheckRewrites("toy", "--signature 'long f(long)' --hooks early",
                {{row, row + "replace block run(h) { mov spare, 8; super }", "in `spare`"}});
}

TEST_CASE("an old hook that shares a trampoline with a new feature keeps all that it got") {
  const std::string fast = "amend record Hook { fast: bool = false spelled \"+fast\" }\n";
  const std::string above_ip = "amend frame { stamp: u64 if any(hooks where .fast) below meta }";
  const std::string options = "--signature 'long f(long)' --set with_ip=true --hooks ";
  CheckRewrites(
      "toy", options + "early+fast,early",
      {{"", fast + above_ip, "`ip` is no longer kept"},
       {"", fast + "replace block run(h) { if h.fast or not any(hooks where .fast) { super } }",
        "a call of `Hook.handler` is gone"},
       {"", fast + "replace block run(h) { super; if h.fast { mov args[0], 0 } }",
        "`arguments` now fails"},
       {"", fast + "amend frame { stamp: u64 if any(hooks where .fast) below ip }", kHarmless},
       {"",
        fast + "amend view ctx { ip: [-2] holds target if with_ip and not h.fast }\n"
               "replace block run(h) { if h.fast { nop 1 }; super }",
        kHarmless}});
  CheckRewrites("toy", options + "early+fast", {{"", fast + above_ip, kHarmless}});
  CHECK(Compare("toy", "", fast + "require slow: not any(hooks where .fast) else EINVAL \"no\"",
                options + "early+fast,early")["verdict"] != "breaking");

  const std::string mode = "input traced: bool = false\n";
  CheckRewrites(
      "toy", options + "early --set traced=true",
      {{"", mode + "amend frame { stamp: u64 if traced below meta }", "`ip` is no longer"},
       {"", mode + "amend frame { stamp: u64 if traced below ip }", kHarmless}});

  const std::string kind = "amend record Hook { kind: enum(early, late, odd) spelled \"KIND\" }\n";
  const std::string stamp = "amend frame { stamp: u64 if any(hooks where .kind == odd) below ";
  CheckRewrites("toy", options + "odd,early",
                {{"", kind + stamp + "meta }", "`ip` is no longer kept"},
                 {"", kind + stamp + "ip }", kHarmless}});
  const auto passing = [](const std::string& value) {
    return "replace block run(h) { mov rsi, " + value + "; super }";
  };
  CheckRewrites(
      "toy", options + "odd,early",
      {{passing("1"), kind + passing("any(hooks where .kind == odd) ? 2 : 1"), "gets 0x2 in rsi"},
       {passing("count(hooks)"), kind + passing("count(hooks)"), kHarmless}});
}

TEST_CASE("the proof alone finds a break that needs an address to be a number") {
  const std::string rare =
      "input a: 0..4000\ninput b: 0..4000\nlet rare = a + 3 * b == 2718 and a % 97 == 41\n"
      "encoding { zero_with_xor: true }\n";
  const std::string then = "; je out; call second(0)\nout:";
  CheckRewrites(
      "around", "",
      {{rare + Early("call first(0); mov rcx, flag; test rax, rax" + then),
        rare + Early("call first(0); test rax, rax; if rare { mov rcx, flag }" + then), "`second`"},
       {rare + Early("store kept, flag"), rare + Early("if rare { mov kept, flag }"),
        "`displacement` refuses"}});
}

TEST_CASE("accepting a break claims nothing of the cases that the proof set aside for it" *
          doctest::skip(IsShortRun())) {
  const Scratch scratch;
  scratch.Write("around.tramp", ReadText("tests/diff/around.tramp"));
  const std::string base = "extends \"around\"\n";
  scratch.Write("old.tramp", base + Early("call first(1)"));
  scratch.Write("changed.tramp", base + Early("call first(2)"));
  scratch.Write("refuses.tramp", base + Early("call first(1)") +
                                     "require few: count(function.words) < 6 else EINVAL \"no\"\n");
  scratch.Write("accepted", "changed first: meant\nrefuses few: meant\n");
  const auto diff = [&](const std::string& arguments) {
    return scratch.Run("trampc diff old.tramp " + arguments + " | tr '\\n' ' '").out;
  };
  CHECK(Contains(diff("changed.tramp"), "Proved, but for the cases that break there"));
  CHECK(Contains(diff("changed.tramp --accepted accepted"), "only searched for other breaks"));
  CHECK(scratch.Run("trampc diff old.tramp changed.tramp --accepted accepted").status == 0);
  CHECK(scratch.Run("trampc diff old.tramp changed.tramp --accepted accepted --strict").status ==
        1);
  CHECK(scratch.Run("trampc diff old.tramp refuses.tramp --accepted accepted --strict").status ==
        0);
}

TEST_CASE("a context field whose source narrows is a break") {
  CheckRewrites(
      "perf-event-4.9", "",
      {{"", "amend struct perf_sample_data { period: u32 at kernel_offsets }",
        "goes past the end of data.period"},
       {"amend struct perf_sample_data { period: u32 at kernel_offsets }",
        "amend view bpf_perf_event_data { more: u64 reads [8] from data.period }", kHarmless}});
}

TEST_CASE("a feature patch lists its slots, fields and rows, each with its condition") {
  const Outcome outcome = Scratch().Run(
      "trampc diff linux-7.3.6 $ROOT/tests/diff/entry_time.tramp --quick --format json");
  const Json diff = Json::parse(outcome.out);
  CHECK(diff["verdict"] == "compatible");
  for (const char* said : {"slot `stamp` is added", "`stamp` is now promised at ctx[-time_index]",
                           "`func_meta.time_index` is now promised at bits 16..23"}) {
    INFO(std::string(said));
    const auto change = std::ranges::find_if(diff["changes"], [&](const Json& it) {
      return Contains(it["message"].get<std::string>(), said);
    });
    REQUIRE(change != diff["changes"].end());
    CHECK((*change)["cause"] == "Program.entry_time");
    CHECK((*change)["condition"] == "any(programs.* where .entry_time)");
  }
}

}  // namespace
}  // namespace trampc::testing
