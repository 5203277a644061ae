// The CASE of a command line: --cases, or --signature, --function, --header, --hooks and --set.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cli/command.h"
#include "compiler/cases/case_json.h"
#include "compiler/instantiate/instance.h"

namespace trampc::cli {

// `own` options, then those of a CASE.
std::vector<Option> WithCaseOptions(std::vector<Option> own);

bool GivesCase(const Arguments& arguments);

struct GivenCase {
  const Case& input;
  const Json& object;
  const CaseOrigin& origin;
  std::string id;      // The object's `id`, or else its file and line.
  const Json* bytes;   // The object's `bytes`, if it has them.
  std::string symbol;  // The linker's name for the function; empty if the case has none.
};

// Throws InputError, which names the command, unless the case has `bytes`.
std::vector<uint8_t> CapturedBytes(const GivenCase& given, std::string_view command);

// For a command that was given no SPEC. Throws UsageError.
void RequireOnlyCaseFiles(const Arguments& arguments);

void VisitCase(const Spec& spec, const Json& object, const CaseOrigin& origin,
               const std::function<void(const GivenCase&)>& visit);

// Options given beside --cases apply to every case of the files.
void ForEachCase(const Spec& spec, const Arguments& arguments,
                 const std::function<void(const GivenCase&)>& visit);

// For a command whose verdict would be good news if there were no case. Throws InputError.
void RequireSomeCase(const Arguments& arguments, size_t count);

// How a case given by options is refused: as an error at the requirement that it fails.
// `title` says which case it is, among many.
[[noreturn]] void ThrowRefusal(const Spec& spec, const Refusal& refusal,
                               const std::string& title = "");

}  // namespace trampc::cli
