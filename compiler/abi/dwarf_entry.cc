#include "compiler/abi/dwarf_entry.h"

#include <algorithm>
#include <array>
#include <string>

#include "compiler/abi/classify.h"
#include "compiler/source/text.h"

namespace trampc::c_abi {
namespace {

// DWARF's numbers for rdi, rsi, rdx, rcx, r8 and r9, and for xmm0.
constexpr std::array kIntegerRegisters = {5, 4, 1, 2, 8, 9};
constexpr int kFirstSse = 17;
constexpr int kSseRegisters = 8;

// The registers of each argument; none for one on the stack.
std::vector<std::vector<int>> ExpectedRegisters(const Signature& signature) {
  size_t integers = std::ranges::count(signature.result.classes, AbiClass::kMemory);
  int sse = 0;
  std::vector<std::vector<int>> expected;
  for (const AbiValue& arg : signature.args) {
    std::vector<int>& registers = expected.emplace_back();
    if (integers + std::ranges::count(arg.classes, AbiClass::kInteger) > kIntegerRegisters.size() ||
        sse + std::ranges::count(arg.classes, AbiClass::kSse) > kSseRegisters) {
      continue;
    }
    for (const AbiClass c : arg.classes) {
      if (c == AbiClass::kInteger) registers.push_back(kIntegerRegisters[integers++]);
      if (c == AbiClass::kSse) registers.push_back(kFirstSse + sse++);
    }
  }
  return expected;
}

struct Whereabouts {
  bool known = false;
  std::vector<int> registers;  // The argument registers that the location mentions.
  bool in_callers_frame = false;
};

Whereabouts Locate(const FunctionEntry& entry, const std::optional<Die>& parameter) {
  const auto expression = [&](const Die& die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Op* ops = nullptr;
    size_t count = 0;
    if (dwarf_getlocation_addr(dwarf_attr(die.raw(), name, &attribute), entry.address, &ops, &count,
                               1) != 1) {
      count = 0;
    }
    return std::vector<Dwarf_Op>(ops, ops + count);
  };
  Whereabouts where;
  if (!parameter) return where;
  const auto base = expression(entry.function, DW_AT_frame_base);
  const bool base_is_cfa = !base.empty() && base[0].atom == DW_OP_call_frame_cfa;
  for (const Dwarf_Op& op : expression(*parameter, DW_AT_location)) {
    where.known = true;
    int number = -1;
    if (op.atom >= DW_OP_reg0 && op.atom <= DW_OP_reg31) number = op.atom - DW_OP_reg0;
    if (op.atom >= DW_OP_breg0 && op.atom <= DW_OP_breg31 && op.number == 0) {
      number = op.atom - DW_OP_breg0;
    }
    if (std::ranges::count(kIntegerRegisters, number) != 0 ||
        (number >= kFirstSse && number < kFirstSse + kSseRegisters)) {
      where.registers.push_back(number);
    }
    where.in_callers_frame |=
        base_is_cfa && op.atom == DW_OP_fbreg && static_cast<int64_t>(op.number) >= 0;
  }
  return where;
}

// Without AVX, a vector of more than 16 bytes goes in memory, and its type looks the same.
void ConfirmWideVectors(const Die& function, const Signature& signature, size_t widest_seen) {
  const std::string_view producer = function.Unit().Text(DW_AT_producer);
  if (producer.find(" -mavx") != std::string_view::npos) widest_seen = std::max(widest_seen, 4UL);
  if (producer.find(" -mavx512") != std::string_view::npos) widest_seen = 8;
  const auto confirm = [&](const AbiValue& value) {
    if (value.classes.size() <= widest_seen) return;
    throw Refusal("the file does not show that it was built to pass `" + Clip(value.c_type) +
                  "` in an AVX register");
  };
  confirm(signature.result);
  std::ranges::for_each(signature.args, confirm);
}

}  // namespace

void ConfirmEntry(const FunctionEntry& entry, const Signature& signature) {
  const auto expected = ExpectedRegisters(signature);
  size_t widest_seen = 2;
  for (size_t i = 0; i < entry.parameters.size(); ++i) {
    const AbiValue& arg = signature.args[i];
    const std::string which =
        "parameter " + (arg.name.empty() ? std::to_string(i + 1) : "`" + Clip(arg.name) + "`");
    const Whereabouts where = Locate(entry, entry.parameters[i]);
    const bool strays = std::ranges::any_of(
        where.registers, [&](int number) { return std::ranges::count(expected[i], number) == 0; });
    if (strays || (where.in_callers_frame && !expected[i].empty())) {
      throw OtherConvention(which + " does not arrive where the System V ABI puts it");
    }
    if (entry.needs_proof && (!where.known || where.registers.size() < expected[i].size())) {
      throw Refusal("it is static and optimised, and clang may have removed or changed " + which);
    }
    if (!where.registers.empty()) widest_seen = std::max(widest_seen, arg.classes.size());
  }
  // A dropped result leaves rubbish in a register, which is harmless. These two would not be.
  const auto& result = signature.result.classes;
  const bool pointer_confirmed = std::ranges::any_of(expected, [](const auto& registers) {
    return !registers.empty() && registers[0] < kFirstSse;
  });
  if (entry.needs_proof && !result.empty() &&
      (result[0] == AbiClass::kX87 || result[0] == AbiClass::kComplexX87 ||
       (result[0] == AbiClass::kMemory && !pointer_confirmed))) {
    throw Refusal("it is static and optimised, and clang may have removed its result");
  }
  ConfirmWideVectors(entry.function, signature, widest_seen);
}

}  // namespace trampc::c_abi
