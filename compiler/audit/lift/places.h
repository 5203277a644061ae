// Labels for the places in a stub, and inputs for those outside it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler/audit/lift/names.h"
#include "compiler/audit/lift/outline.h"

namespace trampc::audit {

class Places {
 public:
  Places(const Stub& stub, Names& names) : stub_(stub), names_(names) {}

  // An input, plus any offset. Throws InputError for a symbol that no string can hold.
  std::string Outside(const Target& target, bool is_code);
  // The same for a number that the code holds, if that can only be an address.
  std::optional<std::string> OutsideIfAddress(uint64_t number);

  // Call this after the inputs are known, so that those keep their symbols' names.
  void NameLabels(const Outline& outline);
  const std::map<uint32_t, std::string>& labels() const { return labels_; }

  // A line for each input, in order of first use.
  const std::string& declarations() const { return declarations_; }

 private:
  std::string Declare(const std::string& symbol, std::optional<uint64_t> address,
                      std::string_view comment);

  const Stub& stub_;
  Names& names_;
  std::map<std::pair<std::string, uint64_t>, std::string> inputs_;
  std::map<uint32_t, std::string> labels_;
  std::string declarations_;
};

}  // namespace trampc::audit
