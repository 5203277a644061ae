// A C function as the System V x86-64 ABI sees it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace trampc {

// The class of one eightbyte (System V ABI, section 3.2.3).
enum class AbiClass : uint8_t {
  kNoClass,
  kInteger,
  kSse,
  kSseUp,
  kX87,
  kX87Up,
  kComplexX87,
  kMemory
};

// An argument or a result. A `void` result has size 0.
struct AbiValue {
  uint32_t size = 0;
  uint32_t align = 1;
  bool is_struct = false;  // A struct or a union.
  bool is_union = false;
  bool is_signed = false;
  // One class per eightbyte, after the ABI's merging. A value of class MEMORY has the single entry
  // kMemory, and a complex long double the single entry kComplexX87.
  std::vector<AbiClass> classes;
  std::string name;    // The parameter's name; may be empty.
  std::string c_type;  // The type as C spells it, with no name: "const char *".
  bool is_vector = false;
};

struct Signature {
  std::string name;
  std::vector<AbiValue> args;
  AbiValue result;
  bool variadic = false;
  std::string symbol;  // The linker's name if it is not `name`: an asm label, a mangled name.
  // Known only from DWARF: gcc may have let its callers rely on which registers it leaves alone.
  bool callers_know_its_registers = false;
};

}  // namespace trampc
