#include "compiler/audit/judge/subject.h"

#include <fmt/format.h>

#include <algorithm>

#include "backend_x86/disassemble.h"
#include "compiler/isa/decode.h"
#include "compiler/source/text.h"

namespace trampc::audit {

Subject::Subject(const Setting& setting, MachineCode code, machine::Address origin)
    : code_(std::move(code)), size_(code_.bytes.size()), entry_(setting.entry), origin_(origin) {
  if (entry_ != 0) AddPart(setting, 0, {.address = code_.origin}, false);
  for (uint32_t offset = entry_; offset < size_; offset += details_.back().length) {
    const isa::Decoded& decoded = isa::Decode(
        own_bytes().subspan(offset, std::min<size_t>(size_ - offset, isa::kLongestInstruction)));
    Detail detail{std::max<uint32_t>(decoded.length, 1), code_.origin + offset};
    const bool is_last = offset + detail.length == size_;
    ends_open_ |= decoded.length == 0
                      ? size_ - offset < isa::kLongestInstruction
                      : is_last && DisassembleFirst(own_bytes().subspan(offset), 0).goes_on;
    bool leaves = false;
    if (decoded.count > 0 && decoded.operands[0].kind == isa::Operand::Kind::kTarget) {
      const int64_t to = offset + detail.length + decoded.operands[0].number;
      detail.target = origin.Plus(to);
      leaves = to < 0 || to >= size_;
    }
    AddPart(setting, offset, detail, leaves);
  }
}

void Subject::AddPart(const Setting& setting, uint32_t offset, Detail detail, bool leaves) {
  const auto index = static_cast<uint32_t>(parts_.size());
  details_.push_back(detail);
  parts_.push_back({.offset = offset,
                    .line = machine::LineId{setting.first_line + index},
                    .id = index,
                    .leaves = leaves});
  const isa::Row* const row = leaves ? RowOf(index) : nullptr;
  parts_.back().returns = row != nullptr && row->operation != isa::Operation::kCall &&
                          setting.is_return_thunk(*detail.target);
}

const isa::Decoded& Subject::Decode(uint32_t index) const {
  static const isa::Decoded none;
  const uint32_t length = details_[index].length;
  return length == 0 ? none
                     : isa::Decode(std::span(code_.bytes).subspan(parts_[index].offset, length));
}

bool Subject::MayRaiseRsp(uint32_t index) const {
  const isa::Decoded& decoded = Decode(index);
  return decoded.row != nullptr &&
         (decoded.row->operation == isa::Operation::kPop ||
          decoded.row->operation == isa::Operation::kLeave ||
          (decoded.operands[0].is_register() && decoded.operands[0].reg == kRsp));
}

machine::Program Subject::program() const {
  return {.bytes = code_.bytes,
          .relocations = relocations_,
          .parts = parts_,
          .origin = origin_,
          .entry = begin_ + entry_,
          .last_line = parts_.back().line};
}

uint32_t Subject::IndexAround(uint32_t offset) const {
  return std::prev(std::ranges::upper_bound(parts_, offset, {}, &machine::Part::offset))->id;
}

std::optional<uint32_t> Subject::IndexAt(uint32_t offset) const {
  const uint32_t index = IndexAround(offset);
  if (parts_[index].offset != offset || details_[index].length == 0) return std::nullopt;
  return index;
}

ListedInstruction Subject::List(uint32_t index) const {
  const Detail& detail = details_[index];
  const MachineCode& code = detail.section != nullptr ? *detail.section : code_;
  const uint64_t start = stub_ != nullptr ? stub_->code.origin : code_.origin;
  const Piece piece = ReadPiece(code, detail.address - code.origin, code.bytes.size());
  const auto name = [&](const Target& target) {
    if (target.symbol.empty() && target.offset - start < size_)
      return fmt::format("+{:#x}", target.offset - start);
    if (stub_ != nullptr) return OneLine(stub_->book.Describe(target));
    // Without an origin, only the distance from the code's start is known.
    return origin_.symbol == 0 ? fmt::format("{:#x}", target.offset)
                               : fmt::format("{:+#x}", static_cast<int64_t>(target.offset));
  };
  return {int64_t{parts_[index].offset} - begin_, name({"", detail.address}),
          Hex(piece.In(code), " "),
          DescribePiece(code, piece, [&](const Reference& it) { return name(it.target); })};
}

std::vector<ListedInstruction> Subject::ListAround(uint32_t index) const {
  constexpr uint32_t kBefore = 5;
  constexpr uint32_t kAfter = 2;
  uint32_t first = index;
  while (first > 0 && index - first < kBefore && details_[first - 1].length != 0) --first;
  std::vector<ListedInstruction> listed;
  for (uint32_t i = first; i <= index + kAfter && i < parts_.size(); ++i) {
    if (i > index && details_[i].length == 0) break;
    listed.push_back(List(i));
  }
  return listed;
}

}  // namespace trampc::audit
