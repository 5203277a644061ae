#include "compiler/abi/debug_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>
#include <zlib.h>

#include <cstdlib>
#include <filesystem>
#include <vector>

#include "compiler/source/diagnostic.h"
#include "compiler/source/programs.h"
#include "compiler/source/text.h"

namespace trampc {
namespace {
namespace fs = std::filesystem;

std::vector<fs::path> DebugFolders() {
  const char* const given = secure_getenv("TRAMPC_DEBUG_PATH");
  const std::vector<std::string_view> folders =
      Split(given != nullptr ? given : "/usr/lib/debug", ':');
  return {folders.begin(), folders.end()};
}

std::string InHex(std::span<const unsigned char> id) {
  return fmt::format("{:02x}", fmt::join(id, ""));
}

std::string BuildIdOf(Elf* elf) {
  const void* id = nullptr;
  const ssize_t size = elf != nullptr ? dwelf_elf_gnu_build_id(elf, &id) : 0;
  return size > 1 ? InHex({static_cast<const unsigned char*>(id), static_cast<size_t>(size)}) : "";
}

bool HasBuildId(const fs::path& path, const std::string& id) {
  return BuildIdOf(MapElf(path).get()) == id;
}

bool HasChecksum(const fs::path& path, GElf_Word checksum) {
  const ElfHandle elf = MapElf(path);
  size_t size = 0;
  const char* const bytes = elf ? elf_rawfile(elf.get(), &size) : nullptr;
  return bytes != nullptr && crc32_z(0, reinterpret_cast<const Bytef*>(bytes), size) == checksum;
}

std::string FindByBuildId(const std::string& id) {
  if (id.size() < 4) return "";
  for (const fs::path& folder : DebugFolders()) {
    const fs::path path = folder / ".build-id" / id.substr(0, 2) / (id.substr(2) + ".debug");
    if (HasBuildId(path, id)) return path;
  }
  return "";
}

// Distributions set DEBUGINFOD_URLS for everyone, so that alone does not ask for the network. The
// client is a program, as its library would bring thirty more into a hooked process.
std::string AskDebuginfod(const std::string& id) {
  const char* const asked = secure_getenv("TRAMPC_DEBUGINFOD");
  if (id.empty() || asked == nullptr || std::string_view(asked) != "1") return "";
  const std::string path(Trim(OutputOfCommand(
      fmt::format("debuginfod-find debuginfo {} 2>/dev/null </dev/null; [ $? != 127 ]", id),
      "TRAMPC_DEBUGINFOD is set, but there is no debuginfod-find; install debuginfod")));
  return HasBuildId(path, id) ? path : "";
}

fs::path FolderOf(const std::string& path) {
  std::error_code ignored;
  return fs::canonical(path, ignored).parent_path();
}

}  // namespace

ElfHandle MapElf(const std::string& path) {
  elf_version(EV_CURRENT);
  ElfHandle elf(nullptr, elf_end);
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return elf;
  elf.reset(elf_begin(file, ELF_C_READ_MMAP, nullptr));
  if (elf_kind(elf.get()) != ELF_K_ELF || elf_cntl(elf.get(), ELF_C_FDREAD) != 0) elf.reset();
  close(file);
  return elf;
}

std::string FindDebugFile(const std::string& path) {
  const ElfHandle elf = MapElf(path);
  if (!elf) return "";
  const std::string id = BuildIdOf(elf.get());
  if (std::string found = FindByBuildId(id); !found.empty()) return found;

  GElf_Word checksum = 0;
  if (const char* const link = dwelf_elf_gnu_debuglink(elf.get(), &checksum)) {
    const fs::path own = FolderOf(path);
    std::vector<fs::path> folders = DebugFolders();
    for (fs::path& folder : folders) folder /= own.relative_path();
    folders.insert(folders.begin(), {own, own / ".debug"});
    for (const fs::path& folder : folders) {
      const fs::path candidate = folder / link;
      std::error_code ignored;
      if (fs::equivalent(candidate, path, ignored)) continue;
      // dwz changes a debug file's checksum, but not its build id.
      if (id.empty() ? HasChecksum(candidate, checksum) : HasBuildId(candidate, id))
        return candidate;
    }
  }
  return AskDebuginfod(id);
}

std::string FindSharedDebugFile(std::span<const unsigned char> build_id, const std::string& name,
                                const std::string& user) {
  const std::string id = InHex(build_id);
  if (const fs::path named = FolderOf(user) / name; HasBuildId(named, id)) return named;
  const std::string found = FindByBuildId(id);
  return found.empty() ? AskDebuginfod(id) : found;
}

}  // namespace trampc
