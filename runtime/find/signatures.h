// Where signatures come from.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>

#include "compiler/abi/signature.h"
#include "compiler/abi/type_file.h"
#include "runtime/find/match.h"
#include "runtime/find/pattern.h"
#include "runtime/find/warnings.h"

namespace trampc::runtime {

// All that a trampoline must know of how a function is called. Two that are alike are one object,
// which is never freed.
struct Passing {
  Signature signature;
  // The words that hooks do not see, because the function that they named does not take them.
  uint8_t first_hidden = 0;
  uint8_t hidden_words = 0;
  bool may_be_microsoft = false;
  bool is_given = false;  // By the user.
  bool is_raw = false;    // There is no signature, and hooks see the registers.
  // What a caller may keep in them across the call, though the ABI does not say so.
  RegisterSet relied_on;
};

// Whether hooks would see the same `ctx`.
bool PassesAlike(const Passing& a, const Passing& b);

// All of this throws Failure.
class Signatures {
 public:
  explicit Signatures(Warnings& warnings) : warnings_(warnings) {}

  const Signature* Parse(const std::string& prototype);
  // The prototype may use the types in the DWARF of `source`.
  void Declare(const std::string& prototype, const Module* source = nullptr);

  // From `given` if that is not null; or else a declaration, the function's DWARF, what is known of
  // the C library, or a caller's DWARF.
  const Passing* Find(const Match& match, const Signature* given);
  // For a hook that needs no signature. DWARF may still show calls that it will not get.
  const Passing* Raw(const Match& match);
  // To show to the user, and so with the best names of types. Nothing if it is not known.
  std::optional<Signature> Describe(const Match& match);
  // Of the functions that the pattern means, but that have no symbol to match. Only the files in
  // which it has a match at an entry are asked, as their DWARF is read anyway.
  void WarnOfWhollyInlined(const Pattern& pattern, std::span<const Match> matches);
  void EndBatch();
  void RemoveModule(const Module& module);

 private:
  struct Described {
    Signature signature;
    FunctionRemarks remarks;
  };
  struct Doubt {
    std::string reason;
    bool is_of_convention = false;  // No prototype would help.
  };
  struct Inlined {
    std::string name;
  };
  struct Types {
    std::optional<TypeFile> file;
    std::string trouble;                               // Why its DWARF cannot be read.
    std::optional<std::vector<Inlined>> only_inlined;  // Sorted by name.
  };

  const Passing* Intern(Passing passing);
  Types& TypesOf(const Module& module);
  std::optional<Described> FindInDwarf(const Module& module, const Match& match, Doubt& doubt);
  void WarnOfInlining(const Module& module, std::string_view symbol);
  void WarnOfLostCalls(const Match& match, const FunctionRemarks& remarks);
  const Signature* Listed(const Match& match, const std::string& name);

  std::unordered_map<std::string, Passing> by_layout_;
  std::unordered_map<std::string, Signature> by_text_;
  std::map<std::string, Signature, std::less<>> declared_;
  std::unordered_map<const Module*, Types> types_;
  size_t lookups_ = 0;
  Warnings& warnings_;
};

}  // namespace trampc::runtime
