// C types with their x86-64 layout, whether they were read from source or from debug information.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

namespace trampc::c_abi {

inline constexpr uint64_t kMaxTypeSize = uint64_t{1} << 30;
inline constexpr int kMaxNesting = 64;

enum class Kind : uint8_t {
  kVoid,
  kInteger,  // Also enums, _Bool and pointers.
  kFloat,    // Any floating type that lives in an SSE register.
  kLongDouble,
  kComplex,
  kVector,
  kArray,
  kStruct,
  kUnion,
  kFunction,
  kIncomplete
};

struct CType;

struct Field {
  const CType* type = nullptr;
  bool named = true;
  std::optional<uint32_t> bit_width;
  bool packed = false;
  uint32_t requested_align = 0;
  uint64_t bit_offset = 0;
};

struct CType {
  Kind kind = Kind::kVoid;
  uint64_t size = 0;
  uint32_t align = 1;
  bool is_signed = false;
  bool flexible = false;           // An array with no bound.
  const CType* element = nullptr;  // Of a complex number, a vector or an array.
  // What an `aligned` typedef stands for. Calls ignore the alignment of a typedef.
  const CType* unaligned = nullptr;
  std::vector<Field> fields;
  int nesting = 0;
  uint64_t count = 0;  // Of an array's elements, which may have no size.

  bool IsRecord() const { return kind == Kind::kStruct || kind == Kind::kUnion; }
};

// Owns types, which never move.
class TypePool {
 public:
  CType* Add(CType type) { return &types_.emplace_back(std::move(type)); }
  const CType* Scalar(Kind kind, uint32_t size, bool is_signed = false);
  const CType* Pointer() { return Scalar(Kind::kInteger, 8); }
  // A complex number, a vector or an array. The caller has checked the size.
  const CType* Sequence(Kind kind, const CType* element, std::optional<uint64_t> count);
  const CType* Aligned(const CType* type, uint32_t align);

 private:
  std::deque<CType> types_;
};

constexpr uint64_t RoundUp(uint64_t value, uint64_t unit) {
  return (value + unit - 1) / unit * unit;
}

// Places the fields of a struct or union. `pragma_pack` is 0 when none is in force.
CType LayOutRecord(Kind kind, std::vector<Field> fields, uint32_t requested_align = 0,
                   uint32_t pragma_pack = 0);

// A type as C writes it: the text on either side of the declared name.
class Spelling {
 public:
  Spelling() = default;
  explicit Spelling(std::string name) : left_(std::move(name)) {}

  Spelling Pointer(const std::string& sigil = "*") const;
  Spelling Qualified(const std::string& qualifier) const;
  Spelling Array(const std::string& bound) const { return Suffixed("[" + bound + "]"); }
  Spelling Function(const std::vector<std::string>& parameters, bool variadic) const;
  std::string Text() const { return left_ + right_; }

 private:
  Spelling Suffixed(const std::string& suffix) const;

  std::string left_;
  std::string right_;
  bool is_pointer_ = false;
};

}  // namespace trampc::c_abi
