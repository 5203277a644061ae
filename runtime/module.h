// The program, or one library, as it is loaded.
#pragma once

#include <link.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "runtime/address.h"
#include "runtime/elf_file.h"

namespace trampc::runtime {

struct Module {
  enum class Role : uint8_t {
    kProgram,
    kHooks,    // The hook file of `trampc run`.
    kSupport,  // The runtime, and libraries that only it or the hook file needs.
  };

  // A stretch of memory with one protection.
  struct Region {
    uint64_t start = 0;
    int protection = 0;
  };

  explicit Module(const dl_phdr_info& info);

  Region RegionOf(uint64_t address) const;
  bool IsCode(Range bytes) const;
  bool HasPatchableEntries() const;
  // The file's name without its directory.
  std::string name;
  std::string path;
  uint64_t base = 0;
  Range range;
  std::vector<Elf64_Phdr> headers;
  // Null if it cannot be read, or is no longer the file that was loaded.
  std::unique_ptr<ElfFile> file;
  bool is_main = false;
  bool is_late = false;  // Loaded after the runtime.
  Role role = Role::kSupport;
};

}  // namespace trampc::runtime
