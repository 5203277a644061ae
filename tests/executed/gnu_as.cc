#include "tests/executed/gnu_as.h"

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "tests/support/shell.h"

namespace trampc::testing {
namespace {

constexpr size_t kPiecesPerSpec = 4000;
constexpr int kMostReported = 20;
constexpr std::string_view kSeparator = "\xf1\xf4\xf1\xf4";

std::vector<std::string> HexOfPieces(const std::string& bytes) {
  std::vector<std::string> pieces;
  for (size_t at = 0, end = 0; (end = bytes.find(kSeparator, at)) != std::string::npos;
       at = end + kSeparator.size()) {
    const std::span piece(reinterpret_cast<const uint8_t*>(&bytes[at]), end - at);
    pieces.push_back(fmt::format("{:02x}", fmt::join(piece, " ")));
  }
  return pieces;
}

void CheckBatch(std::span<const Text> pieces, int& reported) {
  // Nothing after the `ret` is reached, so it needs no unwind rules.
  const Text separator("\nbytes \"f1f4f1f4\"\n", "\n.byte 0xf1, 0xf4, 0xf1, 0xf4\n");
  Text code = Text("block main {\n", ".intel_syntax noprefix\n") + "ret" + separator;
  for (const Text& piece : pieces) {
    code.spec += piece.spec + separator.spec;
    code.gas += piece.gas + separator.gas;
  }
  const Scratch scratch;
  scratch.Write("a.tramp", code.spec + "}\n");
  scratch.Write("theirs.s", code.gas);
  scratch.Output(R"(
    trampc emit a.tramp --unchecked --format bin -o ours
    trampc emit a.tramp --unchecked --format asm --symbol f -o printed.s
    for name in theirs printed; do
      as $name.s -o $name.o
      objcopy -O binary -j .text $name.o $name
    done)");
  const std::vector<std::string> ours = HexOfPieces(scratch.Read("ours"));
  REQUIRE(ours.size() == pieces.size() + 1);
  for (const std::string name : {"theirs", "printed"}) {
    const std::vector<std::string> other = HexOfPieces(scratch.Read(name));
    REQUIRE(other.size() == ours.size());
    for (size_t i = 1; i < ours.size(); ++i) {
      if (ours[i] != other[i] && ++reported <= kMostReported)
        FAIL_CHECK(fmt::format("{}: ours {}, {} {}", pieces[i - 1].spec, ours[i], name, other[i]));
    }
  }
}

}  // namespace

bool HasGnuAs() {
  if (Scratch().Run("as --version | grep GNU && command -v objcopy").status == 0) return true;
  MESSAGE("SKIPPED: GNU as is missing");
  return false;
}

void CheckAgainstGnuAs(const std::vector<Text>& pieces) {
  int reported = 0;
  for (size_t first = 0; first < pieces.size(); first += kPiecesPerSpec)
    CheckBatch(std::span(pieces).subspan(first, std::min(kPiecesPerSpec, pieces.size() - first)),
               reported);
}

}  // namespace trampc::testing
