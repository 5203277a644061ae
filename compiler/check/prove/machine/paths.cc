#include "compiler/check/prove/machine/paths.h"

namespace trampc::prove {

void Paths::Join(Bool condition, PathState then, PathState& otherwise) {
  if (then.is_taken.is_false()) return;
  if (otherwise.is_taken.is_false()) {
    otherwise = std::move(then);
    return;
  }
  Fill(then);
  Fill(otherwise);
  for (size_t i = 0; i < then.cells.size(); ++i) {
    if (then.cells[i] != otherwise.cells[i])
      otherwise.cells[i] = words_.Choose(condition, then.cells[i], otherwise.cells[i]);
  }
  for (const auto& [key, truth] : then.duties) otherwise.duties.try_emplace(key);
  for (auto& [key, truth] : otherwise.duties) truth = If(condition, then.duties[key], truth);
  otherwise.released = If(condition, then.released, otherwise.released);
  otherwise.is_taken |= then.is_taken;
  otherwise.is_possible |= then.is_possible;
}

// A waiver of `unwritten` accepts the paths on which a word is missing, if another has it.
WordId Paths::Excuse(WordId word, WordId other, Bool has_other) {
  constexpr uint32_t kUnwritten = machine::BitOf(Tag::kUnwritten);
  if (!words_.Has(word, kUnwritten) || words_.Has(other, machine::BitOf(Tag::kOwned))) return word;
  const Bool lacks_it = words_.Test(
      other, [](const Word& leaf) { return leaf.has(Tag::kUnwritten); }, kUnwritten);
  const WordId excused =
      words_.Choose(Without(has_other, lacks_it),
                    words_.Leaf(Word::Filled(Byte(Tag::kReported).Missing())), words_.unwritten);
  return words_.Map(
      word,
      [&](const Word& leaf) {
        return words_.Leaf(leaf) == words_.unwritten ? excused : words_.Leaf(leaf);
      },
      kUnwritten);
}

void Paths::Meet(PathState arriving, PathState& there, bool waives_unwritten) {
  if (waives_unwritten && !arriving.is_taken.is_false() && !there.is_taken.is_false()) {
    Fill(arriving);
    Fill(there);
    for (size_t i = cell::kFixed; i < there.cells.size(); ++i) {
      const std::pair both(arriving.cells[i], there.cells[i]);
      if (both.first == both.second) continue;
      arriving.cells[i] = Excuse(both.first, both.second, there.is_possible);
      there.cells[i] = Excuse(both.second, both.first, arriving.is_possible);
    }
  }
  // Where neither is taken, `is_possible` still goes by the state, which must then be a real one.
  const Bool picks_arriving = arriving.is_taken | !there.is_possible;
  Join(picks_arriving, std::move(arriving), there);
}

}  // namespace trampc::prove
