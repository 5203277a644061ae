#include "compiler/audit/judge/kinds.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

namespace trampc::audit {
namespace {

struct ValueKind {
  std::string_view name;
  std::string_view type;
  size_t most = 0;  // Arguments of it fill their registers and reach the stack. 0 for a result.
};

// Together they fill every place that System V has for an argument or a result.
constexpr auto kValueKinds = std::to_array<ValueKind>({
    {"integer", "long", 8},
    {"double", "double", 9},
    {"long double", "long double", 1},
    {"__m128", "__m128", 8},
    {"__m256", "__m256", 8},
    {"__m512", "__m512", 8},
    {"variadic", "const char*, ...", 1},
    {"integer", "long"},
    {"__int128", "__int128"},
    {"double", "double"},
    {"_Complex double", "_Complex double"},
    {"long double", "long double"},
    {"_Complex long double", "_Complex long double"},
    {"__m128", "__m128"},
    {"__m256", "__m256"},
    {"__m512", "__m512"},
    {"struct in memory", "struct { long a, b, c; }"},
});

std::string PrototypeOf(const ValueKind& kind, size_t count) {
  if (kind.most == 0) return fmt::format("{} f(void)", kind.type);
  return fmt::format("void f({})", fmt::join(std::vector(count, kind.type), ", "));
}

// The unwind table is right or wrong for every kind alike.
Verdict VerdictOnValues(Audit audit) {
  std::erase_if(audit.findings, [](const Finding& it) { return it.check == kUnwindCheck; });
  return audit.verdict();
}

void Absorb(Audit& all, Audit one, const std::string& prototype) {
  all.waived.merge(one.waived);
  all.assumptions.merge(one.assumptions);
  for (Finding& finding : one.findings) {
    if (std::ranges::count(all.findings, finding.cause, &Finding::cause) != 0) continue;
    finding.prototype = prototype;
    all.findings.push_back(std::move(finding));
  }
}

}  // namespace

Audit AuditEachKind(const std::function<Audit(const std::string&)>& audit_for) {
  const std::string plainest = "void f(void)";
  Audit all;
  Absorb(all, audit_for(plainest), plainest);
  const bool breaks_all = VerdictOnValues(all) == Verdict::kBroken;
  for (const ValueKind& kind : kValueKinds) {
    KindVerdict& outcome = all.kinds.emplace_back(
        KindVerdict{std::string(kind.name), kind.most == 0, Verdict::kBroken, plainest});
    if (breaks_all) continue;
    outcome.prototype = PrototypeOf(kind, kind.most);
    Audit audit = audit_for(outcome.prototype);
    outcome.verdict = VerdictOnValues(audit);
    for (size_t count = 1; outcome.verdict != Verdict::kKept && count < kind.most; ++count) {
      Audit shorter = audit_for(PrototypeOf(kind, count));
      if (VerdictOnValues(shorter) != outcome.verdict) continue;
      outcome.prototype = PrototypeOf(kind, count);
      audit = std::move(shorter);
      break;
    }
    Absorb(all, std::move(audit), outcome.prototype);
  }
  return all;
}

}  // namespace trampc::audit
