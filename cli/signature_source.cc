#include "cli/signature_source.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "cli/header_source.h"
#include "compiler/abi/clang_departures.h"
#include "compiler/abi/microsoft.h"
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

// What --compiler and the spec say about how to read a prototype.
class PrototypeReader {
 public:
  PrototypeReader(const Spec& spec, const std::string& compiler)
      : options_{.user_space = DeclaresGlibcTypedefs(spec), .compiler = CompilerNamed(compiler)},
        is_some_clang_(compiler == "clang"),
        conventions_{&spec.conventions[spec.ConventionOf(Setting::kConvention)],
                     &spec.conventions[spec.ConventionOf(Setting::kBody)]} {}

  // Refuses what a convention that goes by position may misplace.
  Signature Admit(Signature signature, const std::string& origin) const {
    if (std::ranges::none_of(conventions_, &Convention::by_position)) return signature;
    const std::string departure = MicrosoftDeparture(signature, options_.compiler);
    if (!departure.empty()) throw Unwrappable(Doubt(signature, origin, departure), departure);
    return AsMicrosoftPasses(std::move(signature));
  }

  Signature Read(std::string_view text, const std::string& origin) const {
    Signature signature = Admit(ParsePrototype(text, origin, options_), origin);
    if (!options_.user_space) return signature;
    const auto warn = [&](const std::string& reason) {
      std::fputs(FormatDiagnostic(Doubt(signature, origin, reason), "warning").c_str(), stderr);
    };
    const bool is_any = options_.compiler == CCompiler::kAny;
    std::string departure;
    for (const Convention* convention : conventions_) {
      if (!departure.empty() || convention->by_position) continue;
      departure = ClangDeparture(signature, is_any ? CCompiler::kClangBefore18 : options_.compiler,
                                 convention->skips);
    }
    if (!departure.empty()) {
      if (!is_any) throw InputError(Doubt(signature, origin, departure));
      warn(departure + "; this follows the ABI, as --compiler gcc does without a warning");
    }
    if (is_some_clang_ &&
        ClassesOf(signature) !=
            ClassesOf(ParsePrototype(text, origin, {true, CCompiler::kClangFrom20}))) {
      warn(
          "versions of clang pass a struct or union differently, and this is the oldest way; give "
          "--compiler clang-before-18, clang-18, clang-19 or clang-from-20");
    }
    return signature;
  }

 private:
  static Diagnostic Doubt(const Signature& signature, const std::string& origin,
                          const std::string& reason) {
    return {"ambiguous-abi", {origin}, fmt::format("in `{}`, {}", signature.name, reason)};
  }

  static CCompiler CompilerNamed(const std::string& name) {
    if (name == "gcc") return CCompiler::kGcc;
    if (name == "clang-18") return CCompiler::kClang18;
    if (name == "clang-19") return CCompiler::kClang19;
    if (name == "clang-from-20") return CCompiler::kClangFrom20;
    return name.starts_with("clang") ? CCompiler::kClangBefore18 : CCompiler::kAny;
  }

  static std::vector<std::vector<AbiClass>> ClassesOf(const Signature& signature) {
    std::vector<std::vector<AbiClass>> classes = {signature.result.classes};
    for (const AbiValue& argument : signature.args) classes.push_back(argument.classes);
    return classes;
  }

  PrototypeOptions options_;
  bool is_some_clang_;                            // Its version was not given.
  std::array<const Convention*, 2> conventions_;  // The caller's and the body's.
};

// One prototype a line.
void ReadSignatureFile(const std::string& path, const PrototypeReader& reader,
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
      signature = reader.Read(line, path);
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
         arguments.Has("--function") || arguments.Has("--header");
}

bool GivesManySignatures(const Arguments& arguments) {
  return arguments.Has("--signatures") || arguments.Has("--header") ||
         arguments.All("--signature").size() + arguments.All("--function").size() > 1;
}

void ForEachSignature(const Spec& spec, const Arguments& arguments,
                      const std::function<void(const Signature&)>& visit) {
  const PrototypeReader reader(spec, arguments.One("--compiler"));
  for (const std::string& text : arguments.All("--signature"))
    visit(reader.Read(text, "--signature"));
  for (const std::string& path : arguments.All("--signatures"))
    ReadSignatureFile(path, reader, visit);
  if (arguments.Has("--header")) {
    return ForEachFunctionOfHeader(arguments, [&](const Signature& signature) {
      visit(reader.Admit(signature, arguments.One("--header")));
    });
  }
  if (!arguments.Has("--function")) return;
  const TypeFile types(arguments.All("--types"));
  for (const std::string& name : arguments.All("--function"))
    visit(reader.Admit(types.Function(name), arguments.One("--types")));
}

}  // namespace trampc::cli
