#include "runtime/code/image_store.h"

#include <algorithm>
#include <utility>

#include "runtime/base/failure.h"
#include "runtime/code/gdb_jit.h"
#include "runtime/code/moved_code.h"

namespace trampc::runtime {

void ImageStore::RequireShapes(const Site& site) {
  for (const Layer& layer : LayersOf(site)) shapes_.Get(layer.request);
}

Image& ImageStore::Make(const Site& site, const std::string& suffix, Image image) {
  image.function = site.address;
  image.function_name = site.name;
  image.name = CopyString(arena_, "tramp_" + (site.name + suffix));
  Image& made = *std::pmr::polymorphic_allocator<>(&arena_).new_object<Image>(image);
  space_.Place(made, site.module->range);
  unannounced_.push_back(&made);
  return made;
}

void ImageStore::MoveCodeOf(Site& site) {
  if (!site.entry.moves_code() || site.moved_code != 0) return;
  const Shape& shape = moved_shapes_.emplace_back(MoveCode(site.entry.moved, site.address));
  site.moved_code = Make(site, ".moved", {.shape = &shape}).address;
}

uint64_t ImageStore::ObtainLayer(Site& site, const Layer& layer, uint64_t body) {
  const Shape& shape = shapes_.Get(layer.request);
  size_t earlier = 0;
  for (const Image* image = site.images; image != nullptr; image = image->next_of_site, ++earlier) {
    if (image->shape == &shape && image->body == body &&
        std::ranges::equal(std::span(image->cells, image->cell_count), layer.cells))
      return image->address;
  }
  Cell** cells =
      std::pmr::polymorphic_allocator<>(&arena_).allocate_object<Cell*>(layer.cells.size());
  std::ranges::copy(layer.cells, cells);
  site.images =
      &Make(site, earlier > 0 ? "." + std::to_string(earlier) : "",
            {.body = body,
             .cells = cells,
             .cell_count = layer.cells.size(),
             .shape = &shape,
             .next_of_site = site.images,
             .takes_call_record = layer.request.passing->is_raw && layer.request.has_exit()});
  return site.images->address;
}

std::vector<uint64_t> ImageStore::Obtain(std::span<Site* const> sites) {
  std::vector<uint64_t> addresses;
  addresses.reserve(sites.size());
  for (Site* site : sites) {
    Site& routine = site->routine != nullptr ? *site->routine : *site;
    if (!routine.hooks.empty()) MoveCodeOf(routine);
    uint64_t address = 0;
    for (const Layer& layer : LayersOf(*site))
      address = ObtainLayer(*site, layer, address != 0 ? address : site->body());
    addresses.push_back(address);
  }
  space_.Flush();
  return addresses;
}

void ImageStore::Announce(Warnings& warnings) {
  const std::vector<const Image*> batch = std::exchange(unannounced_, {});
  if (batch.empty()) return;
  images_.insert(images_.end(), batch.begin(), batch.end());
  AnnounceToGdb(batch);
  try {
    perf_.Add(batch);
  } catch (const Failure& failure) {
    warnings.Add(failure.what());
  }
}

}  // namespace trampc::runtime
