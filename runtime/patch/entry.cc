#include "runtime/patch/entry.h"

#include <algorithm>
#include <cstring>

namespace trampc::runtime {
namespace {

using FiveBytes = std::array<uint8_t, 5>;

constexpr uint8_t kEndbr[] = {0xf3, 0x0f, 0x1e, 0xfa};
constexpr FiveBytes kFiveNops = {0x90, 0x90, 0x90, 0x90, 0x90};
constexpr FiveBytes kWideNop = {0x0f, 0x1f, 0x44, 0x00, 0x00};
constexpr uint8_t kTwoByteNop[] = {0x66, 0x90};
constexpr uint8_t kJump = 0xe9;
constexpr uint8_t kShortJump = 0xeb;
// Five bytes long, and harmless whatever the other four are.
constexpr uint8_t kTestEax[] = {0xa9};
constexpr uint8_t kJumpToItself[] = {kShortJump, 0xfe};
// With -fsanitize=function, clang puts this and a hash of its type between a function and its
// padding.
constexpr uint8_t kTypeMark[] = {0xfe, 0xca, 0x05, 0xc1};
constexpr uint64_t kTypeMarkSize = 8;

bool Has(uint64_t address, std::span<const uint8_t> bytes) {
  return std::memcmp(At(address), bytes.data(), bytes.size()) == 0;
}

FiveBytes Jump(uint64_t from, uint64_t to) {
  FiveBytes bytes = {kJump};
  const auto displacement = static_cast<int32_t>(to - (from + bytes.size()));
  std::memcpy(&bytes[1], &displacement, sizeof displacement);
  return bytes;
}

std::array<uint8_t, 2> ShortJump(uint64_t from, uint64_t to) {
  return {kShortJump, static_cast<uint8_t>(to - (from + 2))};
}

// Replaces one instruction with another, so that no thread can run a mixture.
void Replace(const Module& module, uint64_t address, std::span<const uint8_t> bytes,
             TextPatch& patch) {
  size_t first = 0;
  size_t end = bytes.size();
  while (first < end && At(address)[first] == bytes[first]) ++first;
  while (first < end && At(address)[end - 1] == bytes[end - 1]) --end;
  if (first == end) return;
  if (IsAtomicWrite(address + first, end - first)) {
    patch.Set(module, TextPatch::kSecond, address + first, bytes.subspan(first, end - first));
    return;
  }
  // Meanwhile a call waits, unless all that it would miss is a nop. If one jump becomes another,
  // its first two bytes are one store, or else the other four would have been.
  const auto is_nop = [](const uint8_t* code) { return std::memcmp(code, &kWideNop, 4) == 0; };
  const bool may_pass =
      bytes.size() == kWideNop.size() && (is_nop(At(address)) || is_nop(bytes.data()));
  const std::span<const uint8_t> cover =
      may_pass ? std::span<const uint8_t>(kTestEax) : kJumpToItself;
  patch.Set(module, TextPatch::kFirst, address, cover);
  patch.Set(module, TextPatch::kSecond, address + cover.size(), bytes.subspan(cover.size()));
  patch.Set(module, TextPatch::kThird, address, bytes.first(cover.size()));
}

// Once written, the long jump stays: a thread may be about to take it.
void SetRelay(const Module& module, const Entry& entry, uint64_t target, TextPatch& patch) {
  if (target == 0) return;
  if (*At(entry.relay) == kJump) {
    Replace(module, entry.relay, Jump(entry.relay, target), patch);
  } else {
    patch.Set(module, TextPatch::kSecond, entry.relay, Jump(entry.relay, target));
  }
}

// At a padded entry the short jump's second byte is `stc`, or `cmc` after ENDBR. So it is harmless
// to a thread that is between two one-byte nops, and after either compiler's first byte. Any other
// entry changes in one store.
void RedirectByRelay(const Module& module, const Entry& entry, uint64_t target, TextPatch& patch) {
  SetRelay(module, entry, target, patch);
  const std::array<uint8_t, 2> short_jump = ShortJump(entry.at, entry.relay);
  const std::span<const uint8_t> bytes(target != 0 ? short_jump.data() : entry.original.data(), 2);
  if (Has(entry.at, bytes)) return;
  if (IsAtomicWrite(entry.at, bytes.size())) {
    patch.Set(module, TextPatch::kThird, entry.at, bytes);
    return;
  }
  const size_t earlier = target != 0 ? 1 : 0;
  const size_t later = 1 - earlier;
  patch.Set(module, TextPatch::kSecond, entry.at + earlier, bytes.subspan(earlier, 1));
  patch.Set(module, TextPatch::kThird, entry.at + later, bytes.subspan(later, 1));
}

}  // namespace

Entry FindEntry(const Module& module, uint64_t function) {
  if (!module.IsCode({function, function + sizeof kEndbr})) return {};
  Entry entry{.at = function + (Has(function, kEndbr) ? sizeof kEndbr : 0), .size = 5};
  if (!module.IsCode({entry.at, entry.at + entry.original.size()})) return {};
  std::memcpy(entry.original.data(), At(entry.at), entry.original.size());

  // Past a mark, the short jump's second byte is not harmless, so the nop must change as one.
  const bool is_marked = module.IsCode({function - kTypeMarkSize, function}) &&
                         Has(function - kTypeMarkSize, kTypeMark);
  const uint64_t padding = function - (is_marked ? kTypeMarkSize : 0) - kFiveNops.size();
  const bool has_two_bytes =
      is_marked ? Has(entry.at, kTwoByteNop) && IsAtomicWrite(entry.at, 2)
                : Has(entry.at, kTwoByteNop) || Has(entry.at, std::span(kFiveNops).first(2));
  if (Has(entry.at, std::span(kWideNop).first(4))) {
    entry.style = Entry::Style::kWideNop;
  } else if (has_two_bytes && module.IsCode({padding, function}) && Has(padding, kFiveNops)) {
    entry.style = Entry::Style::kPadded;
    entry.relay = padding;
    entry.size = 2;
  } else if (Has(entry.at, kFiveNops)) {
    entry.style = Entry::Style::kSplitNops;
  }
  return entry;
}

bool HasPatchableEntries(const Module& module) {
  constexpr size_t kSample = 2048;
  if (module.file == nullptr) return false;
  // --gc-sections can drop the compiler's table.
  return module.file->HasSection("__patchable_function_entries") ||
         std::ranges::any_of(module.file->SomeFunctions(kSample), [&](uint64_t function) {
           return FindEntry(module, module.base + function).style != Entry::Style::kNone;
         });
}

void Redirect(const Module& module, const Entry& entry, uint64_t target, TextPatch& patch) {
  if (entry.style == Entry::Style::kPadded || entry.style == Entry::Style::kHop)
    return RedirectByRelay(module, entry, target, patch);
  const FiveBytes bytes =
      target != 0 ? Jump(entry.at, entry.relay != 0 ? entry.relay : target) : entry.original;
  Replace(module, entry.at, std::span(bytes).first(entry.size), patch);
}

const char* MethodOf(const Entry& entry) {
  switch (entry.style) {
    case Entry::Style::kNone: return "got";
    case Entry::Style::kPadded:
    case Entry::Style::kWideNop:
    case Entry::Style::kSplitNops: return "patchable";
    case Entry::Style::kWhole: return entry.pushes > 0 ? "slide" : "whole";
    case Entry::Style::kHop: return entry.pushes > 0 ? "slide" : "hop";
    case Entry::Style::kPun: return "pun";
    case Entry::Style::kWide: return "wide";
  }
  __builtin_unreachable();
}

void JoinSplitNops(Module& module) {
  if (module.file == nullptr) return;
  TextPatch patch;
  for (const ElfFunction& function : module.Functions()) {
    const Entry entry = FindEntry(module, module.base + function.address);
    if (entry.style == Entry::Style::kSplitNops) {
      patch.Set(module, TextPatch::kSecond, entry.at, kWideNop);
    }
  }
  patch.Commit();
}

}  // namespace trampc::runtime
