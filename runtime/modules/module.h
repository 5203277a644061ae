// The program, or one library, as it is loaded.
#pragma once

#include <link.h>

#include <memory>
#include <span>
#include <string>
#include <unordered_set>
#include <vector>

#include "runtime/base/address.h"
#include "runtime/modules/elf_file.h"

namespace trampc::runtime {

struct Survey;

struct Module {
  enum class Role : uint8_t {
    kProgram,
    kHooks,    // The hook file of `trampc run`.
    kSupport,  // The runtime, libraries that only the hook file needs, and those not yet taken up.
  };

  // A stretch of memory with one protection.
  struct Region {
    uint64_t start = 0;
    int protection = 0;
  };

  // Only while the loader's lock is held, or before there are threads.
  Module(const link_map& loaded, bool is_the_program);
  // A file that is only looked at. Its code is copied to memory, where it never runs. Throws
  // Failure.
  explicit Module(const std::string& file_path);

  // With the symbols of its debug file, if it is stripped and has one.
  std::span<const ElfFunction> Functions();

  Region RegionOf(uint64_t address) const;
  bool IsWritableAtFirst(uint64_t address) const;
  bool IsCode(Range bytes) const;
  bool IsLibc() const { return name.starts_with("libc.so"); }
  // The loader, or a library that compilers link every program with.
  bool IsOfSystem() const;
  // `name`, and what else a user may call the file: the link that was run, what a link leads to,
  // its soname, and its real path.
  const std::vector<std::string>& AllNames() const;
  Elf64_Dyn* DynamicEntry(int64_t tag) const;

  // The file's name without its directory.
  std::string name;
  std::string path;
  uint64_t base = 0;
  Range range;
  std::vector<Elf64_Phdr> headers;
  // Null if it cannot be read, or is no longer the file that was loaded.
  std::unique_ptr<ElfFile> file;
  std::shared_ptr<Survey> survey;
  std::unordered_set<std::string> made_names;  // For functions that have no symbol.
  uint64_t dynamic = 0;                        // The address of its dynamic section.
  const void* space = nullptr;                 // Its link namespace; null for the program's.
  bool is_main = false;
  bool is_vdso = false;
  bool is_relocated = false;
  bool awaits_init = false;  // The runtime will hear of it again before its constructors run.
  bool has_patchable_entries = false;
  bool is_late = false;   // Loaded after the runtime.
  bool is_fresh = false;  // It is being loaded, so no thread has run its code.
  bool is_sought_for_scanner = false;
  Role role = Role::kSupport;

 private:
  void MeasureSegments();

  std::shared_ptr<void> copy_;
  mutable std::vector<std::string> all_names_;
  bool has_sought_symbols_ = false;
};

}  // namespace trampc::runtime
