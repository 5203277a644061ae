// Places trampolines in memory, and makes them known to unwinders, gdb and perf.
#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "runtime/code/code_memory.h"
#include "runtime/code/perf_files.h"
#include "runtime/code/shape.h"
#include "runtime/code/unwind_table.h"
#include "runtime/patch/site.h"

namespace trampc::runtime {

class ImageStore {
 public:
  // The shape that the present hooks of `site` need. Throws Failure if the spec refuses them.
  const Shape& ShapeFor(const Site& site);

  // For each site, which must appear once, the address of the image that runs its present hooks,
  // or 0 if it has none. Makes those that do not exist yet, as one batch.
  std::vector<uint64_t> Obtain(std::span<Site* const> sites);
  // Lists the images that have been made, and tells gdb and perf of them.
  void Announce(Warnings& warnings);

  std::span<const Image* const> all() const { return images_; }
  CodeMemory& memory() { return memory_; }
  PerfFiles& perf() { return perf_; }

 private:
  struct NewImage {
    Site* site;
    Image* image;
  };

  // Room for more images of one shape, which the unwinders already know about.
  struct Spares {
    std::vector<Range> ranges;
    size_t images_made = 0;
  };

  Image* Describe(const Site& site);
  bool PlaceInSpare(const NewImage& added);
  void PlaceInNewPages(std::span<NewImage> added);

  Arena arena_;
  ShapeCache shapes_;
  CodeMemory memory_;
  PerfFiles perf_;
  std::unordered_map<const Shape*, Spares> spares_;
  std::vector<const Image*> images_;
  std::vector<const Image*> unannounced_;
};

}  // namespace trampc::runtime
