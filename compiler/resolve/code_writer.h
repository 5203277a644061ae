// Appends statements to Spec::code, for the files that expand blocks, externs and views.
#pragma once

#include <vector>

#include "compiler/resolve/context.h"

namespace trampc::resolve {

class CodeWriter {
 public:
  explicit CodeWriter(Context& shared) : context(shared), code_(shared.spec.code) {}

  void Add(Opcode opcode, Span span, ExprId a = kNoExpr, ExprId b = kNoExpr,
           uint32_t detail = kNoIndex, Form form = Form::kShortest) {
    Open({.opcode = opcode, .form = form, .a = a, .b = b, .detail = detail, .span = span});
  }

  // A condition that is known here chooses its branch here.
  void If(ExprId condition, Span span, const auto& then, const auto& otherwise) {
    if (context.IsConstant(condition)) return context[condition].number != 0 ? then() : otherwise();
    const size_t index = Open({.kind = Statement::Kind::kIf, .a = condition, .span = span});
    then();
    code_[index].detail = code_.size();
    otherwise();
    Close(index);
  }

  void For(ExprId list, Span span, const auto& body) {
    const Loop loop(context, list, span);
    const size_t index =
        Open({.kind = Statement::Kind::kFor, .a = list, .detail = loop.level, .span = span});
    body(loop.variable);
    Close(index);
  }

  void Never(Span span, const auto& body) {
    const size_t index =
        Open({.kind = Statement::Kind::kIf, .a = context.Constant(Kind::kBool, 0), .span = span});
    body();
    code_[index].detail = code_.size();
    Close(index);
  }

  void Claims(Span span, const auto& body) {
    const size_t index = Open({.kind = Statement::Kind::kClaims, .span = span});
    body();
    Close(index);
  }

  Context& context;
  Span caller;  // Where the block or extern being expanded was used.

 private:
  size_t Open(Statement statement) {
    statement.end = code_.size() + 1;
    statement.caller = caller;
    code_.push_back(statement);
    return code_.size() - 1;
  }

  // A statement with nothing inside is left out.
  void Close(size_t index) {
    code_[index].end = code_.size();
    if (code_.size() == index + 1) code_.pop_back();
  }

  std::vector<Statement>& code_;
};

// claims.cc
void DeclareTokens(Context& context);
// The index in Spec::callees of the input or field that the address comes from, or kNoIndex.
uint32_t FindCallee(Context& context, ExprId address, Span span);
void WriteContract(CodeWriter& writer, ExprId address, Span call);
void WriteDormantContracts(Context& context);
ExprId ResolveExpectation(Context& context, const Term& term, const Scope& scope);

// views.cc. The index in Spec::views of the view that `term` names, with or without arguments.
uint32_t FindView(const Context& context, const Term& term);
void WriteView(CodeWriter& writer, uint32_t view, const Term& use, const Scope& scope);

}  // namespace trampc::resolve
