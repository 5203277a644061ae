// What `diff` makes of a change to a convention, to `on`, or to a frame with an `entry` line.
#include <doctest/doctest.h>

#include <vector>

#include "tests/support/shell.h"

namespace trampc::testing {
namespace {

struct Edit {
  std::string spec;  // What the new spec extends.
  std::string edit;
  std::string verdict;
  std::string message;
};

constexpr const char* kOwn = R"(import "conventions"
  input f: code(e)
  caller { convention: sysv; has_body: false }
  extern e { rdi holds entry(rsi); returns sum }
  on entry { reads mem[rdx] }
  on exit { rax holds sum }
  frame { --- entry ---; kept: u64; local: u64[4] }
  block main { push rbx -> kept; sub rsp, 32; mov rdi, rsi; call f; add rsp, 32; pop rbx; ret })";

TEST_CASE("a change is a break if it asks more of others, or gives them less") {
  const std::vector<Edit> edits = {
      {"own", "remove on exit", "breaking",
       "`on exit` no longer promises what `f` returned in rax"},
      {"own", "replace on exit { super; reads rbx }", "compatible", "`on exit` now promises"},
      {"own", "replace on exit { super; rip holds entry(rcx) }", "breaking",
       "`on exit` now promises what rcx held at entry in rip"},
      {"own", "remove on entry", "compatible", "`on entry` no longer asks for"},
      {"own", "replace on entry { super; reads mem[rcx] }", "breaking", "`on entry` now asks for"},
      {"own", "replace extern e { rdi holds entry(rdi); returns sum }", "breaking",
       "and was promised what rsi held at entry"},
      {"own", "replace extern e { super; aborts }", "breaking",
       "now expects of `e` that it does not return"},
      {"own", "replace extern e { super; follows kernel }", "breaking",
       "`e` must follow another convention"},
      {"own", "amend caller { convention: microsoft }", "breaking",
       "`caller` says otherwise of `convention`"},
      {"own", "amend caller { pushes: 1 }", "breaking", "`caller` says otherwise of `pushes`"},
      {"own", "convention same { like: sysv }\namend caller { convention: same }", "identical", ""},
      {"own", "amend frame { local: u64[2]; other_local: u64[2] }", "compatible",
       "slot `local` goes from 32 to 16 bytes, at entry-24"},
      {"stub-regs",
       "replace let saved = reverse([r15, r14, r13, r12, rbp, rbx, r11, r10, r9, r8, rax, rcx, "
       "rdx, rsi, rdi])",
       "breaking", "`editor` is"},
      {"stub-regs", "replace extern editor { rdi holds &regs }", "breaking",
       "`editor` is no longer promised"},
      {"stub-regs", "amend caller { convention: sysv }", "breaking",
       "`caller` says otherwise of `convention`"},
      {"stub-regs", "amend frame { spare: u64[8] above state }", "compatible",
       "slot `spare` is added at slack-640"},
      {"stub-regs", "replace block restore { super; clc }", "breaking",
       "the flags may not be the caller's"},
      {"stub-resolver", "replace block restore_state(area) {}", "breaking", "zmm0 should hold"},
      {"stub-resolver", "replace block main { nop; super }", "bytes-only",
       "the instructions differ"},
      {"stub-fiber", "amend struct Suspended { spare: u64[2] }", "breaking",
       "`on entry` now asks for the address entry-72"},
  };
  for (const Edit& edit : edits) {
    const Scratch scratch;
    scratch.Write("own.tramp", kOwn);
    scratch.Write("old.tramp", "extends \"" + edit.spec + "\"\n");
    scratch.Write("new.tramp", "extends \"old\"\n" + edit.edit);
    const Outcome outcome = scratch.Run("trampc diff --format json old.tramp new.tramp");
    INFO(edit.edit, "\n", outcome.out, outcome.err);
    CHECK(outcome.out.starts_with(R"({"verdict":")" + edit.verdict));
    // The flags that stub-regs hands over are a computed value, which is a bound.
    CHECK(Contains(outcome.out, R"("exhaustive":true)") !=
          (edit.spec == "stub-regs" && Contains(outcome.out, "loads or computes")));
    CHECK(Contains(outcome.out, edit.message));
  }
}

TEST_CASE("new code is held to the old red zone") {
  const Scratch scratch;
  scratch.Write("old.tramp", "caller { has_body: false }\nblock main { ret }");
  scratch.Write("new.tramp",
                "caller { has_body: false; red_zone: 8 }\nblock main { mov mem[rsp - 8], 0; ret }");
  CHECK(scratch.Run("trampc diff old.tramp new.tramp").out.starts_with("breaking"));
}

TEST_CASE("what is not compared is a bound") {
  const Scratch scratch;
  scratch.Write("old.tramp", std::string(kOwn) + "\nreplace extern e { super; follows microsoft }");
  scratch.Write("new.tramp", "extends \"old\"\nreplace block main { nop; super }");
  CHECK(Contains(scratch.Output("trampc diff --format json old.tramp new.tramp"),
                 "`f` does not follow System V, so only what its extern names was compared"));
  scratch.Write("old.tramp", "input f: code(original)\nblock main { jmp f }");
  scratch.Write("new.tramp",
                "input f: code(original)\ncaller { patch_site: true }\nblock main { ret }");
  CHECK(Contains(scratch.Output("trampc diff --format json old.tramp new.tramp"),
                 "entered in another way"));
  scratch.Write("new.tramp", "extends \"stub-closure\"\nreplace block main { nop; super }");
  CHECK(Contains(scratch.Output("trampc diff --format json stub-closure new.tramp"),
                 "the proof does not model a frame with an `entry` line"));
}

}  // namespace
}  // namespace trampc::testing
