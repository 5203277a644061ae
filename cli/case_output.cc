#include "cli/case_output.h"

#include <fmt/format.h>

#include "cli/signature_source.h"
#include "compiler/report/json.h"
#include "compiler/source/text.h"

namespace trampc::cli {

CaseOutput::CaseOutput(const Spec& spec, const Arguments& arguments, Output& output, bool gathers)
    : spec_(spec),
      output_(output),
      format_(arguments.One("--format")),
      has_many_(arguments.Has("--cases") || GivesManySignatures(arguments)),
      gathers_(gathers) {}

void CaseOutput::RequireOneCase() const {
  if (count_ != 1 && !lists_cases_ && !gathers_)
    throw UsageError(fmt::format("--format {} takes one case", format_));
}

bool CaseOutput::Begin(const GivenCase& given, const std::optional<Refusal>& refusal) {
  ++count_;
  RequireOneCase();
  const std::string& title = given.origin.line != 0 ? given.id : given.symbol;
  if (refusal && !(has_many_ && lists_cases_))
    ThrowRefusal(spec_, *refusal, has_many_ ? title : "");
  if (has_many_ && has_headings_)
    output_.Write(fmt::format("{}# {}\n", count_ > 1 ? "\n" : "", OneLine(title)));
  if (!refusal) return true;
  output_.Write(format_ == "json" ? FormatRefusalJson(*refusal)
                                  : "refused: " + refusal->Text() + "\n");
  status_ = kFinding;
  return false;
}

int CaseOutput::Finish() const {
  RequireOneCase();
  return status_;
}

}  // namespace trampc::cli
