#include "cli/case_source.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "cli/header_source.h"
#include "cli/signature_source.h"
#include "compiler/cases/case_file.h"
#include "compiler/cases/case_options.h"
#include "compiler/instantiate/evaluator.h"
#include "compiler/source/text.h"

namespace trampc::cli {
namespace {

std::string SymbolOf(const Spec& spec, const Case& input, const Signature* signature) {
  if (signature != nullptr && !signature->symbol.empty()) return signature->symbol;
  if (spec.signature.group.empty()) return "";
  const Value& name = input.inputs[spec.signature.name];
  return name.kind == Kind::kText ? *name.text : "";
}

void Visit(const Spec& spec, const Json& object, const CaseOrigin& origin,
           const Signature* signature, const std::function<void(const GivenCase&)>& visit) {
  const Case input = BindCase(spec, object, origin);
  const auto id = object.find("id");
  const auto bytes = object.find("bytes");
  try {
    visit({input, object, origin,
           id != object.end() && id->is_string() ? id->get<std::string>()
                                                 : fmt::format("{}:{}", origin.file, origin.line),
           bytes != object.end() ? &*bytes : nullptr, SymbolOf(spec, input, signature)});
  } catch (const MissingInput& error) {
    if (origin.line == 0) throw UsageError(fmt::format("{}; give --hooks", error.what()));
    throw InputError({"case", origin.Locate(), error.what()});
  } catch (const SpecFault& fault) {
    Diagnostic diagnostic = fault.diagnostic();
    if (origin.line != 0) diagnostic.notes.push_back({origin.Locate(), "for this case"});
    throw InputError(diagnostic);
  }
}

void VisitCases(const Spec& spec, const Arguments& arguments, const Signature* signature,
                const std::function<void(const GivenCase&)>& visit) {
  const auto apply_options = [&](Json& object) {
    if (signature != nullptr) ApplySignature(spec, *signature, object);
    if (arguments.Has("--hooks")) ApplyHooks(spec, arguments.One("--hooks"), object);
    for (const std::string& assignment : arguments.All("--set"))
      ApplyAssignment(spec, assignment, object);
  };
  if (!arguments.Has("--cases")) {
    Json object = Json::object();
    apply_options(object);
    if (!spec.signature.group.empty() && !object.contains(spec.signature.group)) {
      throw UsageError(
          fmt::format("{} needs a function: give --signature, --function or --cases", spec.name));
    }
    Visit(spec, object, {}, signature, visit);
  }
  for (const std::string& path : arguments.All("--cases")) {
    CaseFile file(path);
    for (Json object; file.Next(object);) {
      if (object.is_object()) apply_options(object);
      Visit(spec, object, file.origin(), signature, visit);
    }
  }
}

}  // namespace

std::vector<Option> WithCaseOptions(std::vector<Option> own) {
  own.insert(
      own.end(),
      {
          {"--cases", "JSON Lines, one case a line; - is standard input", "FILE",
           Option::Arity::kMany},
          {"--signature", "The function, as a C prototype", "PROTOTYPE", Option::Arity::kRepeated},
          {"--signatures", "Many functions, one prototype a line", "FILE",
           Option::Arity::kRepeated},
          {.name = "--compiler",
           .help = "Whose way to pass the few types on which gcc and clang differ",
           .choices = {"any", "gcc", "clang", "clang-before-18", "clang-18", "clang-19",
                       "clang-from-20"}},
          {"--function", "The function, by its name in --types; or a glob, with --header", "NAME",
           Option::Arity::kRepeated},
          {"--types", "BTF or DWARF, for --function or a context view", "FILE",
           Option::Arity::kRepeated},
          {"--header", "A C header, for all the functions that it declares", "FILE"},
          {"--exclude", "Leave these functions of --header out", "GLOB", Option::Arity::kRepeated},
          {"--cflags", "Arguments for $CC, such as '-Iinclude -DNDEBUG'", "FLAGS",
           Option::Arity::kRepeated},
          {"--hooks", "KIND[+MODIFIER...][=SYMBOL][*COUNT],... in the order attached", "LIST"},
          {"--set", "Any other input of the spec", "NAME=VALUE", Option::Arity::kRepeated},
      });
  return own;
}

bool GivesCase(const Arguments& arguments) {
  return GivesSignatures(arguments) || arguments.Has("--cases") || arguments.Has("--hooks") ||
         arguments.Has("--set");
}

void RequireSomeCase(const Arguments& arguments, size_t count) {
  if (count > 0) return;
  throw InputError({"case",
                    {arguments.One(arguments.Has("--cases") ? "--cases" : "--signatures")},
                    "there is no case"});
}

std::vector<uint8_t> CapturedBytes(const GivenCase& given, std::string_view command) {
  if (given.bytes != nullptr && given.bytes->is_string()) {
    if (const auto bytes = ParseHexBytes(given.bytes->get_ref<const std::string&>()))
      return {bytes->begin(), bytes->end()};
  }
  throw InputError(
      {"case", given.origin.Locate("bytes"),
       fmt::format("{} needs `bytes`: the captured code as a string of hex digits", command)});
}

void RequireOnlyCaseFiles(const Arguments& arguments) {
  for (const Option& option : WithCaseOptions({})) {
    if (option.name != "--cases" && option.choices.empty() && arguments.Has(option.name))
      throw UsageError(option.name + " needs a SPEC");
  }
}

void VisitCase(const Spec& spec, const Json& object, const CaseOrigin& origin,
               const std::function<void(const GivenCase&)>& visit) {
  Visit(spec, object, origin, nullptr, visit);
}

void ForEachCase(const Spec& spec, const Arguments& arguments,
                 const std::function<void(const GivenCase&)>& visit) {
  const bool has_prototypes = arguments.Has("--signature") || arguments.Has("--signatures");
  const bool has_header = arguments.Has("--header");
  if (has_header && arguments.Has("--types")) throw UsageError("give either --header or --types");
  if (!has_header && arguments.Has("--exclude")) throw UsageError("--exclude needs --header");
  if (arguments.Has("--function") && !has_header && (has_prototypes || !arguments.Has("--types")))
    throw UsageError("give either --signature, or --function with --types");
  if (arguments.Has("--types") && !arguments.Has("--function"))
    throw UsageError("--types needs --function");
  if (arguments.Has("--cases") && GivesManySignatures(arguments))
    throw UsageError("--cases takes at most one function beside it");
  if (!GivesSignatures(arguments)) return VisitCases(spec, arguments, nullptr, visit);
  ForEachSignature(spec, arguments, [&](const Signature& signature) {
    VisitCases(spec, arguments, &signature, visit);
  });
}

void ThrowRefusal(const Spec& spec, const Refusal& refusal, const std::string& title) {
  const std::string text =
      refusal.Text() + (title.empty() ? "" : fmt::format(" ({})", Clip(title)));
  throw Unwrappable(
      {"refused", {}, "refused: " + text, {{spec.Locate(refusal.span), "by this rule"}}},
      refusal.reason);
}

}  // namespace trampc::cli
