#include "compiler/check/prove/machine/words.h"

#include <set>

#include "compiler/check/prove/terms/division.h"

namespace trampc::prove {
namespace {

constexpr uint32_t kFirstTerm = 1 << 20;
constexpr size_t kMostNodes = 1 << 20;

}  // namespace

WordId Words::Add(const Node& node) {
  if (nodes_.size() == kMostNodes) throw OutOfEffort();
  nodes_.push_back(node);
  return static_cast<WordId>(nodes_.size() - 1);
}

WordId Words::Leaf(const Word& word) {
  const auto [known, is_new] = leaves_.try_emplace(word);
  if (!is_new) return known->second;
  uint32_t tags = 0;
  for (const Byte byte : word)
    tags |= machine::BitOf(byte.tag()) | (byte.is_missing() ? machine::BitOf(Tag::kUnwritten) : 0);
  return known->second = Add({.tags = tags, .leaf = word});
}

WordId Words::Restrict(WordId word, std::span<const Bool> known) const {
  for (const Node* node = &NodeOf(word); !node->condition.is_false(); node = &NodeOf(word)) {
    const auto decided = std::ranges::find(known, node->condition.gate(), &Bool::gate);
    if (decided == known.end()) break;
    word = decided->is_negated() ? node->otherwise : node->then;
  }
  return word;
}

WordId Words::Choose(Bool condition, WordId then, WordId otherwise) {
  if (condition.is_negated()) return Choose(!condition, otherwise, then);
  if (condition.is_false() || then == otherwise) return otherwise;
  then = Restrict(then, std::array{condition});
  otherwise = Restrict(otherwise, std::array{!condition});
  if (then == otherwise) return then;
  // Two choices in a row between the same two words are one.
  for (const auto& [side, inner, outer] :
       {std::tuple(condition, then, otherwise), {!condition, otherwise, then}}) {
    const Node& node = NodeOf(inner);
    if (node.condition.is_false()) continue;
    if (node.otherwise == outer) return Choose(side & node.condition, node.then, outer);
    if (node.then == outer) return Choose(Without(side, node.condition), node.otherwise, outer);
  }
  const Node& a = NodeOf(then);
  const Node& b = NodeOf(otherwise);
  if (!a.condition.is_false() && !b.condition.is_false() &&
      std::minmax(a.then, a.otherwise) == std::minmax(b.then, b.otherwise))
    return Choose(If(condition, a.condition, b.condition ^ (a.then != b.then)), a.then,
                  a.otherwise);
  const auto [known, is_new] = choices_.try_emplace({then, otherwise, condition});
  if (is_new)
    known->second = Add({condition, then, otherwise, NodeOf(then).tags | NodeOf(otherwise).tags});
  return known->second;
}

const std::vector<std::pair<Bool, Word>>& Words::Cases(WordId word) {
  const auto [known, is_new] = cases_.try_emplace(word);
  if (!is_new) return known->second;
  // A node comes after those that it chooses between, so the latest has had all that leads to it.
  for (std::map<WordId, Bool, std::greater<>> waiting = {{word, true}}; !waiting.empty();) {
    const auto [next, when] = *waiting.begin();
    waiting.erase(waiting.begin());
    const Node& node = NodeOf(next);
    if (when.is_false()) continue;
    if (node.condition.is_false()) {
      known->second.emplace_back(when, node.leaf);
    } else {
      waiting[node.then] |= when & node.condition;
      waiting[node.otherwise] |= Without(when, node.condition);
    }
  }
  return known->second;
}

WordId Words::Splice(WordId into, int at, WordId source, int from, int count) {
  if (count == 8) return source;
  return Map(into, [&](const Word& old) {
    return Map(source, [&](const Word& part) {
      Word spliced = old;
      std::copy_n(part.begin() + from, count, spliced.begin() + at);
      return Leaf(spliced);
    });
  });
}

uint32_t Words::NameOfTerm(const SumTerms& sum) {
  const auto [known, is_new] = term_names_.try_emplace({sum.base, sum.number.id()}, terms_.size());
  if (is_new) terms_.push_back(sum);
  return kFirstTerm + known->second;
}

WordId Words::CallerStackWord(Number index) {
  const bool is_fixed = index.stride() == 0 && index.low() >= 0 && index.low() < kFirstTerm;
  return Leaf(
      Word::Named(Tag::kCallerStack, is_fixed ? index.low() : NameOfTerm({.number = index})));
}

WordId Words::Given(WordId word, Number nothing) {
  const std::optional<Number> words =
      nothing.stride() != 0 ? DivideExactly(nothing, 8) : std::nullopt;
  const auto settle = [&](const Word& leaf) {
    if (!leaf.is(Tag::kCallerStack) || leaf.front().name() < kFirstTerm) return Leaf(leaf);
    const Number index = terms_[leaf.front().name() - kFirstTerm].number + *words;
    return index.stride() == 0 ? CallerStackWord(index) : Leaf(leaf);
  };
  return words ? Map(word, settle, machine::BitOf(Tag::kCallerStack)) : word;
}

Number Words::IndexOfStackWord(Byte part) const {
  return part.name() < kFirstTerm ? part.name() : terms_[part.name() - kFirstTerm].number;
}

Bool Words::AreSameStackBytes(const Word& a, const Word& b, int bytes) const {
  Bool are_same = true;
  for (int i = 0; i < bytes; ++i) {
    if (a[i] == b[i]) continue;
    if (a[i].tag() != Tag::kCallerStack ||
        a[i] != Byte(Tag::kCallerStack, a[i].name(), b[i].part()) ||
        b[i].tag() != Tag::kCallerStack)
      return false;
    are_same &= Equal(IndexOfStackWord(a[i]), IndexOfStackWord(b[i]));
  }
  return are_same;
}

Word Words::Name(const SumTerms& sum) {
  const Number number = Wrap(sum.number);
  if (const std::optional<int64_t> constant = number.constant(); constant && !sum.is_in_stack())
    return sums.Make(machine::Sum{sum.base, *constant});
  // A small number is the same word however many of its bytes were moved.
  const bool is_small = sum.is_number() && number.low() >= 0;
  return Word::Named(Tag::kSymbol, NameOfTerm({sum.base, number}))
      .Low(is_small ? (WidthOf(number) + 6) / 8 : 8);
}

const SumTerms* Words::TermNamedBy(Byte byte) const {
  const bool is_term =
      byte.tag() == Tag::kSymbol && byte.is_plain() && byte.name() - kFirstTerm < terms_.size();
  return is_term ? &terms_[byte.name() - kFirstTerm] : nullptr;
}

bool Words::Varies(const Word& word) const {
  return std::ranges::any_of(word, [&](Byte byte) {
    const bool is_derived = byte.tag() == Tag::kSum || byte.tag() == Tag::kSignOf;
    return TermNamedBy(is_derived ? sums.SourceOf(byte).base : byte) != nullptr;
  });
}

std::optional<SumTerms> Words::Split(const Word& word) const {
  if (const std::optional<machine::Sum> sum = sums.Split(word)) {
    const SumTerms* term = TermNamedBy(sum->base);
    return term != nullptr ? SumTerms{term->base, Wrap(term->number + sum->number)}
                           : SumTerms{sum->base, sum->number};
  }
  const auto is_of_number = [&](Byte byte) {
    const SumTerms* term = TermNamedBy(byte);
    return term != nullptr ? term->is_number() : byte.tag() == Tag::kNumber && byte.has_identity();
  };
  if (!std::ranges::all_of(word, is_of_number)) return std::nullopt;
  if (const SumTerms* term = TermNamedBy(word.front());
      term != nullptr && term->number.low() >= 0 &&
      word == Word::Named(word.front()).Low((WidthOf(term->number) + 6) / 8))
    return *term;
  std::vector<Bool> bits;
  for (const Byte byte : word) {
    const SumTerms* term = TermNamedBy(byte);
    const std::vector<Bool> all =
        BitsOf(term != nullptr ? term->number : byte.name(), 8 * byte.part() + 8);
    bits.insert(bits.end(), all.end() - 8, all.end());
  }
  return SumTerms{.number = FromBits(bits, true)};
}

Bool Words::Matches(const Word& found, const Word& wanted, int bytes) {
  if (machine::Matches(found, wanted, bytes)) return true;
  if (wanted.has(Tag::kCallerStack)) return AreSameStackBytes(found, wanted, bytes);
  const auto may_vary = [](const Word& word) {
    return word.has(Tag::kSymbol) || word.has(Tag::kSum);
  };
  const bool may_be_equal = may_vary(found) || may_vary(wanted);
  const std::optional<SumTerms> a = may_be_equal ? Split(found.Low(bytes)) : std::nullopt;
  const std::optional<SumTerms> b = a ? Split(wanted.Low(bytes)) : std::nullopt;
  if (!b) return false;
  if (a->base == b->base) return Equal(a->number, b->number);
  std::array<Option, 2> addresses;
  for (size_t i = 0; const SumTerms& sum : {*a, *b}) {
    if (!sum.is_number() && sum.base.tag() != Tag::kSymbol) return false;
    addresses[i].shape.symbol = sum.is_number() ? 0 : sum.base.name();
    addresses[i++].number = sum.number;
  }
  return unknowns_.AreEqual(addresses[0], addresses[1]);
}

Bool Words::Matches(WordId found, WordId wanted, Number bytes) {
  if (found == wanted) return true;
  const auto [known, is_new] = matches_.try_emplace({found, wanted, bytes.id()});
  if (!is_new) return known->second;
  if (!bytes.constant()) {
    // Mostly all of these are one gate, which every word of the signature then shares.
    Bool matches = Matches(found, wanted, 1);
    for (int count = 2; count <= 8; ++count)
      matches = If(bytes >= count, Matches(found, wanted, count), matches);
    matches |= bytes <= 0;
    return known->second = matches;
  }
  const auto width = static_cast<int>(bytes.low());
  const bool is_one_word = NodeOf(wanted).condition.is_false();
  return known->second = Test(wanted, [&](const Word& one) {
           if (is_one_word)
             return Test(found, [&](const Word& other) { return Matches(other, one, width); });
           // The tree of `found` is then gone through once, and not for each leaf of `wanted`.
           Bool matches = false;
           for (const auto& [when, other] : Cases(found))
             matches |= when & Matches(other, one, width);
           return matches;
         });
}

}  // namespace trampc::prove
