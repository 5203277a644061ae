// Unwind rules -> the bytes of DWARF.
#include <dwarf.h>

#include "backend_x86/unwind.h"
#include "compiler/isa/dwarf_numbers.h"

namespace trampc {
namespace {

void AppendUleb(std::vector<uint8_t>& out, uint64_t number) {
  for (; number >= 0x80; number >>= 7) out.push_back(number | 0x80);
  out.push_back(number);
}

void AppendAdvance(std::vector<uint8_t>& out, uint32_t distance) {
  if (distance == 0) return;
  if (distance < 0x40) return out.push_back(DW_CFA_advance_loc | distance);
  const int width = distance <= UINT8_MAX ? 1 : distance <= UINT16_MAX ? 2 : 4;
  out.push_back(width == 1   ? DW_CFA_advance_loc1
                : width == 2 ? DW_CFA_advance_loc2
                             : DW_CFA_advance_loc4);
  for (int i = 0; i < width; ++i) out.push_back(distance >> (8 * i));
}

// An expression that begins with rsp plus a number that is not negative.
void AppendExpression(std::vector<uint8_t>& out, const UnwindChange& change) {
  std::vector<uint8_t> expression = {DW_OP_breg7};
  AppendUleb(expression, change.from_rsp);
  // The number is read with a sign.
  if ((expression.back() & 0x40) != 0) {
    expression.back() |= 0x80;
    expression.push_back(0);
  }
  if (change.rule == UnwindChange::Rule::kCfaInMemory) {
    expression.insert(expression.end(), {DW_OP_deref, DW_OP_plus_uconst});
    AppendUleb(expression, change.distance);
  }
  AppendUleb(out, expression.size());
  out.insert(out.end(), expression.begin(), expression.end());
}

}  // namespace

std::vector<uint8_t> CallFrameInstructions(std::span<const UnwindChange> changes) {
  using Rule = UnwindChange::Rule;
  std::vector<uint8_t> out;
  uint32_t offset = 0;
  for (const UnwindChange& change : changes) {
    AppendAdvance(out, change.offset - offset);
    offset = change.offset;
    const uint8_t reg = DwarfNumber(change.reg);
    switch (change.rule) {
      case Rule::kCfa:
        out.insert(out.end(), {DW_CFA_def_cfa, reg});
        AppendUleb(out, change.distance);
        break;
      case Rule::kSaved:
        out.push_back(DW_CFA_offset | reg);
        AppendUleb(out, change.distance / 8);
        break;
      case Rule::kCfaInMemory:
        out.push_back(DW_CFA_def_cfa_expression);
        AppendExpression(out, change);
        break;
      case Rule::kSavedNearRsp:
        out.insert(out.end(), {DW_CFA_expression, reg});
        AppendExpression(out, change);
        break;
      case Rule::kInPlace: out.push_back(DW_CFA_restore | reg); break;
      case Rule::kLost: out.insert(out.end(), {DW_CFA_undefined, reg}); break;
    }
  }
  return out;
}

}  // namespace trampc
