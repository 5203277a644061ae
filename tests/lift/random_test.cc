// Whatever the code, `lift` gives its bytes back; and `verify` finds just what was changed in it.
#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "compiler/audit/compare/alignment.h"
#include "compiler/audit/compare/differences.h"
#include "tests/lift/assembly.h"
#include "tests/support/short_run.h"

namespace trampc::testing {
namespace {

constexpr int kLabels = 4;

// {0} is a register, {1} a place on the stack, {2} a label, {3} a multiple of 8, {4} a byte.
std::string RandomStub(std::mt19937& random) {
  const auto pick = [&](std::initializer_list<const char*> list) {
    return list.begin()[random() % list.size()];
  };
  std::string text = "push rbp; mov rbp, rsp; mov rbx, rsp; sub rsp, 64\n";
  for (int label = 0; label < kLabels; ++label) {
    for (int count = random() % 12; count > 0; --count) {
      const char* form = pick({"mov {1}, {0}",
                               "mov {0}, {1}",
                               "lea {0}, {1}",
                               "mov dword ptr {1}, 5",
                               "movzx eax, word ptr {1}",
                               "inc byte ptr {1}",
                               "movups {1}, xmm3",
                               "{{disp32}} add {0}, {1}",
                               "push {0}",
                               "pop {0}",
                               "push qword ptr {1}",
                               "pop qword ptr {1}",
                               "sub rsp, {3}",
                               "add rsp, {3}",
                               "and rsp, -16",
                               "mov rsp, {0}",
                               "mov {0}, rsp",
                               "xchg {0}, rsp",
                               "fstp tbyte ptr {1}",
                               "fxsave {1}",
                               "addsd xmm0, {1}",
                               "jne {2}",
                               "{{disp32}} jb {2}",
                               "jmp {2}",
                               "call {2}",
                               "call {0}",
                               "lea {0}, [rip + {2}]",
                               "leave",
                               "ret",
                               ".nops {3}",
                               ".byte {4}"});
      const int offset = (static_cast<int>(random() % 24) - 12) * (random() % 4 == 0 ? 1 : 8);
      const std::string place =
          fmt::format("[{} + {}]", pick({"rsp", "rsp", "rbp", "rbx"}), offset);
      const std::string reg = pick({"rax", "rbx", "rbp", "rdi", "r12"});
      const std::string target = fmt::format(".L{}", random() % kLabels);
      const size_t words = random() % 6;
      text += fmt::format(fmt::runtime(form), reg, place, target, 8 * words, random() % 256) + "\n";
    }
    text += fmt::format(".L{}:\n", label);
  }
  return text + "ret";
}

TEST_CASE("random stubs, and random bytes, lift to their own bytes") {
  std::mt19937 random(15);
  const Scratch scratch;
  for (int round = 0; round < (IsShortRun() ? 10 : 120); ++round) {
    std::string body = RandomStub(random);
    if (round % 4 == 3) {
      body = ".byte 0x90";
      for (int i = 0; i < 100; ++i) body += fmt::format(", {}", random() % 256);
    }
    INFO(body);
    Assemble(scratch, "a", body);
    scratch.Output("ld -shared a.o -o a.so");
    const std::string text = Lift(scratch, "a.so");
    CHECK_MESSAGE(!Contains(text, "It has no frame"), text);
    const std::string option = Contains(text, "needs --unchecked") ? " --unchecked" : "";
    CHECK(scratch.Output("trampc emit lifted.tramp --format hex" + option) ==
          HexOfText(scratch, "a.so") + "\n");
  }
}

TEST_CASE("code has differences if and only if its bytes do") {
  std::mt19937 random(15);
  // Short jumps abound, so that their targets are put to the test.
  const std::vector<uint8_t> alphabet = {0xeb, 0x74, 0x00, 0x01, 0x02,
                                         0xfe, 0xfc, 0x90, 0x48, 0xe8};
  for (int round = 0; round < 5000; ++round) {
    audit::MachineCode given;
    given.bytes.resize(1 + random() % 12);
    for (uint8_t& byte : given.bytes) byte = alphabet[random() % alphabet.size()];
    audit::MachineCode emitted = given;
    emitted.bytes.resize(given.bytes.size() + random() % 2, 0x90);
    emitted.bytes[random() % emitted.bytes.size()] = alphabet[random() % alphabet.size()];
    CHECK(audit::FindDifferences(given, emitted, {}).empty() == (given.bytes == emitted.bytes));
  }
}

size_t LongestCommonLength(const std::vector<uint64_t>& a, const std::vector<uint64_t>& b) {
  std::vector<std::vector<size_t>> table(a.size() + 1, std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i < a.size(); ++i) {
    for (size_t j = 0; j < b.size(); ++j)
      table[i + 1][j + 1] =
          a[i] == b[j] ? table[i][j] + 1 : std::max(table[i][j + 1], table[i + 1][j]);
  }
  return table.back().back();
}

TEST_CASE("an alignment is a longest common subsequence") {
  std::mt19937 random(15);
  for (int round = 0; round < 2000; ++round) {
    std::vector<uint64_t> a(random() % 20);
    std::vector<uint64_t> b(random() % 20);
    for (auto* list : {&a, &b}) std::ranges::generate(*list, [&] { return random() % 5; });
    const auto pairs = audit::Align(a, b);
    CHECK(pairs.size() == LongestCommonLength(a, b));
    for (size_t i = 0; i < pairs.size(); ++i) {
      CHECK(a[pairs[i].first] == b[pairs[i].second]);
      if (i > 0)
        CHECK((pairs[i - 1].first < pairs[i].first && pairs[i - 1].second < pairs[i].second));
    }
  }
}

TEST_CASE("long lists with many edits stay aligned") {
  std::mt19937 random(15);
  std::vector<uint64_t> a(200'000);
  std::ranges::generate(a, [&] { return random() % 1000; });
  std::vector<uint64_t> b = a;
  std::erase_if(b, [&](uint64_t) { return random() % 20 == 0; });
  CHECK(audit::Align(a, b).size() >= b.size() - 100);
}

}  // namespace
}  // namespace trampc::testing
