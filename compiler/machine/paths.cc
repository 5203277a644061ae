#include "compiler/machine/paths.h"

namespace trampc::machine {

std::unique_ptr<State> Paths::NewState() {
  if (spare_.empty()) return std::make_unique<State>();
  std::unique_ptr<State> state = std::move(spare_.back());
  spare_.pop_back();
  return state;
}

bool Paths::Park(Path path) {
  const auto [first, last] = waiting_.equal_range(path.position);
  size_t shapes = 0;
  for (auto other = first; other != last; ++other, ++shapes) {
    if (other->second->shape != path.state->shape) continue;
    other->second->Absorb(*path.state);
    Recycle(std::move(path.state));
    return true;
  }
  if (shapes == kMostShapes) {
    Recycle(std::move(path.state));
    return false;
  }
  waiting_.emplace_hint(last, path.position, std::move(path.state));
  return true;
}

Path Paths::TakeFirst() {
  auto node = waiting_.extract(waiting_.begin());
  return {node.key(), std::move(node.mapped())};
}

}  // namespace trampc::machine
