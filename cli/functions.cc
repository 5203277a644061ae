#include <fmt/format.h>
#include <unistd.h>

#include <cstring>
#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/command.h"
#include "cli/output.h"
#include "compiler/abi/symbols.h"
#include "compiler/source/diagnostic.h"
#include "compiler/source/text.h"
#include "runtime/find/listing.h"

namespace trampc::cli {
namespace {

using runtime::ListedFunction;

// As in `int (const char *text, ...)`.
std::string SpellSignature(const Signature& signature) {
  std::string arguments;
  for (const AbiValue& it : signature.args) {
    const bool is_named = !it.name.empty() && it.c_type.find_first_of("([") == it.c_type.npos;
    arguments +=
        fmt::format("{}{}{}{}", arguments.empty() ? "" : ", ", it.c_type,
                    is_named && !it.c_type.ends_with('*') ? " " : "", is_named ? it.name : "");
  }
  if (signature.variadic) arguments += arguments.empty() ? "..." : ", ...";
  const std::string& result = signature.result.c_type;
  return fmt::format("{}{}({})", result, result.ends_with('*') ? "" : " ",
                     arguments.empty() ? "void" : arguments);
}

std::string FunctionAsJson(const ListedFunction& function) {
  using Object = nlohmann::ordered_json;
  const auto or_null = [](const std::string& text) {
    return text.empty() ? Object() : Object(text);
  };
  const Object object = {
      {"name", function.name},
      {"address", fmt::format("{:#x}", function.address)},
      {"method", or_null(function.method)},
      {"reason", or_null(function.reason)},
      {"signature", or_null(function.signature ? SpellSignature(*function.signature) : "")},
      {"demangled", Demangle(function.name)},
      {"why_no_exit", or_null(function.why_no_exit)}};
  return object.dump(-1, ' ', false, Object::error_handler_t::replace) + "\n";
}

// Not a table, since one name of C++ can be a thousand characters long.
std::string FunctionAsText(const ListedFunction& function) {
  std::string line =
      fmt::format("{:>#10x}  {:9}  {}", function.address,
                  function.method.empty() ? "-" : function.method, Demangle(function.name));
  if (function.signature) line += ": " + SpellSignature(*function.signature);
  if (!function.reason.empty()) line += fmt::format("  [{}]", function.reason);
  if (!function.why_no_exit.empty())
    line += fmt::format("  [no raw exit hook: {}]", function.why_no_exit);
  return PlainText(line) + "\n";
}

int Functions(const Arguments& arguments) {
  const std::string path = arguments.One("FILE");
  const std::string pattern = arguments.Has("PATTERN") ? arguments.One("PATTERN") : "*";
  if (access(path.c_str(), R_OK) != 0)
    throw UsageError(fmt::format("cannot read {}: {}", path, std::strerror(errno)));
  Output output(arguments.One("--output"));
  output.RequireWritable();
  const std::vector<ListedFunction> functions =
      runtime::ListFunctions(path, pattern, arguments.Has("--threads"));
  if (functions.empty()) {
    std::cerr << fmt::format("trampc: no function in {} matches `{}`\n", path, Clip(pattern));
    return kFinding;
  }
  const bool is_json = arguments.One("--format") == "json";
  std::string last;
  for (const ListedFunction& function : functions) {
    // The two symbols of a constructor read alike.
    const std::string line = is_json ? FunctionAsJson(function) : FunctionAsText(function);
    if (std::exchange(last, line) != line) output.Write(line);
  }
  output.Commit();
  if (!is_json) {
    std::cerr << fmt::format(
        "{} of {} can be hooked\n",
        functions.size() - std::ranges::count(functions, "", &ListedFunction::method),
        functions.size());
  }
  return kSuccess;
}

}  // namespace

Command FunctionsCommand() {
  using enum Option::Arity;
  return {"functions",
          "List the functions of a program or library, and how each can be hooked",
          "trampc functions /usr/bin/bash 'execute_*'",
          {{"FILE", "A program or a shared library", "FILE", kOne, true},
           {"PATTERN", "A name or a glob; the default is all", "PATTERN"},
           {"--threads", "As for hooks that are attached while other threads run", "", kFlag},
           FormatOption({"text", "json"}),
           OutputOption()},
          Functions};
}

}  // namespace trampc::cli
