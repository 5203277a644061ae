#include "compiler/resolve/resolve.h"

#include <filesystem>

#include "compiler/resolve/context.h"
#include "compiler/resolve/imports.h"

namespace trampc {

Spec ResolveSpec(const std::string& path, const SpecSources& sources) {
  resolve::Context context;
  context.spec.name = std::filesystem::path(path).stem();
  resolve::LoadWithImports(path, sources, context.spec, context.declarations);
  resolve::DeclareInputs(context);
  resolve::DeclareConventions(context);
  resolve::DeclareFrame(context);
  resolve::DeclareViews(context);
  resolve::ResolveDefaults(context);
  resolve::ResolveFrame(context);
  resolve::ResolveRules(context);
  resolve::ResolveSettings(context);
  resolve::ResolveCode(context);
  resolve::ResolveUnusedLets(context);
  return std::move(context.spec);
}

}  // namespace trampc
