// Which code each entry of .eh_frame covers. That outlasts stripping.
#pragma once

#include <vector>

#include "compiler/audit/binary/elf_image.h"

namespace trampc::audit {

struct UnwindEntry {
  uint64_t address = 0;
  uint64_t size = 0;
};

std::vector<UnwindEntry> ReadUnwindEntries(const ElfImage& image);

}  // namespace trampc::audit
