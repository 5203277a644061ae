#include "compiler/isa/conventions.h"

#include <functional>
#include <tuple>

namespace trampc {

std::vector<SizedRegister> Convention::KeptRegisters() const {
  std::vector<SizedRegister> kept;
  for (size_t id = 0; id < kept_bytes.size(); ++id) {
    if (kept_bytes[id] != 0) kept.push_back({static_cast<Register>(id), kept_bytes[id]});
  }
  return kept;
}

bool Convention::PlacesLike(const Convention& other) const {
  const auto placing = [](const Convention& it) {
    return std::tie(it.arguments, it.vector_arguments, it.results, it.by_position, it.skips,
                    it.home_words);
  };
  return placing(*this) == placing(other);
}

bool Convention::Serves(const Convention& expected) const {
  return PlacesLike(expected) &&
         std::ranges::equal(kept_bytes, expected.kept_bytes, std::greater_equal()) &&
         (!extends_narrow || expected.extends_narrow) &&
         (!clears_direction || expected.clears_direction);
}

const Convention& DefaultConvention() {
  static const auto* const system_v = [] {
    auto* made = new Convention{.arguments = {kArgumentRegisters.begin(), kArgumentRegisters.end()},
                                .results = {kRax, kRdx},
                                .extends_narrow = true};
    for (int number = 0; number < kVectorArgumentRegisters; ++number)
      made->vector_arguments.push_back(VectorRegister(number));
    for (const Register id : kCalleeSavedRegisters) made->kept_bytes[id] = 8;
    return made;
  }();
  return *system_v;
}

}  // namespace trampc
