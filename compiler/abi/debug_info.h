// What the readers of BTF and DWARF have in common: a graph of types, and functions over it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/abi/c_type.h"
#include "compiler/abi/compiler.h"
#include "compiler/abi/signature.h"
#include "compiler/abi/type_file.h"

struct Elf;
struct Elf_Scn;

namespace trampc::c_abi {

using TypeId = uint32_t;
inline constexpr TypeId kVoidId = 0;

// A member, a base class or a parameter.
struct DebugMember {
  std::string name;
  TypeId type = kVoidId;
  uint64_t bit_offset = 0;
  uint32_t bit_width = 0;
  uint32_t align = 0;
};

struct DebugType {
  enum class Tag : uint8_t {
    kOpaque,  // Void, or a type of which only the name is known.
    kScalar,
    kComplex,  // Of two scalars of `kind`.
    kPointer,
    kQualified,
    kTypedef,
    kArray,
    kVector,
    kRecord,
    kFunction
  };
  Tag tag = Tag::kOpaque;
  std::string name;  // As C writes it: "struct x", "const", or a pointer's "*" or "&".
  Kind kind = Kind::kVoid;
  uint64_t size = 0;
  uint32_t align = 0;  // 0 unless the source asked for one.
  bool is_signed = false;
  bool variadic = false;
  TypeId target = kVoidId;  // What is pointed to, qualified, renamed, repeated or returned.
  std::vector<std::optional<uint64_t>> bounds;
  std::vector<DebugMember> members;
  // Whether a C++ class is passed by hidden reference. If unsaid, its members decide.
  std::optional<bool> by_reference;
  std::string reference_doubt;  // Why there is no telling whether it is, if so.
  std::string doubt;            // Why there is no telling how it is passed, if so.
};

struct DebugFunction {
  std::string symbol;
  TypeId result = kVoidId;
  std::vector<DebugMember> parameters;
  bool variadic = false;
  bool promotes = false;  // A K&R definition, which receives its arguments promoted.
  CCompiler compiler = CCompiler::kAny;
  // If set, throws Refusal unless the machine code takes its arguments as the signature says.
  std::function<void(const Signature&)> confirm;
  bool callers_know_its_registers = false;
  FunctionRemarks remarks;
};

// Any method may throw Refusal.
class DebugInfo {
 public:
  virtual ~DebugInfo() = default;
  virtual DebugType Type(TypeId id) = 0;
  // Every description of a function of this name; none if the name is unknown. An `address` other
  // than 0 says which code is meant.
  virtual std::vector<DebugFunction> Functions(const std::string& name, uint64_t address) = 0;
  virtual std::vector<std::string> FunctionNames() = 0;
  virtual std::vector<std::string> OnlyInlinedFunctions() { return {}; }
  // Of several files, the ones with the best claim to a name describe its function.
  enum class Claim : uint8_t { kNoCode, kLocalCode, kGlobalCode };
  virtual Claim ClaimTo(const std::string& /*name*/) { return Claim::kGlobalCode; }
  // Nothing unless the typedef of this name is the type of a function.
  virtual std::optional<DebugFunction> FunctionOfType(const std::string& /*name*/) { return {}; }
  // The structs, unions, enums and typedefs of this name, which comes without a keyword.
  virtual std::vector<TypeId> TypesNamed(const std::string& name) = 0;
};

Elf_Scn* FindSection(Elf* elf, std::string_view wanted);
inline bool HasSection(Elf* elf, std::string_view name) {
  return FindSection(elf, name) != nullptr;
}
bool HasDwarf(Elf* elf);

// These throw UsageError.
// A module's BTF goes on from its kernel's: that is one of `earlier`, or else `vmlinux` beside it.
std::unique_ptr<DebugInfo> OpenBtf(const std::string& path,
                                   const std::vector<std::string>& earlier);
// One for each member of an archive that has any DWARF.
std::vector<std::unique_ptr<DebugInfo>> OpenDwarf(const std::string& path,
                                                  const std::string& debug_path = "");

// Debug information tells floating types of one size apart only by name.
DebugType FloatingType(std::string name, uint64_t size, bool is_complex);

// Refuses a symbol such as f.isra.0, which a compiler made from `f`.
void RefuseClone(std::string_view symbol);

}  // namespace trampc::c_abi
