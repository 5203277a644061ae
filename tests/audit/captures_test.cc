// Kernels' trampolines, and others for the same cases, under the Linux specs.
#include <fmt/format.h>

#include <set>

#include "tests/audit/audits.h"

namespace trampc::testing {
namespace {

using nlohmann::json;
using Names = std::set<std::string>;

const std::string kCaptures = "$ROOT/tests/golden/7.0.13.jsonl";

// Writes changed.jsonl: the captures of 7.0.13, with the bytes of linux-7.0 after a sed script.
// Returns which of them have other bytes now.
std::vector<bool> Reemit(const Scratch& scratch, const std::string& edit) {
  scratch.Write("edit.sed", edit);
  const std::vector<json> emitted = ParseLines(
      scratch.Output("cp -rL $ROOT/specs . && chmod -R u+w specs && sed -i -E -f edit.sed "
                     "specs/linux/linux-7.0.tramp\n"
                     "trampc emit specs/linux/linux-7.0.tramp --unchecked --format json --cases " +
                     kCaptures));
  std::vector<json> cases = ParseLines(scratch.Output("cat " + kCaptures));
  std::vector<bool> differs;
  std::string text;
  for (size_t i = 0; i < cases.size(); ++i) {
    differs.push_back(cases[i]["bytes"] != emitted.at(i)["bytes"]);
    cases[i]["bytes"] = emitted[i]["bytes"];
    text += cases[i].dump() + "\n";
  }
  scratch.Write("changed.jsonl", text);
  REQUIRE(std::ranges::count(differs, true) > 0);
  return differs;
}

Names WaiversOf(const json& findings) {
  Names names;
  for (const json& finding : findings) names.insert(finding["waiver"].get<std::string>());
  return names;
}

TEST_CASE("every capture is kept under the spec of its release") {
  const std::vector<json> audits = AuditAll(Scratch(), "--cases $ROOT/tests/golden/*.jsonl");
  CHECK(audits.size() > 250);
  for (const json& audit : audits) ExpectVerdict(audit, "kept");
}

TEST_CASE("without waivers, a capture's bytes show the quirks that `check` finds in its case") {
  const Scratch scratch;
  Names all;
  for (const std::string release : {"6.1.176", "6.12.111", "7.0.13", "7.3.8"}) {
    const std::string cases = "$ROOT/tests/golden/" + release + ".jsonl";
    const std::vector<json> audits = AuditAll(scratch, "--no-waivers --cases " + cases);
    for (size_t i = 0; i < audits.size(); ++i) {
      const json report = json::parse(
          scratch
              .Run(fmt::format(
                  "sed -n {}p {} | trampc check linux-{} --no-waivers --format json --cases -",
                  i + 1, cases, release))
              .out);
      const Names found = WaiversOf(audits[i]["findings"]);
      CHECK_MESSAGE(found == WaiversOf(report["findings"]), audits[i]["id"].dump());
      all.insert(found.begin(), found.end());
    }
  }
  for (const char* name : {"Q3", "Q5", "Q6", "Q7", "skipped_frame"}) CHECK(all.contains(name));
}

TEST_CASE("code with another private layout, or other instructions, is kept") {
  for (const char* edit : {
           // More room, and the run context at the bottom.
           "s/^  saved_rbx: u64/  spare: u64[6]\\n&\\n  more: u64[2]/",
           // The run context above the arguments, and rbx below it.
           "/^  (run_ctx|saved_rbx): /d; s/^  --- rbp ---/&\\n  run_ctx: RunContext\\n  saved_rbx: "
           "u64/",
           // The start time in another register.
           "/orig_stack/,/else/!s/\\brbx\\b/r14/g; s/mov rbx, link/mov r14, link/; s/call rbx/call "
           "r14/",
           // The start time in a slot.
           "s/^  saved_rbx: u64/&\\n  start: u64[2]/; s/mov rbx, rax/mov start[0], rax/; s/mov "
           "rsi, rbx/mov rsi, start[0]/",
           "s/test rax, rax/cmp rax, 0/; s/je.short skip/jne go\\n  jmp skip\\ngo:/",
           "s/cmp ret, 0; jne.near exit_phase/mov rcx, ret; test rcx, rcx; jne exit_phase/",
           "s/^  leave$/  mov rsp, rbp\\n  pop rbp/; s/^  mov rdi, p.prog$/  push rcx\\n  pop "
           "rcx\\n&/",
       }) {
    CAPTURE(std::string(edit));
    const Scratch scratch;
    Reemit(scratch, edit);
    for (const json& audit : AuditAll(scratch, "linux-7.0 --cases changed.jsonl"))
      ExpectVerdict(audit, "kept");
  }
}

TEST_CASE("each fault that is planted in the JIT is found") {
  const std::vector<std::pair<std::string, std::string>> faults = {
      {"s/for p in programs.fexit \\{/for p in programs.fexit where index(it) > 0 {/", "order: "},
      {"s/for p in programs.fentry \\{ select/for p in reverse(programs.fentry) { select/",
       "callee: the callee expects"},
      {"s/^exit_phase:$//; s/^  if flags.restore_regs \\{ restore_words \\}/exit_phase:\\n&/",
       "where `Program.enter` at"},
      {"s/^  for p in programs.fexit.*/  cmp r12, 0\\n  je late\\n&\\nlate:/",
       "where `Program.enter` at"},
      {"/je.short skip/d", "where `Program.exit` at"},
      {"s/; cmp ret, 0; jne.near exit_phase//", "order: "},
      {"s/^  lea rdi, args/&\\n  add rdi, 8/", "view: ctx["},
      {"s/^  lea rdx, run_ctx/  lea rdx, args/", "expects the address of `run_ctx"},
      {"s/^  lea rsi, run_ctx/  mov rsi, rdi/", "expects the address of `run_ctx"},
      {"s/^  restore_rbx$//", "rbx should hold the caller's rbx"},
      {"s/store cookies\\[index\\(p\\)\\], 0/nop 1/", "is read, but nothing has written it"},
      {"s/mov rbx, rax/mov run_ctx.previous, rax/; s/mov rsi, rbx/mov rsi, run_ctx.previous/",
       "expects `what a routine wrote there` in `run_ctx.previous`"},
      {"s/^  keep_rbx$/&\\n  dec rsp/", "rsp is 7 more than a multiple of 16"},
      {"s/^  entrance$//", "begins with `endbr64`"},
  };
  for (const auto& [edit, finding] : faults) {
    const std::string script = edit;
    const Scratch scratch;
    Reemit(scratch, edit);
    std::string found;
    for (const json& audit : AuditAll(scratch, "linux-7.0 --cases changed.jsonl"))
      found += audit["verdict"] == "broken" ? Findings(audit) : "";
    const bool is_found = Contains(found, finding);
    CHECK_MESSAGE(is_found, script, " gives\n", found);
  }
}

TEST_CASE("a waiver covers only the fault that the spec's own code has") {
  const Scratch scratch;
  // `skipped_frame` waives the check `pairing`.
  const std::vector<bool> traps =
      Reemit(scratch,
             "s/if flags.skip_frame \\{ add rsp, 8 \\}/if flags.skip_frame { add rsp, 8; int3 }/");
  std::vector<json> audits = AuditAll(scratch, "linux-7.0 --cases changed.jsonl");
  for (size_t i = 0; i < audits.size(); ++i) {
    if (traps[i]) ExpectVerdict(audits[i], "broken", "this trap is reached");
  }
  // Q6 waives `callee_saved`, for the argument that overflows into a saved register.
  const std::vector<bool> loses =
      Reemit(scratch, "s/^  restore_rbx$/&\\n  if n != count(words) { mov r12, 0 }/");
  audits = AuditAll(scratch, "linux-7.0 --cases changed.jsonl");
  for (size_t i = 0; i < audits.size(); ++i) {
    if (loses[i]) ExpectVerdict(audits[i], "broken", "r12 should hold the caller's r12");
  }
}

TEST_CASE("what cannot be followed is unknown, and named") {
  const std::vector<std::pair<std::string, std::string>> doubts = {
      {"s/^  keep_rbx$/&\\n  bytes \"0f 01 d0\"/", "no rule for `xgetbv`"},
      {"s/test rax, rax/cmp rax, 1/; s/je.short skip/jb skip/", "order: "},
      {"s/^  keep_rbx$/&\\n  mov gs[64], rbx/", "stores to memory that the spec's code does not"},
      {"s/^  keep_rbx$/&\\nspin:\\n  cmp r12, 0\\n  jne spin/", "loop is not known to end"},
  };
  for (const auto& [edit, finding] : doubts) {
    const Scratch scratch;
    Reemit(scratch, edit);
    ExpectVerdict(AuditAll(scratch, "linux-7.0 --cases changed.jsonl")[0], "unknown", finding);
  }
}

TEST_CASE("findings are grouped by cause, each with its smallest case") {
  const Scratch scratch;
  Reemit(scratch, "s/^  restore_rbx$//");
  const std::vector<json> cases = ParseLines(scratch.Read("changed.jsonl"));
  const auto size_of = [](const json& it) { return it["bytes"].get<std::string>().size(); };
  const std::string text = scratch.Run("trampc audit --cases changed.jsonl").out;
  CHECK(text.find("error:") == text.rfind("error:"));
  CHECK_MESSAGE(
      Contains(text, "cases; the smallest is " +
                         (*std::ranges::min_element(cases, {}, size_of))["id"].get<std::string>()),
      text);
}

TEST_CASE("the other bundled specs keep their own contracts") {
  const Scratch scratch;
  const std::string signature = " --signature 'long f(long, double, struct { long a, b, c; })'";
  for (const std::string& options :
       {"userspace --hooks fsession=a,fmod_ret=b,fexit=c" + signature, "stub-closure" + signature,
        "stub-to-microsoft" + signature, std::string("stub-fentry"), std::string("stub-regs"),
        std::string("stub-resolver")}) {
    CAPTURE(options);
    scratch.Output("trampc emit --format object --symbol s -o s.o " + options);
    ExpectVerdict(AuditOne(scratch, options + " --binary s.o --symbol s"), "kept");
  }
}

}  // namespace
}  // namespace trampc::testing
