// `exhaustive` must mean it: a bug that needs one rare configuration is found.
#include <doctest/doctest.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <random>
#include <set>

#include "tests/check/spec_text.h"
#include "tests/support/short_run.h"

namespace trampc::testing {
namespace {

constexpr const char* kBase = "extends \"linux-7.2\"\n";
// It takes four times as long to prove, so it serves only for what 7.2 lacks.
constexpr const char* kBaseWithArenas = "extends \"linux-7.3.6\"\n";

// Each spoils r12, which the caller expects back, only where the condition holds.
std::string OnLeaving(const std::string& condition, const char* base = kBase) {
  return fmt::format("{}replace block restore_rbx {{ super; if {} {{ mov r12, 1 }} }}", base,
                     condition);
}
std::string PerProgram(const std::string& condition) {
  return fmt::format("{}replace block run(p, keep_result) {{ super; if {} {{ mov r12, 1 }} }}",
                     kBase, condition);
}
std::string PerWord(const std::string& condition) {
  return fmt::format("{}replace block save_word(w) {{ super; if {} {{ mov r12, 1 }} }}", kBase,
                     condition);
}

void CheckIsFound(const std::string& text, Check wanted = Check::kCalleeSaved) {
  std::set<std::string_view> found;
  for (const Finding& finding : CheckToFirstFinding(ResolveText(text)).findings) {
    if (!finding.is_waived) found.insert(CheckName(finding.check));
  }
  INFO(text, fmt::format("\nfound {}", fmt::join(found, ", ")));
  CHECK(found.contains(CheckName(wanted)));
}

TEST_CASE("a bug in one rare configuration is found" * doctest::skip(IsShortRun())) {
  CheckIsFound(
      OnLeaving("n == 11 and cookie_count == 17 and flags.ip_arg and not flags.tail_call_ctx"));
  CheckIsFound(OnLeaving("count(programs.fmod_ret) == 29"));
  CheckIsFound(OnLeaving("count(function.args) == 7 and n == 12 and function.ret.size == 2"));
  CheckIsFound(OnLeaving("features.call_depth_tracking and not features.sls and stack_words == 5"));
  CheckIsFound(OnLeaving("features.return_thunk == \"its\" and arena_base == 77", kBaseWithArenas));
  CheckIsFound(OnLeaving("frame_size == 264"));
  CheckIsFound(
      PerProgram("not p.jited and p.session_cookie and session(p) == 16 and after_body(p)"));
  CheckIsFound(PerProgram("index(p) == 30 and p.kind == lsm"));
  CheckIsFound(PerProgram("p.bpf_cookie == 0x1234 and n == 9"));
  CheckIsFound(PerWord("w.index == 9 and w.stack == 4 and w.argument.size == 13"));
  CheckIsFound(PerWord("w.index == 7 and w.in_register and cookie_count == 3"));
  CheckIsFound(PerWord("w.argument.signed and w.argument.union and flags.orig_stack"));
}

TEST_CASE("a slot that is there in one rare configuration is found where it moves another" *
          doctest::skip(IsShortRun())) {
  CheckIsFound(
      fmt::format("{}amend frame {{ x: u64 if n == 10 and cookie_count == 5 above args }}", kBase),
      Check::kUnwritten);
  CheckIsFound(
      fmt::format("{}amend frame {{ x: u64 if cookie_count == 13 below outgoing }}", kBase),
      Check::kArguments);
  CheckIsFound(fmt::format("{}amend frame {{ x: u64 if n == 4 above ip }}", kBase),
               Check::kUnwritten);
}

TEST_CASE("a bug that needs one hook to follow another is found") {
  CheckIsFound(fmt::format("{}replace block run(p, keep_result) {{ super; if not p.jited {{ store "
                           "func_meta, 0 }} }}",
                           kBase),
               Check::kView);
}

TEST_CASE("a bug that needs equal addresses, a text, or one element and another is found" *
          doctest::skip(IsShortRun())) {
  CheckIsFound(OnLeaving(
      "count(function.args) == 9 and function.args[4].size == 3 and function.args[7].size == 5"));
  CheckIsFound(OnLeaving("arena_base % 1000 == 999", kBaseWithArenas));
  CheckIsFound(OnLeaving("function.name == \"tcp_sendmsg\""));
  CheckIsFound(OnLeaving("addresses.image == addresses.tramp_image"));
  CheckIsFound(OnLeaving("addresses.image in addresses.call_thunked"));
  CheckIsFound(PerProgram("p.prog == p.insns"));
  CheckIsFound(PerProgram("any(a.size == index(p) + 3 and index(a) == 10 for a in function.args)"));
  CheckIsFound(PerWord("w.index == 11 and count(earlier(w) where .argument.size == 3) == 7"));
}

TEST_CASE("a condition that some allowed case meets is always found" *
          doctest::skip(IsShortRun())) {
  std::mt19937 random(3);
  const auto pick = [&](int low, int high) {
    return std::uniform_int_distribution(low, high)(random);
  };
  for (int round = 0; round < 12; ++round) {
    // The conditions describe a case that exists: this many longs, and this many sessions.
    const int words = pick(1, 12);
    const int cookies = pick(1, 17);
    const int word = pick(0, words - 1);
    const std::string whole = fmt::format(
        "n == {} and cookie_count == {} and flags.ip_arg == {} and flags.skip_frame == {}", words,
        cookies, pick(0, 1) != 0, pick(0, 1) != 0);
    if (round % 3 == 0) CheckIsFound(OnLeaving(whole));
    if (round % 3 == 1)
      CheckIsFound(PerProgram(fmt::format("{} and session(p) == {} and p.jited == {}", whole,
                                          pick(0, cookies - 1), pick(0, 1) != 0)));
    if (round % 3 == 2)
      CheckIsFound(PerWord(
          fmt::format("{} and w.index == {} and w.argument.size == {}", whole, word, pick(1, 8))));
  }
}

TEST_CASE("a harmless new slot keeps the check exhaustive" * doctest::skip(IsShortRun())) {
  const CheckReport report = CheckSpec(ResolveText(
      fmt::format("{}amend frame {{ scratch: u64 if flags.call_orig below saved_rbx }}\n"
                  "replace block keep_rbx {{ super; if flags.call_orig {{ store scratch, 0 }} }}",
                  kBase)));
  CHECK(report.passes());
  CHECK(report.is_exhaustive());
}

}  // namespace
}  // namespace trampc::testing
