// Where signatures come from.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>

#include "compiler/abi/signature.h"
#include "compiler/abi/type_file.h"
#include "runtime/find/finder.h"

namespace trampc::runtime {

// All that a trampoline must know of how a function is called. Two that are alike are one object,
// which is never freed.
struct Passing {
  Signature signature;
  // The words that hooks do not see, because the function that they named does not take them.
  uint8_t first_hidden = 0;
  uint8_t hidden_words = 0;
  bool may_be_microsoft = false;
};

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
  // For a function whose arguments are not known, and a hook that looks at none: every register
  // that may hold one.
  const Passing* AnyArguments();
  // Of the functions that the pattern means, but that have no symbol to match. Only the files in
  // which it has a patchable match are asked, as their DWARF is read anyway.
  void WarnOfInlined(const Pattern& pattern, std::span<const Match> matches);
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
  void WarnOf(const Match& match, const Described& described, const Signature* given);

  std::unordered_map<std::string, Passing> by_layout_;
  std::unordered_map<std::string, Signature> by_text_;
  std::map<std::string, Signature, std::less<>> declared_;
  std::unordered_map<const Module*, Types> types_;
  size_t lookups_ = 0;
  Warnings& warnings_;
  std::set<std::string> doubted_files_;
};

}  // namespace trampc::runtime
