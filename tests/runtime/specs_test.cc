// Every trampoline of the runtime is a spec, and `check` holds each to a contract that can fail.
#include "tests/runtime/hooked.h"

namespace trampc::testing {
namespace {

TEST_CASE(
    "the runtime's specs pass `check` with no waiver, and with no line that it cannot follow") {
  const Scratch scratch;
  for (const std::string name :
       {"runtime", "runtime-spared", "raw-entry", "raw-call", "raw-exit", "slide"}) {
    const std::string report = scratch.Output(
        "trampc check --no-waivers --quick $ROOT/specs/userspace/" + name + ".tramp");
    CHECK_MESSAGE(Contains(report, "no findings"), report);
    CHECK_MESSAGE(!Contains(report, "follow"), report);
  }
}

TEST_CASE("each of these slips in them is found") {
  constexpr struct {
    const char* checked;
    const char* file;
    const char* edit;
    const char* finding;
  } kSlips[] = {
      {"runtime-spared", "runtime", "/restore_vectors vectors_besides/d",
       "should hold the caller's"},
      {"runtime", "runtime", "/restore_generals generals_besides(function.words)/d",
       "when the body starts"},
      {"raw-entry", "guard", "s/  pop r11/  pop rax/", "r11"},
      {"raw-entry", "raw-entry", "/mov callers_rbx/d", "should hold the caller's rbx"},
      {"raw-entry", "raw-entry", "s/red_zone: 128/red_zone: 0/", "[stack_pointer]"},
      {"raw-call", "raw-call", "s/push return_to/push callers_rbx/", "return_address"},
      {"raw-exit", "raw-exit",
       "s/copy args\\[i\\], waiting_word(r11, i)/copy args[i], waiting_word(r11, 0)/", "args[1]"},
      {"raw-exit", "raw", "/and rsp, -16/d", "[stack_alignment]"},
      {"slide", "slide", "s/8 \\* pushed/8/", "[stack_pointer]"}};
  const Scratch scratch;
  for (const auto& slip : kSlips) {
    const Outcome outcome = scratch.Run(
        std::string("cp $ROOT/specs/userspace/*.tramp .; chmod u+w *; sed -i '") + slip.edit +
        "' " + slip.file + ".tramp; trampc check --quick " + slip.checked + ".tramp");
    CHECK_MESSAGE((outcome.status == 1 && Contains(outcome.out + outcome.err, slip.finding)),
                  std::string(slip.edit), ": ", outcome.out, outcome.err);
  }
}

}  // namespace
}  // namespace trampc::testing
