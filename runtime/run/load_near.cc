#include "runtime/run/load_near.h"

#include <sys/mman.h>

#include <algorithm>
#include <vector>

#include "runtime/base/front.h"

namespace trampc::runtime {
namespace {

// The loader cannot be told where to map a library, but the kernel takes the highest gap that fits.
// So every higher gap is filled for a moment, with pages that use no memory.
class FilledGaps {
 public:
  FilledGaps(Range module, uint64_t size) {
    constexpr uint64_t kLargest = uint64_t{1} << 46;
    constexpr uint64_t kNearEnough = 64 << 20;
    constexpr size_t kMostBlocks = 512;
    // Above the libraries, the stack needs room to grow.
    const uint64_t ceiling = AddressOf(&_r_debug) + kNearEnough;
    blocks_.reserve(kMostBlocks);
    for (uint64_t step = kLargest; blocks_.size() < kMostBlocks;) {
      void* const start =
          mmap(nullptr, step, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
      const Range block{AddressOf(start), AddressOf(start) + step};
      if (start != MAP_FAILED && block.start >= module.start && block.end <= ceiling) {
        blocks_.push_back(block);
        continue;
      }
      if (start != MAP_FAILED) munmap(start, step);
      if (step == size) {
        is_of_use = start != MAP_FAILED && module.start - block.start < size + kNearEnough;
        return;
      }
      step = std::max(step / 2, size);
    }
  }
  ~FilledGaps() {
    for (const Range& block : blocks_) munmap(At(block.start), block.size());
  }
  FilledGaps(const FilledGaps&) = delete;
  FilledGaps& operator=(const FilledGaps&) = delete;

  bool is_of_use = false;

 private:
  std::vector<Range> blocks_;
};

}  // namespace

void* LoadBelow(Range module, const std::string& path, uint64_t size) {
  const auto load = [&] { return dlmopen(LM_ID_BASE, path.c_str(), RTLD_NOW | RTLD_LOCAL); };
  // Another thread's mappings would land there too.
  if (module.size() > 0 && size > 0 && *front->is_single_threaded != 0) {
    const FilledGaps filled(module, AlignUp(size, kPageSize));
    if (void* const handle = filled.is_of_use ? load() : nullptr) return handle;
  }
  return load();
}

}  // namespace trampc::runtime
