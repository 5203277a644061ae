#include "compiler/spec/spec.h"

#include <cereal/archives/binary.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>
#include <sstream>

namespace trampc {

std::vector<Span> UsesOf(const Spec& spec, const Statement& statement) {
  std::vector<Span> spans;
  for (BlockUseId use = statement.use; use; use = spec.uses[use.index].outer)
    spans.push_back(spec.uses[use.index].span);
  return spans;
}

Convention ConventionOfCall(const Spec& spec, CalleeId callee) {
  if (callee) return spec.conventions[spec[callee].convention];
  Convention weakest = DefaultConvention();
  for (const Callee& other : spec.callees) {
    std::ranges::transform(weakest.kept_bytes, spec.conventions[other.convention].kept_bytes,
                           weakest.kept_bytes.begin(),
                           [](uint8_t a, uint8_t b) { return std::min(a, b); });
  }
  return weakest;
}

uint32_t SizeOfMember(const Spec& spec, const Expr& place) {
  if (place.type.kind != Kind::kSlot || place.op == Op::kResize) return 0;
  if (place.type.is_array) return place.op == Op::kDisplace ? place.number : 0;
  return place.type.detail != kNoIndex ? spec.structs[place.type.detail].size : 0;
}

std::string PackSpec(const Spec& spec) {
  std::ostringstream stream;
  cereal::BinaryOutputArchive{stream}(spec);
  return stream.str();
}

Spec UnpackSpec(std::string_view packed) {
  std::istringstream stream{std::string(packed)};
  Spec spec;
  cereal::BinaryInputArchive{stream}(spec);
  return spec;
}

}  // namespace trampc
