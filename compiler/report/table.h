#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace trampc {

using TableRow = std::vector<std::string>;

// `alignment` has a letter for each column, l or r. A row of one cell is written across the table.
std::string FormatTable(const std::vector<TableRow>& rows, std::string_view alignment,
                        std::string_view indent = "");

}  // namespace trampc
