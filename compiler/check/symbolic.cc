#include "compiler/check/symbolic.h"

#include <algorithm>
#include <tuple>

namespace trampc {

using enum Word::Tag;

namespace {

Word JoinWritten(const Word& a, const Word& b) {
  const auto& [low, high] =
      std::minmax(a, b, [](const Word& x, const Word& y) { return x.tag < y.tag; });
  if (low.tag <= kOpaque) return low;
  if (high.tag == kConstant) {
    const uint64_t unknown = a.unknown | b.unknown | (a.value ^ b.value);
    return {
        .tag = kConstant, .value = static_cast<int64_t>(a.value & ~unknown), .unknown = unknown};
  }
  if (std::tie(a.tag, a.id, a.value) == std::tie(b.tag, b.id, b.value)) return a.is_whole ? b : a;
  if (low.is_zero() && (high.tag == kVerdict || high.tag == kOwned)) return high;
  if (low.tag == kResult && low.id == 0 && high.tag == kOverride && high.is_whole) return low;
  return {kOpaque};
}

}  // namespace

Word Join(const Word& a, const Word& b) {
  Word joined = a.tag == kUnwritten ? b : b.tag == kUnwritten ? a : JoinWritten(a, b);
  joined.is_certain = joined.tag <= kSpoiled || (!a.is_undefined() && !b.is_undefined());
  return joined;
}

bool State::Absorb(const State& other) {
  if (!other.is_reachable) return false;
  if (!is_reachable) {
    *this = other;
    return true;
  }
  const auto summary = [this] {
    return std::tuple(progress, has_untested_verdict, x87_depth, owed, forbidden);
  };
  const auto before = summary();
  progress |= other.progress;
  has_untested_verdict |= other.has_untested_verdict;
  x87_depth = std::max(x87_depth, other.x87_depth);
  owed |= other.owed;
  forbidden |= other.forbidden;
  bool changed = summary() != before;
  for (size_t i = 0; i < words.size(); ++i) {
    if (words[i] == other.words[i]) continue;
    const Word joined = Join(words[i], other.words[i]);
    changed |= joined != words[i];
    words[i] = joined;
  }
  return changed;
}

}  // namespace trampc
