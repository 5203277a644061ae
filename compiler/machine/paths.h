// The paths that wait for their turn. The one at the lowest position goes first, so paths that part
// at a forward jump meet again at its label, and go on as one.
#pragma once

#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "compiler/machine/state.h"

namespace trampc::machine {

struct Position {
  uint32_t offset = 0;
  uint32_t pause = 0;  // The next of Program::pauses.

  auto operator<=>(const Position&) const = default;
};

struct Path {
  Position position;
  std::unique_ptr<State> state;
};

class Paths {
 public:
  static constexpr size_t kMostShapes = 64;  // At one position.

  // Its content is left from an earlier use.
  std::unique_ptr<State> NewState();
  void Recycle(std::unique_ptr<State> state) { spare_.push_back(std::move(state)); }

  // Joins the path to one of its shape that waits there. Returns false, and drops it, past
  // kMostShapes.
  bool Park(Path path);
  bool is_empty() const { return waiting_.empty(); }
  bool has_one_at_or_before(Position position) const {
    return !waiting_.empty() && waiting_.begin()->first <= position;
  }
  Path TakeFirst();

 private:
  std::multimap<Position, std::unique_ptr<State>> waiting_;
  std::vector<std::unique_ptr<State>> spare_;
};

}  // namespace trampc::machine
