#include "runtime/code/code_space.h"

#include <sys/mman.h>

#include <algorithm>
#include <utility>

#include "runtime/base/failure.h"
#include "runtime/code/code_memory.h"

namespace trampc::runtime {
namespace {

constexpr uint64_t kRegionCode = 1 << 20;
constexpr uint64_t kRegionTable = 1 << 20;
constexpr uint64_t kImageAlignment = 16;
// Before a call through a pointer, clang's -fsanitize=function reads the bytes in front of its
// target.
constexpr uint64_t kReadableLead = 16;

}  // namespace

CodeSpace::Region& CodeSpace::RegionFor(const Shape& shape, Range module) {
  const auto found = std::find_if(regions_.rbegin(), regions_.rend(), [&](const Region& it) {
    return IsInReach(it.code, module) && it.table.HasRoomFor(shape) &&
           it.filled + it.waiting.size() + shape.code.size() <= it.code.end;
  });
  if (found != regions_.rend()) return *found;
  const Range all = ReserveNear(module, kRegionCode + kRegionTable);
  const Range code{all.start, all.start + kRegionCode};
  // perf hears of code by this call, but not of the pages that are moved there later.
  if (mprotect(At(code.start), code.size(), PROT_READ | PROT_EXEC) != 0) {
    const int error = errno;
    munmap(At(all.start), all.size());
    errno = error;
    FailWithErrno("cannot make trampolines executable");
  }
  return regions_.emplace_back(
      Region{code, UnwindTable(code, {code.end, all.end}), code.start + kReadableLead});
}

void CodeSpace::Place(Image& image, Range module) {
  Region& region = RegionFor(*image.shape, module);
  const size_t offset = region.waiting.size();
  image.address = region.filled + offset;
  region.waiting.resize(offset + AlignUp(image.shape->code.size(), kImageAlignment));
  image.shape->Stamp(image, &region.waiting[offset]);
  region.table.Add(image);
}

void CodeSpace::Flush() {
  for (Region& region : regions_) {
    if (region.waiting.empty()) continue;
    FillWithCode(region.filled, region.waiting);
    region.table.Publish();
    region.filled += std::exchange(region.waiting, {}).size();
  }
}

}  // namespace trampc::runtime
