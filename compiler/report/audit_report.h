// The outcome of `audit`, for people and for scripts.
#pragma once

#include <array>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "compiler/audit/judge/audit.h"

namespace trampc {

// What was audited.
struct AuditedCode {
  std::string id;
  std::string spec;
  Location location;  // Of its case, or its file.
  size_t size = 0;
};

std::string FormatAuditJson(const AuditedCode& code, const audit::Audit& audit);

// Groups the findings of many cases by their causes, and shows each in its smallest case.
class AuditSummary {
 public:
  void Add(const AuditedCode& code, audit::Audit audit);
  std::string Format() const;

 private:
  struct Group {
    AuditedCode smallest;
    audit::Finding finding;
    size_t cases = 0;
  };

  std::string FormatTotals() const;

  std::vector<Group> groups_;  // As they first arose.
  std::map<std::string, size_t> by_cause_;
  std::array<size_t, 3> counts_ = {};  // By verdict.
  std::string only_id_;
  std::set<std::string> specs_;
  std::set<std::string> waived_;
  std::set<std::string> assumptions_;
  std::vector<audit::KindVerdict> kinds_;
};

std::string_view VerdictName(audit::Verdict verdict);

}  // namespace trampc
