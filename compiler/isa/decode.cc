#include "compiler/isa/decode.h"

#include <algorithm>
#include <cstring>
#include <memory>

#include "compiler/isa/zydis_view.h"

namespace trampc::isa {
namespace {

struct Candidate {
  const Row* row = nullptr;
  std::vector<std::vector<OperandForm>> forms;
};

const Candidate& CandidateFor(ZydisMnemonic mnemonic) {
  static const auto* const by_mnemonic = [] {
    auto* all = new std::vector<Candidate>(ZYDIS_MNEMONIC_MAX_VALUE + 1);
    for (size_t each = 0; each < all->size(); ++each) {
      const Row* row = FindRow(ZydisMnemonicGetString(static_cast<ZydisMnemonic>(each)));
      if (row != nullptr) (*all)[each] = {row, FormsOf(*row)};
    }
    // To Zydis these are the 16-bit instructions.
    (*all)[ZYDIS_MNEMONIC_PUSHF] = (*all)[ZYDIS_MNEMONIC_POPF] = {};
    return all;
  }();
  return (*by_mnemonic)[mnemonic];
}

// 0xf2 or 0xf3, whichever comes last and is no part of the opcode; or 0.
uint8_t RepeatPrefix(const ZydisView& view) {
  // Zydis counts it as part of a string instruction's opcode, too.
  const bool is_string = view->meta.category == ZYDIS_CATEGORY_STRINGOP;
  uint8_t last = 0;
  for (const auto& prefix : std::span(view->raw.prefixes, view->raw.prefix_count)) {
    if (prefix.value != 0xf2 && prefix.value != 0xf3) continue;
    if (prefix.type == ZYDIS_PREFIX_TYPE_MANDATORY && !is_string) return 0;
    last = prefix.value;
  }
  return last;
}

// Prefixes and EVEX bits can give a row's mnemonic some other meaning.
bool HasPlainMeaning(const ZydisView& view, const Row& row) {
  if (view->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR || view.IsWordBranch()) return false;
  if (view.IsExchangingPause()) return false;
  if (row.operation == Operation::kLeave && view->operand_width != 64) return false;
  if (view->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX &&
      (view->raw.evex.aaa != 0 || view->raw.evex.z != 0 || view->raw.evex.b != 0)) {
    return false;
  }
  const uint8_t repeat = RepeatPrefix(view);
  if (view->meta.category == ZYDIS_CATEGORY_STRINGOP) {
    return row.has(kRepeatable) && repeat != 0xf2 &&
           !view.has(ZYDIS_ATTRIB_HAS_SEGMENT_FS | ZYDIS_ATTRIB_HAS_SEGMENT_GS |
                     ZYDIS_ATTRIB_HAS_ADDRESSSIZE);
  }
  // Elsewhere these two are reserved, and new instructions are made from them.
  if (repeat == 0xf2) return view.has(ZYDIS_ATTRIB_HAS_BND) || row.operation == Operation::kJump;
  return repeat == 0 || row.operation == Operation::kReturn;
}

bool TakesKind(const OperandForm& form, const Operand& operand) {
  switch (operand.kind) {
    case Operand::Kind::kNone: return false;
    case Operand::Kind::kMemory: return form.takes('m') || form.takes('a');
    case Operand::Kind::kNumber: return form.takes('i');
    case Operand::Kind::kTarget: return form.takes('t');
    case Operand::Kind::kRegister: break;
  }
  if (form.takes('c')) return operand.reg == kRcx && !operand.is_high;
  if (IsGeneral(operand.reg)) return form.takes('r');
  return form.takes(IsVector(operand.reg) ? 'v' : IsMask(operand.reg) ? 'k' : 's');
}

bool FitsForm(const Row& row, std::span<const OperandForm> form,
              std::span<const Operand> operands) {
  if (form.size() != operands.size()) return false;
  uint16_t shared_width = 0;
  for (size_t i = 0; i < form.size(); ++i) {
    const Operand& operand = operands[i];
    if (!TakesKind(form[i], operand)) return false;
    const bool has_own_width =
        operand.is_memory() ? !form[i].takes('a') : operand.is_register() && !IsMask(operand.reg);
    if (!has_own_width) continue;
    if (form[i].width == 0 && shared_width == 0) shared_width = operand.width;
    if (operand.width != (form[i].width != 0 ? form[i].width : shared_width)) return false;
  }
  return shared_width == 0 || (row.widths & shared_width) == shared_width;
}

Decoded DecodeAfresh(std::span<const uint8_t> bytes) {
  const std::optional<ZydisView> found = ZydisView::Of(bytes);
  if (!found) return {};
  const ZydisView& view = *found;
  const Decoded without_row = {.length = view->length};
  const auto& [row, forms] = CandidateFor(view->mnemonic);
  if (row == nullptr || !HasPlainMeaning(view, *row)) return without_row;

  Decoded decoded = {.row = row, .length = view->length};
  decoded.repeats = row->has(kRepeatable) && RepeatPrefix(view) != 0;
  if (view->mnemonic == ZYDIS_MNEMONIC_NOP) return decoded;
  for (const ZydisDecodedOperand& theirs : view.visible_operands()) {
    if (theirs.encoding == ZYDIS_OPERAND_ENCODING_MASK) continue;
    const std::optional<Operand> ours = view.Translate(theirs);
    if (!ours || decoded.count == decoded.operands.size()) return without_row;
    decoded.operands[decoded.count++] = *ours;
  }
  for (const std::vector<OperandForm>& form : forms) {
    if (!FitsForm(*row, form, std::span(decoded.operands).first(decoded.count))) continue;
    for (size_t i = 0; i < form.size(); ++i) {
      if (form[i].takes('a')) decoded.operands[i].width = 0;
    }
    return decoded;
  }
  return without_row;
}

// Up to 15 bytes and their count. No bytes give zeroes, so a fresh cache entry is a true one.
struct CacheKey {
  uint64_t head = 0;
  uint64_t tail = 0;

