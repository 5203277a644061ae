#include "compiler/check/warnings.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "compiler/instantiate/evaluator.h"
#include "compiler/isa/conventions.h"

namespace trampc {
namespace {

constexpr const char* kPassesWithoutBody = "passes-without-body";
constexpr const char* kNoSignature = "no-signature";
constexpr const char* kUnusedExtern = "unused-extern";
constexpr const char* kEmptyExtern = "empty-extern";
constexpr const char* kUnusedView = "unused-view";
constexpr const char* kContractWithoutCode = "contract-without-code";
constexpr const char* kIgnoredBytes = "ignored-bytes";
constexpr auto kWarningCodes =
    std::to_array<std::string_view>({kPassesWithoutBody, kNoSignature, kUnusedExtern, kEmptyExtern,
                                     kUnusedView, kContractWithoutCode, kIgnoredBytes});

class WarningFinder {
 public:
  explicit WarningFinder(const Spec& spec) : spec_(spec) {}

  std::vector<Diagnostic> Run() && {
    if (spec_.code.empty()) {
      WarnOfMissingCode();
    } else {
      WarnOfPassesWithoutBody();
      WarnOfClaimsWithoutBody();
      WarnOfMissingSignature();
      for (const Extern& contract : spec_.externs) WarnOfIdleExtern(contract);
      for (const View& view : spec_.views) WarnOfUnusedView(view);
    }
    return std::move(warnings_);
  }

 private:
  Diagnostic& Warn(const char* code, Span span, std::string message) {
    return warnings_.emplace_back(Diagnostic{code, spec_.Locate(span), std::move(message)});
  }

  const Expr& ValueOf(Setting key) const { return spec_.exprs[spec_.setting(key).value]; }

  bool IsNever(Setting key) const {
    return ValueOf(key).op == Op::kConstant && ValueOf(key).number == 0;
  }

  void WarnOfMissingCode() {
    std::vector<Span> contracts;
    for (const SettingKey& key : kSettingKeys) {
      const Span span = spec_.setting(key.setting).span;
      if (key.is_of_caller() && span.line != 0) contracts.push_back(span);
    }
    for (const Extern& contract : spec_.externs) contracts.push_back(contract.span);
    if (contracts.empty()) return;
    Warn(kContractWithoutCode, contracts[0],
         "no contract is checked, as the spec has no `block main` with code in it");
  }

  void WarnOfPassesWithoutBody() {
    const Expr& passes = ValueOf(Setting::kPasses);
    if (!IsNever(Setting::kHasBody) || (passes.op == Op::kList && passes.operands.empty())) return;
    Warn(kPassesWithoutBody, spec_.setting(Setting::kPasses).span,
         "`passes` checks nothing: it says what the body must get, and there is no body")
        .notes.push_back(
            {spec_.Locate(spec_.setting(Setting::kHasBody).span), "`has_body` is false here"});
  }

  void WarnOfClaimsWithoutBody() {
    const auto claim = std::ranges::find(spec_.code, Moment::kBody, &Statement::moment);
    const bool is_always_after =
        ValueOf(Setting::kAfterBody).op == Op::kConstant && !IsNever(Setting::kAfterBody);
    if (claim == spec_.code.end() || (!IsNever(Setting::kHasBody) && !is_always_after)) return;
    Warn(kPassesWithoutBody, claim->span, "`on body` checks nothing: the code starts no body");
  }

  // A spec may name the arguments' registers in `passes`, in place of a signature.
  bool MayPassAnArgument() const {
    const Expr& passes = ValueOf(Setting::kPasses);
    if (passes.op != Op::kList) return true;
    Evaluator evaluator(spec_);
    return std::ranges::any_of(passes.operands, [&](ExprId item) {
      return spec_.exprs[item].op != Op::kConstant || IsVector(evaluator.Evaluate(item).reg) ||
             std::ranges::count(kArgumentRegisters, evaluator.Evaluate(item).reg) > 0;
    });
  }

  void WarnOfMissingSignature() {
    if (!spec_.signature.group.empty() || IsNever(Setting::kHasBody)) return;
    if (!IsNever(Setting::kAfterBody)) {
      return void(
          Warn(kNoSignature, spec_.setting(Setting::kAfterBody).span,
               "the body has no signature, so its result is not checked; add `import \"sysv\"`"));
    }
    const auto is_of_body = [](const Statement& it) { return it.moment == Moment::kBody; };
    if (MayPassAnArgument() || std::ranges::any_of(spec_.code, is_of_body)) return;
    const auto original = std::ranges::find_if(spec_.callees, &Callee::is_original);
    const bool is_patched = !IsNever(Setting::kPatchSite);
    if (!is_patched && original == spec_.callees.end()) return;
    Warn(kNoSignature, is_patched ? spec_.setting(Setting::kPatchSite).span : original->span,
         fmt::format("the {} function has no signature, so none of its arguments is checked; add "
                     "`import \"sysv\"`, or list their registers in `passes`",
                     is_patched ? "patched" : "original"));
  }

  // Even with no claim, such a routine is checked to be called.
  bool MustBeCalled(uint32_t callee) const {
    const auto is_hook = [&](const Field& field) {
      return field.domain.callee.index == callee && field.spelling == "=SYMBOL";
    };
    return spec_.callees[callee].is_awaited ||
           std::ranges::any_of(spec_.records, [&](const Record& record) {
             return std::ranges::any_of(record.fields, is_hook);
           });
  }

  void WarnOfIdleExtern(const Extern& contract) {
    bool is_used = false;
    bool must_be_called = false;
    for (uint32_t i = 0; i < spec_.callees.size(); ++i) {
      if (spec_.callees[i].contract != contract.name || spec_.callees[i].is_original()) continue;
      is_used = true;
      must_be_called |= MustBeCalled(i) || spec_.callees[i].convention != 0;
    }
    if (!is_used) {
      Warn(kUnusedExtern, contract.span,
           contract.name == "original"
               ? "`extern original` checks nothing: `code(original)` means the traced function"
               : fmt::format("`extern {0}` checks nothing: no address is declared as `code({0})`",
                             contract.name));
    } else if (contract.is_empty && !must_be_called) {
      Warn(kEmptyExtern, contract.span,
           fmt::format("`extern {}` checks nothing: it makes no claim, such as `rdi holds VALUE`",
                       contract.name));
    }
  }

  void WarnOfUnusedView(const View& view) {
    if (view.is_at_struct() || view.is_claimed ||
        std::ranges::none_of(spec_.rows,
                             [&](const ViewRow& row) { return &spec_.views[row.view] == &view; }))
      return;
    Warn(kUnusedView, view.span,
         fmt::format("`view {0}` checks nothing: no routine is called whose extern says "
                     "`PLACE holds {0}`",
                     view.name));
  }

  const Spec& spec_;
  std::vector<Diagnostic> warnings_;
};

}  // namespace

std::vector<Diagnostic> FindWarnings(const Spec& spec) { return WarningFinder(spec).Run(); }

Diagnostic IgnoredBytesWarning(const Location& bytes) {
  return {kIgnoredBytes, bytes,
          "`check` ignores the `bytes` of cases, and examines the spec's own code; `trampc verify` "
          "compares the two"};
}

bool IsWarningCode(std::string_view code) { return std::ranges::count(kWarningCodes, code) > 0; }

}  // namespace trampc
