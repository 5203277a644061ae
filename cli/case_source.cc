#include "cli/case_source.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "compiler/abi/prototype.h"
#include "compiler/abi/type_file.h"
#include "compiler/instantiate/case_file.h"
#include "compiler/instantiate/case_options.h"
#include "compiler/instantiate/evaluator.h"

namespace trampc::cli {
namespace {

std::optional<Signature> ReadSignature(const Arguments& arguments) {
  if (arguments.Has("--function") && (arguments.Has("--signature") || !arguments.Has("--types"))) {
    throw UsageError("give either --signature, or --function with --types");
  }
  if (arguments.Has("--signature"))
    return ParsePrototype(arguments.One("--signature"), "--signature");
  if (arguments.Has("--function"))
    return TypeFile(arguments.One("--types")).Function(arguments.One("--function"));
  return std::nullopt;
}

void Visit(const Spec& spec, const Json& object, const CaseOrigin& origin,
           const std::function<void(const GivenCase&)>& visit) {
  const Case input = BindCase(spec, object, origin);
  const auto id = object.find("id");
  const auto bytes = object.find("bytes");
  try {
    visit({input, origin,
           id != object.end() && id->is_string() ? id->get<std::string>()
                                                 : fmt::format("{}:{}", origin.file, origin.line),
           bytes != object.end() ? &*bytes : nullptr});
  } catch (const MissingInput& error) {
    if (origin.line == 0) throw UsageError(fmt::format("{}; give --hooks", error.what()));
    throw InputError({"case", origin.Locate(), error.what()});
  } catch (const SpecFault& fault) {
    Diagnostic diagnostic = fault.diagnostic();
    if (origin.line != 0) diagnostic.notes.push_back({origin.Locate(), "for this case"});
    throw InputError(diagnostic);
  }
}

}  // namespace

std::vector<Option> WithCaseOptions(std::vector<Option> own) {
  own.insert(
      own.end(),
      {
          {"--cases", "JSON Lines, one case a line; - is standard input", "FILE",
           Option::Arity::kMany},
          {"--signature", "The function, as a C prototype", "PROTOTYPE"},
          {"--function", "The function, by its name in --types", "NAME"},
          {"--types", "BTF, or an ELF file with DWARF", "FILE"},
          {"--hooks", "KIND[+MODIFIER...][=SYMBOL][*COUNT],... in the order attached", "LIST"},
          {"--set", "Any other input of the spec", "NAME=VALUE", Option::Arity::kRepeated},
      });
  return own;
}

void ForEachCase(const Spec& spec, const Arguments& arguments,
                 const std::function<void(const GivenCase&)>& visit) {
  const std::optional<Signature> signature = ReadSignature(arguments);
  const auto apply_options = [&](Json& object) {
    if (signature) ApplySignature(spec, *signature, object);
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
    Visit(spec, object, {}, visit);
  }
  for (const std::string& path : arguments.All("--cases")) {
    CaseFile file(path);
    for (Json object; file.Next(object);) {
      if (object.is_object()) apply_options(object);
      Visit(spec, object, file.origin(), visit);
    }
  }
}

void ThrowRefusal(const Spec& spec, const Refusal& refusal) {
  throw InputError(
      {"refused", {}, "refused: " + refusal.Text(), {{spec.Locate(refusal.span), "by this rule"}}});
}

}  // namespace trampc::cli
