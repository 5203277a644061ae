#include "cli/libraries.h"

#include <algorithm>

#include "compiler/audit/binary/elf_image.h"
#include "compiler/source/diagnostic.h"
#include "compiler/source/text.h"

namespace trampc::cli {

std::map<std::string, LibraryFunction> ReadLibraries(const std::vector<std::string>& paths) {
  std::map<std::string, LibraryFunction> all;
  for (const std::string& path : paths) {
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
