// A spec's inputs, records and enums as C types.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "backend_x86/emitter/definitions.h"
#include "backend_x86/emitter/spec_text.h"

namespace trampc::emitter {

// A zeroed struct leaves every input to its default. So an enum has no word 0, and NULL is no text
// and no list. Other kinds have no value to spare.
enum class Defaulting : uint8_t {
  kNone,         // It has no default, or one that is the same as zero.
  kIfZero,       // Zero stands for it.
  kUnlessGiven,  // The member is a struct of `given` and `value`.
};

class InputTypes {
 public:
  InputTypes(const Spec& spec, const SpecText& text, Definitions& definitions);

  // Of a variable. A record is held by a pointer, and a Word by value. Empty for the kinds that
  // have no one C value: lists, places and the like.
  std::string TypeOf(Kind kind, uint32_t record) const;
  const std::string& StructOf(uint32_t record) const { return structs_[record]; }
  const std::string& NameOfWord(int64_t word) const { return words_.at(word).first; }
  int NumberOfWord(int64_t word) const { return words_.at(word).second; }

  // "flags.call_orig" for an input, "kind" for a field.
  const std::string& MemberOf(const Field& field) const { return members_.at(&field); }
  Defaulting DefaultingOf(const Field& field) const;
  // The member that says where the code lies, if the spec itself does not.
  const std::string& origin_member() const { return origin_member_; }

  std::string Declarations() const;
  // Statements that reject inputs outside their domains.
  std::string Validation();

 private:
  std::string DeclareMember(const Field& field, std::string_view name) const;
  std::string DeclareInputs() const;
  std::string Validate(const Field& field, const std::string& owner, const std::string& path);
  std::string ValidateValue(const Field& field, Kind kind, const std::string& value,
                            const std::string& path);

  const Spec& spec_;
  const SpecText& text_;
  Definitions& definitions_;
  std::vector<std::string> structs_;                      // By record.
  std::map<int64_t, std::pair<std::string, int>> words_;  // By index of Spec::names.
  std::map<const Field*, std::string> members_;
  std::string origin_member_;
  std::map<uint32_t, std::string> validators_;  // By record: a function's name, or empty.
};

}  // namespace trampc::emitter
