#include "compiler/abi/debug_types.h"

#include <algorithm>
#include <bit>

#include "compiler/abi/classify.h"
#include "compiler/source/text.h"

namespace trampc::c_abi {
namespace {

using Tag = DebugType::Tag;

// Typedefs and qualifiers count as levels here, so this is more than a prototype's limit.
constexpr int kMaxDepth = 4 * kMaxNesting;
constexpr size_t kMaxMembers = size_t{1} << 20;
constexpr size_t kMaxDebugSpelling = size_t{1} << 16;
constexpr uint64_t kMaxRecordSize = uint64_t{1} << 48;

void Require(bool condition, const char* otherwise) {
  if (!condition) throw Refusal(otherwise);
}

int Deeper(int depth) {
  Require(depth < kMaxDepth, "a type is nested more than 256 levels deep, or contains itself");
  return depth + 1;
}

bool IsAlias(const DebugType& node) {
  return node.tag == Tag::kTypedef || node.tag == Tag::kQualified;
}

}  // namespace

const DebugType& DebugTypes::Node(TypeId id) {
  if (const auto known = nodes_.find(id); known != nodes_.end()) return known->second;
  return nodes_.emplace(id, id == kVoidId ? DebugType{.name = "void"} : info_.Type(id))
      .first->second;
}

const DebugType& DebugTypes::Underlying(TypeId id) {
  for (int depth = 0; IsAlias(Node(id)); depth = Deeper(depth)) id = Node(id).target;
  return Node(id);
}

const CType* DebugTypes::PlainType(TypeId id) {
  const Converted& converted = Convert(id, 0);
  const bool is_plain = !converted.by_reference && !converted.has_misplaced_record &&
                        converted.doubt.empty() && converted.reference_doubt.empty();
  return is_plain ? converted.type : nullptr;
}

Signature DebugTypes::SignatureOf(const DebugFunction& function) {
  Signature signature{.result = Value(function.result, function, true),
                      .variadic = function.variadic};
  for (const DebugMember& parameter : function.parameters) {
    signature.args.push_back(Value(parameter.type, function, false));
    signature.args.back().name = parameter.name;
  }
  if (function.confirm) function.confirm(signature);
  return signature;
}

AbiValue DebugTypes::Value(TypeId id, const DebugFunction& function, bool is_result) {
  const Converted& converted = Convert(id, 0);
  const CType& type = *converted.type;
  const std::string spelling = Spell(id, 0).Text();
  const auto word = [](uint32_t size, AbiClass c, bool is_signed, std::string c_type) {
    return AbiValue{size, size, false, false, is_signed, {c}, "", std::move(c_type)};
  };
  try {
    if (converted.by_reference && !is_result) {
      return word(8, AbiClass::kInteger, false, Spell(id, 0).Pointer().Text());
    }
    Require(type.size <= kMaxTypeSize, "it is larger than 1 GiB");
    if (converted.by_reference) {
      return {static_cast<uint32_t>(type.size),
              type.align,
              true,
              type.kind == Kind::kUnion,
              false,
              {AbiClass::kMemory},
              "",
              spelling};
    }
    if (!converted.doubt.empty()) throw Refusal(converted.doubt);
    Require(type.kind != Kind::kArray, "it is a vector that the file describes as an array");
    Require(is_result || type.kind != Kind::kVoid, "a parameter has no type");
    if (function.promotes && !is_result) {
      if (type.kind == Kind::kFloat && Underlying(id).name == "float") {
        return word(8, AbiClass::kSse, false, "double");
      }
      if (type.kind == Kind::kInteger && type.size < 4) {
        return word(4, AbiClass::kInteger, true, "int");
      }
    }
    Require(!converted.has_misplaced_record || type.size > 16 || !IsClang(function.compiler),
            "the file does not say which of its nested records are packed");
    // A hole may be an unnamed bit field, which only gcc counts, or mere padding.
    if (converted.has_holes && !IsClang(function.compiler)) {
      const auto classes = Classify(type, CCompiler::kGcc).classes;
      Require(classes == std::vector{AbiClass::kMemory} ||
                  classes == Classify(type, CCompiler::kClangBefore18).classes,
              "it has a hole, and the file does not say whether an unnamed bit field fills it");
    }
    AbiValue value = Classify(type, function.compiler);
    // A result in memory is returned just as one by hidden reference is.
    if (!converted.reference_doubt.empty() &&
        !(is_result && value.classes == std::vector{AbiClass::kMemory}))
      throw Refusal(converted.reference_doubt);
    value.c_type = spelling;
    return value;
  } catch (const Refusal& refusal) {
    throw Refusal("cannot tell how `" + Clip(spelling) + "` is passed: " + refusal.what());
  }
}

const DebugTypes::Converted& DebugTypes::Convert(TypeId id, int depth) {
  if (const auto known = converted_.find(id); known != converted_.end()) return known->second;
  const DebugType& node = Node(id);
  Require(node.size <= kMaxRecordSize && (node.align == 0 || std::has_single_bit(node.align)),
          "a type has an impossible size or alignment");
  Converted converted;
  switch (node.tag) {
    case Tag::kScalar:
    case Tag::kComplex: converted = ConvertScalar(node); break;
    case Tag::kPointer: converted.type = pool_.Pointer(); break;
    case Tag::kQualified:
    case Tag::kTypedef:
      converted = Convert(node.target, Deeper(depth));
      if (node.align != 0) converted.type = pool_.Aligned(converted.type, node.align);
      if (node.name == "_Atomic" && converted.type->kind != Kind::kInteger) {
        converted.doubt = "compilers treat this _Atomic type in different ways";
      }
      break;
    case Tag::kArray:
    case Tag::kVector: converted = ConvertSequence(node, depth); break;
    case Tag::kRecord: converted = ConvertRecord(node, depth); break;
    case Tag::kOpaque:
    case Tag::kFunction:
      converted.type = pool_.Scalar(Kind::kVoid, 0);
      if (id != kVoidId) converted.doubt = "the file does not define `" + Clip(node.name) + "`";
  }
  Deeper(converted.type->nesting);
  if (!node.doubt.empty()) converted.doubt = node.doubt;
  if (!node.reference_doubt.empty()) converted.reference_doubt = node.reference_doubt;
  return converted_[id] = std::move(converted);
}

DebugTypes::Converted DebugTypes::ConvertScalar(const DebugType& node) {
  const uint64_t size = node.tag == Tag::kComplex ? node.size / 2 : node.size;
  if (size > 16 || !std::has_single_bit(size)) {
    return {.type = pool_.Add({.kind = node.kind, .size = node.size}),
            .doubt = "`" + Clip(node.name) + "` has a size that the ABI has no rule for"};
  }
  const CType* scalar = pool_.Scalar(node.kind, size, node.is_signed);
  return {node.tag == Tag::kComplex ? pool_.Sequence(Kind::kComplex, scalar, 2) : scalar};
}

DebugTypes::Converted DebugTypes::ConvertSequence(const DebugType& node, int depth) {
  Converted converted = Convert(node.target, Deeper(depth));
  for (auto bound = node.bounds.rbegin(); bound != node.bounds.rend(); ++bound) {
    const uint64_t element = std::max<uint64_t>(converted.type->size, 1);
    Require(bound->value_or(0) <= kMaxRecordSize / element, "an array has an impossible size");
    const uint64_t size = converted.type->size * bound->value_or(0);
    const bool is_vector = node.tag == Tag::kVector && std::has_single_bit(size) && size <= 64;
    if (node.tag == Tag::kVector && !is_vector) converted.doubt = "it has an odd kind of vector";
    converted.type =
        pool_.Sequence(is_vector ? Kind::kVector : Kind::kArray, converted.type, *bound);
  }
  return converted;
}

// Neither format records `packed`, so it is inferred from offsets that alignment would not allow.
DebugTypes::Converted DebugTypes::ConvertRecord(const DebugType& node, int depth) {
  Converted converted;
  CType record{.kind = node.kind, .size = node.size};
  bool packed = false;
  bool misplaced_record = false;  // Either it or this record is packed.
  uint64_t end = 0;               // In bits.
  for (const DebugMember& member : node.members) {
    const Converted& part = Convert(member.type, Deeper(depth));
    converted.by_reference |= part.by_reference;
    converted.has_holes |= part.has_holes;
    converted.has_misplaced_record |= part.has_misplaced_record;
    if (converted.doubt.empty()) converted.doubt = part.doubt;
    if (converted.reference_doubt.empty()) converted.reference_doubt = part.reference_doubt;
    const uint64_t bits = member.bit_width != 0 ? member.bit_width : part.type->size * 8;
    Require(member.bit_width <= 128 && member.bit_offset <= node.size * 8 &&
                bits <= node.size * 8 - member.bit_offset,
            "a member lies outside its record");

    const uint32_t align = std::max(part.type->align, member.align);
    const uint64_t unit = uint64_t{align} * 8;
    Field field{.type = part.type, .bit_offset = member.bit_offset};
    uint64_t expected = RoundUp(end, unit);
    if (member.bit_width != 0) {
      field.bit_width = member.bit_width;
      if (end % unit + bits <= part.type->size * 8) expected = end;
      packed |= member.bit_offset % unit + bits > part.type->size * 8;
    } else if (member.bit_offset % unit != 0) {
      const CType* element = part.type;
      while (element->kind == Kind::kArray) element = element->element;
      (element->IsRecord() ? misplaced_record : packed) = true;
    }
    if (member.bit_offset != expected) FillHole(record, end, member.bit_offset, converted);
    end = std::max(end, member.bit_offset + bits);
    record.align = std::max(record.align, align);
    record.nesting = std::max(record.nesting, part.type->nesting + 1);
    record.fields.push_back(field);
  }
  // gcc lists no members for a transparent union, which stands for a pointer or an integer.
  if (node.kind == Kind::kUnion && node.members.empty() && (node.size == 4 || node.size == 8)) {
    record.fields.push_back({.type = pool_.Scalar(Kind::kInteger, node.size)});
    record.align = node.size;
    end = node.size * 8;
  }
  packed |= node.size % record.align != 0;
  if (misplaced_record && !packed && record.align > 8 && node.align == 0) {
    converted.doubt = "the file does not say whether it is packed, which decides its alignment";
  }
  converted.has_misplaced_record |= misplaced_record;
  if (packed || misplaced_record) {
    record.align = 1;
    for (const DebugMember& member : node.members) {
      const uint64_t unit = uint64_t{std::max(member.align, 1U)} * 8;
      if (member.bit_offset % unit == 0 && node.size * 8 % unit == 0) {
        record.align = std::max(record.align, member.align);
      }
    }
    for (Field& field : record.fields) field.packed = true;
  }
  record.align = std::max(record.align, node.align);
  const bool is_empty_class = node.members.empty() && node.size == 1;
  if (RoundUp(end, uint64_t{record.align} * 8) != node.size * 8 && !is_empty_class) {
    FillHole(record, end, node.size * 8, converted);
  }
  if (node.by_reference) converted.by_reference = *node.by_reference;
  converted.type = pool_.Add(std::move(record));
  return converted;
}

// Supposes that unnamed bit fields, which debug information leaves out, lie in the hole.
void DebugTypes::FillHole(CType& record, uint64_t from_bit, uint64_t to_bit, Converted& converted) {
  if (record.size > 16) return;
  for (uint64_t bit = RoundUp(from_bit, 8); bit < to_bit; bit += 8) {
    converted.has_holes = true;
    record.fields.push_back({.type = pool_.Scalar(Kind::kInteger, 1),
                             .named = false,
                             .bit_width = 8,
                             .bit_offset = bit});
  }
}

Spelling DebugTypes::Spell(TypeId id, int depth) {
  const DebugType& node = Node(id);
  const auto target = [&] { return Spell(node.target, Deeper(depth)); };
  switch (node.tag) {
    case Tag::kPointer: return target().Pointer(node.name);
    case Tag::kQualified:
      // gcc qualifies both an array and its elements.
      return node.name.empty() || Node(node.target).tag == Tag::kArray
                 ? target()
                 : target().Qualified(node.name);
    case Tag::kVector:
      return Spelling(target().Text() + " __attribute__((vector_size(" +
                      std::to_string(Convert(id, depth).type->size) + ")))");
    case Tag::kArray: {
      Spelling array = target();
      for (auto bound = node.bounds.rbegin(); bound != node.bounds.rend(); ++bound) {
        const uint64_t count = bound->value_or(0);
        array = array.Array(count != 0 ? std::to_string(count) : "");
      }
      return array;
    }
    case Tag::kFunction: {
      const Spelling result = target();
      std::vector<std::string> parameters;
      size_t length = result.Text().size();
      for (const DebugMember& parameter : node.members) {
        length += parameters.emplace_back(Spell(parameter.type, Deeper(depth)).Text()).size() + 1;
        Require(length <= kMaxDebugSpelling, "a type takes more than 65536 characters");
      }
      return result.Function(parameters, node.variadic);
    }
    default: return Spelling(node.name);
  }
}

std::optional<RecordLayout> DebugTypes::LayoutOf(TypeId id) {
  const DebugType& record = Underlying(id);
  if (record.tag != Tag::kRecord) return std::nullopt;
  RecordLayout layout{.size = Convert(id, 0).type->size};
  size_t visited = 0;
  Flatten(record, 0, 0, visited, layout.members);
  return layout;
}

void DebugTypes::Flatten(const DebugType& record, uint64_t bit_offset, int depth, size_t& visited,
                         std::vector<RecordMember>& members) {
  for (const DebugMember& member : record.members) {
    Require(++visited <= kMaxMembers, "it has more than 1048576 members");
    const uint64_t bit = bit_offset + member.bit_offset;
    if (!member.name.empty()) {
      members.push_back({.name = member.name,
                         .offset = bit / 8,
                         .size = member.bit_width != 0 ? (bit % 8 + member.bit_width + 7) / 8
                                                       : Convert(member.type, 0).type->size,
                         .c_type = Spell(member.type, 0).Text(),
                         .bit_offset = static_cast<uint32_t>(bit % 8),
                         .bit_width = member.bit_width});
    } else if (const DebugType& inner = Underlying(member.type); inner.tag == Tag::kRecord) {
      Flatten(inner, bit, Deeper(depth), visited, members);
    }
  }
}

}  // namespace trampc::c_abi
