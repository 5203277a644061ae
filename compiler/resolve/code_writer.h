// Appends statements to Spec::code, for the files that expand blocks, externs and views.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "compiler/resolve/context.h"

namespace trampc::resolve {

class CodeWriter {
 public:
  explicit CodeWriter(Context& shared) : context(shared), code_(shared.spec.code) {}

  void Add(const Statement& statement) { Open(statement); }
  void Claim(ClaimKind kind, Span span, ExprId a, ExprId b = kNoExpr, ViewRowId row = {}) {
    Open({.action = Action::Of(kind), .a = a, .b = b, .view_row = row, .span = span});
  }

  // A condition that is known here chooses its branch here.
  void If(ExprId condition, Span span, const auto& then, const auto& otherwise) {
    if (context.IsConstant(condition)) return context[condition].number != 0 ? then() : otherwise();
    const size_t index = Open({.kind = Statement::Kind::kIf, .a = condition, .span = span});
    then();
    code_[index].otherwise = StatementId(code_.size());
    otherwise();
    Close(index);
  }

  void For(ExprId list, Span span, const auto& body) {
    const Loop loop(context, list, span);
    const size_t index =
        Open({.kind = Statement::Kind::kFor, .a = list, .level = loop.level, .span = span});
    body(loop.variable);
    Close(index);
  }

  void Never(Span span, const auto& body) {
    const size_t index =
        Open({.kind = Statement::Kind::kIf, .a = context.Constant(Kind::kBool, 0), .span = span});
    body();
    code_[index].otherwise = StatementId(code_.size());
    Close(index);
  }

  void Claims(Span span, bool is_early, const auto& body) {
    const size_t index =
        Open({.kind = Statement::Kind::kClaims, .is_early = is_early, .span = span});
    body();
    Close(index);
  }

  // What `body` writes was brought in by the line at `span`.
  void Use(Span span, const auto& body) {
    context.spec.uses.push_back({span, use_});
    const BlockUseId outer = std::exchange(use_, BlockUseId(context.spec.uses.size() - 1));
    body();
    use_ = outer;
  }

  // Writes nothing, and is false, if `body` fails.
  bool Attempt(const auto& body) {
    const auto [size, use] = std::pair(code_.size(), use_);
    if (context.Attempt(body)) return true;
    code_.resize(size);
    use_ = use;
    return false;
  }

  Context& context;
  Moment moment = Moment::kCall;  // Of the claims that are being written.

 private:
  size_t Open(Statement statement) {
    statement.end = StatementId(code_.size() + 1);
    statement.use = use_;
    statement.moment = moment;
    code_.push_back(statement);
    return code_.size() - 1;
  }

  // A statement with nothing inside is left out.
  void Close(size_t index) {
    code_[index].end = StatementId(code_.size());
    if (code_.size() == index + 1) code_.pop_back();
  }

  std::vector<Statement>& code_;
  BlockUseId use_;
};

// claims.cc
void DeclareTokens(Context& context);
// The input or field that the address comes from, if it is declared code(...).
CalleeId FindCallee(const Context& context, ExprId address);
// The same, but fails if the address may come from several.
CalleeId RequireKnownCallee(const Context& context, ExprId address, Span span);
void WriteContract(CodeWriter& writer, ExprId address, Span offer, bool is_early);
void WriteDormantContracts(Context& context);
void DeclareCalleeConventions(Context& context);
// `on entry`, `on body` and `on exit`.
void WriteOwnContract(Context& context);
ExprId ResolveExpectation(Context& context, const Term& term, const Scope& scope);

// instructions.cc
struct Mnemonic {
  std::string text;  // As written, with its suffix.
  Action action;
};
// Nothing if the line names no instruction or directive.
std::optional<Mnemonic> FindMnemonic(const Context& context, const syntax::Statement& line);
void WriteInstruction(CodeWriter& writer, const Mnemonic& mnemonic, std::vector<ExprId> operands,
                      Span span);

// offers.cc. Writes a machine instruction, behind the claims of the callee that it offers.
void WriteWithOffer(CodeWriter& writer, Statement instruction);

// views.cc. The index in Spec::views of the view that `term` names, with or without arguments.
uint32_t FindView(const Context& context, const Term& term);
void WriteView(CodeWriter& writer, uint32_t view, const Term& use, const Scope& scope);

}  // namespace trampc::resolve
