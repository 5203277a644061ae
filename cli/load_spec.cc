#include "cli/load_spec.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "compiler/source/text.h"
#include "specs/bundled.h"
#include "specs/choose.h"

namespace trampc::cli {

bool NamesSpecFile(const std::string& name_or_path) {
  if (name_or_path.ends_with(".tramp") || name_or_path.find('/') != std::string::npos) return true;
  const bool is_bundled = std::ranges::any_of(BundledFiles(), [&](const BundledFile& file) {
    return file.name == name_or_path && !file.packed_spec.empty();
  });
  return !is_bundled && std::filesystem::exists(name_or_path) &&
         !std::filesystem::is_directory(name_or_path);
}

Spec LoadSpec(const std::string& name_or_path) {
  if (NamesSpecFile(name_or_path)) return ResolveSpec(name_or_path, {.bundled = BundledSources()});
  return LoadBundledSpec(name_or_path);
}

SpecSources SourcesOf(const Spec& spec) {
  const auto read = [&spec](const std::string& path) -> std::optional<std::string> {
    const auto file = std::ranges::find(spec.files, path, &SourceFile::path);
    if (file == spec.files.end()) return std::nullopt;
    return file->text;
  };
  return {read, BundledSources()};
}

Spec LoadBundledSpec(const std::string& name) {
  std::optional<ChosenSpec> chosen = ChooseBundledSpec(name);
  if (!chosen) {
    throw UsageError(fmt::format("`{}` is neither a file nor a spec that `trampc specs` lists{}",
                                 Clip(name), Suggest(name, BundledSpecNames())));
  }
  if (!chosen->note.empty()) fmt::print(stderr, "trampc: note: {}\n", chosen->note);
  return std::move(chosen->spec);
}

}  // namespace trampc::cli