  bool operator==(const CacheKey&) const = default;
};

template <typename Word>
uint64_t LoadUnaligned(const uint8_t* at) {
  Word word;
  std::memcpy(&word, at, sizeof word);
  return word;
}

// Overlapping loads cover every byte without a loop, and without reading past the end.
CacheKey KeyOf(std::span<const uint8_t> bytes) {
  const uint8_t* const at = bytes.data();
  const uint64_t size = bytes.size();
  if (size >= 8) {
    return {LoadUnaligned<uint64_t>(at), LoadUnaligned<uint64_t>(at + size - 8) >> 8 << 8 | size};
  }
  if (size >= 4) {
    return {LoadUnaligned<uint32_t>(at) | LoadUnaligned<uint32_t>(at + size - 4) << 32, size};
  }
  if (size == 0) return {};
  return {at[0] | uint64_t{at[size / 2]} << 8 | uint64_t{at[size - 1]} << 16, size};
}

struct CacheEntry {
  CacheKey key;
  Decoded decoded;
};
constexpr int kCacheBits = 12;
using Cache = std::array<CacheEntry, size_t{1} << kCacheBits>;

size_t PlaceOf(CacheKey key) {
  return (key.head * 0x9e3779b97f4a7c15 + key.tail * 0xc2b2ae3d27d4eb4f) >> (64 - kCacheBits);
}

// A plain pointer needs no guard on each use, as its owner would.
thread_local Cache* this_threads_cache = nullptr;
Cache* shared_cache = nullptr;

[[gnu::noinline]] const Decoded& DecodeAndRemember(std::span<const uint8_t> bytes, CacheKey key) {
  if (shared_cache != nullptr) this_threads_cache = shared_cache;
  if (this_threads_cache == nullptr) {
    struct Release {
      void operator()(Cache* cache) const {
        delete cache;
        this_threads_cache = nullptr;
      }
    };
    this_threads_cache = new Cache;
    thread_local const std::unique_ptr<Cache, Release> owner(this_threads_cache);
  }
  CacheEntry& entry = (*this_threads_cache)[PlaceOf(key)];
  entry = {key, DecodeAfresh(bytes)};
  return entry.decoded;
}

}  // namespace

void ShareDecodeCache() { shared_cache = new Cache; }

const Decoded& Decode(std::span<const uint8_t> bytes) {
  bytes = bytes.first(std::min(bytes.size(), kLongestInstruction));
  const CacheKey key = KeyOf(bytes);
  if (const Cache* cache = this_threads_cache) {
    const CacheEntry& entry = (*cache)[PlaceOf(key)];
    if (entry.key == key) return entry.decoded;
  }
  return DecodeAndRemember(bytes, key);
}

}  // namespace trampc::isa
