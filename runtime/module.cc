#include "runtime/module.h"

#include <sys/auxv.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

namespace trampc::runtime {
namespace {

// A package upgrade replaces files under running programs. The notes hold the build id.
bool IsLoadedFrom(const Module& module, std::span<const char> file) {
  const auto matches = [&](uint64_t offset, const void* memory, size_t size) {
    return offset <= file.size() && size <= file.size() - offset &&
           std::memcmp(file.data() + offset, memory, size) == 0;
  };
  const auto* start = reinterpret_cast<const Elf64_Ehdr*>(file.data());
  const std::span headers(module.headers);
  return matches(start->e_phoff, headers.data(), headers.size_bytes()) &&
         std::ranges::all_of(headers, [&](const Elf64_Phdr& header) {
           return header.p_type != PT_NOTE ||
                  matches(header.p_offset, At(module.base + header.p_vaddr), header.p_filesz);
         });
}

}  // namespace

Module::Module(const dl_phdr_info& info)
    : path(info.dlpi_name),
      base(info.dlpi_addr),
      range{~uint64_t{0}, 0},
      headers(info.dlpi_phdr, info.dlpi_phdr + info.dlpi_phnum),
      is_main(AddressOf(info.dlpi_phdr) == getauxval(AT_PHDR)) {
  for (const Elf64_Phdr& header : headers) {
    if (header.p_type != PT_LOAD) continue;
    range.start = std::min(range.start, base + header.p_vaddr);
    range.end = std::max(range.end, base + header.p_vaddr + header.p_memsz);
  }
  std::error_code ignored;
  if (is_main) path = "/proc/thread-self/exe";
  name = (is_main ? std::filesystem::read_symlink(path, ignored) : std::filesystem::path(path))
             .filename();
  path = std::filesystem::absolute(path, ignored);
  file = ElfFile::Open(path);
  if (file != nullptr && !IsLoadedFrom(*this, file->bytes())) file.reset();
}

Module::Region Module::RegionOf(uint64_t address) const {
  Region region;
  for (const Elf64_Phdr& header : headers) {
    const Range bytes{base + header.p_vaddr, base + header.p_vaddr + header.p_memsz};
    if (header.p_type == PT_GNU_RELRO) {
      // The loader protects only the pages that this segment fills to their end.
      const Range pages{AlignDown(bytes.start, kPageSize), AlignDown(bytes.end, kPageSize)};
      if (pages.Contains(address)) return {pages.start, PROT_READ};
    } else if (header.p_type == PT_LOAD && bytes.Contains(address)) {
      region = {bytes.start, (header.p_flags & PF_R ? PROT_READ : 0) |
                                 (header.p_flags & PF_W ? PROT_WRITE : 0) |
                                 (header.p_flags & PF_X ? PROT_EXEC : 0)};
    }
  }
  return region;
}

bool Module::IsCode(Range bytes) const {
  return std::ranges::any_of(headers, [&](const Elf64_Phdr& header) {
    const uint64_t start = base + header.p_vaddr;
    return header.p_type == PT_LOAD && (header.p_flags & PF_X) != 0 && bytes.start >= start &&
           bytes.end <= AlignUp(start + header.p_memsz, kPageSize);
  });
}

bool Module::HasPatchableEntries() const {
  return file != nullptr && file->HasSection("__patchable_function_entries");
}

}  // namespace trampc::runtime
