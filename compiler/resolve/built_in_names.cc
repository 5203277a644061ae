#include "compiler/resolve/built_in_names.h"

#include <algorithm>

#include "compiler/isa/registers.h"
#include "compiler/source/text.h"

namespace trampc::resolve {

bool IsReservedRegister(std::string_view name) {
  const std::optional<SizedRegister> reg = FindRegister(name);
  if (!reg) return false;
  if (IsGeneral(reg->id)) return reg->width >= 4;
  if (IsVector(reg->id)) return NumberOf(reg->id) < 16;
  return reg->id == kSt0 || reg->id == kSt1 || reg->id == kRip;
}

bool IsReservedMnemonic(std::string_view name) {
  constexpr std::string_view kReserved =
      "add align and bytes call cmp dec endbr64 entry fld fstp inc int3 je jmp jne lea leave mov "
      "nop or pop push ret sar shl shr sub test xor";
  return std::ranges::count(Split(kReserved, ' '), name) > 0;
}

}  // namespace trampc::resolve
