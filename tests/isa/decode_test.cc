#include "compiler/isa/decode.h"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <thread>

#include "tests/isa/operand_text.h"
#include "tests/isa/zydis_encoder.h"

namespace trampc::testing {
namespace {

std::string DecodedText(std::span<const uint8_t> bytes) {
  const isa::Decoded& decoded = isa::Decode(bytes);
  if (decoded.length == 0) return "no instruction";
  if (decoded.row == nullptr) return "no row";
  const std::string operands = OperandsText(std::span(decoded.operands).first(decoded.count));
  return fmt::format("{}{}{}{}", decoded.repeats ? "rep " : "", decoded.row->name(),
                     operands.empty() ? "" : " ", operands);
}

void CheckFields(const Bytes& bytes, const isa::Decoded& decoded) {
  for (const isa::Operand& operand : std::span(decoded.operands).first(decoded.count)) {
    REQUIRE(operand.field + operand.field_size <= decoded.length);
    // EVEX scales a displacement of one byte.
    if (operand.is_memory() && operand.field_size == 1 && bytes[0] == 0x62) continue;
    CHECK(std::memcmp(bytes.data() + operand.field, &operand.number, operand.field_size) == 0);
    // Only the count of a shift by one has no bytes.
    if (operand.field_size == 0)
      CHECK(operand.number == (operand.kind == isa::Operand::Kind::kNumber));
  }
}

TEST_CASE("every shape of every row is decoded to itself") {
  Random random(2);
  for (const isa::Row& row : isa::Rows()) {
    for (const Shape& shape : ShapesOf(row)) {
      for (int round = 0; round < 30; ++round) {
        const Sample sample = RandomSample(shape, random, true);
        const Bytes bytes = EncodeByZydis(sample);
        INFO(Describe(shape), ": ", Disassembled(bytes));
        const isa::Decoded decoded = isa::Decode(bytes);
        const std::string expected = OperandsText(sample.operands);
        std::vector operands(decoded.operands.begin(), decoded.operands.begin() + decoded.count);
        if (row.operation == isa::Operation::kExchange) {
          if (expected == "rax, rax" || expected == "ax, ax") continue;  // These are `nop`.
          if (OperandsText(operands) != expected) std::ranges::reverse(operands);
        }
        REQUIRE(decoded.row == &row);
        CHECK(decoded.length == bytes.size());
        CHECK(decoded.repeats == sample.repeats);
        CHECK(OperandsText(operands) == expected);
        CheckFields(bytes, decoded);
      }
    }
  }
}

TEST_CASE("other encodings of a row are decoded to it") {
  const std::map<std::string, std::string> expected = {
      {"6690", "nop"},
      {"662e0f1f840000000000", "nop"},
      {"0f1820", "nop"},
      {"87c0", "xchg eax, eax"},
      {"4190", "xchg r8d, eax"},
      {"f3c3", "ret"},
      {"f2c3", "ret"},
      {"c2ffff", "ret 65535:8"},
      {"f2e900000000", "jmp .+0"},
      {"3effe0", "jmp rax"},
      {"2e74fe", "je .-2"},
      {"666648e805000000", "call .+5"},
      {"48d1e0", "shl rax, 1:8"},
      {"c1f0ff", "shl eax, 255:4"},
      {"6aff", "push -1:8"},
      {"666aff", "push -1:2"},
      {"b8ffffffff", "mov eax, -1:4"},
      {"48a11000000000000080", "mov rax, [-9223372036854775792]:8"},
      {"64488b042528000000", "mov rax, fs:[+40]:8"},
      {"65488b05f0ffffff", "mov rax, gs:[rip-16]:8"},
      {"64488d00", "lea rax, [rax+0]:0"},
      {"368b00", "mov eax, [rax+0]:4"},
      {"678b0488", "mov eax, short [rax+rcx*4+0]:4"},
      {"2ea4", "movsb"},
      {"f2f348a5", "rep movsq"},
      {"660fd6c1", "movq xmm1, xmm0"},
      {"62f17c08104001", "vmovups xmm0, [rax+16]:16"},
  };
  for (const auto& entry : expected) {
    CHECK_MESSAGE(DecodedText(FromHex(entry.first)) == entry.second, entry.first);
  }
}

TEST_CASE("what only shares a row's mnemonic has no row") {
  const std::map<std::string, std::vector<std::string>> by_reason = {
      {"MMX", {"0f6fc1", "0f6ec0", "480f7ec0", "0fefc0", "0f7f00"}},
      {"segment register", {"8ee0", "8cd8", "0fa0", "0fa9"}},
      {"control or debug register", {"0f20c0", "0f22d8", "0f21c0"}},
      {"far", {"ff18", "48ff18", "ff28", "48ff28", "cb", "48cb", "ca0800"}},
      {"masked", {"62f17c4910c1", "62f17c491100", "62f17cc910c1", "62f17e0910c1"}},
      {"broadcast", {"62f17d58ef00"}},
      {"the string movsd", {"a5", "f3a5"}},
      {"a bit anywhere in memory", {"0fa300", "480fab00", "0fb300", "f00fbb00"}},
      {"16 bits",
       {"669c", "669d", "66c9", "66c3", "4866c3", "66ffd0", "66ffe0", "66eb00", "667400",
        "66e800000000", "660fc8", "660fb7c0", "6663c0"}},
      {"movsxd that does not widen", {"63c0"}},
      {"pause or xchg, by the processor", {"f34190"}},
      {"a stray repeat", {"f2a4", "f3f2aa", "f301c0", "f28900", "f3e900000000", "f20fbcc0"}},
      {"a string at other addresses", {"64a4", "6548a5", "67a4", "67f3aa"}},
      {"a float or a double", {"d900", "dd00", "d918", "dd18"}},
      {"no such mnemonic", {"0fa2", "0f05", "0f1808", "e2fe", "c8000000"}},
  };
  for (const auto& entry : by_reason) {
    for (const std::string& hex : entry.second) {
      INFO(entry.first, ": ", hex);
      CHECK(DecodedText(FromHex(hex)) == "no row");
      CHECK(isa::Decode(FromHex(hex)).length == hex.size() / 2);
    }
  }
}

TEST_CASE("bytes that are cut short or mean nothing are no instruction") {
  for (const char* hex : {"", "48", "488b", "e8000000", "06", "f001c0", "f090", "62f17808280000",
                          "66666666666666666666666666666690"}) {
    CHECK_MESSAGE(DecodedText(FromHex(hex)) == "no instruction", std::string(hex));
  }
}

TEST_CASE("the cache tells apart instructions that differ in any one byte, or in length") {
  for (size_t length = 1; length <= isa::kLongestInstruction; ++length) {
    Bytes nop(length, 0x66);
    nop.back() = 0x90;
    for (size_t changed = 0; changed < length; ++changed) {
      CHECK(isa::Decode(nop).length == length);
      Bytes other = nop;
      other[changed] = changed + 1 < length ? 0x90 : 0x66;
      CHECK(isa::Decode(other).length == (changed + 1 < length ? changed + 1 : 0));
    }
  }
}

TEST_CASE("an answer outlasts another thread's calls") {
  const isa::Decoded& mine = isa::Decode(FromHex("c3"));
  std::thread([] {
    Random random(3);
    Bytes bytes(4);
    for (int round = 0; round < 50000; ++round) {
      random.Fill(bytes);
      isa::Decode(bytes);
    }
  }).join();
  CHECK(mine.row == isa::FindRow("ret"));
}

TEST_CASE("random bytes decode the same alone as with others after them") {
  Random random(4);
  int with_row = 0;
  for (int round = 0; round < 100000; ++round) {
    Bytes bytes(random.Between(1, 20));
    random.Fill(bytes);
    if (random.OneIn(2)) bytes[0] = random.Pick({0x0f, 0x48, 0x62, 0x66, 0xc4, 0xc5, 0xf2, 0xf3});
    INFO(ToHex(bytes));
    const isa::Decoded decoded = isa::Decode(bytes);
    REQUIRE(decoded.length <= bytes.size());
    REQUIRE(isa::FootprintOf(bytes).mnemonic.empty() == (decoded.length == 0));
    const Bytes alone(bytes.begin(), bytes.begin() + decoded.length);
    REQUIRE(DecodedText(alone) == DecodedText(bytes));
    with_row += decoded.row != nullptr;
  }
  CHECK(with_row > 10000);
}

}  // namespace
}  // namespace trampc::testing
