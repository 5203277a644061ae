// Every row of the table, with each of its operand lists and widths, against GNU as.
#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <random>

#include "compiler/isa/registers.h"
#include "compiler/source/text.h"
#include "compiler/spec/suffixes.h"
#include "tests/executed/gnu_as.h"

namespace trampc::testing {
namespace {

constexpr size_t kSamplesOfAShape = 12;

struct Operand {
  Text text;
  char letter;
  bool needs_rex = false;
  bool is_high = false;
  int64_t number = 0;
};
using Operands = std::vector<Operand>;

Operands Registers(char letter, uint8_t width, bool has_high_vectors) {
  Operands all;
  for (const SizedRegister reg : NamedRegisters()) {
    const int number = NumberOf(reg.id);
    const bool is_of_kind = letter == 'r'   ? IsGeneral(reg.id) && reg.width == width
                            : letter == 'v' ? IsVector(reg.id) && reg.width == width &&
                                                  (has_high_vectors || number < 16)
                            : letter == 'k' ? IsMask(reg.id)
                            : letter == 's' ? IsX87(reg.id)
                                            : reg == SizedRegister{kRcx, 1};
    if (!is_of_kind) continue;
    const std::string name = RegisterName(reg);
    all.push_back({{name, letter == 's' ? fmt::format("st({})", number) : name},
                   letter,
                   number >= (width == 1 ? 4 : 8) || width == 8,
                   reg.is_high});
  }
  return all;
}

Operands Addresses(uint8_t width) {
  const std::vector<std::string> insides = {"rax",
                                            "rsp",
                                            "rbp",
                                            "r12",
                                            "r13",
                                            "rbx + 8",
                                            "rsi - 128",
                                            "rdi + 128",
                                            "r9 + 64",
                                            "rcx + 8128",
                                            "rdx + 2147483647",
                                            "r15 - 2147483648",
                                            "rax + rcx",
                                            "rbp + rsi * 2",
                                            "r13 + r12 * 4",
                                            "rsp + r14 * 8 - 16",
                                            "r8 + rbp * 1 + 4096",
                                            "rax * 1",
                                            "rdx * 2 + 8",
                                            "r11 * 8 - 1",
                                            "rbx + rsp",
                                            "4096",
                                            "-8"};
  const int size = width != 0 && width != kX87Width ? std::countr_zero(width) : -1;
  const std::array<std::string, 7> sizes = {"byte",    "word",    "dword",  "qword",
                                            "xmmword", "ymmword", "zmmword"};
  Operands all;
  for (const std::string& inside : insides) {
    for (const Text& segment : {Text("mem", "ds:"), Text("fs", "fs:"), Text("gs", "gs:")}) {
      const bool is_implied = segment.spec == "mem" && inside[0] == 'r';
      Text text = Text(segment.spec, is_implied ? "" : segment.gas) + "[" + inside + "]";
      if (width == kX87Width) text = Text("", "tbyte ptr ") + text;
      if (size > 3) text = Text("", sizes[size] + " ptr ") + text;
      if (size >= 0 && size <= 3)
        text = Text(sizes[size] + "(", sizes[size] + " ptr ") + text + Text(")", "");
      const bool is_extended = inside.find("r1") != std::string::npos || inside.starts_with("r8") ||
                               inside.starts_with("r9");
      all.push_back({text, 'm', is_extended});
    }
  }
  return all;
}

Operands Numbers(bool is_loaded, uint8_t own_width, uint8_t width) {
  std::vector<int64_t> numbers = {0, 1, -1, 127, 128, -128, 255};
  if (width >= 2) numbers.insert(numbers.end(), {-129, 32767, -32768, 0xff80, 0xffff});
  if (width >= 4) numbers.insert(numbers.end(), {INT32_MAX, INT32_MIN});
  if (width == 4 || (width == 8 && is_loaded)) numbers.push_back(UINT32_MAX);
  if (own_width == 1) numbers = {1, 2, 8 * width - 1};
  if (own_width == 2) numbers = {0, 8, 0xffff};
  Operands all;
  for (const int64_t number : numbers)
    all.push_back({std::to_string(number), 'i', false, false, number});
  return all;
}

class Lines {
 public:
  void AddRow(const isa::Row& row) {
    for (const std::vector<isa::OperandForm>& form : isa::FormsOf(row)) {
      const bool has_free_width = std::ranges::count(form, 0, &isa::OperandForm::width) > 0;
      for (unsigned width = 1; width <= 64; width *= 2) {
        if (has_free_width && row.widths != 0 ? (row.widths & width) != 0 : width == 8)
          AddShapes(row, form, width, {});
      }
    }
  }

  std::vector<Text> all;

 private:
  // `chosen` has the candidates for the first operands.
  void AddShapes(const isa::Row& row, const std::vector<isa::OperandForm>& form, uint8_t width,
                 std::vector<Operands> chosen) {
    if (chosen.size() == form.size()) return AddSamples(row, width, chosen);
    const isa::OperandForm& operand = form[chosen.size()];
    const uint8_t own = operand.width != 0 ? operand.width : width;
    const bool is_loaded = row.name() == "mov" && !chosen.empty() && chosen[0][0].letter == 'r';
    chosen.emplace_back();
    for (const char letter : operand.letters) {
      if (letter == 't') continue;  // jumps_test.cc has these.
      chosen.back() = letter == 'm'   ? Addresses(own)
                      : letter == 'a' ? Addresses(0)
                      : letter == 'i' ? Numbers(is_loaded, operand.width, width)
                                      : Registers(letter, own, row.has(isa::kHighVectors));
      AddShapes(row, form, width, chosen);
    }
  }

