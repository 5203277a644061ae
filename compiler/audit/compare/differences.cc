#include "compiler/audit/compare/differences.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "compiler/audit/compare/alignment.h"

namespace trampc::audit {
namespace {

// Instructions are paired by each of these in turn, within what the earlier ones left unpaired.
enum class Likeness : uint8_t { kBytes, kMeaning, kShape, kMnemonic, kPosition };
constexpr std::array kLikenesses = {Likeness::kBytes, Likeness::kMeaning, Likeness::kShape,
                                    Likeness::kMnemonic, Likeness::kPosition};

struct Listing {
  explicit Listing(const MachineCode& listed) : code(listed) {
    const auto size = static_cast<uint32_t>(code.bytes.size());
    for (uint32_t offset = 0; offset < size; offset = pieces.back().end())
      pieces.push_back(ReadPiece(code, offset, size));
  }

  uint32_t OffsetOf(size_t piece) const {
    return piece < pieces.size() ? pieces[piece].offset : code.bytes.size();
  }

  // In terms that both sides share: the pairs before it, and how far into a piece it is.
  std::pair<size_t, uint32_t> PositionOf(uint32_t offset) const {
    const size_t piece = std::ranges::upper_bound(pieces, offset, {}, &Piece::end) - pieces.begin();
    return {std::ranges::lower_bound(paired, piece) - paired.begin(), offset - OffsetOf(piece)};
  }

  const MachineCode& code;
  std::vector<Piece> pieces;
  std::vector<size_t> paired;  // The nth is paired with the other side's nth.
};

std::string ReachSuffix(const Reference& reference) {
  if (reference.reach == Reach::kOther) return "@" + reference.hole->type;
  return reference.reach == Reach::kGot ? "@got" : "";
}

// The disassembly without the places that it names. Padding has no operands worth the name.
std::string ShapeOf(const Listing& side, const Piece& piece) {
  if (!piece.is_instruction) return "(data) " + MaskedBytes(side.code, piece);
  const std::string text = DescribePiece(side.code, piece, [](const Reference& reference) {
    return fmt::format("<{}>", static_cast<int>(reference.reach));
  });
  return text.starts_with("nop ") ? "nop" : text;
}

class DifferenceFinder {
 public:
  DifferenceFinder(const MachineCode& given, const MachineCode& emitted, const AddressBook& book)
      : given_(given), emitted_(emitted), book_(book) {
    Pair({0, given_.pieces.size()}, {0, emitted_.pieces.size()}, kLikenesses);
  }

  std::vector<Difference> Differences() const {
    std::vector<Difference> found;
    size_t i = 0;
    size_t j = 0;
    for (size_t pair = 0; pair <= given_.paired.size(); ++pair, ++i, ++j) {
      const bool is_past_last = pair == given_.paired.size();
      for (; i < (is_past_last ? given_.pieces.size() : given_.paired[pair]); ++i)
        found.push_back({Difference::Kind::kOnlyGiven, Show(given_, i), {emitted_.OffsetOf(j)}});
      for (; j < (is_past_last ? emitted_.pieces.size() : emitted_.paired[pair]); ++j)
        found.push_back({Difference::Kind::kOnlyEmitted, {given_.OffsetOf(i)}, Show(emitted_, j)});
      if (is_past_last) break;
      if (const auto kind = Classify(given_.pieces[i], emitted_.pieces[j]))
        found.push_back({*kind, Show(given_, i), Show(emitted_, j)});
    }
    return found;
  }

 private:
  struct Range {
    size_t begin = 0;
    size_t end = 0;
  };

  std::string KeyOf(const Listing& side, const Piece& piece, Likeness likeness) const {
    if (likeness == Likeness::kPosition) return "";
    std::string key =
        likeness == Likeness::kBytes ? MaskedBytes(side.code, piece) : ShapeOf(side, piece);
    if (likeness == Likeness::kMnemonic) return key.substr(0, key.find(' '));
    if (likeness == Likeness::kShape) return key;
    // Whether places within the code correspond is only known once it is paired.
    for (const Reference& reference : piece.references) {
      const Target target = book_.Resolve(reference.target);
      if (!given_.code.OffsetOf(target) && !emitted_.code.OffsetOf(target))
        key += fmt::format(" {}+{}", target.symbol, target.offset);
    }
    return key;
  }

