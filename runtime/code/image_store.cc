#include "runtime/code/image_store.h"

#include <algorithm>
#include <utility>

#include "runtime/base/failure.h"
#include "runtime/base/front.h"
#include "runtime/code/gdb_jit.h"

namespace trampc::runtime {
namespace {

constexpr size_t kMaxSpares = 1024;
// Before a call through a pointer, clang's -fsanitize=function reads the bytes in front of its
// target.
constexpr uint64_t kReadableLead = 16;

uint64_t Stride(const Shape& shape) { return AlignUp(shape.code.size(), 16); }

Image* FindImage(const Site& site) {
  Image* image = site.images;
  while (image != nullptr &&
         !std::ranges::equal(std::span(image->cells, image->cell_count), site.hooks)) {
    image = image->next_of_site;
  }
  return image;
}

}  // namespace

const Shape& ImageStore::ShapeFor(const Site& site) {
  return shapes_.Get(site.hooks.front()->passing, site.address, site.hooks);
}

Image* ImageStore::Describe(const Site& site) {
  size_t earlier = 0;
  for (const Image* image = site.images; image != nullptr; image = image->next_of_site) ++earlier;
  std::string name = std::string("tramp_") + site.name;
  if (earlier > 0) name += "." + std::to_string(earlier);

  std::pmr::polymorphic_allocator<> allocator(&arena_);
  Cell** cells = allocator.allocate_object<Cell*>(site.hooks.size());
  std::ranges::copy(site.hooks, cells);
  return allocator.new_object<Image>(Image{.detour = front->detour,
                                           .function = site.address,
                                           .body = site.body(),
                                           .cells = cells,
                                           .cell_count = site.hooks.size(),
                                           .shape = &ShapeFor(site),
                                           .name = CopyString(arena_, name)});
}

bool ImageStore::PlaceInSpare(const NewImage& added) {
  const Shape& shape = *added.image->shape;
  std::vector<Range>& ranges = spares_[&shape].ranges;
  const auto spare = std::ranges::find_if(
      ranges, [&](Range range) { return IsInReach(range, added.site->module->range); });
  if (spare == ranges.end()) return false;
  added.image->address = spare->start;
  std::vector<uint8_t> code(shape.code.size());
  shape.Stamp(*added.image, code.data());
  CodeMemory::Fill(spare->start, code);
  spare->start += Stride(shape);
  if (spare->size() == 0) ranges.erase(spare);
  return true;
}

// `added` are of one module, and sorted by shape. A throw searches the tables one by one, so
// each shape gets as many spares as it has images: N attached one by one make about log N tables.
void ImageStore::PlaceInNewPages(std::span<NewImage> added) {
  struct Run {
    std::span<NewImage> images;
    size_t spares;
  };
  std::vector<Run> runs;
  uint64_t size = kReadableLead;
  for (auto first = added.begin(); first != added.end();) {
    const Shape* shape = first->image->shape;
    const auto end = std::find_if(
        first, added.end(), [&](const NewImage& other) { return other.image->shape != shape; });
    const Run& run =
        runs.emplace_back(Run{{first, end}, std::min(spares_[shape].images_made, kMaxSpares)});
    size += (run.images.size() + run.spares) * Stride(*shape);
    first = end;
  }
  const Range pages = memory_.Allocate(added[0].site->module->range, AlignUp(size, kPageSize));
  runs.back().spares += (pages.size() - size) / Stride(*added.back().image->shape);

  std::vector<Placement> placements;
  uint64_t next = pages.start + kReadableLead;
  for (const Run& run : runs) {
    const Shape& shape = *run.images[0].image->shape;
    for (size_t i = 0; i < run.images.size() + run.spares; ++i, next += Stride(shape)) {
      placements.push_back({next, &shape});
      if (i >= run.images.size()) continue;
      run.images[i].image->address = next;
      shape.Stamp(*run.images[i].image, At(next));
    }
  }
  CodeMemory::Seal(pages);
  PublishUnwindTable(pages, placements, memory_);

  for (const Run& run : runs) {
    const Image& last = *run.images.back().image;
    const uint64_t stride = Stride(*last.shape);
    const Range spare{last.address + stride, last.address + stride * (1 + run.spares)};
    if (run.spares > 0) spares_[last.shape].ranges.push_back(spare);
  }
}

std::vector<uint64_t> ImageStore::Obtain(std::span<Site* const> sites) {
  std::vector<const Image*> chosen;
  std::vector<NewImage> added;
  for (Site* site : sites) {
    Image* image = site->hooks.empty() ? nullptr : FindImage(*site);
    if (image == nullptr && !site->hooks.empty()) {
      image = added.emplace_back(NewImage{site, Describe(*site)}).image;
    }
    chosen.push_back(image);
  }

  // Filling a spare costs three system calls, which a large batch is better off without.
  constexpr size_t kLargeBatch = 64;
  std::vector<NewImage> unplaced = added;
  if (added.size() < kLargeBatch) {
    std::erase_if(unplaced, [&](const NewImage& image) { return PlaceInSpare(image); });
  }
  std::ranges::stable_sort(unplaced, {}, [](const NewImage& image) {
    return std::pair(image.site->module->base, AddressOf(image.image->shape));
  });
  for (auto first = unplaced.begin(); first != unplaced.end();) {
    const auto end = std::find_if(first, unplaced.end(), [&](const NewImage& other) {
      return other.site->module != first->site->module;
    });
    PlaceInNewPages({first, end});
    first = end;
  }

  for (const auto& [site, image] : added) {
    image->next_of_site = std::exchange(site->images, image);
    ++spares_[image->shape].images_made;
    unannounced_.push_back(image);
  }

  std::vector<uint64_t> addresses;
  addresses.reserve(chosen.size());
  for (const Image* image : chosen) addresses.push_back(image != nullptr ? image->address : 0);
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
