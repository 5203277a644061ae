// What `emit` and `layout` write around the result of each case: a heading, or a refusal.
#pragma once

#include <optional>

#include "cli/case_source.h"
#include "cli/output.h"

namespace trampc::cli {

class CaseOutput {
 public:
  // With `gathers`, all cases make one result, and it lacks none of them.
  CaseOutput(const Spec& spec, const Arguments& arguments, Output& output, bool gathers = false);

  // Returns whether the case has a result to write. Throws if the output has no place for it.
  bool Begin(const GivenCase& given, const std::optional<Refusal>& refusal);
  // Returns the exit status.
  int Finish() const;

 private:
  void RequireOneCase() const;

  const Spec& spec_;
  Output& output_;
  std::string format_;
  bool has_many_;
  bool gathers_;
  bool has_headings_ = format_ == "text" || format_ == "listing";
  bool lists_cases_ = has_headings_ || format_ == "json" || format_ == "hex";
  size_t count_ = 0;
  int status_ = kSuccess;
};

}  // namespace trampc::cli
