#include "compiler/syntax/parse.h"

#include <fmt/format.h>

#include <utility>

#include "compiler/source/limits.h"
#include "compiler/syntax/parse_tree.h"

namespace trampc::syntax {
namespace {

using Grammar = trampc_grammar::TrampParser;
using Kind = Term::Kind;

// Copies ANTLR's tree into ours.
class TreeBuilder {
 public:
  explicit TreeBuilder(const ParseTree& tree) : tree_(tree) {}

  File Build() const { return {BuildAll<Declaration>(tree_.root()->declaration())}; }

 private:
  Span SpanOf(antlr4::ParserRuleContext* node) const {
    return tree_.SpanOf(node->getStart(), node->getStop());
  }
  Name NameOf(antlr4::Token* token) const {
    return token != nullptr ? Name{token->getText(), tree_.SpanOf(token, nullptr)} : Name{};
  }
  Name NameOf(antlr4::ParserRuleContext* node) const {
    return node != nullptr ? NameOf(node->getStart()) : Name{};
  }

  template <typename Built, typename Node>
  std::vector<Built> BuildAll(const std::vector<Node*>& nodes) const {
    std::vector<Built> built;
    built.reserve(nodes.size());
    for (Node* node : nodes) built.push_back(Build(node));
    return built;
  }

  Name Build(Grammar::WordContext* node) const { return NameOf(node); }

  Term Build(antlr4::tree::TerminalNode* literal) const {
    const Name token = NameOf(literal->getSymbol());
    if (literal->getSymbol()->getType() == Grammar::NUMBER) {
      return {Kind::kNumber, token.text, token.span};
    }
    std::string text;
    for (size_t i = 1; i + 1 < token.text.size(); ++i) {
      text += token.text[token.text[i] == '\\' ? ++i : i];
    }
    return {Kind::kText, text, token.span};
  }

  Term Build(Grammar::ArgumentContext* node) const {
    if (node->key == nullptr && node->variable == nullptr) return Build(node->term(0));
    const Name name = NameOf(node->key != nullptr ? node->key : node->variable);
    return {node->key != nullptr ? Kind::kKeyed : Kind::kComprehension, name.text, name.span,
            BuildAll<Term>(node->term())};
  }

  Term Build(Grammar::TermContext* node) const {
    if (auto* group = dynamic_cast<Grammar::GroupContext*>(node)) return Build(group->term());
    if (auto* number = dynamic_cast<Grammar::NumberContext*>(node)) return Build(number->NUMBER());
    if (auto* text = dynamic_cast<Grammar::TextContext*>(node)) return Build(text->STRING());

    Term term{Kind::kConditional, NameOf(node->getRuleContext<Grammar::NameContext>(0)).text,
              SpanOf(node), BuildAll<Term>(node->getRuleContexts<Grammar::TermContext>())};
    if (dynamic_cast<Grammar::ReferenceContext*>(node)) term.kind = Kind::kReference;
    if (dynamic_cast<Grammar::FieldContext*>(node)) term.kind = Kind::kField;
    if (dynamic_cast<Grammar::ImplicitFieldContext*>(node)) term.kind = Kind::kImplicitField;
    if (dynamic_cast<Grammar::IndexContext*>(node)) term.kind = Kind::kIndex;
    if (dynamic_cast<Grammar::ListContext*>(node)) term.kind = Kind::kList;
    if (auto* unary = dynamic_cast<Grammar::UnaryContext*>(node)) {
      term.kind = Kind::kUnary;
      term.text = unary->op->getText();
    } else if (auto* binary = dynamic_cast<Grammar::BinaryContext*>(node)) {
      term.kind = Kind::kBinary;
      term.text = binary->op->getText();
    } else if (auto* call = dynamic_cast<Grammar::CallContext*>(node)) {
      term.kind = Kind::kCall;
      for (auto* argument : call->argument()) term.children.push_back(Build(argument));
    }
    return term;
  }

  Term Build(Grammar::ReleasesContext* node) const {
    return {Kind::kList, "", SpanOf(node), BuildAll<Term>(node->STRING())};
  }

  Clause Build(Grammar::ClauseContext* node) const {
    if (node->keyword == nullptr) return {NameOf(node->name()), {}, Build(node->term())};
    return {NameOf(node->keyword), NameOf(node->name()), Build(node->term())};
  }

  Member Build(Grammar::MemberContext* node) const {
    const Name name = NameOf(node->name());
    if (node->removal != nullptr) return {Member::Kind::kRemoval, name};
    if (node->term() == nullptr) return {Member::Kind::kRule, name};
    return {Member::Kind::kDefinition, name, Build(node->term()), BuildAll<Clause>(node->clause())};
  }

