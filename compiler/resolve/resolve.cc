#include "compiler/resolve/resolve.h"

#include <filesystem>

#include "compiler/resolve/context.h"
#include "compiler/resolve/imports.h"

namespace trampc {
namespace {

NamedSpec ResolveFiles(const std::string& path, const SpecSources& sources, bool quotes_bools) {
  resolve::Context context;
  context.quotes_bools = quotes_bools;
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
  return {std::move(context.spec), std::move(context.names)};
}

}  // namespace

Spec ResolveSpec(const std::string& path, const SpecSources& sources) {
  return ResolveFiles(path, sources, false).spec;
}

NamedSpec ResolveNamedSpec(const std::string& path, const SpecSources& sources) {
  try {
    return ResolveFiles(path, sources, true);
  } catch (const InputError&) {
    // A branch that a constant rules out need not make sense.
    return ResolveFiles(path, sources, false);
  }
}

resolve::Declarations ReadDeclarations(const std::string& path, const SpecSources& sources) {
  Spec spec;
  resolve::Declarations declarations;
  resolve::LoadWithImports(path, sources, spec, declarations);
  return declarations;
}

}  // namespace trampc
