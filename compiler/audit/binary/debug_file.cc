// libdw's own search is not used, because it may ask a server.
#include "compiler/audit/binary/debug_file.h"

#include <elfutils/libdwelf.h>

#include <algorithm>
#include <filesystem>

#include "backend_x86/disassemble.h"
#include "compiler/source/diagnostic.h"

namespace trampc::audit {
namespace {

std::string BuildIdOf(const ElfImage& image) {
  const void* id = nullptr;
  const ssize_t size = dwelf_elf_gnu_build_id(image.elf(), &id);
  return size > 0 ? Hex({static_cast<const uint8_t*>(id), static_cast<size_t>(size)}) : "";
}

// The CRC-32 that a debug link holds.
uint32_t ChecksumOf(const ElfImage& image) {
  size_t size = 0;
  const char* bytes = elf_rawfile(image.elf(), &size);
  uint32_t sum = UINT32_MAX;
  for (const char byte : std::span(bytes, size)) {
    sum ^= static_cast<uint8_t>(byte);
    for (int bit = 0; bit < 8; ++bit) sum = sum >> 1 ^ (sum & 1) * 0xedb88320;
  }
  return ~sum;
}

}  // namespace

std::vector<Symbol> SymbolsOfDebugFile(const ElfImage& image) {
  namespace fs = std::filesystem;
  if (image.is_object()) return {};
  const fs::path root = "/usr/lib/debug";
  const std::string id = BuildIdOf(image);
  std::vector<fs::path> candidates;
  if (!id.empty())
    candidates.push_back(root / ".build-id" / id.substr(0, 2) / (id.substr(2) + ".debug"));
  GElf_Word checksum = 0;
  if (const char* link = dwelf_elf_gnu_debuglink(image.elf(), &checksum)) {
    std::error_code ignored;
    const fs::path folder = fs::canonical(image.path(), ignored).parent_path();
    const fs::path name = fs::path(link).filename();
    candidates.insert(candidates.end(), {folder / name, folder / ".debug" / name,
                                         root / folder.relative_path() / name});
  }
  std::vector<Symbol> symbols;
  for (const fs::path& path : candidates) {
    if (std::error_code absent; fs::equivalent(path, image.path(), absent)) continue;
    try {
      ElfImage::ForEachIn(path, [&](const ElfImage& debug) {
        // A stale file would give names to the wrong code.
        if (id.empty() ? ChecksumOf(debug) == checksum : BuildIdOf(debug) == id)
          symbols = debug.Symbols();
      });
    } catch (const UsageError&) {
      continue;
    }
    if (!symbols.empty()) break;
  }
  return symbols;
}

}  // namespace trampc::audit
