// A case as the options of a command line, and back.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/cases/case_json.h"

namespace trampc {

struct CaseSpelling {
  // " --signature '...' --hooks ... --set ...", quoted for a shell. It leaves out `piped`.
  std::string Options() const;
  // `program` with those options, and with a pipe in front of it if need be.
  std::string Command(const std::string& program) const;
  // The case that a command makes of them. Throws InputError and UsageError.
  Case Bind(const Spec& spec) const;

  std::optional<std::string> prototype;
  std::optional<std::string> hooks;
  std::vector<std::string> assignments;
  std::string piped;  // A case in JSON for `--cases -`, with the text that --set would mangle.
};

// C is the easier to read, but JSON can say any signature.
enum class SignatureForm : uint8_t { kPrototype, kJson };

// An object with the JSON of each input that the case gives, under the input's whole path.
Json GivenInputs(const Spec& spec, const Case& input);

// `given` is such an object.
CaseSpelling SpellCase(const Spec& spec, const Json& given, SignatureForm form);

}  // namespace trampc
