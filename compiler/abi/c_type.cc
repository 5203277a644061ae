#include "compiler/abi/c_type.h"

#include <algorithm>

namespace trampc::c_abi {

const CType* TypePool::Scalar(Kind kind, uint32_t size, bool is_signed) {
  return Add({.kind = kind, .size = size, .align = std::max(size, 1U), .is_signed = is_signed});
}

const CType* TypePool::Sequence(Kind kind, const CType* element, std::optional<uint64_t> count) {
  const uint64_t size = element->size * count.value_or(0);
  return Add({.kind = kind,
              .size = size,
              .align = kind == Kind::kVector ? static_cast<uint32_t>(size) : element->align,
              .flexible = !count,
              .element = element,
              .nesting = element->nesting + 1,
              .count = count.value_or(0)});
}

const CType* TypePool::Aligned(const CType* type, uint32_t align) {
  return Add({.kind = type->kind,
              .size = type->size,
              .align = align,
              .is_signed = type->is_signed,
              .flexible = type->flexible,
              .element = type->element,
              .unaligned = type->unaligned != nullptr ? type->unaligned : type,
              .nesting = type->nesting});
}

CType LayOutRecord(Kind kind, std::vector<Field> fields, uint32_t requested_align,
                   uint32_t pragma_pack) {
  const auto capped = [&](uint32_t align) {
    return pragma_pack != 0 ? std::min(align, pragma_pack) : align;
  };
  CType record{.kind = kind, .align = std::max(requested_align, 1U)};
  uint64_t end = 0;  // In bits.
  for (Field& field : fields) {
    const CType& type = *field.type;
    const uint64_t type_align_bits = uint64_t{type.align} * 8;
    // For a bit field, #pragma pack overrides the packed attribute.
    const bool packed = field.packed && !(field.bit_width && pragma_pack != 0);
    const uint32_t align = capped(std::max(packed ? 1 : type.align, field.requested_align));
    uint64_t offset = kind == Kind::kUnion ? 0 : end;
    if (!field.bit_width) {
      offset = RoundUp(offset, uint64_t{align} * 8);
    } else if (*field.bit_width == 0) {
      offset = RoundUp(offset, type_align_bits);
    } else {
      if (field.requested_align != 0) {
        offset = RoundUp(offset, uint64_t{capped(field.requested_align)} * 8);
      }
      const bool straddles = offset % type_align_bits + *field.bit_width > type.size * 8;
      if (straddles && !packed && pragma_pack == 0) offset = RoundUp(offset, type_align_bits);
    }
    field.bit_offset = offset;
    end = std::max(end, offset + (field.bit_width ? *field.bit_width : type.size * 8));
    if (field.named || !field.bit_width) record.align = std::max(record.align, align);
    record.nesting = std::max(record.nesting, type.nesting + 1);
  }
  record.size = RoundUp(RoundUp(end, 8) / 8, record.align);
  record.fields = std::move(fields);
  return record;
}

Spelling Spelling::Pointer(const std::string& sigil) const {
  Spelling pointer = *this;
  if (!left_.ends_with('*')) pointer.left_ += ' ';
  if (!right_.empty() && !is_pointer_) {
    pointer.left_ += '(';
    pointer.right_ = ")" + right_;
  }
  pointer.left_ += sigil;
  pointer.is_pointer_ = true;
  return pointer;
}

Spelling Spelling::Qualified(const std::string& qualifier) const {
  Spelling qualified = *this;
  if (left_.find('*') == std::string::npos) {
    qualified.left_ = qualifier + " " + left_;
  } else {
    qualified.left_ += (left_.ends_with('*') ? "" : " ") + qualifier;
  }
  return qualified;
}

Spelling Spelling::Function(const std::vector<std::string>& parameters, bool variadic) const {
  std::string list;
  for (const std::string& parameter : parameters) list += (list.empty() ? "" : ", ") + parameter;
  if (variadic) list += list.empty() ? "..." : ", ...";
  return Suffixed("(" + (list.empty() ? "void" : list) + ")");
}

Spelling Spelling::Suffixed(const std::string& suffix) const {
  Spelling suffixed = *this;
  suffixed.right_ = suffix + right_;
  suffixed.is_pointer_ = false;
  return suffixed;
}

}  // namespace trampc::c_abi
