#include "runtime/modules/module.h"

#include <dlfcn.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <utility>

#include "runtime/base/failure.h"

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

// dl_iterate_phdr knows only its caller's namespace, and its lock may be lost in a forked child.
std::vector<Elf64_Phdr> HeadersOf(const link_map& loaded, bool is_the_program) {
  if (is_the_program) {
    const auto* first = At<Elf64_Phdr>(getauxval(AT_PHDR));
    return {first, first + getauxval(AT_PHNUM)};
  }
  Dl_info info{};
  if (dladdr(loaded.l_ld, &info) == 0 || std::memcmp(info.dli_fbase, ELFMAG, SELFMAG) != 0)
    return {};
  const auto* start = static_cast<const Elf64_Ehdr*>(info.dli_fbase);
  std::unique_ptr<ElfFile> file;
  if (start->e_phoff + start->e_phnum * sizeof(Elf64_Phdr) > kPageSize) {
    // A tool such as patchelf has moved them, to where they need not be mapped at that offset.
    file = ElfFile::Open(loaded.l_name);
    if (file == nullptr || std::memcmp(file->bytes().data(), start, sizeof *start) != 0) return {};
    start = reinterpret_cast<const Elf64_Ehdr*>(file->bytes().data());
  }
  const auto* first = At<Elf64_Phdr>(AddressOf(start) + start->e_phoff);
  return {first, first + start->e_phnum};
}

}  // namespace

Module::Module(const link_map& loaded, bool is_the_program)
    : path(loaded.l_name),
      base(loaded.l_addr),
      headers(HeadersOf(loaded, is_the_program)),
      dynamic(AddressOf(loaded.l_ld)),
      is_main(is_the_program) {
  MeasureSegments();
  is_vdso = range.Contains(getauxval(AT_SYSINFO_EHDR));
  std::error_code ignored;
  if (is_main) path = "/proc/thread-self/exe";
  name = (is_main ? std::filesystem::read_symlink(path, ignored) : std::filesystem::path(path))
             .filename();
  path = std::filesystem::absolute(path, ignored);
  file = ElfFile::Open(path);
  if (file != nullptr && (headers.empty() || !IsLoadedFrom(*this, file->bytes()))) file.reset();
}

Module::Module(const std::string& file_path)
    : name(std::filesystem::path(file_path).filename()),
      path(file_path),
      file(ElfFile::Open(path)),
      role(Role::kProgram) {
  constexpr uint64_t kLargest = uint64_t{1} << 40;
  if (file != nullptr) headers = file->Headers();
  MeasureSegments();
  if (range.start >= range.end || range.end > kLargest)
    throw Failure(TRAMP_INVALID, path + " is not an x86-64 program or shared library");
  const uint64_t size = AlignUp(range.end, kPageSize) + kPageSize;
  void* const start = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) FailWithErrno("cannot read " + path);
  copy_.reset(start, [size](void* it) { munmap(it, size); });
  for (const ElfSection& section : file->sections()) {
    if (section.is_code && section.address <= range.end &&
        section.bytes.size() <= range.end - section.address)
      std::ranges::copy(section.bytes, At(AddressOf(start) + section.address));
  }
  base = AddressOf(start);
  MeasureSegments();
  is_main = file->DynamicStrings(DT_SONAME).empty() &&
            (file->HasInterpreter() || !file->IsPositionIndependent());
}

void Module::MeasureSegments() {
  range = {~uint64_t{0}, 0};
  for (const Elf64_Phdr& header : headers) {
    if (header.p_type != PT_LOAD) continue;
    range.start = std::min(range.start, base + header.p_vaddr);
    range.end = std::max(range.end, base + header.p_vaddr + header.p_memsz);
  }
}

std::span<const ElfFunction> Module::Functions() {
  if (!std::exchange(has_sought_symbols_, true) && file->IsStripped())
    file->TakeSymbolsFrom(FindDebugFile(path));
  return file->Functions();
}

const std::vector<std::string>& Module::AllNames() const {
  if (!all_names_.empty()) return all_names_;
  std::error_code ignored;
  const std::filesystem::path real = std::filesystem::canonical(path, ignored);
  all_names_ = {name, real.filename(), real};
  if (is_main && copy_ == nullptr)
    all_names_.push_back(std::filesystem::path(At<const char>(getauxval(AT_EXECFN))).filename());
  if (file != nullptr) {
    for (const std::string_view soname : file->DynamicStrings(DT_SONAME))
      all_names_.emplace_back(soname);
  }
  std::erase(all_names_, "");
  return all_names_;
}

bool Module::IsOfSystem() const {
  constexpr std::string_view kStarts[] = {
      "ld-linux",    "libc.so",      "libm.so",    "libstdc++.so", "libc++.so",  "libc++abi.so",
      "libgcc_s.so", "libunwind.so", "libasan.so", "libtsan.so",   "libubsan.so"};
  return std::ranges::any_of(kStarts, [&](std::string_view it) { return name.starts_with(it); });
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

bool Module::IsWritableAtFirst(uint64_t address) const {
  return std::ranges::any_of(headers, [&](const Elf64_Phdr& header) {
    return header.p_type == PT_LOAD && (header.p_flags & PF_W) != 0 &&
           address - base - header.p_vaddr < header.p_memsz;
  });
}

bool Module::IsCode(Range bytes) const {
  return std::ranges::any_of(headers, [&](const Elf64_Phdr& header) {
    const uint64_t start = base + header.p_vaddr;
    return header.p_type == PT_LOAD && (header.p_flags & PF_X) != 0 && bytes.start >= start &&
           bytes.end <= AlignUp(start + header.p_memsz, kPageSize);
  });
}

Elf64_Dyn* Module::DynamicEntry(int64_t tag) const {
  for (auto* entry = At<Elf64_Dyn>(dynamic); entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == tag) return entry;
  }
  return nullptr;
}

}  // namespace trampc::runtime
