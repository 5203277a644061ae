// ANTLR's view of one file. Private to this room.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "compiler/source/source_file.h"
#include "grammar/TrampLexer.h"
#include "grammar/TrampParser.h"

namespace trampc::syntax {

class ParseTree : private antlr4::BaseErrorListener {
 public:
  // Throws InputError at the first syntax error.
  ParseTree(const std::vector<SourceFile>& files, uint32_t index);

  trampc_grammar::TrampParser::FileContext* root() const { return root_; }
  // Comments and hidden line breaks too.
  std::vector<antlr4::Token*> Tokens() { return tokens_.getTokens(); }
  Span SpanOf(const antlr4::Token* first, const antlr4::Token* last) const;
  [[noreturn]] void Fail(const std::string& code, Span span, const std::string& message) const;

 private:
  void RefuseDeepNesting();
  void HideContinuedLineBreaks();
  void syntaxError(antlr4::Recognizer* recognizer, antlr4::Token* token, size_t line, size_t column,
                   const std::string& message, std::exception_ptr error) override;

  const std::vector<SourceFile>& files_;
  uint32_t index_;
  antlr4::ANTLRInputStream input_;
  trampc_grammar::TrampLexer lexer_;
  antlr4::CommonTokenStream tokens_;
  std::unique_ptr<trampc_grammar::TrampParser> parser_;
  trampc_grammar::TrampParser::FileContext* root_ = nullptr;
};

}  // namespace trampc::syntax
