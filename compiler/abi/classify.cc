#include "compiler/abi/classify.h"

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <utility>

namespace trampc::c_abi {
namespace {

using enum AbiClass;

constexpr uint64_t kMaxRegisterSize = 64;

// The classes of a value's eightbytes, from the one in which it starts. A value that starts in the
// middle of an eightbyte may reach into a ninth.
using Classes = std::array<AbiClass, kMaxRegisterSize / 8 + 1>;
constexpr Classes kInMemory = {kMemory};

size_t Eightbytes(uint64_t offset, uint64_t size) { return (offset % 8 + size + 7) / 8; }

AbiClass Merge(AbiClass a, AbiClass b) {
  if (a == b || b == kNoClass) return a;
  if (a == kNoClass) return b;
  if (a == kMemory || b == kMemory) return kMemory;
  if (a == kInteger || b == kInteger) return kInteger;
  const auto is_x87 = [](AbiClass c) { return c == kX87 || c == kX87Up || c == kComplexX87; };
  return is_x87(a) || is_x87(b) ? kMemory : kSse;
}

Classes Filled(size_t count, AbiClass first, AbiClass rest) {
  Classes classes{first};
  for (size_t i = 1; i < count; ++i) classes[i] = rest;
  return classes;
}

// The ABI's "post merger cleanup".
Classes CleanUp(Classes classes, size_t count) {
  if (count > 2 && classes != Filled(count, kSse, kSseUp)) return kInMemory;
  for (size_t i = 0; i < count; ++i) {
    const AbiClass before = i == 0 ? kNoClass : classes[i - 1];
    if (classes[i] == kMemory || (classes[i] == kX87Up && before != kX87)) return kInMemory;
    if (classes[i] == kSseUp && before != kSse && before != kSseUp) classes[i] = kSse;
  }
  return classes;
}

class Classifier {
 public:
  explicit Classifier(CCompiler compiler)
      : gcc_(compiler == CCompiler::kGcc),
        knows_float128_members_(compiler != CCompiler::kClangBefore18),
        sees_through_typedefs_(compiler == CCompiler::kClang19 ||
                               compiler == CCompiler::kClangFrom20) {}

  std::vector<AbiClass> Whole(const CType& type) {
    if (type.kind == Kind::kComplex && type.element->kind == Kind::kLongDouble) {
      return {kComplexX87};
    }
    if (type.kind == Kind::kFloat && type.size == 16) return {kSse, kSseUp};
    if (type.size == 0) return {};
    const Classes classes = At(type, 0);
    if (classes == kInMemory) return {kMemory};
    return {classes.begin(), classes.begin() + Eightbytes(0, type.size)};
  }

 private:
  // Remembered, because unions of unions reach one type by exponentially many paths.
  Classes At(const CType& type, uint64_t offset) {
    if (type.unaligned != nullptr) return At(*type.unaligned, offset);
    if (type.size > kMaxRegisterSize) return kInMemory;
    const std::pair key(&type, offset);
    if (const auto known = known_.find(key); known != known_.end()) return known->second;
    return known_[key] = type.IsRecord()             ? Record(type, offset)
                         : type.kind == Kind::kArray ? Array(type, offset)
                                                     : Scalar(type, offset);
  }

  Classes Scalar(const CType& type, uint64_t offset) const {
    if (gcc_ && offset % type.align != 0) return kInMemory;
    const size_t count = Eightbytes(offset, type.size);
    if (offset % type.align != 0 && count > 1) {
      throw Refusal("clang mishandles a member that a typedef lets straddle two eightbytes");
    }
    switch (type.kind) {
      case Kind::kLongDouble: return {kX87, kX87Up};
      case Kind::kFloat:
        return type.size == 16 && !knows_float128_members_ ? kInMemory
                                                           : Filled(count, kSse, kSseUp);
      case Kind::kComplex:
        if (type.size > 16) return kInMemory;
        return type.element->kind == Kind::kInteger ? Filled(count, kInteger, kInteger)
                                                    : Filled(count, kSse, kSse);
      case Kind::kVector: return Vector(type, count);
      default: return Filled(count, kInteger, kInteger);
    }
  }

  static Classes Vector(const CType& type, size_t count) {
    const CType& element = *type.element;
    const bool integers = element.kind == Kind::kInteger;
    if (element.size > 8 || (!integers && (element.size == type.size || type.size < 8))) {
      throw Refusal("compilers have no common rule for a vector of this shape");
    }
    return type.size < 8 ? Filled(count, kInteger, kInteger) : Filled(count, kSse, kSseUp);
  }

  Classes Array(const CType& type, uint64_t offset) {
    const CType& element = *type.element;
    const size_t count = Eightbytes(offset, type.size);
    Classes classes{};
    if (gcc_) {
      // gcc looks at the first element alone, even when there is none.
      if (count == 0) return classes;
      const Classes first = At(element, offset);
      if (first == kInMemory) return kInMemory;
      const size_t period = std::max<size_t>(Eightbytes(offset, element.size), 1);
      for (size_t i = 0; i < count; ++i) classes[i] = first[i % period];
    } else {
      if (offset % element.align != 0) return kInMemory;
      if (type.size == 0 && type.count > 0 && At(element, offset) == kInMemory) return kInMemory;
      for (uint64_t at = offset; at < offset + type.size; at += element.size) {
        if (!MergeInto(classes, count, At(element, at), at / 8 - offset / 8)) return kInMemory;
      }
    }
    return CleanUp(classes, count);
  }

