#include "runtime/trace/values.h"

#include <fmt/format.h>

#include <bit>

#include "compiler/source/text.h"
#include "runtime/include/trampc/runtime.h"

namespace trampc::tracelog {
namespace {

std::string QuoteString(std::string_view bytes, bool is_cut) {
  constexpr std::string_view kSpecial = "\"\\\n\t\r";
  constexpr std::string_view kLetters = "\"\\ntr";
  const bool is_text = PlainText(OneLine(bytes)) == OneLine(bytes);
  std::string text = "\"";
  for (const char letter : bytes) {
    const auto byte = static_cast<uint8_t>(letter);
    if (const size_t special = kSpecial.find(letter); special != kSpecial.npos) {
      text.append({'\\', kLetters[special]});
    } else if (byte < ' ' || byte == 0x7f || (byte > 0x7f && !is_text)) {
      text += fmt::format("\\x{:02x}", byte);
    } else {
      text += letter;
    }
  }
  return text + (is_cut ? "\"..." : "\"");
}

}  // namespace

std::string FormatValue(const Reader& log, const Typed& typed, const Value& value) {
  if (const Text* text = log.Find(value.text))
    return QuoteString(log.TextOf(value.text), text->is_cut != 0);
  if ((typed.ctx_index < 0 && typed.stack_index < 0) || typed.size == 0 || typed.size > 8)
    return "?";
  // The bits past a narrow value are undefined.
  const unsigned spare_bits = 64 - 8 * typed.size;
  const uint64_t word = value.word << spare_bits >> spare_bits;
  switch (typed.type_class) {
    case TRAMP_TYPE_SIGNED:
      return fmt::to_string(static_cast<int64_t>(word << spare_bits) >> spare_bits);
    case TRAMP_TYPE_UNSIGNED:
      return word > UINT32_MAX ? fmt::format("{:#x}", word) : fmt::to_string(word);
    case TRAMP_TYPE_POINTER: return word != 0 ? fmt::format("{:#x}", word) : "NULL";
    case TRAMP_TYPE_FLOAT:
      return typed.size == 4 ? fmt::to_string(std::bit_cast<float>(static_cast<uint32_t>(word)))
                             : fmt::to_string(std::bit_cast<double>(word));
    default: return "?";
  }
}

}  // namespace trampc::tracelog
