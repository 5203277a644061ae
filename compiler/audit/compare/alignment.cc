// Myers's "An O(ND) difference algorithm". Where it grows too dear, the path that has come furthest
// is kept, and the search starts again from its end.
#include "compiler/audit/compare/alignment.h"

#include <algorithm>
#include <unordered_set>

namespace trampc::audit {
namespace {

using Pairs = std::vector<std::pair<size_t, size_t>>;

constexpr int64_t kMostEdits = 2048;

class EditSearch {
 public:
  EditSearch(std::span<const uint64_t> a, std::span<const uint64_t> b) : a_(a), b_(b) {}

  // Adds the pairs of the best path, with `start` added to each, and returns where it ends.
  std::pair<size_t, size_t> Run(std::pair<size_t, size_t> start, Pairs& pairs) {
    while (!Deepen() && std::ssize(reached_) <= kMostEdits) {
    }
    int64_t edits = std::ssize(reached_) - 1;
    int64_t diagonal = FurthestDiagonal();
    const int64_t end = Reached(edits, diagonal);
    const std::pair<size_t, size_t> last(start.first + end, start.second + end - diagonal);
    const size_t earlier = pairs.size();
    for (; edits >= 0; --edits) {
      const Edit edit = BestEdit(edits, diagonal);
      for (int64_t x = Reached(edits, diagonal); x-- > edit.x;)
        pairs.emplace_back(start.first + x, start.second + x - diagonal);
      diagonal = edit.from;
    }
    std::reverse(pairs.begin() + earlier, pairs.end());
    return last;
  }

 private:
  // A diagonal is the places whose x, in `a`, is that much more than their y, in `b`.
  struct Edit {
    int64_t from = 0;
    int64_t x = -1;  // Negative if the diagonal cannot be reached.
  };

  int64_t Reached(int64_t edits, int64_t diagonal) const {
    return std::abs(diagonal) <= edits ? reached_[edits][(diagonal + edits) / 2] : -1;
  }

  Edit BestEdit(int64_t edits, int64_t diagonal) const {
    if (edits == 0) return {0, 0};
    Edit best;
    if (const int64_t x = Reached(edits - 1, diagonal + 1);
        x >= 0 && x - diagonal <= std::ssize(b_))
      best = {diagonal + 1, x};
    if (const int64_t x = Reached(edits - 1, diagonal - 1);
        x >= 0 && x < std::ssize(a_) && x >= best.x)
      best = {diagonal - 1, x + 1};
    return best;
  }

  // Allows one more edit. True if that reaches the end of both.
  bool Deepen() {
    const int64_t edits = std::ssize(reached_);
    std::vector<int32_t> row(edits + 1);
    bool is_done = false;
    for (int64_t diagonal = -edits; diagonal <= edits; diagonal += 2) {
      int64_t x = BestEdit(edits, diagonal).x;
      while (x >= 0 && x < std::ssize(a_) && x - diagonal < std::ssize(b_) &&
             a_[x] == b_[x - diagonal])
        ++x;
      row[(diagonal + edits) / 2] = x;
      is_done |= x == std::ssize(a_) && x - diagonal == std::ssize(b_);
    }
    reached_.push_back(std::move(row));
    return is_done;
  }

  // Of equals, the one nearest to where the lists end, so that a long insertion is crossed.
  int64_t FurthestDiagonal() const {
    const int64_t edits = std::ssize(reached_) - 1;
    const auto progress = [&](int64_t diagonal) {
      const int64_t x = Reached(edits, diagonal);
      return std::pair(x < 0 ? -1 : 2 * x - diagonal,
                       -std::abs(std::ssize(a_) - std::ssize(b_) - diagonal));
    };
    int64_t best = -edits;
    for (int64_t diagonal = -edits; diagonal <= edits; diagonal += 2) {
      if (progress(diagonal) > progress(best)) best = diagonal;
    }
    return best;
  }

  std::span<const uint64_t> a_;
  std::span<const uint64_t> b_;
  std::vector<std::vector<int32_t>> reached_;  // The furthest x, by edits and by diagonal.
};

// The items of a list that the other has too. No others can be paired, so they need cost nothing.
struct SharedItems {
  SharedItems(std::span<const uint64_t> own, std::span<const uint64_t> other) {
    const std::unordered_set<uint64_t> known(other.begin(), other.end());
    for (size_t i = 0; i < own.size(); ++i) {
      if (!known.contains(own[i])) continue;
      items.push_back(own[i]);
      indices.push_back(i);
    }
  }

  std::vector<uint64_t> items;
  std::vector<size_t> indices;
};

}  // namespace

Pairs Align(std::span<const uint64_t> a, std::span<const uint64_t> b) {
  const SharedItems left(a, b);
  const SharedItems right(b, a);
  Pairs pairs;
  for (std::pair<size_t, size_t> at;
       at.first < left.items.size() && at.second < right.items.size();) {
    at = EditSearch(std::span(left.items).subspan(at.first),
                    std::span(right.items).subspan(at.second))
             .Run(at, pairs);
  }
  for (auto& pair : pairs) pair = {left.indices[pair.first], right.indices[pair.second]};
  return pairs;
}

}  // namespace trampc::audit
