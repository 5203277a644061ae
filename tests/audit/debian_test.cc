// Debian's stubs that a bundled contract fits. tests/stubs runs XRay's, to confirm what is found
// here.
#include "tests/audit/audits.h"
#include "tests/lift/installed.h"

namespace trampc::testing {
namespace {

std::optional<FoundStub> Find(const std::string& name) {
  return FindInstalled(Scratch(), *std::ranges::find(kInstalledStubs, name, &InstalledStub::name));
}

nlohmann::json AuditFound(const std::string& contract, const FoundStub& stub) {
  return AuditOne(Scratch(),
                  fmt::format("{} --binary {} --symbol {}", contract, stub.file, stub.symbol));
}

TEST_CASE("XRay loses wide vectors and `long double`, and nothing else") {
  const std::optional<FoundStub> entry = Find("xray-entry");
  const std::optional<FoundStub> exit = Find("xray-exit");
  if (!entry || !exit) return;
  CHECK(Unsafe(AuditFound("entry-stub", *entry)) == "void f(__m256);void f(__m512);");
  CHECK(Unsafe(AuditFound("exit-stub", *exit)) ==
        "long double f(void);_Complex long double f(void);__m256 f(void);__m512 f(void);");
}

TEST_CASE("glibc's __fentry__ saves no vector register, and need not, as its callee's code shows") {
  if (const std::optional<FoundStub> stub = Find("glibc-fentry"))
    ExpectVerdict(AuditFound("entry-stub", *stub), "kept");
}

TEST_CASE("glibc's _mcount relies on its caller's prologue, which the contract does not promise") {
  if (const std::optional<FoundStub> stub = Find("glibc-mcount"))
    ExpectVerdict(AuditFound("entry-stub", *stub), "unknown",
                  "it is not known where [rbp+8] points");
}

TEST_CASE("uftrace's __fentry__ loses a `double`, and cannot be unwound through; both are real") {
  const std::optional<FoundStub> stub = Find("uftrace-fentry");
  if (!stub) return;
  const Scratch scratch;
  if (scratch.Output("uftrace --version").find("v0.13 ") == std::string::npos) {
    MESSAGE("skipped, as this is not uftrace 0.13");
    return;
  }
  const nlohmann::json audit = AuditFound("entry-stub", *stub);
  CHECK(Unsafe(audit) ==
        "void f(double);void f(__m128);void f(__m256);void f(__m512);void f(const char*, ...);");
  ExpectVerdict(audit, "broken", "through a register that the callee may change");

  scratch.Output("gcc -O1 -pg -mfentry -rdynamic $ROOT/tests/audit/programs/uftrace.c");
  CHECK(scratch.Output("./a.out; ./a.out walk") == "3 3\n3 3\n");
  CHECK(scratch.Output("uftrace record --no-libcall ./a.out") == "3 0\n");
  CHECK(
      Contains(scratch.Run("uftrace record --no-libcall ./a.out walk").err, "Segmentation fault"));
}

}  // namespace
}  // namespace trampc::testing
