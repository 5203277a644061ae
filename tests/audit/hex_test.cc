// Code that is copied from a debugger, with few addresses or none.
#include <fmt/format.h>

#include "tests/audit/audits.h"

namespace trampc::testing {
namespace {

using nlohmann::json;

const std::string kCase =
    "linux-7.0 --signature 'int f(struct { char c; })' --hooks fmod_ret,fsession+cookie+ip --hex ";

std::string CapturedHex(const Scratch& scratch) {
  return json::parse(
      scratch.Output("grep shape59-fmod_ret+fsession $ROOT/tests/golden/7.0.13.jsonl"))["bytes"];
}

// `line` gets the address of each line, and `byte` the two digits of each byte.
std::string Dump(const std::string& hex, std::string_view line, std::string_view byte,
                 std::string_view end = "\n") {
  std::string text;
  for (size_t at = 0; at < hex.size(); at += 2) {
    if (at % 16 == 0)
      text.append(at != 0 ? end : "")
          .append(fmt::format(fmt::runtime(line), 0xffffffffc0323000 + at / 2));
    text += fmt::format(fmt::runtime(byte), hex.substr(at, 2));
  }
  return text.append(end);
}

TEST_CASE("each usual form of a dump is read") {
  const Scratch scratch;
  const std::string hex = CapturedHex(scratch);
  std::string upper = hex;
  std::ranges::transform(hex, upper.begin(), [](unsigned char c) { return std::toupper(c); });
  for (const std::string& dump :
       {hex, Dump(hex, "{:#x} <bpf_trampoline_1+8>:", "\t0x{}"),
        Dump(hex, "Dec 31 kernel: Code:", " {}"),
        "(gdb) x/9bx $pc\n" + Dump(hex, "  {:x}:\t", "{} ", "\tmov %fs:0x28,%rax\n"),
        Dump(hex, "{:x}", " {}"), Dump(hex, "  ", "0x{}, ", " // détail\n"),
        Dump(hex, "\"", "\\x{}", "\"\n"),
        "\xef\xbb\xbf" + Dump(upper, "{:#X}:", " {}", "\r\n\r\n")}) {
    CAPTURE(dump);
    scratch.Write("dump", dump);
    const json audit = AuditOne(scratch, kCase + "dump");
    ExpectVerdict(audit, "kept");
    CHECK(Contains(audit["assumptions"].dump(), "the code has the right addresses for"));
  }
}

TEST_CASE("an address that is taken from the code must be the same each time") {
  const Scratch scratch;
  std::string hex = CapturedHex(scratch);
  hex.replace(hex.rfind("48bf00507182"), 12, "48bf08507182");
  scratch.Write("dump", hex);
  ExpectVerdict(AuditOne(scratch, kCase + "dump"), "broken",
                "expects `addresses.tramp_image` in rdi");
}

TEST_CASE("a dump that stops short is not called broken") {
  const Scratch scratch;
  for (const size_t bytes : {32, 36}) {
    scratch.Write("dump", CapturedHex(scratch).substr(0, 2 * bytes));
    const json audit = AuditOne(scratch, kCase + "dump");
    ExpectVerdict(audit, "unknown");
    CHECK(Contains(audit.dump(), "a dump that seems to stop short"));
  }
}

TEST_CASE("an address that is given is not taken from the code") {
  const Scratch scratch;
  scratch.Write("dump", CapturedHex(scratch));
  ExpectVerdict(AuditOne(scratch, kCase + "dump --set tramp_image=0xffff88a382715000"), "kept");
  ExpectVerdict(AuditOne(scratch, kCase + "dump --set tramp_image=0xffff88a382715008"), "broken",
                "expects 0xffff88a382715008 in rdi");
}

}  // namespace
}  // namespace trampc::testing
