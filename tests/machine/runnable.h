// Which of the table this processor can run in user mode.
#pragma once

#include <string>
#include <vector>

#include "tests/isa/shapes.h"
#include "tests/machine/processor.h"

namespace trampc::testing {

class Runnable {
 public:
  explicit Runnable(Processor& processor);

  const std::vector<const isa::Row*>& rows() const { return rows_; }
  const std::vector<Shape>& shapes_of(const isa::Row& row) const {
    return shapes_[static_cast<size_t>(isa::IdOf(row))];
  }
  bool has(std::string_view name) const { return !shapes_of(*isa::FindRow(name)).empty(); }
  bool has_avx512() const { return has_avx512_; }
  // The names of the other rows.
  const std::string& skipped() const { return skipped_; }

 private:
  std::vector<const isa::Row*> rows_;
  std::vector<std::vector<Shape>> shapes_;
  std::string skipped_;
  bool has_avx512_;
};

}  // namespace trampc::testing
