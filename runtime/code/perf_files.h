// The two files from which perf learns of generated code. Neither keeps a descriptor open, since a
// program may close or count its descriptors. All of this throws Failure.
#pragma once

#include <span>
#include <string>

#include "runtime/base/records.h"

namespace trampc::runtime {

class PerfFiles {
 public:
  using Images = std::span<const Image* const>;

  // `existing` are the images made so far.
  void StartMap(Images existing);
  void StartJitdump(const std::string& directory, Images existing);
  void RestartAfterFork(Images existing);

  bool is_writing() const { return !map_path_.empty() || !jitdump_path_.empty(); }
  void Add(Images images);

 private:
  void AddToMap(Images images) const;
  void AddToJitdump(Images images);

  std::string map_path_;
  std::string jitdump_directory_;
  std::string jitdump_path_;
  uint64_t jitdump_records_ = 0;
};

}  // namespace trampc::runtime
