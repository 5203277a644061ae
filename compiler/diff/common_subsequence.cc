#include "compiler/diff/common_subsequence.h"

#include <algorithm>
#include <cstdint>

namespace trampc::diff {

std::vector<std::pair<size_t, size_t>> CommonSubsequence(const std::vector<std::string>& a,
                                                         const std::vector<std::string>& b) {
  constexpr size_t kLargestTable = 1 << 24;
  const size_t shorter = std::min(a.size(), b.size());
  std::vector<std::pair<size_t, size_t>> pairs;
  size_t head = 0;
  for (; head < shorter && a[head] == b[head]; ++head) pairs.emplace_back(head, head);
  size_t tail = 0;
  while (head + tail < shorter && a[a.size() - 1 - tail] == b[b.size() - 1 - tail]) ++tail;

  const size_t rows = a.size() - head - tail;
  const size_t columns = b.size() - head - tail;
  if (rows * columns <= kLargestTable) {
    std::vector<uint16_t> table((rows + 1) * (columns + 1));
    const auto length = [&](size_t i, size_t j) -> uint16_t& {
      return table[i * (columns + 1) + j];
    };
    for (size_t i = rows; i-- > 0;) {
      for (size_t j = columns; j-- > 0;) {
        length(i, j) = a[head + i] == b[head + j] ? length(i + 1, j + 1) + 1
                                                  : std::max(length(i + 1, j), length(i, j + 1));
      }
    }
    for (size_t i = 0, j = 0; i < rows && j < columns;) {
      if (a[head + i] == b[head + j]) {
        pairs.emplace_back(head + i++, head + j++);
      } else {
        ++(length(i + 1, j) >= length(i, j + 1) ? i : j);
      }
    }
  }
  for (; tail > 0; --tail) pairs.emplace_back(a.size() - tail, b.size() - tail);
  return pairs;
}

}  // namespace trampc::diff
