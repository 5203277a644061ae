#include "runtime/code/unwind_rules.h"

#include <dwarf.h>

#include "compiler/isa/dwarf_numbers.h"
#include "runtime/base/byte_writer.h"
#include "runtime/base/call_record.h"
#include "runtime/include/trampc/hooks.h"

namespace trampc::runtime {
namespace {

// Every number in here is below 64, and so one byte in DWARF's encoding.
class RuleWriter : public ByteWriter {
 public:
  void Add(std::initializer_list<uint64_t> numbers) {
    for (const uint64_t number : numbers) bytes.push_back(static_cast<uint8_t>(number));
  }
  void AdvanceTo(uint32_t offset) {
    if (offset != offset_) Add({DW_CFA_advance_loc | (offset - offset_)});
    offset_ = offset;
  }
  void AddExpression(const RuleWriter& expression) {
    Add({expression.size()});
    PutBytes(expression.bytes);
  }

 private:
  uint32_t offset_ = 0;
};

// libgcc knows a frame by the CFA of its callee, and aborts if that of a handler is not unique.
// This frame has no size, and after tail calls there are several such. So each says that its CFA is
// a little higher than it is: the outermost by 4, and the others by 2.
void AddCfaOfRecordedCall(RuleWriter& rules, uint64_t distance) {
  RuleWriter cfa;
  cfa.Add({DW_OP_breg7, distance + 2, DW_OP_breg3, offsetof(CallRecord, return_to), DW_OP_deref});
  // What lies at the return address, unless that is null.
  cfa.Add({DW_OP_dup, DW_OP_bra, 3, 0, DW_OP_skip, 1, 0, DW_OP_deref, DW_OP_const8u});
  cfa.Put(uint64_t{TRAMP_MARK_});
  cfa.Add({DW_OP_ne, DW_OP_lit1, DW_OP_shl, DW_OP_plus});
  rules.Add({DW_CFA_def_cfa_expression});
  rules.AddExpression(cfa);
  rules.Add({DW_CFA_val_expression, DwarfNumber(kRsp), 2, DW_OP_breg7, distance});
}

}  // namespace

std::vector<uint8_t> RulesWhileRecordHoldsCaller(std::span<const UnwindChange> changes) {
  RuleWriter rules;
  rules.Add({DW_CFA_expression, DwarfNumber(kRip), 2, DW_OP_breg3, offsetof(CallRecord, return_to),
             DW_CFA_expression, DwarfNumber(kRbx), 2, DW_OP_breg3,
             offsetof(CallRecord, callers_rbx)});
  AddCfaOfRecordedCall(rules, 8);
  for (const UnwindChange& change : changes) {
    if (change.rule != UnwindChange::Rule::kCfa) continue;
    rules.AdvanceTo(change.offset);
    AddCfaOfRecordedCall(rules, change.distance);
  }
  return std::move(rules.bytes);
}

std::vector<uint8_t> RulesOfMovedCode(std::span<const MovedRow> rows) {
  RuleWriter rules;
  for (const MovedRow& row : rows) {
    rules.AdvanceTo(row.offset);
    rules.Add({DW_CFA_def_cfa_offset, row.pushed, DW_CFA_val_expression, DwarfNumber(kRip),
               1 + sizeof row.original, DW_OP_const8u});
    rules.Put(row.original + 1);  // An unwinder looks at the byte before a return address.
  }
  return std::move(rules.bytes);
}

}  // namespace trampc::runtime
