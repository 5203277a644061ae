// The block `main` as C. Each block that it uses becomes a function.
#pragma once

#include <set>
#include <string>

#include "backend_x86/emitter/base_tracker.h"

namespace trampc::emitter {

class CodeWriter {
 public:
  CodeWriter(const NamedSpec& named, const SpecText& text, Definitions& definitions,
             ValueWriter& values, BaseTracker& bases);

  // The call of a function that goes over the code once.
  std::string WriteMain();

 private:
  std::string WriteSequence(StatementId begin, StatementId end, BlockUseId use, Scope scope);
  std::string DeclareLabels(StatementId begin, StatementId end, BlockUseId use, Scope& scope);
  BlockUseId UseWithin(BlockUseId outer, StatementId id) const;
  std::string WriteBlock(StatementId begin, StatementId end, BlockUseId use, const Scope& scope);
  std::string WriteStatement(StatementId id, const Scope& scope);
  std::string WriteIf(StatementId id, const Scope& scope);
  std::string WriteDirective(StatementId id, const Scope& scope);
  std::string WriteEachPlace(StatementId id, std::vector<Place> chosen, const Scope& scope);
  std::string WriteEachSetting(StatementId id, const std::vector<Place>& operands,
                               const Scope& scope);
  std::string Commented(const std::string& statements, Span span, bool quotes_source) const;

  const Spec& spec_;
  const SpecNames& names_;
  const SpecText& text_;
  Definitions& definitions_;
  ValueWriter& values_;
  BaseTracker& bases_;
  InstructionWriter instructions_;
  std::set<int64_t> labels_of_open_jumps_;  // Those with no suffix.
};

}  // namespace trampc::emitter
