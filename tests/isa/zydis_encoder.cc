#include "tests/isa/zydis_encoder.h"

#include <Zydis/Zydis.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <stdexcept>

#include "compiler/source/text.h"

namespace trampc::testing {
namespace {

ZydisMnemonic MnemonicOf(const isa::Row& row) {
  // The later one wins: `pushfq` over `pushf`, which to Zydis has 16 bits.
  static const auto* const by_row = [] {
    auto* all = new std::map<const isa::Row*, ZydisMnemonic>;
    for (int i = 0; i <= ZYDIS_MNEMONIC_MAX_VALUE; ++i) {
      const auto mnemonic = static_cast<ZydisMnemonic>(i);
      (*all)[isa::FindRow(ZydisMnemonicGetString(mnemonic))] = mnemonic;
    }
    return all;
  }();
  return by_row->contains(&row) ? by_row->at(&row) : ZYDIS_MNEMONIC_INVALID;
}

// By name, so that the decoder's way back is not trusted.
ZydisRegister ZydisRegisterOf(Register id, uint16_t width, bool is_high = false) {
  static const auto* const by_register = [] {
    auto* all = new std::map<SizedRegister, ZydisRegister>;
    for (int i = 0; i <= ZYDIS_REGISTER_MAX_VALUE; ++i) {
      const auto theirs = static_cast<ZydisRegister>(i);
      if (const auto ours = FindRegister(ZydisRegisterGetString(theirs))) (*all)[*ours] = theirs;
    }
    return all;
  }();
  const auto found = by_register->find({id, static_cast<uint8_t>(width), is_high});
  return found != by_register->end() ? found->second : ZYDIS_REGISTER_NONE;
}

// Zydis wants a size even of memory that has no one width.
uint16_t NominalSize(isa::Operation operation) {
  using enum isa::Operation;
  if (operation == kAddress) return 8;
  return operation == kSaveLegacy || operation == kRestoreLegacy ? 512 : 576;
}

ZydisEncoderOperand RequestFor(const isa::Row& row, const isa::Operand& operand) {
  ZydisEncoderOperand request = {};
  if (operand.is_register()) {
    request.type = ZYDIS_OPERAND_TYPE_REGISTER;
    request.reg.value = ZydisRegisterOf(operand.reg, operand.width, operand.is_high);
  } else if (operand.is_memory()) {
    request.type = ZYDIS_OPERAND_TYPE_MEMORY;
    request.mem.base = ZydisRegisterOf(operand.reg, 8);
    request.mem.index = ZydisRegisterOf(operand.index, 8);
    request.mem.scale = operand.index != kNoRegister ? operand.scale : 0;
    request.mem.displacement = operand.number;
    request.mem.size = operand.width != 0 ? operand.width : NominalSize(row.operation);
  } else {
    request.type = ZYDIS_OPERAND_TYPE_IMMEDIATE;
    request.imm.s = operand.number;
  }
  return request;
}

Bytes TryRequest(const ZydisEncoderRequest& request) {
  Bytes bytes(isa::kLongestInstruction);
  ZyanUSize length = bytes.size();
  const bool is_done = ZYAN_SUCCESS(ZydisEncoderEncodeInstruction(&request, bytes.data(), &length));
  bytes.resize(is_done ? length : 0);
  return bytes;
}

std::optional<ZydisDisassembledInstruction> FirstInstruction(std::span<const uint8_t> bytes) {
  ZydisDisassembledInstruction found;
  if (!ZYAN_SUCCESS(ZydisDisassembleIntel(ZYDIS_MACHINE_MODE_LONG_64, 0, bytes.data(), bytes.size(),
                                          &found))) {
    return std::nullopt;
  }
  return found;
}

}  // namespace

Bytes EncodeByZydis(const Sample& sample) {
  using enum isa::Operation;
  const isa::Row& row = *sample.row;
  ZydisEncoderRequest request = {};
  request.machine_mode = ZYDIS_MACHINE_MODE_LONG_64;
  request.allowed_encodings = static_cast<ZydisEncodableEncoding>(ZYDIS_ENCODABLE_ENCODING_LEGACY |
                                                                  ZYDIS_ENCODABLE_ENCODING_VEX |
                                                                  ZYDIS_ENCODABLE_ENCODING_EVEX);
  request.mnemonic = MnemonicOf(row);
  if (sample.is_locked) request.prefixes |= ZYDIS_ATTRIB_HAS_LOCK;
  if (sample.repeats) request.prefixes |= ZYDIS_ATTRIB_HAS_REP;
  if (row.operation == kReturn || row.operation == kCall) {
    request.branch_type = ZYDIS_BRANCH_TYPE_NEAR;
  }
  for (const isa::Operand& operand : sample.operands) {
    request.operands[request.operand_count++] = RequestFor(row, operand);
    if (operand.segment == Segment::kFs) request.prefixes |= ZYDIS_ATTRIB_HAS_SEGMENT_FS;
    if (operand.segment == Segment::kGs) request.prefixes |= ZYDIS_ATTRIB_HAS_SEGMENT_GS;
  }
  // The one encoding of `xchg` has its memory first.
  if (row.operation == kExchange && sample.operands[1].is_memory()) {
    std::swap(request.operands[0], request.operands[1]);
  }
  if (Bytes bytes = TryRequest(request); !bytes.empty() || sample.operands.empty()) return bytes;

  // Most EVEX forms have "no mask" as their second operand.
  const std::span<ZydisEncoderOperand> operands(request.operands, ++request.operand_count);
  operands.back() = RequestFor(row, isa::Operand::Of(kK0));
  std::rotate(operands.begin() + 1, operands.end() - 1, operands.end());
  request.allowed_encodings = ZYDIS_ENCODABLE_ENCODING_EVEX;
  return TryRequest(request);
}

bool IsSystemInstruction(std::span<const uint8_t> bytes) {
  const auto found = FirstInstruction(bytes);
  if (!found) return false;
  constexpr std::array kCategories = {ZYDIS_CATEGORY_SYSTEM, ZYDIS_CATEGORY_SYSCALL,
                                      ZYDIS_CATEGORY_SYSRET, ZYDIS_CATEGORY_INTERRUPT,
                                      ZYDIS_CATEGORY_VTX,    ZYDIS_CATEGORY_SGX,
                                      ZYDIS_CATEGORY_IO,     ZYDIS_CATEGORY_IOSTRINGOP};
  return (found->info.attributes & ZYDIS_ATTRIB_IS_PRIVILEGED) != 0 ||
         std::ranges::count(kCategories, found->info.meta.category) != 0;
}

Bytes FromHex(std::string_view hex) {
  const std::optional<std::string> bytes = ParseHexBytes(hex);
  if (!bytes) throw std::invalid_argument(fmt::format("not hex: {}", hex));
  return {bytes->begin(), bytes->end()};
}

std::string ToHex(std::span<const uint8_t> bytes) {
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

std::string Disassembled(std::span<const uint8_t> bytes) {
  const auto found = FirstInstruction(bytes);
  if (!found) return ToHex(bytes);
  return fmt::format("{} ({})", static_cast<const char*>(found->text),
                     ToHex(bytes.first(found->info.length)));
}

}  // namespace trampc::testing
