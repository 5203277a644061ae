// What a word of the machine holds in every case and on every path: a tree of choices whose leaves
// are the machine's own words. Equal trees are one.
#pragma once

#include <bit>
#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "compiler/check/prove/cases/unknowns.h"
#include "compiler/machine/sums.h"

namespace trampc::prove {

using machine::Byte;
using machine::Tag;
using machine::Word;

enum class WordId : uint32_t {};

// A named value plus a number that may vary. With a number for its base, it is just a number.
struct SumTerms {
  static constexpr Byte kStack{Tag::kStack};  // The entry rsp.

  Byte base = Byte::Number(0);
  Number number;

  bool is_number() const { return base == Byte::Number(0); }
  bool is_in_stack() const { return base == kStack; }
};

class Words {
 public:
  // Symbols from here on are free for others to use.
  static constexpr uint32_t kFirstFreeSymbol = 3 << 20;
  static constexpr uint32_t kAnyTag = UINT32_MAX;

  Words(machine::Sums& names, const Unknowns& unknowns) : sums(names), unknowns_(unknowns) {}

  WordId Leaf(const Word& word);
  WordId Choose(Bool condition, WordId then, WordId otherwise);
  // Without the choices at its top that `known` decides.
  WordId Restrict(WordId word, std::span<const Bool> known) const;
  // Does some leaf have a byte with one of these tags? As BitOf() gives them.
  bool Has(WordId word, uint32_t tags) const { return (NodeOf(word).tags & tags) != 0; }

  // When `holds(leaf)`. A leaf with none of the tags is not asked, and does not.
  Bool Test(WordId word, const auto& holds, uint32_t tags = kAnyTag) {
    return Fold<Bool>(
        word, tags, holds, [](WordId) { return false; },
        [](Bool condition, Bool a, Bool b) { return If(condition, a, b); });
  }
  // With `change(leaf)`, a WordId, in place of each leaf that has one of the tags.
  WordId Map(WordId word, const auto& change, uint32_t tags = kAnyTag) {
    return Fold<WordId>(
        word, tags, change, [](WordId same) { return same; },
        [this](Bool condition, WordId a, WordId b) { return Choose(condition, a, b); });
  }
  const std::vector<std::pair<Bool, Word>>& Cases(WordId word);

  // `into`, with `count` bytes from `at` on replaced by those of `source` from `from` on.
  WordId Splice(WordId into, int at, WordId source, int from, int count);
  WordId Low(WordId word, int bytes) { return Splice(zero, 0, word, 0, bytes); }

  // A sum that varies is a symbol to the machine's rules, and these two translate.
  Word Name(const SumTerms& sum);
  std::optional<SumTerms> Split(const Word& word) const;
  bool Varies(const Word& word) const;
  WordId Of(const SumTerms& sum) { return Leaf(Name(sum)); }

  // Word `index` of the caller's stack arguments. If that varies, it stays one leaf all the same.
  WordId CallerStackWord(Number index);
  Number IndexOfStackWord(Byte part) const;

  // The same word where `nothing` is 0, with a fixed index for such a leaf if that settles it.
  WordId Given(WordId word, Number nothing);

  // As machine::Matches. It also knows when two different terms have the same value.
  Bool Matches(const Word& found, const Word& wanted, int bytes);
  Bool Matches(WordId found, WordId wanted, Number bytes);

  machine::Sums& sums;

 private:
  struct Node {
    Bool condition;  // False for a leaf.
    WordId then = {};
    WordId otherwise = {};
    uint32_t tags = 0;
    Word leaf;
  };
  const Node& NodeOf(WordId word) const { return nodes_[static_cast<size_t>(word)]; }
  WordId Add(const Node& node);
  uint32_t NameOfTerm(const SumTerms& sum);
  const SumTerms* TermNamedBy(Byte byte) const;
  Bool AreSameStackBytes(const Word& a, const Word& b, int bytes) const;

  template <typename T>
  T Fold(WordId root, uint32_t tags, const auto& of_leaf, const auto& of_untagged,
         const auto& choose) {
    if (notes_.size() == folds_open_) notes_.emplace_back();
    std::vector<Note>& notes = notes_[folds_open_++];
    notes.resize(nodes_.size());
    const auto visit = [&, fold = ++folds_](const auto& self, WordId word) -> T {
      const Node& node = NodeOf(word);
      Note& note = notes[static_cast<size_t>(word)];
      if ((node.tags & tags) == 0) return of_untagged(word);
      Circuit::Current().Charge(1);
      if (note.fold == fold) return std::bit_cast<T>(note.result);
      const T then = node.condition.is_false() ? T(of_leaf(node.leaf)) : self(self, node.then);
      const T result = node.condition.is_false()
                           ? then
                           : choose(node.condition, then, self(self, node.otherwise));
      note = {fold, std::bit_cast<uint32_t>(result)};
      return result;
    };
    const T result = visit(visit, root);
    --folds_open_;
    return result;
  }

  // What a fold made of a node. One may run inside another, so each depth has its own notes.
  struct Note {
    uint32_t fold = 0;
    uint32_t result = 0;
  };
  std::deque<std::vector<Note>> notes_;
  size_t folds_open_ = 0;
  uint32_t folds_ = 0;

  const Unknowns& unknowns_;
  std::deque<Node> nodes_;
  std::map<Word, WordId> leaves_;
  std::map<std::tuple<WordId, WordId, Bool>, WordId> choices_;
  std::map<WordId, std::vector<std::pair<Bool, Word>>> cases_;
  std::map<std::tuple<WordId, WordId, uint32_t>, Bool> matches_;
  std::vector<SumTerms> terms_;
  std::map<std::pair<Byte, uint32_t>, uint32_t> term_names_;

 public:
  const WordId zero = Leaf(Word::Constant(0));
  const WordId unwritten = Leaf(Word());
  const WordId spoiled = Leaf(Word::Filled(Byte::Spoiled({})));
  const WordId opaque = Leaf(Word::Opaque());
  const WordId foreign = Leaf(Word::Filled(Byte(Tag::kForeign)));
};

}  // namespace trampc::prove
