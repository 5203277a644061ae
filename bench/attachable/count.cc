// Counts the functions of a BTF or DWARF file that a spec accepts, and says why it refuses the
// rest. Usage: count SPEC FILE HOOKS
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "backend_x86/encoder.h"
#include "cli/load_spec.h"
#include "compiler/abi/type_file.h"
#include "compiler/cases/case_options.h"

namespace trampc {
namespace {

// The same words for every function that is refused for one reason.
std::string Verdict(const Spec& spec, Compiler& compiler, const Signature& signature,
                    std::string_view hooks) {
  Json object = Json::object();
  ApplySignature(spec, signature, object);
  ApplyHooks(spec, hooks, object);
  const std::optional<Refusal> refusal = compiler.Compile(BindCase(spec, object, {}));
  if (!refusal) return "accepted";
  const auto rule = std::ranges::find(spec.requirements, refusal->span, &Requirement::span);
  return rule != spec.requirements.end() ? rule->error + ": " + rule->message : refusal->error;
}

void Count(const Spec& spec, const TypeFile& types, std::string_view hooks) {
  Compiler compiler(spec);
  std::map<std::string, std::vector<std::string>> by_verdict;
  const std::vector<std::string> names = types.FunctionNames();
  for (const std::string& name : names) {
    try {
      by_verdict[Verdict(spec, compiler, types.Function(name), hooks)].push_back(name);
    } catch (const InputError& error) {
      const std::string message = error.what();
      by_verdict["no signature" + message.substr(std::min(message.rfind(": "), message.size()))]
          .push_back(name);
    }
  }
  fmt::print("{:7} functions\n", names.size());
  for (const auto& [verdict, functions] : by_verdict)
    fmt::print("{:7} {} (such as {})\n", functions.size(), verdict, functions.front());
}

}  // namespace
}  // namespace trampc

int main(int argc, char** argv) {
  try {
    if (argc != 4) throw trampc::UsageError("give SPEC FILE HOOKS");
    trampc::Count(trampc::cli::LoadSpec(argv[1]), trampc::TypeFile(argv[2]), argv[3]);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "count: %s\n", error.what());
    return 2;
  }
}
