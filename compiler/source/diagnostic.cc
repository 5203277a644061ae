#include "compiler/source/diagnostic.h"

#include <algorithm>

#include "compiler/source/text.h"

namespace trampc {

Location LocateOffset(std::string file, std::string_view text, size_t offset, uint32_t length) {
  const std::string_view before = text.substr(0, offset);
  const size_t line_start = before.rfind('\n') + 1;
  const std::string_view rest = text.substr(line_start);
  return {.file = std::move(file),
          .line = static_cast<uint32_t>(std::ranges::count(before, '\n') + 1),
          .column = static_cast<uint32_t>(CountCodePoints(before.substr(line_start)) + 1),
          .length = length,
          .source_line = std::string(rest.substr(0, rest.find_first_of("\r\n")))};
}

}  // namespace trampc
