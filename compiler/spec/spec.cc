#include "compiler/spec/spec.h"

#include <cereal/archives/binary.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>
#include <sstream>

namespace trampc {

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
