// Each folder of faults/ has a spec with one bug, whose first line gives a case that shows it, and
// the same spec without the bug.
#include <doctest/doctest.h>
#include <fmt/format.h>

#include <map>

#include "tests/support/shell.h"
#include "tests/support/short_run.h"

namespace trampc::testing {
namespace {

TEST_CASE("each planted bug is found in its case and by search, and its twin is proved") {
  const std::map<std::string, std::string> checks = {
      {"call_via_register", "callee"},
      {"claim_arg_and_hook", "view"},
      {"computed_pointer", "view"},
      {"cursor_in_slot", "callee_saved"},
      {"form_by_count", "displacement"},
      {"hard_offset", "callee_saved"},
      {"high_half_unwritten", "unwritten"},
      {"jmp_wrong_target", "callee"},
      {"limit_by_mode", "bounds"},
      {"linux_far_call", "callee"},
      {"linux_fifth_after_session", "view"},
      {"linux_hard_offset", "callee_saved"},
      {"list_wide_eq", "bounds"},
      {"realign_then_short", "stack_pointer"},
      {"result_size_12bit", "bit_overflow"},
      {"shared_word_skipped", "result"},
      {"u64_zero", "unwritten"},
      {"uniform_overflow", "bit_overflow"},
      {"user_errno_third", "result"},
      {"view_below_rsp", "view"},
      {"wide_mod", "view"},
      {"wide_sub_rsp", "stack_alignment"},
      {"x87_underflow", "trap"},
  };
  const Scratch scratch;
  CHECK(scratch.Output("ls $ROOT/tests/check/faults | wc -l") ==
        fmt::format("{}\n", checks.size()));
  for (const auto& entry : checks) {
    const auto check = [&](std::string_view spec) {
      return scratch.Run(fmt::format(
          R"sh(cd $ROOT/tests/check/faults/{}; eval "trampc check {} $(sed -n '1s/.*CASE: //p' wrong.tramp)")sh",
          entry.first, spec));
    };
    const Outcome wrong = check("wrong.tramp");
    const Outcome right = check("right.tramp");
    INFO(entry.first, "\n", wrong.out, wrong.err, right.out, right.err);
    CHECK(wrong.status == 1);
    CHECK(Contains(wrong.out + wrong.err, fmt::format("[{}]", entry.second)));
    CHECK(right.status == 0);
    if (IsShortRun()) continue;
    const auto search = [&](std::string_view spec) {
      return scratch.Run(
          fmt::format("trampc check --quick $ROOT/tests/check/faults/{}/{}", entry.first, spec));
    };
    CHECK(Contains(search("wrong.tramp").out, "witness: "));
    CHECK(search("right.tramp").status == 0);
    // The others extend a bundled spec, whose proofs have tests of their own.
    if (entry.first.starts_with("linux_") || entry.first.starts_with("user_")) continue;
    CHECK(scratch
              .Run(fmt::format("trampc check --strict $ROOT/tests/check/faults/{}/right.tramp",
                               entry.first))
              .status == 0);
  }
}

}  // namespace
}  // namespace trampc::testing
