// The functions and records that a file of BTF or DWARF describes.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/abi/signature.h"

namespace trampc {

struct RecordMember {
  std::string name;
  uint64_t offset = 0;  // In bytes. A bit field has the offset and size of the bytes it touches.
  uint64_t size = 0;    // 0 for an array with no bound.
  std::string c_type;
  uint32_t bit_offset = 0;  // Of a bit field, within the byte at `offset`.
  uint32_t bit_width = 0;   // 0 unless it is a bit field.
};

// A struct or a union. The members of anonymous members and of base classes count as its own.
struct RecordLayout {
  std::string name;
  uint64_t size = 0;
  std::vector<RecordMember> members;
};

// What debug information says of a function, beside its signature.
struct FunctionRemarks {
  bool was_inlined = false;  // Into some of its callers.
  // The symbols of other functions that were found to be the same, and now share its code.
  std::vector<std::string> folded_with;
  // Its compiler does not record `ms_abi`. Only where an integer argument arrives can give that
  // away.
  bool hides_convention = false;
  bool has_other_convention = false;  // That is why it was refused.
};

namespace c_abi {
struct CType;
}

// Lookups throw InputError, whose code is "unknown-function", "unknown-type" or "unknown-member"
// for what is missing and "unreliable-types" for what is refused. They fill caches, so one thread
// at a time may use a TypeFile.
class TypeFile {
 public:
  // Raw BTF; an ELF file with DWARF, a .BTF section or else a separate debug file; or an archive of
  // objects with DWARF.
  // Throws UsageError.
  explicit TypeFile(const std::string& path);
  // As a linker would see them together.
  explicit TypeFile(const std::vector<std::string>& paths);
  TypeFile(TypeFile&&) noexcept;
  TypeFile& operator=(TypeFile&&) noexcept;
  ~TypeFile();

  // `name` is a symbol, or the qualified name of a C++ function that is not overloaded.
  // `address` says which code is meant: one of several static functions, versions, or the choices
  // of an ifunc.
  Signature Function(std::string_view name, uint64_t address = 0,
                     FunctionRemarks* remarks = nullptr) const;
  // What a typedef of the first file stands for, with no names. Nothing if that is no function.
  std::optional<Signature> FunctionOfType(const std::string& name) const;
  // Sorted, each once. Function() may refuse some of them.
  std::vector<std::string> FunctionNames() const;
  // Those of which some unit has only inlined copies: the symbol that each would have had, if the
  // file says, and else its qualified name. Sorted, each once.
  std::vector<std::string> OnlyInlinedFunctions() const;

  // `name` is a tag, with or without its keyword, or a typedef name.
  RecordLayout Record(std::string_view name) const;
  RecordMember Member(std::string_view record, std::string_view member) const;
  // For PrototypeOptions. `name` is a typedef name, or a tag with its keyword. Null unless it means
  // one type, which is passed as its layout says.
  const c_abi::CType* PlainType(const std::string& name) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace trampc
