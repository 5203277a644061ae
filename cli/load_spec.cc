#include "cli/load_spec.h"

#include <fmt/core.h>

#include <filesystem>

#include "compiler/resolve/resolve.h"
#include "compiler/source/text.h"
#include "specs/bundled.h"

namespace trampc::cli {

Spec LoadSpec(const std::string& name_or_path) {
  if (std::optional<Spec> bundled = FindBundledSpec(name_or_path)) return std::move(*bundled);
  const bool looks_like_a_path =
      name_or_path.ends_with(".tramp") || name_or_path.find('/') != std::string::npos;
  if (!looks_like_a_path && !std::filesystem::exists(name_or_path)) {
    throw UsageError(fmt::format("`{}` is neither a file nor a spec that `trampc specs` lists{}",
                                 Clip(name_or_path), Suggest(name_or_path, BundledSpecNames())));
  }
  return ResolveSpec(name_or_path, {.bundled = BundledSources()});
}

}  // namespace trampc::cli
