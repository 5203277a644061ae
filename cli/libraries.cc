#include "cli/libraries.h"

#include <algorithm>
#include <filesystem>

#include "cli/linker_script.h"
#include "compiler/audit/binary/elf_image.h"
#include "compiler/source/diagnostic.h"
#include "compiler/source/text.h"

namespace trampc::cli {

std::vector<std::string> FilesOfLibraries(const std::vector<std::string>& paths) {
  std::vector<std::string> files;
  std::set<std::filesystem::path> seen;
  for (std::vector waiting(paths.rbegin(), paths.rend()); !waiting.empty();) {
    const std::string path = std::move(waiting.back());
    waiting.pop_back();
    std::error_code ignored;
    if (!seen.insert(std::filesystem::weakly_canonical(path, ignored)).second) continue;
    files.push_back(path);
    const std::vector<std::string> named = FilesOfLinkerScript(path);
    waiting.insert(waiting.end(), named.rbegin(), named.rend());
  }
  return files;
}

std::map<std::string, LibraryFunction> ReadLibraries(const std::vector<std::string>& paths) {
  std::map<std::string, LibraryFunction> all;
  for (const std::string& path : FilesOfLibraries(paths)) {
    if (!FilesOfLinkerScript(path).empty()) continue;
    std::map<std::string, LibraryFunction> own;
    audit::ElfImage::ForEachIn(path, [&](const audit::ElfImage& image) {
      for (const audit::Symbol& symbol : image.Symbols()) {
        if (!symbol.is_global || symbol.kind == audit::Symbol::Kind::kData) continue;
        // It goes into a linker's script.
        const auto is_plain = [](unsigned char c) {
          return std::isalnum(c) != 0 || c == '_' || c == '.';
        };
        if (!std::ranges::all_of(symbol.version, is_plain))
          throw UsageError(OneLine(path) +
                           " has a version that a linker cannot name: " + Clip(symbol.version));
        LibraryFunction& function = own[symbol.name];
        function.is_current |= !symbol.is_old_version;
        if (symbol.is_old_version) {
          function.old_versions.insert(symbol.version);
          if (symbol.is_first_version) function.first_version = symbol.version;
        } else if (!symbol.version.empty()) {
          function.version = symbol.version;
        }
      }
    });
    std::erase_if(all,
                  [&](const auto& it) { return !it.second.is_current && own.contains(it.first); });
    all.merge(own);
  }
  return all;
}

}  // namespace trampc::cli
