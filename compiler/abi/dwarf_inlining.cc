#include "compiler/abi/dwarf_inlining.h"

namespace trampc::c_abi {

void Inlining::Note(const Die& function, bool has_code) {
  if (!has_code) return;
  with_code_.insert(function.Origin().identity());
  // Under -flto, gcc describes the source before it inlines anything, so only the callers tell.
  if (function.Unit().Text(DW_AT_producer).starts_with("GNU GIMPLE")) NoteCallsIn(function);
}

void Inlining::NoteCallsIn(const Die& scope) {
  for (std::vector<Die> waiting = {scope}; !waiting.empty();) {
    const std::vector<Die> children = waiting.back().Children();
    waiting.pop_back();
    for (const Die& child : children) {
      const bool is_call = child.Tag() == DW_TAG_inlined_subroutine;
      if (is_call) inlined_at_link_time_.insert(child.Origin().identity());
      if (is_call || child.Tag() == DW_TAG_lexical_block) waiting.push_back(child);
    }
  }
}

bool Inlining::WasInlined(const Die& function) const {
  const uint64_t mark = function.Number(DW_AT_inline).value_or(DW_INL_not_inlined);
  return mark == DW_INL_inlined || mark == DW_INL_declared_inlined ||
         inlined_at_link_time_.contains(function.Origin().identity());
}

bool Inlining::WasOnlyInlined(const Die& function) const {
  return WasInlined(function) && !with_code_.contains(function.Origin().identity());
}

}  // namespace trampc::c_abi