  Classes Record(const CType& type, uint64_t offset) {
    const size_t count = Eightbytes(offset, type.size);
    Classes classes{};
    if (gcc_ && count == 0) return classes;
    for (const Field& field : type.fields) {
      const uint64_t bit = offset * 8 + field.bit_offset;
      const Classes part = gcc_ ? GccField(type, field, bit) : ClangField(type, field, bit);
      if (!MergeInto(classes, count, part, bit / 64 - offset / 8)) return kInMemory;
    }
    return CleanUp(classes, count);
  }

  Classes GccField(const CType& record, const Field& field, uint64_t bit) {
    if (!field.bit_width) return field.type->flexible ? Classes{} : At(*field.type, bit / 8);
    // gcc takes some bit fields for the smallest integer that holds them, which must be aligned.
    const uint32_t width = *field.bit_width;
    const uint32_t unit = std::bit_ceil(std::max(width, 8U));
    if (record.kind == Kind::kUnion ||
        (width == unit && field.bit_offset % unit == 0 && !field.packed)) {
      return bit % unit != 0 ? kInMemory : Bits(bit, unit);
    }
    return width == 0 ? Classes{} : Bits(bit, width);
  }

  Classes ClangField(const CType& record, const Field& field, uint64_t bit) {
    if (field.bit_width && !field.named) return {};
    if (record.size > 16 && record.kind == Kind::kStruct && field.type->size != record.size) {
      return kInMemory;
    }
    if (field.bit_width) return Bits(bit, *field.bit_width);
    if (field.type->flexible || bit / 8 % ClangAlignment(*field.type) != 0) return kInMemory;
    return At(*field.type, bit / 8);
  }

  // What a member must be aligned to, or else its record goes in memory.
  uint64_t ClangAlignment(const CType& type) const {
    if (!sees_through_typedefs_) return type.align;
    if (type.unaligned != nullptr) return ClangAlignment(*type.unaligned);
    return type.kind == Kind::kArray ? ClangAlignment(*type.element) : type.align;
  }

  static Classes Bits(uint64_t bit, uint32_t width) {
    return Filled((bit % 64 + width + 63) / 64, kInteger, kInteger);
  }

  static bool MergeInto(Classes& classes, size_t count, const Classes& part, size_t first) {
    for (size_t i = first; i < count; ++i) classes[i] = Merge(classes[i], part[i - first]);
    return part != kInMemory;
  }

  bool gcc_;
  bool knows_float128_members_;
  bool sees_through_typedefs_;
  std::map<std::pair<const CType*, uint64_t>, Classes> known_;
};

std::string Describe(const std::vector<AbiClass>& classes) {
  constexpr std::array kNames = {"NO_CLASS", "INTEGER", "SSE",         "SSEUP",
                                 "X87",      "X87UP",   "COMPLEX_X87", "MEMORY"};
  std::string text;
  for (const AbiClass c : classes) {
    text += (text.empty() ? "" : "+") + std::string(kNames[static_cast<size_t>(c)]);
  }
  return text;
}

// Whether a type holds nothing but unnamed bit fields and empty arrays. Compilers agree on the
// empty classes of C++, which have one byte.
bool IsAllPadding(const CType& type, std::map<const CType*, bool>& known) {
  if (type.unaligned != nullptr) return IsAllPadding(*type.unaligned, known);
  if (type.kind == Kind::kArray) return type.size == 0 || IsAllPadding(*type.element, known);
  if (!type.IsRecord() || (type.size == 1 && type.fields.empty())) return false;
  if (const auto found = known.find(&type); found != known.end()) return found->second;
  return known[&type] = std::ranges::all_of(type.fields, [&](const Field& field) {
           return field.bit_width ? !field.named : IsAllPadding(*field.type, known);
         });
}

}  // namespace

AbiValue Classify(const CType& type, CCompiler compiler) {
  if (type.unaligned != nullptr) return Classify(*type.unaligned, compiler);
  if (std::map<const CType*, bool> known; type.size != 0 && IsAllPadding(type, known)) {
    throw Refusal("it holds nothing but padding, which compilers pass in different ways");
  }
  const bool is_any = compiler == CCompiler::kAny;
  std::vector<AbiClass> classes = Classifier(is_any ? CCompiler::kGcc : compiler).Whole(type);
  if (is_any) {
    for (const CCompiler clang : {CCompiler::kClangBefore18, CCompiler::kClangFrom20}) {
      if (const auto other = Classifier(clang).Whole(type); other != classes)
        throw Refusal("gcc passes it as " + Describe(classes) + " and clang as " + Describe(other));
    }
  }
  return {.size = static_cast<uint32_t>(type.size),
          .align = type.align,
          .is_struct = type.IsRecord(),
          .is_union = type.kind == Kind::kUnion,
          .is_signed = type.is_signed,
          .classes = std::move(classes),
          .is_vector = type.kind == Kind::kVector};
}

}  // namespace trampc::c_abi
