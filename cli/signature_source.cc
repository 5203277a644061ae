#include "cli/signature_source.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "compiler/abi/clang_departures.h"
#include "compiler/abi/prototype.h"
#include "compiler/abi/type_file.h"
#include "compiler/report/diagnostic_text.h"
#include "compiler/source/limits.h"
#include "compiler/source/text.h"

namespace trampc::cli {
namespace {

bool DeclaresGlibcTypedefs(const Spec& spec) {
  const auto input =
      std::ranges::find(spec.inputs, spec.signature.group + ".typedefs", &Field::name);
  return input != spec.inputs.end() && input->domain.members.size() == 1 &&
         spec.names[input->domain.members[0]] == "glibc";
}

Signature Parse(std::string_view text, const std::string& origin, const PrototypeOptions& options) {
  Signature signature = ParsePrototype(text, origin, options);
  const std::string doubt = ClangDeparture(signature);
  if (doubt.empty() || !options.user_space || options.compiler == CCompiler::kGcc) return signature;
  Diagnostic diagnostic{
      "ambiguous-abi", {origin}, fmt::format("in `{}`, {}", signature.name, doubt)};
  if (options.compiler == CCompiler::kClang) throw InputError(diagnostic);
  diagnostic.message += "; this follows the ABI, as --compiler gcc does without a warning";
  std::fputs(FormatDiagnostic(diagnostic, "warning").c_str(), stderr);
  return signature;
}

// One prototype a line.
void ReadSignatureFile(const std::string& path, const PrototypeOptions& options,
                       const std::function<void(const Signature&)>& visit) {
  const std::string text = ReadListFile(path, limits::kSignatureFileBytes);
  uint32_t number = 0;
  for (const std::string_view line : SplitLines(text)) {
    ++number;
    const std::string_view content = Trim(line);
    const bool is_comment = content.starts_with("//") ||
                            (content.starts_with("/*") && content.find("*/") == content.size() - 2);
    if (content.empty() || is_comment) continue;
    Signature signature;
    try {
      signature = Parse(line, path, options);
    } catch (const InputError& error) {
      Diagnostic diagnostic = error.diagnostic();
      diagnostic.location.line = number;
      throw InputError(diagnostic);
    }
    visit(signature);
  }
}

}  // namespace

bool GivesSignatures(const Arguments& arguments) {
  return arguments.Has("--signature") || arguments.Has("--signatures") ||
         arguments.Has("--function");
}

bool GivesManySignatures(const Arguments& arguments) {
  return arguments.Has("--signatures") ||
         arguments.All("--signature").size() + arguments.All("--function").size() > 1;
}

void ForEachSignature(const Spec& spec, const Arguments& arguments,
                      const std::function<void(const Signature&)>& visit) {
  const std::string compiler = arguments.One("--compiler");
  const PrototypeOptions options{.user_space = DeclaresGlibcTypedefs(spec),
                                 .compiler = compiler == "gcc"     ? CCompiler::kGcc
                                             : compiler == "clang" ? CCompiler::kClang
                                                                   : CCompiler::kAny};
  for (const std::string& text : arguments.All("--signature"))
    visit(Parse(text, "--signature", options));
  for (const std::string& path : arguments.All("--signatures"))
    ReadSignatureFile(path, options, visit);
  if (!arguments.Has("--function")) return;
  const TypeFile types(arguments.One("--types"));
  for (const std::string& name : arguments.All("--function")) visit(types.Function(name));
}

}  // namespace trampc::cli
