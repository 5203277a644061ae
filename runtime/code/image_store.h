// The images of each function. It makes them, and tells gdb and perf of them.
#pragma once

#include <deque>
#include <span>
#include <string>
#include <vector>

#include "runtime/code/code_space.h"
#include "runtime/code/layers.h"
#include "runtime/code/perf_files.h"
#include "runtime/patch/site.h"

namespace trampc::runtime {

class ImageStore {
 public:
  // Throws Failure if a spec refuses the present hooks of `site`.
  void RequireShapes(const Site& site);

  // For each site, which must appear once, the address of the image that runs its present hooks,
  // or 0 if it has none. Makes those that do not exist yet, as one batch. Throws Failure.
  std::vector<uint64_t> Obtain(std::span<Site* const> sites);
  // Lists the images that have been made, and tells gdb and perf of them.
  void Announce(Warnings& warnings);

  std::span<const Image* const> all() const { return images_; }
  PerfFiles& perf() { return perf_; }

 private:
  Image& Make(const Site& site, const std::string& suffix, Image image);
  void MoveCodeOf(Site& site);
  uint64_t ObtainLayer(Site& site, const Layer& layer, uint64_t body);

  Arena arena_;
  ShapeCache shapes_;
  std::deque<Shape> moved_shapes_;
  CodeSpace space_;
  PerfFiles perf_;
  std::vector<const Image*> images_;
  std::vector<const Image*> unannounced_;
};

}  // namespace trampc::runtime
