// What a path from the first byte reaches is code. The rest is code if it reads as such. A wrong
// guess costs only readability: either way the bytes are kept.
#include "compiler/audit/lift/outline.h"

#include <algorithm>
#include <cstring>

#include "compiler/isa/decode.h"

namespace trampc::audit {
namespace {

class Outliner {
 public:
  explicit Outliner(const MachineCode& code) : code_(code) {}

  Outline Run() && {
    Follow(0);
    for (uint32_t offset = 0; offset < size_;) {
      if (!is_code_[offset] && !is_data_[offset] && ReadsAsCode(offset)) Follow(offset);
      offset = is_code_[offset] ? offset + 1 : SkipData(offset);
    }
    for (uint32_t offset = 0; offset < size_; offset = outline_.pieces.back().end())
      outline_.pieces.push_back(Cut(offset));
    return std::move(outline_);
  }

 private:
  const isa::Row* RowOf(const Piece& piece) const { return isa::Decode(piece.In(code_)).row; }
  bool Does(const Piece& piece, isa::Operation operation) const {
    return RowOf(piece) != nullptr && RowOf(piece)->operation == operation;
  }

  uint32_t NextTarget(uint32_t offset) const {
    const auto next = outline_.targets.upper_bound(offset);
    return next != outline_.targets.end() ? *next : size_;
  }

  void Follow(uint32_t start) {
    for (std::vector<uint32_t> open = {start}; !open.empty();) {
      uint32_t offset = open.back();
      open.pop_back();
      while (offset < size_ && !is_code_[offset] && !is_data_[offset]) {
        const Piece piece = ReadPiece(code_, offset, size_);
        if (!piece.is_instruction) break;
        std::fill_n(is_code_.begin() + offset, piece.length, true);
        for (const Reference& reference : piece.references) {
          const std::optional<uint32_t> target = InnerTarget(code_, reference);
          if (!target) continue;
          outline_.targets.insert(*target);
          if (reference.is_branch) open.push_back(*target);
          if (!reference.is_branch && !Does(piece, isa::Operation::kAddress))
            is_data_[*target] = true;
        }
        offset = piece.goes_on ? piece.end() : size_;
      }
    }
  }

  // Code comes to a jump, a return or known code; or it ends in a call, a trap or padding.
  bool ReadsAsCode(uint32_t offset) const {
    constexpr int kEnoughInstructions = 64;
    constexpr uint8_t kHalt = 0xf4;
    const uint32_t limit = NextTarget(offset);
    for (int count = 0; count < kEnoughInstructions; ++count) {
      const Piece piece = ReadPiece(code_, offset, limit);
      const bool is_zeros = code_.bytes[offset] == 0 && piece.length == 2;
      if (!piece.is_instruction || is_zeros || is_code_[piece.end() - 1]) return false;
      offset = piece.end();
      if (!piece.goes_on || is_code_[offset]) return true;
      if (offset == limit) {
        return Does(piece, isa::Operation::kNothing) || Does(piece, isa::Operation::kTrap) ||
               Does(piece, isa::Operation::kCall) || code_.bytes[piece.offset] == kHalt;
      }
    }
    return true;
  }

  // A table of distances from its own start ends where the first of its cases begins.
  uint32_t SkipData(uint32_t start) {
    std::vector<uint32_t> cases;
    uint32_t offset = start;
    for (int32_t distance = 0;
         outline_.targets.contains(start) && offset + sizeof distance <= NextTarget(start);
         offset += sizeof distance) {
      std::memcpy(&distance, &code_.bytes[offset], sizeof distance);
      const int64_t target = int64_t{start} + distance;
      if (is_code_[offset] || target < 0 || target >= size_ ||
          (target >= start && target < offset + 4))
        break;
      cases.push_back(target);
      outline_.targets.insert(target);
    }
    std::fill(is_data_.begin() + start, is_data_.begin() + offset, true);
    for (const uint32_t target : cases) Follow(target);
    if (offset != start) return offset;
    const uint32_t limit = NextTarget(start);
    while (offset < limit && !is_code_[offset]) ++offset;
    return offset;
  }

  Piece Cut(uint32_t offset) const {
    constexpr uint32_t kDataPerLine = 16;
    const uint32_t limit = NextTarget(offset);
    if (is_code_[offset]) {
      Piece piece = ReadPiece(code_, offset, limit);
      // A branch may enter an instruction past its prefix. That prefix still leads into it.
      piece.goes_on |= !piece.is_instruction;
      // Only misread bytes can lead to a place that no path has found.
      const bool is_astray = std::ranges::any_of(piece.references, [&](const Reference& reference) {
        const std::optional<uint32_t> target = InnerTarget(code_, reference);
        return target && !outline_.targets.contains(*target);
      });
      if (!is_astray) return piece;
    }
    Piece data{offset, 1};
    while (data.length < kDataPerLine && data.end() < limit && !is_code_[data.end()]) ++data.length;
    return data;
  }

  const MachineCode& code_;
  const uint32_t size_ = code_.bytes.size();
  std::vector<bool> is_code_ = std::vector<bool>(size_ + 1);
  std::vector<bool> is_data_ = std::vector<bool>(size_ + 1);  // Known to be, as the code reads it.
  Outline outline_;
};

}  // namespace

std::optional<uint32_t> InnerTarget(const MachineCode& code, const Reference& reference) {
  const std::optional<uint32_t> offset = code.OffsetOf(reference.target);
  // A 2-byte jump can only go to a label.
  const bool is_next = offset == code.bytes.size() && code.ends_at_symbol && reference.size > 1;
  return reference.hole == nullptr && !is_next ? offset : std::nullopt;
}

Outline MakeOutline(const MachineCode& code) { return Outliner(code).Run(); }

}  // namespace trampc::audit
