#include "compiler/report/table.h"

#include <algorithm>

#include "compiler/source/text.h"

namespace trampc {

std::string FormatTable(const std::vector<TableRow>& rows, std::string_view alignment,
                        std::string_view indent) {
  std::vector<size_t> widths(alignment.size());
  for (const TableRow& row : rows) {
    for (size_t i = 0; row.size() > 1 && i < row.size(); ++i)
      widths[i] = std::max(widths[i], CountCodePoints(row[i]));
  }
  std::string text;
  for (const TableRow& row : rows) {
    std::string line(indent);
    for (size_t i = 0; i < row.size(); ++i) {
      if (row.size() > 1 && widths[i] == 0) continue;
      const size_t padding = row.size() > 1 ? widths[i] - CountCodePoints(row[i]) : 0;
      line.append(alignment[i] == 'r' ? padding : 0, ' ')
          .append(row[i])
          .append(alignment[i] == 'r' ? 2 : padding + 2, ' ');
    }
    text.append(line, 0, line.find_last_not_of(' ') + 1).push_back('\n');
  }
  return text;
}

}  // namespace trampc
