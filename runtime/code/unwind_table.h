// .eh_frame data for images.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/base/address.h"
#include "runtime/base/byte_writer.h"
#include "runtime/code/shape.h"

namespace trampc::runtime {

// A whole section. Its addresses are absolute, so it may lie anywhere.
std::vector<uint8_t> BuildUnwindSection(std::span<const Image* const> images);

// Lets every unwinder that has been redirected pass through some code. It grows while they read it.
class UnwindTable {
 public:
  // `memory` is readable zeroes, and follows the code.
  UnwindTable(Range code, Range memory);

  bool HasRoomFor(const Shape& shape) const;
  // In the order of their addresses.
  void Add(const Image& image);
  // Throws Failure.
  void Publish();

 private:
  Range code_;
  Range index_;           // An .eh_frame_hdr,
  Range entries_;         // and its .eh_frame.
  ByteWriter new_index_;  // What each has yet to get.
  ByteWriter new_entries_;
  uint64_t index_size_ = 0;
  uint64_t entries_size_ = 0;
};

}  // namespace trampc::runtime