  // `else if` becomes an `if` inside the `else`.
  Statement BuildChoice(Grammar::ChoiceContext* node) const {
    const std::vector<Grammar::TermContext*> conditions = node->term();
    if (conditions.size() > limits::kBranches) {
      tree_.Fail("limit", SpanOf(node),
                 fmt::format("an `if` has more than {} branches", limits::kBranches));
    }
    std::vector<Statement> rest;
    if (node->otherwise != nullptr) rest = BuildAll<Statement>(node->otherwise->statement());
    for (size_t i = conditions.size(); i-- > 0;) {
      Statement branch{.kind = Statement::Kind::kIf,
                       .span = SpanOf(conditions[i]),
                       .operands = {Build(conditions[i])},
                       .body = BuildAll<Statement>(node->body(i)->statement()),
                       .otherwise = std::exchange(rest, {})};
      rest.push_back(std::move(branch));
    }
    return std::move(rest.front());
  }

  Statement Build(Grammar::StatementContext* node) const {
    if (auto* choice = dynamic_cast<Grammar::ChoiceContext*>(node)) return BuildChoice(choice);
    Statement statement{.kind = Statement::Kind::kClaim,
                        .span = SpanOf(node),
                        .name = NameOf(node->getRuleContext<Grammar::NameContext>(0)),
                        .operands = BuildAll<Term>(node->getRuleContexts<Grammar::TermContext>())};
    if (dynamic_cast<Grammar::LabelContext*>(node)) statement.kind = Statement::Kind::kLabel;
    if (auto* loop = dynamic_cast<Grammar::LoopContext*>(node)) {
      statement.kind = Statement::Kind::kFor;
      statement.body = BuildAll<Statement>(loop->body()->statement());
    } else if (auto* instruction = dynamic_cast<Grammar::InstructionContext*>(node)) {
      statement.kind = Statement::Kind::kInstruction;
      statement.name = NameOf(instruction->mnemonic());
      statement.form = NameOf(instruction->form);
      if (instruction->result != nullptr) {
        statement.result = std::move(statement.operands.back());
        statement.operands.pop_back();
      }
    } else if (auto* prefixed = dynamic_cast<Grammar::PrefixedContext*>(node)) {
      statement.kind = Statement::Kind::kInstruction;
      statement.prefix = NameOf(prefixed->prefix);
      statement.name = NameOf(prefixed->mnemonic());
      statement.form = NameOf(prefixed->form);
    }
    return statement;
  }

  Declaration Build(Grammar::DefinitionContext* node) const {
    Declaration declaration{.keyword = NameOf(node->keyword),
                            .name = NameOf(node->name()),
                            .words = BuildAll<Name>(node->word()),
                            .clauses = BuildAll<Clause>(node->clause())};
    if (node->parameters() != nullptr)
      declaration.words = BuildAll<Name>(node->parameters()->word());
    if (node->value != nullptr) declaration.value = Build(node->value);
    if (node->members() != nullptr)
      declaration.members = BuildAll<Member>(node->members()->member());
    if (node->body() != nullptr) declaration.body = BuildAll<Statement>(node->body()->statement());
    if (node->message() != nullptr) {
      declaration.message = BuildAll<Term>(node->message()->term());
      declaration.message.insert(declaration.message.begin(), Build(node->message()->STRING()));
    }
    return declaration;
  }

  Declaration Build(Grammar::DeclarationContext* node) const {
    if (node->removed != nullptr) {
      return {Declaration::Edit::kRemove, NameOf(node->removed), NameOf(node->name())};
    }
    if (node->definition() == nullptr) {
      Declaration header{.keyword = NameOf(node->keyword),
                         .message = BuildAll<Term>(node->STRING())};
      if (node->NUMBER() != nullptr) header.message.push_back(Build(node->NUMBER()));
      for (auto* range : node->releases()) header.message.push_back(Build(range));
      return header;
    }
    Declaration declaration = Build(node->definition());
    if (node->edit != nullptr) {
      const bool amends = node->edit->getText() == "amend";
      declaration.edit = amends ? Declaration::Edit::kAmend : Declaration::Edit::kReplace;
    }
    return declaration;
  }

  const ParseTree& tree_;
};

}  // namespace

File Parse(const std::vector<SourceFile>& files, uint32_t index) {
  const ParseTree tree(files, index);
  return TreeBuilder(tree).Build();
}

}  // namespace trampc::syntax
