// Where signatures come from. Two that pass their values alike are one object, which is never
// freed.
#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>

#include "compiler/abi/signature.h"
#include "compiler/abi/type_file.h"
#include "runtime/finder.h"

namespace trampc::runtime {

// All of this throws Failure.
class Signatures {
 public:
  explicit Signatures(std::vector<std::string>& warnings) : warnings_(warnings) {}

  const Signature* Parse(const std::string& prototype);
  void Declare(const std::string& prototype);

  // From a declaration, the function's DWARF, what is known of the C library, or a caller's DWARF.
  const Signature* Find(const Match& match);
  void EndBatch();
  void RemoveModule(const Module& module);

 private:
  const Signature* Intern(Signature signature);
  const Signature* FindInDwarf(const Module& module, const Match& match, std::string& doubt);

  std::unordered_map<std::string, Signature> by_layout_;
  std::unordered_map<std::string, const Signature*> by_text_;
  std::map<std::string, const Signature*, std::less<>> declared_;
  std::unordered_map<const Module*, TypeFile> type_files_;
  size_t lookups_ = 0;
  std::vector<std::string>& warnings_;
  std::set<std::string> doubted_files_;
};

}  // namespace trampc::runtime
