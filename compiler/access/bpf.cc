#include "compiler/access/bpf.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

namespace trampc {
namespace {

// An opcode of a load or store is its class, its size and its mode (RFC 9669).
constexpr uint8_t kSizeBits = 0x18;
constexpr int kSizeShift = 3;
constexpr std::array<int64_t, 4> kSizes = {4, 2, 1, 8};
constexpr uint8_t kLoad = 0x61;
constexpr uint8_t kLoadSigned = 0x81;
constexpr uint8_t kStoreConstant = 0x62;
constexpr uint8_t kStore = 0x63;

constexpr uint8_t kShiftRight32 = 0x74;
constexpr uint8_t kShiftRight64 = 0x77;
constexpr uint8_t kAnd32 = 0x54;
constexpr uint8_t kMove64 = 0xbf;

constexpr uint8_t kFramePointer = 10;
constexpr uint8_t kScratch = 11;  // The verifier's own register, which no program can name.

uint8_t WithSize(uint8_t opcode, int64_t size) {
  return opcode | (std::ranges::find(kSizes, size) - kSizes.begin()) << kSizeShift;
}

class Rewriter {
 public:
  Rewriter(const BpfOperands& operands, const Location& where)
      : operands_(operands), where_(where), base_(operands.context) {}

  std::vector<BpfLine> Rewrite(const AcceptedAccess& accepted, const Route& route) && {
    const Access& access = accepted.access;
    // A store must leave both of the program's registers as they were.
    for (const Displacement& pointer : route.pointers)
      Load(access.is_write ? kScratch : operands_.value, 8, pointer);
    if (access.is_write) {
      Store(access.size, route.value);
      return std::move(lines_);
    }
    Load(operands_.value, accepted.Performed().size, route.value);
    if (accepted.is_narrow_read()) CutOut(accepted);
    if (operands_.extends_sign && access.size < 8) {
      const auto bits = static_cast<int16_t>(8 * access.size);
      lines_.push_back({{kMove64, operands_.value, operands_.value, bits},
                        fmt::format("r{0} = (s{1})r{0}", operands_.value, bits)});
    }
    return std::move(lines_);
  }

 private:
  int16_t Offset(const Displacement& displacement) const {
    if (!std::in_range<int16_t>(displacement.known)) {
      throw InputError({"displacement", where_,
                        fmt::format("the offset {} does not fit in a BPF instruction's 16 bits",
                                    displacement.known)});
    }
    return static_cast<int16_t>(displacement.known);
  }

  std::string Memory(int64_t size, const Displacement& displacement) const {
    return fmt::format("*(u{} *)(r{} + {})", 8 * size, base_, displacement.Text());
  }

  void Load(uint8_t target, int64_t size, const Displacement& displacement) {
    lines_.push_back({{WithSize(kLoad, size), target, base_, Offset(displacement)},
                      fmt::format("r{} = {}", target, Memory(size, displacement))});
    base_ = target;
  }

  void Store(int64_t size, const Displacement& displacement) {
    const int16_t offset = Offset(displacement);
    if (operands_.constant) {
      lines_.push_back({{WithSize(kStoreConstant, size), base_, 0, offset, *operands_.constant},
                        fmt::format("{} = {}", Memory(size, displacement), *operands_.constant)});
    } else {
      lines_.push_back({{WithSize(kStore, size), base_, operands_.value, offset},
                        fmt::format("{} = r{}", Memory(size, displacement), operands_.value)});
    }
  }

  // The AND is always of 32 bits, which also clears the upper half.
  void CutOut(const AcceptedAccess& accepted) {
    const uint8_t value = operands_.value;
    const bool is_wide = accepted.cell->size == 8;
    if (const auto shift = static_cast<int32_t>(accepted.shift()); shift != 0) {
      lines_.push_back({{is_wide ? kShiftRight64 : kShiftRight32, value, 0, 0, shift},
                        fmt::format("{}{} >>= {}", is_wide ? 'r' : 'w', value, shift)});
    }
    lines_.push_back({{kAnd32, value, 0, 0, static_cast<int32_t>(accepted.mask())},
                      fmt::format("w{} &= {:#x}", value, accepted.mask())});
  }

  const BpfOperands& operands_;
  const Location& where_;
  uint8_t base_;
  std::vector<BpfLine> lines_;
};

}  // namespace

std::string BpfInstruction::Hex() const {
  return fmt::format("{:02x}{:x}{:x}{:04x}{:08x}", opcode, source, destination,
                     __builtin_bswap16(offset), __builtin_bswap32(immediate));
}

std::optional<BpfProbe> DecodeBpfProbe(std::string_view bytes) {
  if (bytes.size() != 8) return std::nullopt;
  BpfInstruction probe{static_cast<uint8_t>(bytes[0]), static_cast<uint8_t>(bytes[1] & 0xf),
                       static_cast<uint8_t>(bytes[1] >> 4 & 0xf)};
  std::memcpy(&probe.offset, &bytes[2], sizeof probe.offset);
  std::memcpy(&probe.immediate, &bytes[4], sizeof probe.immediate);
  if (probe.destination > kFramePointer || probe.source > kFramePointer) return std::nullopt;

  const int64_t size = kSizes[(probe.opcode & kSizeBits) >> kSizeShift];
  const Access read{probe.offset, size, false};
  const Access write{probe.offset, size, true};
  const uint8_t kind = probe.opcode & ~kSizeBits;
  if (kind == kStoreConstant && probe.source == 0)
    return BpfProbe{write, {.context = probe.destination, .constant = probe.immediate}};
  if (probe.immediate != 0) return std::nullopt;
  if (kind == kStore) return BpfProbe{write, {probe.destination, probe.source}};
  if ((kind == kLoad || (kind == kLoadSigned && size < 8)) && probe.destination != kFramePointer)
    return BpfProbe{read, {probe.source, probe.destination, kind == kLoadSigned}};
  return std::nullopt;
}

std::vector<BpfLine> RewriteAsBpf(const AcceptedAccess& accepted, const Route& route,
                                  const BpfOperands& operands, const Location& where) {
  return Rewriter(operands, where).Rewrite(accepted, route);
}

}  // namespace trampc
