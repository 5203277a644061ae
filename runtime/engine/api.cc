#include "runtime/engine/api.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "runtime/base/failure.h"
#include "runtime/engine/process.h"
#include "runtime/patch/drain.h"

namespace trampc::runtime {
namespace {

void Require(bool holds, const char* problem) {
  if (!holds) throw Failure(TRAMP_INVALID, problem);
}

const Image& ImageAt(Runtime& runtime, size_t index) {
  const auto images = runtime.images().all();
  if (index < images.size()) return *images[index];
  throw Failure(TRAMP_INVALID, fmt::format("there is no image {}, only {}", index, images.size()));
}

tramp_status Attach(const tramp_request* requests, size_t count, tramp_link** links) {
  return WithRuntime([&](Runtime& runtime) {
    Require(count == 0 || (requests != nullptr && links != nullptr), "an array is NULL");
    RequireLoaderWatch();
    runtime.Attach({requests, count}, links);
  });
}

tramp_status Detach(tramp_link* const* links, size_t count, int timeout_ms) {
  const InRuntime inside;
  std::vector<const Cell*> cells;
  const tramp_status status = WithRuntime([&](Runtime& runtime) {
    Require(count == 0 || links != nullptr, "the array of links is NULL");
    std::vector<tramp_link*> distinct(links, links + count);
    std::ranges::sort(distinct);
    Require(std::ranges::count(distinct, nullptr) == 0, "a link is NULL");
    Require(std::ranges::adjacent_find(distinct) == distinct.end(), "a link is given twice");
    cells = runtime.SwitchOff(distinct);
  });
  if (status != TRAMP_OK) return status;
  // Without the lock, which a running hook may be waiting for.
  const Drained drained = Drain(cells, timeout_ms);
  return WithRuntime([&](Runtime& runtime) {
    std::exchange(cells, {});
    RequireDrained(drained, timeout_ms);
    runtime.Free({links, count});
  });
}

size_t LinkFunctions(const tramp_link* link) {
  size_t count = 0;
  WithRuntime([&](Runtime&) {
    Require(link != nullptr, "the link is NULL");
    count = FunctionsOf(*link).size();
  });
  return count;
}

uint64_t LinkMisses(const tramp_link* link) {
  uint64_t misses = 0;
  WithRuntime([&](Runtime&) {
    Require(link != nullptr, "the link is NULL");
    misses = link->misses_in_unloaded;
    for (const Cell* cell : link->cells) misses += __atomic_load_n(&cell->misses, __ATOMIC_RELAXED);
  });
  return misses;
}

tramp_status Declare(const char* prototype) {
  return WithRuntime([&](Runtime& runtime) {
    Require(prototype != nullptr, "the prototype is NULL");
    runtime.signatures().Declare(prototype);
  });
}

void OnWarning(void (*handler)(const char*, void*), void* user) {
  WithRuntime([&](Runtime&) { SetWarningHandler(handler, user); });
}

size_t ImageCount() {
  size_t count = 0;
  WithRuntime([&](Runtime& runtime) { count = runtime.images().all().size(); });
  return count;
}

tramp_status ImageInfo(size_t index, tramp_image* info) {
  return WithRuntime([&](Runtime& runtime) {
    Require(info != nullptr, "the result's address is NULL");
    const Image& image = ImageAt(runtime, index);
    *info = {image.name, image.function_name, image.address, image.shape->code.size()};
  });
}

tramp_status ImageRead(size_t index, uint64_t offset, void* buffer, size_t size, size_t* copied) {
  return WithRuntime([&](Runtime& runtime) {
    Require(copied != nullptr && (buffer != nullptr || size == 0), "a result's address is NULL");
    *copied = 0;
    const Image& image = ImageAt(runtime, index);
    const size_t end = image.shape->code.size();
    if (offset >= end) {
      throw Failure(TRAMP_INVALID, fmt::format("offset {} is outside the {} bytes of {}", offset,
                                               end, image.name));
    }
    *copied = std::min(size, end - offset);
    std::copy_n(At(image.address + offset), *copied, static_cast<uint8_t*>(buffer));
  });
}

tramp_status WritePerfMap() {
  return WithRuntime(
      [](Runtime& runtime) { runtime.images().perf().StartMap(runtime.images().all()); });
}

tramp_status WriteJitdump(const char* directory) {
  return WithRuntime([&](Runtime& runtime) {
    Require(directory != nullptr, "the directory is NULL");
    runtime.images().perf().StartJitdump(directory, runtime.images().all());
  });
}

}  // namespace

Engine ApiFunctions() {
  return {.attach = Attach,
          .detach = Detach,
          .link_functions = LinkFunctions,
          .link_misses = LinkMisses,
          .declare = Declare,
          .error = LastError,
          .on_warning = OnWarning,
          .image_count = ImageCount,
          .image_info = ImageInfo,
          .image_read = ImageRead,
          .write_perf_map = WritePerfMap,
          .write_jitdump = WriteJitdump};
}

}  // namespace trampc::runtime
