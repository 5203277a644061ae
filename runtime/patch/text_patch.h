// A batch of writes to the code and offset tables of loaded modules, made while threads run them.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "runtime/modules/module.h"

namespace trampc::runtime {

// Whether a write is one store, and the processor fetches those bytes together. Intel promises that
// of 16 aligned bytes, but AMD only of 8.
constexpr bool IsAtomicWrite(uint64_t address, size_t size) {
  return address / 8 == (address + size - 1) / 8;
}

// Makes every thread of the process pass a memory barrier and refetch its instructions. Returns
// false, with errno set, if the kernel refuses.
bool SynchronizeCores();

class TextPatch {
 public:
  // All cores see the writes of one step before any write of the next is made.
  enum Step : uint8_t { kFirst, kSecond, kThird, kStepCount };

  // At most eight bytes.
  void Set(const Module& module, Step step, uint64_t address, std::span<const uint8_t> bytes);
  void SetWord(const Module& module, uint64_t address, uint64_t value);
  // For a word that the program may change meanwhile, and then keeps.
  void ReplaceWord(const Module& module, uint64_t address, uint64_t old, uint64_t value);

  // Writes everything, or throws and writes nothing. `when_certain` runs just before the first
  // write. Pages gain write permission for that time, and lose none.
  void Commit(const std::function<void()>& when_certain = [] {});

 private:
  struct Write {
    uint64_t address;
    std::array<uint8_t, 8> bytes;
    uint8_t size;
    std::optional<uint64_t> only_over;
  };
  struct Window {
    Range pages;
    int protection;
  };

  static void Store(const Write& write);

  std::array<std::vector<Write>, kStepCount> steps_;
  std::map<uint64_t, Window> windows_;
  bool touches_code_ = false;
};

}  // namespace trampc::runtime
