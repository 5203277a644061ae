// Builds little-endian binary records.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

#include "runtime/base/address.h"

namespace trampc::runtime {

struct ByteWriter {
  template <typename T>
  void Put(const T& value) {
    PutBytes({reinterpret_cast<const uint8_t*>(&value), sizeof value});
  }
  template <typename T>
  void PutAt(size_t offset, const T& value) {
    std::memcpy(&bytes[offset], &value, sizeof value);
  }
  void PutBytes(std::span<const uint8_t> more) {
    const size_t offset = size();
    bytes.resize(offset + more.size());
    if (!more.empty()) std::memcpy(&bytes[offset], more.data(), more.size());
  }
  // With its closing NUL.
  void PutString(std::string_view text) {
    PutBytes({reinterpret_cast<const uint8_t*>(text.data()), text.size()});
    bytes.push_back(0);
  }
  void Align(size_t step) { bytes.resize(AlignUp(size(), step)); }
  size_t size() const { return bytes.size(); }

  std::vector<uint8_t> bytes;
};

}  // namespace trampc::runtime
