#include "compiler/abi/dwarf_types.h"

#include <algorithm>

#include "compiler/abi/classify.h"
#include "compiler/abi/hidden_reference.h"

namespace trampc::c_abi {
namespace {

using Tag = DebugType::Tag;

std::string Tagged(const std::string& keyword, const Die& die) {
  return keyword + " " + std::string(die.Name().empty() ? "{...}" : die.Name());
}

uint32_t AlignOf(const Die& die) {
  return static_cast<uint32_t>(die.Number(DW_AT_alignment).value_or(0));
}

DebugType BaseType(const Die& die) {
  const std::string name(die.Name());
  const uint64_t size = die.Number(DW_AT_byte_size).value_or(0);
  DebugType integer{.tag = Tag::kScalar, .name = name, .kind = Kind::kInteger, .size = size};
  if (name.find("BitInt") != std::string::npos) integer.doubt = "_BitInt is not supported";
  switch (die.Number(DW_AT_encoding).value_or(0)) {
    case DW_ATE_float:
    case DW_ATE_decimal_float: return FloatingType(name, size, false);
    case DW_ATE_complex_float: return FloatingType(name, size, true);
    case DW_ATE_signed:
    case DW_ATE_signed_char: integer.is_signed = true; break;
    case DW_ATE_unsigned:
    case DW_ATE_unsigned_char:
    case DW_ATE_boolean:
    case DW_ATE_UTF: break;
    case DW_ATE_lo_user: integer.tag = Tag::kComplex; break;  // GNU's complex integers.
    default: integer.doubt = "its encoding is not one of C's";
  }
  return integer;
}

uint64_t BitOffset(const Die& member) {
  if (const auto bits = member.Number(DW_AT_data_bit_offset)) return *bits;
  uint64_t bytes = member.Number(DW_AT_data_member_location).value_or(0);
  Dwarf_Attribute attribute;
  Dwarf_Op* ops = nullptr;
  size_t count = 0;
  if (bytes == 0 &&
      dwarf_getlocation(dwarf_attr(member.raw(), DW_AT_data_member_location, &attribute), &ops,
                        &count) == 0 &&
      count == 1 && ops[0].atom == DW_OP_plus_uconst) {
    bytes = ops[0].number;  // DWARF 2.
  }
  // The older form counts from the top of a storage unit. In a packed struct it can be negative.
  const auto from_top = member.Number(DW_AT_bit_offset);
  if (!from_top) return bytes * 8;
  return (bytes + member.Number(DW_AT_byte_size).value_or(0)) * 8 - *from_top -
         member.Number(DW_AT_bit_size).value_or(0);
}

}  // namespace

std::optional<Die> WithoutAliases(std::optional<Die> type) {
  Dwarf_Die peeled;
  if (!type || dwarf_peel_type(type->raw(), &peeled) != 0) return {};
  return Die(peeled).Link(DW_AT_signature).value_or(Die(peeled));
}

std::vector<Die> ParametersOf(const Die& function) {
  std::vector<Die> parameters;
  for (const Die& child : function.Children()) {
    if (child.Tag() == DW_TAG_formal_parameter) parameters.push_back(child);
    if (child.Tag() != DW_TAG_GNU_formal_parameter_pack) continue;
    for (const Die& packed : child.Children()) parameters.push_back(packed);
  }
  return parameters;
}

bool IsVariadic(const Die& function) {
  return std::ranges::any_of(function.Children(), [](const Die& child) {
    return child.Tag() == DW_TAG_unspecified_parameters;
  });
}

Die DwarfTypes::UnitOf(const Die& die) const {
  const auto importer = importers_.find(die.raw()->cu);
  if (importer != importers_.end()) return importer->second;
  return die.Unit().Has(DW_AT_producer) ? die.Unit() : first_unit_.value_or(die.Unit());
}

bool DwarfTypes::AddImport(const Die& part, const Die& importer) {
  return importers_.emplace(part.raw()->cu, importer).second;
}

void DwarfTypes::AddUnit(const Die& unit) {
  if (!first_unit_ && unit.IsCxx() && unit.Has(DW_AT_producer)) first_unit_ = unit;
}

TypeId DwarfTypes::IdOf(const std::optional<Die>& die) {
  if (!die) return kVoidId;
  const auto [entry, is_new] = ids_.emplace(die->identity(), dies_.size() + 1);
  if (is_new) dies_.push_back(*die);
  return entry->second;
}

DebugType DwarfTypes::Read(TypeId id) {
  const Die die = dies_.at(id - 1);
  const auto link = [&](Tag tag, std::string_view name) {
    return DebugType{.tag = tag, .name = std::string(name), .target = IdOf(die.Type())};
  };
  switch (die.Tag()) {
    case DW_TAG_base_type: return BaseType(die);
    case DW_TAG_pointer_type: return link(Tag::kPointer, "*");
    case DW_TAG_reference_type: return link(Tag::kPointer, "&");
    case DW_TAG_rvalue_reference_type: return link(Tag::kPointer, "&&");
    case DW_TAG_const_type: return link(Tag::kQualified, "const");
    case DW_TAG_volatile_type: return link(Tag::kQualified, "volatile");
    case DW_TAG_atomic_type: return link(Tag::kQualified, "_Atomic");
    case DW_TAG_restrict_type: return link(Tag::kQualified, "");
    case DW_TAG_typedef: {
      DebugType alias = link(Tag::kTypedef, die.Name());
      alias.align = AlignOf(die);
      return alias;
    }
    case DW_TAG_structure_type: return Record(die, "struct");
    case DW_TAG_class_type: return Record(die, "class");
    case DW_TAG_union_type: return Record(die, "union");
    case DW_TAG_enumeration_type: return Enum(die);
    case DW_TAG_array_type: return Array(die);
    case DW_TAG_subroutine_type: {
      DebugType function = link(Tag::kFunction, "");
      for (const Die& parameter : ParametersOf(die)) {
        function.members.push_back({.type = IdOf(parameter.Type())});
      }
      function.variadic = !function.members.empty() && IsVariadic(die);
      return function;
    }
    case DW_TAG_ptr_to_member_type: {
      const auto member = WithoutAliases(die.Type());
      const bool to_function = member && member->Tag() == DW_TAG_subroutine_type;
      return {.tag = to_function ? Tag::kComplex : Tag::kScalar,  // Two words or one.
              .name = "pointer to member",
              .kind = Kind::kInteger,
              .size = to_function ? 16U : 8U};
    }
    default:
      if (die.Name() != "decltype(nullptr)") return {.name = std::string(die.Name())};
      return {.tag = Tag::kScalar, .name = "decltype(nullptr)", .kind = Kind::kInteger, .size = 8};
  }
}

DebugType DwarfTypes::Record(const Die& die, const std::string& keyword) {
  DebugType record{.name = Tagged(keyword, die)};
  const auto size = die.Number(DW_AT_byte_size);
  if (!size || die.Has(DW_AT_declaration)) return record;
  record.tag = Tag::kRecord;
  record.kind = keyword == "union" ? Kind::kUnion : Kind::kStruct;
  record.size = *size;
  record.align = AlignOf(die);
  for (const Die& child : die.Children()) {
    // A static member is a declaration, and a virtual base has no fixed offset.
    if ((child.Tag() != DW_TAG_member && child.Tag() != DW_TAG_inheritance) ||
        child.Has(DW_AT_declaration) || child.Number(DW_AT_virtuality).value_or(0) != 0) {
      continue;
    }
    record.members.push_back({std::string(child.Name()), IdOf(child.Type()), BitOffset(child),
                              static_cast<uint32_t>(child.Number(DW_AT_bit_size).value_or(0)),
                              AlignOf(child)});
  }
  if (const auto convention = die.Number(DW_AT_calling_convention)) {
    record.by_reference = *convention == DW_CC_pass_by_reference;
  } else {
    InferHiddenReference(die, UnitOf(die), record);
  }
  return record;
}

DebugType DwarfTypes::Enum(const Die& die) {
  const auto size = die.Number(DW_AT_byte_size);
  if (!size) return {.name = Tagged("enum", die)};
  const auto underlying = WithoutAliases(die.Type());
  return {.tag = Tag::kScalar,
          .name = Tagged("enum", die),
          .kind = Kind::kInteger,
          .size = *size,
          .is_signed = BaseType(underlying.value_or(die)).is_signed};
}

DebugType DwarfTypes::Array(const Die& die) {
  DebugType array{.tag = die.Flag(DW_AT_GNU_vector) ? Tag::kVector : Tag::kArray,
                  .target = IdOf(die.Type())};
  for (const Die& range : die.Children()) {
    if (range.Tag() != DW_TAG_subrange_type) continue;
    const auto last = range.Number(DW_AT_upper_bound);
    array.bounds.push_back(last ? *last + 1 : range.Number(DW_AT_count));
  }
  if (array.bounds.size() > kMaxNesting) throw Refusal("an array has more than 64 dimensions");
  if (array.bounds.empty()) array.bounds.emplace_back();
  return array;
}

}  // namespace trampc::c_abi
