// Other people's stubs, read from the installed packages. gdb says what their bytes are.
#include <fmt/format.h>

#include "tests/lift/assembly.h"
#include "tests/lift/installed.h"

namespace trampc::testing {
namespace {

// From the symbol to its end or, if `to_return`, to the first `ret`.
std::string HexByGdb(const Scratch& scratch, const std::string& file, const std::string& symbol,
                     bool to_return = false) {
  return scratch.Output(fmt::format(
      "gdb -nx -batch -iex 'set debuginfod enabled off' -ex 'disassemble /r {}{}' {} | "
      "awk -F '\\t' 'NF > 2 {{ printf \"%s\", $2 }} {} && $3 ~ /^ret/ {{ exit }}' | tr -d ' '",
      symbol, to_return ? ",+512" : "", file, to_return ? 1 : 0));
}

TEST_CASE("Debian's stubs lift to named slots, and emit their own bytes") {
  for (const InstalledStub& stub : kInstalledStubs) {
    INFO(stub.name);
    const Scratch scratch;
    const std::optional<FoundStub> found = FindInstalled(scratch, stub);
    if (!found) continue;
    if (!stub.member.empty()) scratch.Output(fmt::format("ar x {} {}", found->file, stub.member));
    const std::string hex = HexByGdb(scratch, stub.member.empty() ? found->file : stub.member,
                                     found->symbol, stub.follows_symbol);
    const std::string text = Lift(scratch, found->file, found->symbol);
    INFO(text);
    CHECK(hex.size() > 40);
    CHECK(EmittedHex(scratch) == hex);
    CHECK_FALSE(Contains(text, "bytes \""));
    CHECK_FALSE(Contains(text, "mem[rsp"));
    CHECK_FALSE(Contains(text, "waive"));
    CHECK(Contains(text, " " + stub.slot + ": "));
  }
}

}  // namespace
}  // namespace trampc::testing