  std::vector<uint64_t> KeysOf(const Listing& side, Range range, Likeness likeness) const {
    std::vector<uint64_t> keys(range.end - range.begin);
    for (size_t i = 0; i < keys.size(); ++i)
      keys[i] = std::hash<std::string>()(KeyOf(side, side.pieces[range.begin + i], likeness));
    return keys;
  }

  void Pair(Range given, Range emitted, std::span<const Likeness> likenesses) {
    if (likenesses.empty() || given.begin == given.end || emitted.begin == emitted.end) return;
    size_t i = given.begin;
    size_t j = emitted.begin;
    for (const auto& pair :
         Align(KeysOf(given_, given, likenesses[0]), KeysOf(emitted_, emitted, likenesses[0]))) {
      Pair({i, given.begin + pair.first}, {j, emitted.begin + pair.second}, likenesses.subspan(1));
      i = given_.paired.emplace_back(given.begin + pair.first) + 1;
      j = emitted_.paired.emplace_back(emitted.begin + pair.second) + 1;
    }
    Pair({i, given.end}, {j, emitted.end}, likenesses.subspan(1));
  }

  bool Correspond(const Reference& given, const Reference& emitted) const {
    if (given.reach != emitted.reach) return false;
    const Target a = book_.Resolve(given.target);
    const Target b = book_.Resolve(emitted.target);
    const std::optional<uint32_t> in_given = given_.code.OffsetOf(a);
    const std::optional<uint32_t> in_emitted = emitted_.code.OffsetOf(b);
    if (in_given && in_emitted && given_.PositionOf(*in_given) == emitted_.PositionOf(*in_emitted))
      return true;
    // The end of the code is also the start of whatever follows it.
    const bool both_are_inside = in_given && *in_given < given_.code.bytes.size() && in_emitted &&
                                 *in_emitted < emitted_.code.bytes.size();
    return a == b && !both_are_inside;
  }

  std::optional<Difference::Kind> Classify(const Piece& given, const Piece& emitted) const {
    const bool targets_agree = std::ranges::equal(
        given.references, emitted.references,
        [&](const Reference& a, const Reference& b) { return Correspond(a, b); });
    if (targets_agree && MaskedBytes(given_.code, given) == MaskedBytes(emitted_.code, emitted))
      return std::nullopt;
    if (ShapeOf(given_, given) != ShapeOf(emitted_, emitted)) return Difference::Kind::kChanged;
    return targets_agree ? Difference::Kind::kEncoding : Difference::Kind::kTarget;
  }

  // A place within the code is shown as the offset at which its instruction would be.
  Difference::Side Show(const Listing& side, size_t index) const {
    const Piece& piece = side.pieces[index];
    const std::span<const uint8_t> bytes = piece.In(side.code);
    const auto name = [&](const Reference& reference) {
      const std::optional<uint32_t> offset = side.code.OffsetOf(reference.target);
      const bool is_inside = offset && *offset < side.code.bytes.size();
      return (is_inside ? fmt::format("start+{:#x}", *offset) : book_.Describe(reference.target)) +
             ReachSuffix(reference);
    };
    return {piece.offset, {bytes.begin(), bytes.end()}, DescribePiece(side.code, piece, name)};
  }

  Listing given_;
  Listing emitted_;
  const AddressBook& book_;
};

}  // namespace

std::vector<Difference> FindDifferences(const MachineCode& given, const MachineCode& emitted,
                                        const AddressBook& book) {
  if (given.holes.empty() && emitted.holes.empty() && given.bytes == emitted.bytes) return {};
  return DifferenceFinder(given, emitted, book).Differences();
}

}  // namespace trampc::audit
