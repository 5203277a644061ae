// Debian's stubs are lifted, and held to the contracts in debian/.
#include <algorithm>

#include "tests/lift/installed.h"
#include "tests/stubs/planted.h"

namespace trampc::testing {
namespace {

// Writes lifted.tramp and contract.tramp. The contracts leave out what changes with each build of a
// package: the address of a function that has no symbol, and an offset in the loader's data.
bool Prepare(const Scratch& scratch, const std::string& name) {
  const std::optional<FoundStub> found =
      FindInstalled(scratch, *std::ranges::find(kInstalledStubs, name, &InstalledStub::name));
  if (!found) return false;
  scratch.Output(fmt::format(R"sh(
    trampc lift --binary {} --symbol {} -o lifted.tramp
    sed -i -E 's/\bcode_[0-9a-f]+\b/unnamed/' lifted.tramp
    offset=$(sed -n -E 's/.*_rtld_global_ro \+ ([0-9]+).*/\1/p' lifted.tramp)
    sed "s/OFFSET/$offset/" $ROOT/tests/stubs/debian/{}.tramp >contract.tramp)sh",
                             found->file, found->symbol, name));
  return true;
}

TEST_CASE("each stub but XRay's passes in every case, with no waiver") {
  for (const InstalledStub& stub : kInstalledStubs) {
    const Scratch scratch;
    if (stub.name.starts_with("xray") || !Prepare(scratch, stub.name)) continue;
    const Outcome outcome = scratch.Run("trampc check contract.tramp --strict --no-waivers 2>&1");
    CHECK_MESSAGE(outcome.status == 0, stub.name, ": ", outcome.out);
    CHECK_FALSE(Contains(outcome.out, "warning"));
    scratch.Output(
        "sed -i '/own_address/d; s/ = 0x[0-9a-f]*//' lifted.tramp\ntrampc emit contract.tramp "
        "--format object -o stub.o" +
        std::string(stub.name == "libffi-closure"         ? " --set kind=0"
                    : stub.name == "glibc-resolve-xsavec" ? " --set spare=0"
                                                          : ""));
  }
}

TEST_CASE("XRay's stubs lose wide vectors and `long double`, and nothing else") {
  const std::vector<Planted> faults = {
      {"xray-entry", "", "when the body starts, ymm0 should hold", "void f(__m256)"},
      {"xray-exit", "", "on return, ymm0 should hold word 2 of the result", "__m256 f(void)"},
      {"xray-exit", "", "the x87 stack must be empty at a call", "long double f(void)"}};
  for (const Planted& fault : faults) {
    const Scratch scratch;
    if (!Prepare(scratch, fault.spec)) continue;
    const Outcome outcome =
        scratch.Run("trampc check contract.tramp --signature '" + fault.options + "' 2>&1");
    CHECK_MESSAGE(Contains(outcome.out, fault.finding), outcome.out);
    scratch.Write("narrow.tramp", R"(extends "contract"
      let is_narrow(value) = count(value.classes where it == sseup) <= 1 and
        not any(value.classes where it in [x87, complex_x87])
      assume narrow: is_narrow(function.ret) and all(is_narrow(a) for a in function.args) "")");
    CHECK(Contains(scratch.Output("trampc check narrow.tramp --quick"), "no findings in"));
  }
}

TEST_CASE("those losses are real") {
  if (!__builtin_cpu_supports("avx")) {
    MESSAGE("skipped, as the processor has no AVX");
    return;
  }
  CHECK(Scratch().Output(R"(
    clang -O1 -mavx -DWIDEST=32 -fxray-instrument $ROOT/tests/stubs/programs/xray.c; ./a.out)") ==
        "never:\nentry: __m256\nexit: __m256 long double complex\n");
}

TEST_CASE("each fault that is planted in one of them is found") {
  const std::vector<Planted> faults = {
      {"glibc-mcount", "/mov rcx, saved_rcx/d", "rcx should hold the caller's rcx"},
      {"glibc-resolve-fxsave", "/mov r[a-z0-9]+, saved_/d", "rbx should hold the caller's rbx"},
      {"glibc-resolve-fxsave", "/mov r(di|si|dx|cx|8|9|ax), saved_/d",
       "rdi should hold the caller's rdi"},
      {"glibc-resolve-xsavec", "s/and rsp, -64/and rsp, -32/",
       "`xsavec` traps unless `state` is aligned"},
      {"glibc-resolve-xsavec", "s/mov eax, 238/mov eax, 6/", "zmm0 should hold"},
      {"uftrace-fentry", "s/and rsp, -16/and rsp, -8/", "rsp is not known to be a multiple of 16"},
      {"uftrace-return", "/mov rdx, saved_rdx/d", "rdx should hold the caller's rdx"},
      {"uftrace-return", "s/mov return_address, rax/mov return_address, rbx/",
       "control should go to `destination`"},
      {"libffi-closure", R"(s/(movq xmm1, .*)1\]/\10]/)",
       "xmm1 should hold `second`, but holds `first`"},
      {"boost-jump", "/mov r13, saved_r13/d", "holds the caller's r13 in the other fiber"},
      {"efi-call", "s/^  unused_1:.*//; s/rsp, 56/rsp, 24/",
       "the callee may overwrite its home words"},
      {"efi-call", "s/mov r9, r8/mov r9, rcx/", "the callee expects the caller's r8 in r9"},
  };
  for (const Planted& fault : faults) {
    const Scratch scratch;
    if (Prepare(scratch, fault.spec)) ExpectFound(scratch, fault, "lifted.tramp", "contract.tramp");
  }
}

}  // namespace
}  // namespace trampc::testing