  void AddSamples(const isa::Row& row, uint8_t width, const std::vector<Operands>& candidates) {
    for (size_t sample = 0; sample < (candidates.empty() ? 2 : kSamplesOfAShape); ++sample) {
      Operands operands;
      for (const Operands& each : candidates) {
        // The first register has short forms of its own, so it comes up in every position.
        const bool takes_first = sample < 4 && (sample >> operands.size() & 1) == 0;
        operands.push_back(
            each[takes_first && each[0].letter != 'i' ? 0 : random_() % each.size()]);
      }
      if (std::ranges::any_of(operands, &Operand::is_high) &&
          std::ranges::any_of(operands, &Operand::needs_rex))
        continue;
      AddLine(row, width, operands, sample);
    }
  }

  void AddLine(const isa::Row& row, uint8_t width, const Operands& operands, size_t sample) {
    const std::vector<std::string_view> names = Split(row.names, ' ');
    const std::string name(names[sample % names.size()]);
    Text rest = "";
    std::string letters;
    for (const Operand& operand : operands) {
      rest = rest + (letters.empty() ? " " : ", ") + operand.text;
      letters += operand.letter;
    }
    const bool has_memory = letters.find('m') != std::string::npos;
    // The one case in which GNU as does not pick the shortest.
    const bool is_widened =
        name == "mov" && letters == "ri" && width == 8 && operands[1].number >= 0;
    const char* const suffix = !is_widened                      ? ""
                               : operands[1].number > INT32_MAX ? ".imm64"
                                                                : ".simm32";
    all.push_back(Text(name + suffix, name) + rest);

    const auto add_suffixed = [&](const std::string& wanted) {
      if (FindSuffix(row, wanted) != nullptr)
        all.push_back(Text(name + "." + wanted, "{" + wanted + "} " + name) + rest);
    };
    if (has_memory && sample % 6 == 5) add_suffixed("disp32");
    if (letters == "rr" || letters == "vv" || letters == "vvv") {
      if (sample % 2 == 1) add_suffixed(sample % 4 == 1 ? "load" : "store");
    }
    if (sample % 2 == 0) add_suffixed("evex");
    if (row.has(isa::kLockable) && letters[0] == 'm' && sample % 3 == 0)
      all.push_back("lock " + name + rest);
    if (row.has(isa::kRepeatable)) all.emplace_back("rep " + name);
  }

  std::mt19937 random_;
};

TEST_CASE("every row agrees with GNU as") {
  if (!HasGnuAs()) return;
  Lines lines;
  for (const isa::Row& row : isa::Rows()) lines.AddRow(row);
  CHECK(lines.all.size() > 10000);
  CheckAgainstGnuAs(lines.all);
}

TEST_CASE("the language's own spellings agree with GNU as") {
  if (!HasGnuAs()) return;
  CheckAgainstGnuAs({
      {"mov xmm9, mem[rax]", "movups xmm9, [rax]"},
      {"mov mem[rax], ymm1", "vmovups [rax], ymm1"},
      {"mov zmm31, mem[rax + 64]", "vmovups zmm31, [rax + 64]"},
      {"mov xmm16, mem[rax]", "vmovups xmm16, [rax]"},
      {"mov qword(xmm1), mem[rax]", "movq xmm1, [rax]"},
      {"mov al, mem[rax]", "mov al, [rax]"},
      {"inc mem[rax]", "inc qword ptr [rax]"},
      {"imul mem[rax]", "imul qword ptr [rax]"},
      {"shl mem[rax], cl", "shl qword ptr [rax], cl"},
      {"sete mem[rax]", "sete [rax]"},
      {"movzx ax, mem[rax]", "movzx ax, byte ptr [rax]"},
      {"mov byte(rsi), byte(ah == ah ? r9 : rax)", "mov sil, r9b"},
      {"mov rax, mem[8 + 4 * rcx + rbx]", "mov rax, [rbx + rcx * 4 + 8]"},
      {"call qword(mem[rax])", "call [rax]"},
      {"and rax, 0xfffffffffffffff0", "and rax, -16"},
      {"mov rax, 0x100000000", "mov rax, 0x100000000"},
      {"mov.imm64 r9, 1", "movabs r9, 1"},
      {"mov.disp64 ax, mem[0x1122334455667788]", "movabs ax, [0x1122334455667788]"},
      {"mov.disp64 fs[0x1122334455667788], rax", "movabs fs:[0x1122334455667788], rax"},
      {"add.imm32 rcx, 1", ".byte 0x48, 0x81, 0xc1, 1, 0, 0, 0"},
      {"cmp.imm32 eax, 1", ".byte 0x3d, 1, 0, 0, 0"},
      {"push.imm32 1", ".byte 0x68, 1, 0, 0, 0"},
      "vmovaps xmm1, xmm8",
      "vmovdqu ymm1, ymm9",
      "vmovq xmm1, xmm8",
      "vmovsd xmm1, xmm2, xmm8",
  });
}

}  // namespace
}  // namespace trampc::testing
