// Whether the two specs of a diff really make different things of each witness.
#pragma once

#include <doctest/doctest.h>

#include <nlohmann/json.hpp>

#include "backend_x86/encoder.h"
#include "compiler/diff/diff.h"
#include "compiler/report/json.h"

namespace trampc {

// What `emit` and `layout` make of a case.
struct Product {
  std::vector<uint8_t> bytes;  // Empty if it is refused.
  Frame frame;

  bool operator==(const Product&) const = default;
};

inline Product Make(Compiler& compiler, const Case& input) {
  try {
    if (!compiler.Compile(input)) return {compiler.code().bytes, compiler.instance().frame};
  } catch (const SpecFault&) {
    return {};
  }
  return {};
}

inline std::string Shown(const Spec& spec, const std::string& witness) {
  try {
    const Case input = BindCase(spec, Json::parse(witness), {});
    Compiler compiler(spec);
    const Product product = Make(compiler, input);
    if (product.bytes.empty()) return "refused";
    CHECK(compiler.code().relocations.empty());
    return std::string(product.bytes.begin(), product.bytes.end()) +
           FormatLayoutJson(spec, product.frame);
  } catch (const InputError&) {
    return "refused";
  }
}

inline void CheckWitnesses(const Diff& diff, const std::vector<Change>& changes) {
  for (const Change& change : changes) {
    INFO(change.summary, ": ", change.witness.json);
    CHECK(
        bool{Shown(*diff.before, change.witness.json) != Shown(*diff.after, change.witness.json)});
    CheckWitnesses(diff, change.effects);
  }
}

}  // namespace trampc
