// `verify` against a binary. tests/files/cli/fail_verify.test has its text for cases.
#include <nlohmann/json.hpp>

#include "tests/lift/assembly.h"

namespace trampc::testing {
namespace {

// The kind of each difference, and the spec's line.
std::string Differences(const Scratch& scratch, const std::string& file,
                        const std::string& options = "") {
  const Outcome outcome = scratch.Run(
      "trampc verify a.tramp --format json --symbol stub --binary " + file + " " + options);
  REQUIRE_MESSAGE(!outcome.out.empty(), outcome.err);
  const nlohmann::json verdict = nlohmann::json::parse(outcome.out);
  CHECK(verdict["match"] == verdict["differences"].empty());
  CHECK(outcome.status == (verdict["match"] ? 0 : 1));
  std::string kinds;
  for (const nlohmann::json& difference : verdict["differences"])
    kinds.append(difference["kind"]).append(":").append(difference["line"].dump()).append(" ");
  return kinds;
}

TEST_CASE("each difference is found once, and moves nothing after it") {
  const Scratch scratch;
  scratch.Write("a.tramp", R"(input hook: address; input counter: address
    block main {
      top: ; je done
      mov eax, 1
      cld
      call hook
      add.imm32 rcx, 1
      inc mem[rip + counter]
      jb top
      ja done
      lea rax, mem[rip + done]
      done: ; ret
    })");
  Assemble(
      scratch, "a",
      R"(1: je 2f; mov eax, 2; call hook; 3: add rcx, 1; inc qword ptr [rip + counter]; stc; jb 1b
    ja 3b; lea rax, [rip + 2f]; 2: ret)",
      ".data; .globl counter; .hidden counter; counter: .quad 0");
  scratch.Output("ld -shared a.o -o a.so");
  for (const char* file : {"a.o", "a.so"})
    CHECK(Differences(scratch, file) ==
          "changed:4 only_in_spec:5 encoding:7 only_in_binary:9 target:10 ");
  CheckHasAll(scratch.Run("trampc verify a.tramp --binary a.o --symbol stub").out,
              {"a.o: mismatch: stub\n", "  the binary has  0002  b8 02 00 00 00 ",
               "  the spec emits  0002  b8 01 00 00 00 ", "only the encoding differs",
               "0 of 1 cases match a\n"});
}

TEST_CASE("relocations are compared by symbol, addend and kind") {
  const Scratch scratch;
  scratch.Write("a.tramp", "input hook: address\nblock main { mov rax, mem[rip + hook] }");
  const auto against = [&](const std::string& operand, const std::string& options = "") {
    Assemble(scratch, "a", "mov rax, [rip + " + operand + "]");
    return Differences(scratch, "a.o", options);
  };
  CHECK(against("hook").empty());
  CHECK(against("other") == "target:2 ");
  CHECK(against("other", "--set hook=other").empty());
  CHECK(against("hook + 8") == "target:2 ");
  CHECK(against("hook@gotpcrel") == "changed:2 ");
  CHECK(against("0") == "target:2 ");
}

TEST_CASE("a spec matches what the linker made of its object") {
  const Scratch scratch;
  scratch.Write("a.tramp", R"(input hook: address; input counter: address
    block main { push rax; call hook; call.got hook; mov.got r9, counter; pop rax; jmp.got hook })");
  scratch.Output(R"(trampc emit a.tramp --unchecked --format object --symbol stub -o a.o
    echo '.globl hook, counter; hook: ret; .data; counter: .quad 0' | as -o rest.o
    ld -shared a.o -o imports.so; ld -shared a.o rest.o -o exports.so
    ld -pie -e stub a.o rest.o -o pie; ld -e stub a.o rest.o -o fixed)");
  for (const std::string file : {"a.o", "imports.so", "exports.so", "pie", "fixed"})
    CHECK_MESSAGE(Differences(scratch, file).empty(), file);
}

TEST_CASE("an address that neither the case nor the file gives is reported") {
  const Scratch scratch;
  scratch.Write("a.tramp", "input hook: address\nblock main { call hook; ret }");
  Assemble(scratch, "a", "call hook; ret", "hook: ret");
  scratch.Output("ld -shared -s -Ttext=0x2000 a.o -o a.so; printf '{}\\n{}\\n' >two");
  const Outcome outcome = scratch.Run("trampc verify a.tramp --binary a.so --symbol stub");
  CHECK(outcome.status == 1);
  CHECK(outcome.out.empty());
  CHECK(Contains(outcome.err, ": hook [missing-address]"));
  CHECK(Differences(scratch, "a.so", "--set hook=0x2006").empty());
  CHECK(Differences(scratch, "a.so", "--set hook=0x2007") == "target:2 ");
  CHECK(scratch.Run("trampc verify a.tramp --binary a.o --symbol stub --cases two").status == 2);
  CHECK(scratch.Run("trampc verify --binary a.o --symbol stub").status == 2);
}

}  // namespace
}  // namespace trampc::testing
