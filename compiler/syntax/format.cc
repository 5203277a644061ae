// The parse tree gives each token a role; then one pass over the tokens, comments and line breaks
// included, fills a Page.
#include "compiler/syntax/format.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "compiler/source/limits.h"
#include "compiler/source/text.h"
#include "compiler/syntax/page.h"
#include "compiler/syntax/parse_tree.h"

namespace trampc::syntax {
namespace {

using antlr4::ParserRuleContext;
using antlr4::Token;
using antlr4::tree::TerminalNode;
using Grammar = trampc_grammar::TrampParser;

constexpr size_t kIndent = 2;
constexpr std::string_view kMember = "member";

struct Role {
  size_t spaces = 1;
  bool holds_next = false;  // No space follows.
  Stop stop = Stop::kNone;
  // Not empty on the first token of a declaration, a member or a statement. Neighbours of one
  // kind are a run.
  std::string item;
  bool is_label = false;
  bool continues_choice = false;  // The `else` of an `if`.
  bool is_tall = false;           // A `{` whose content takes lines of its own.
};

template <typename Context>
bool Is(antlr4::tree::ParseTree* node) {
  return dynamic_cast<Context*>(node) != nullptr;
}

class Roles {
 public:
  explicit Roles(ParseTree& tree) : tokens_(tree.Tokens()), roles_(tokens_.size()) {
    FindTallBraces();
    Visit(tree.root());
  }

  const Role& operator[](const Token* token) const { return roles_[token->getTokenIndex()]; }

 private:
  Role& Of(const Token* token) { return roles_[token->getTokenIndex()]; }

  void FindTallBraces() {
    std::vector<const Token*> open;
    const Token* last_break = nullptr;
    const Token* last_content = nullptr;
    for (const Token* token : tokens_) {
      const std::string text = token->getText();
      if (text == "{") open.push_back(token);
      if (text == "}") {
        Of(open.back()).is_tall = last_content != open.back() && last_break != nullptr &&
                                  last_break->getTokenIndex() > open.back()->getTokenIndex();
        open.pop_back();
      }
      if (token->getType() == Grammar::NEWLINE) {
        last_break = token;
      } else if (text != ";") {
        last_content = token;
      }
    }
  }

  void Visit(ParserRuleContext* node) {
    for (antlr4::tree::ParseTree* child : node->children) {
      if (auto* terminal = dynamic_cast<TerminalNode*>(child)) {
        SpaceToken(node, terminal->getSymbol());
      } else {
        Visit(static_cast<ParserRuleContext*>(child));
      }
    }
    if (auto* declaration = dynamic_cast<Grammar::DeclarationContext*>(node)) Mark(declaration);
    if (auto* member = dynamic_cast<Grammar::MemberContext*>(node)) Mark(member);
    if (Is<Grammar::StatementContext>(node)) {
      Of(node->getStart()).item = "statement";
      Of(node->getStart()).is_label = Is<Grammar::LabelContext>(node);
    }
  }

  void SpaceToken(ParserRuleContext* parent, const Token* token) {
    const std::string text = token->getText();
    Role& role = Of(token);
    const bool leads = parent->getStart() == token;
    if (text == "(" || text == "[" || text == "." || text == "..") {
      role.holds_next = true;
      if (!leads || Is<Grammar::ParametersContext>(parent)) role.spaces = 0;
    } else if (text == ")" || text == "]" || text == "," ||
               (text == ":" && !Is<Grammar::ConditionalContext>(parent))) {
      role.spaces = 0;
    } else if (leads && (text == "-" || text == "&")) {
      // Three minus signs together would be the rule of a frame.
      role.holds_next =
          static_cast<Grammar::UnaryContext*>(parent)->term()->getStart()->getText() != "-";
    }
    role.continues_choice = text == "else" && Is<Grammar::ChoiceContext>(parent);
  }

  void Mark(Grammar::MemberContext* member) {
    Of(member->getStart()).item = kMember;
    if (member->term() == nullptr) return;
    Of(member->term()->getStart()).stop = Stop::kValue;
    Stop stop = Stop::kClause;
    for (Grammar::ClauseContext* clause : member->clause()) {
      // These read as part of the type: `bool = true`, `pad to 16 plus 8`.
      const std::string keyword = clause->getStart()->getText();
      if (keyword == "=" || keyword == "to" || keyword == "plus") continue;
      Of(clause->getStart()).spaces = 2;
      Of(clause->getStart()).stop = stop;
      stop = stop == Stop::kClause ? Stop::kSecondClause : Stop::kNone;
    }
  }

  void Mark(Grammar::DeclarationContext* declaration) {
    std::string& item = Of(declaration->getStart()).item;
    item = declaration->edit != nullptr ? declaration->edit->getText() + " " : "";
    Grammar::DefinitionContext* definition = declaration->definition();
    if (definition == nullptr) {
      item += "header";
      return;
    }
    const std::string keyword = definition->keyword->getText();
    if (item != "amend ") item += keyword;
    ParserRuleContext* braces = definition->members();
    if (braces == nullptr) braces = definition->body();
    if (braces != nullptr) {
      Role& brace = Of(braces->getStart());
      item += brace.is_tall ? " {" : " {}";
      if (!brace.is_tall) brace.stop = Stop::kValue;
      return;
    }
    if (keyword == "let") {
      antlr4::tree::ParseTree* equals = definition->children.end()[-2];
      Of(static_cast<TerminalNode*>(equals)->getSymbol()).stop = Stop::kValue;
    }
    if (keyword == "input" && definition->value != nullptr)
      Of(definition->value->getStart()).stop = Stop::kValue;
  }

  const std::vector<Token*> tokens_;
  std::vector<Role> roles_;
};

class PageWriter {
 public:
  explicit PageWriter(ParseTree& tree) : roles_(tree) {
    for (const Token* token : tree.Tokens()) {
      if (token->getType() == Grammar::NEWLINE) {
        ++breaks_;
      } else if (token->getType() == Grammar::COMMENT) {
        AddComment(token->getText());
      } else if (token->getType() == Token::EOF) {
        FlushComments(0, true);
      } else if (token->getText() != ";") {
        AddCode(token);
      }
    }
  }

  Page Take() { return std::move(page_); }

 private:
  struct Braces {
    bool is_tall = true;
    bool is_empty = true;
    std::string item;  // The kind of its latest.
    size_t run = 0;
  };
  struct Bracket {
    Page::Place place;
    size_t indent = 0;  // Of the line that opens it.
  };
  struct Comment {
    std::string text;
    bool follows_blank = false;
  };

  size_t indent() const { return kIndent * (braces_.size() - 1); }
  std::vector<Page::Piece>& pieces() { return page_.lines.back().pieces; }

  void AddComment(std::string text) {
    text = Trim(text);
    if (breaks_ == 0 && !page_.lines.empty()) {
      pieces().push_back({text, 2, Stop::kComment});
    } else {
      comments_.push_back({text, breaks_ > 1});
    }
    breaks_ = 0;
  }

  void AddBlankLine() {
    if (!braces_.back().is_empty) page_.lines.emplace_back();
  }

  void FlushComments(size_t spaces, bool keeps_blanks, std::optional<Page::Place> under = {}) {
    for (Comment& comment : std::exchange(comments_, {})) {
      if (comment.follows_blank && keeps_blanks) AddBlankLine();
      page_.lines.push_back({.pieces = {{std::move(comment.text), spaces}}, .under = under});
      braces_.back().is_empty = false;
    }
  }

  void StartLine(std::string text, size_t spaces, std::optional<Page::Place> under = {}) {
    page_.lines.push_back({{{std::move(text), spaces}}, braces_.back().run, under});
  }

  // A line break alone does not end a statement after `and` or `or`, or before a string.
  void KeepSemicolonIfNeeded(const Token* next) {
    if (previous_ == nullptr || previous_->getText() == "{") return;
    if (next->getType() == Grammar::STRING || previous_->getText() == "and" ||
        previous_->getText() == "or") {
      page_.lines[previous_place_.line].pieces[previous_place_.piece].text += ';';
    }
  }

  void StartItem(const Token* token, std::string text) {
    const Role& role = roles_[token];
    Braces& braces = braces_.back();
    if (!braces.is_tall) {
      if (!braces.is_empty) pieces().back().text += ';';
      pieces().push_back({std::move(text), 1});
    } else {
      KeepSemicolonIfNeeded(token);
      const bool follows_blank =
          breaks_ > 1 || std::ranges::any_of(comments_, &Comment::follows_blank);
      if (std::exchange(braces.item, role.item) != role.item ||
          (follows_blank && role.item != kMember)) {
        braces.run = ++runs_;
      }
      FlushComments(indent(), true);
      if (breaks_ > 1) AddBlankLine();
      StartLine(std::move(text), indent() - (role.is_label ? kIndent : 0));
      item_line_ = page_.lines.size() - 1;
    }
    braces.is_empty = false;
  }

  void CloseBraces() {
    const bool is_tall = braces_.back().is_tall;
    if (is_tall) FlushComments(indent(), true);
    const bool is_empty = braces_.back().is_empty;
    braces_.pop_back();
    if (!is_tall) return pieces().push_back({"}", is_empty ? 0U : 1U});
    braces_.back().run = ++runs_;
    StartLine("}", indent());
  }

  void ContinueOnNextLine(const Role& role, std::string text) {
    size_t spaces = indent() + (role.continues_choice ? 0 : kIndent);
    std::optional<Page::Place> under;
    if (!brackets_.empty()) {
      const auto [line, piece] = brackets_.back().place;
      const std::vector<Page::Piece>& opening = page_.lines[line].pieces;
      spaces = brackets_.back().indent + kIndent;
      if (piece + 1 < opening.size() && opening[piece + 1].stop != Stop::kComment)
        under = {line, piece + 1};
    }
    FlushComments(spaces, false, under);
    if (text == ")" || text == "]") return StartLine(std::move(text), spaces - kIndent);
    StartLine(std::move(text), spaces, under);
  }

  bool JoinsClosingBrace(const Role& role) {
    return role.continues_choice && comments_.empty() && pieces().size() == 1;
  }

  void AddCode(const Token* token) {
    const Role& role = roles_[token];
    const std::string text = token->getType() == Grammar::RULE ? "---" : token->getText();
    if (!role.item.empty()) {
      StartItem(token, text);
    } else if (text == "}") {
      CloseBraces();
    } else if (breaks_ > 0 && !JoinsClosingBrace(role)) {
      ContinueOnNextLine(role, text);
    } else {
      const bool aligns = item_line_ + 1 == page_.lines.size() && braces_.back().is_tall;
      pieces().push_back(
          {text, roles_[previous_].holds_next ? 0 : role.spaces, aligns ? role.stop : Stop::kNone});
    }
    previous_ = token;
    previous_place_ = {page_.lines.size() - 1, pieces().size() - 1};
    breaks_ = 0;
    if (text == "{") braces_.push_back({.is_tall = role.is_tall});
    if (text == "(" || text == "[") brackets_.push_back({previous_place_, pieces().front().spaces});
    if (text == ")" || text == "]") brackets_.pop_back();
  }

  const Roles roles_;
  Page page_;
  std::vector<Braces> braces_{1};  // The file, then those that are open.
  std::vector<Bracket> brackets_;
  std::vector<Comment> comments_;  // On lines of their own: the next token decides their indent.
  const Token* previous_ = nullptr;
  Page::Place previous_place_;
  size_t item_line_ = 0;
  size_t breaks_ = 0;
  size_t runs_ = 0;
};

// All that a file says: its words and comments, and where each item starts.
std::vector<std::string> Content(ParseTree& tree) {
  const Roles roles(tree);
  std::vector<std::string> content;
  for (const Token* token : tree.Tokens()) {
    const std::string text = token->getText();
    if (token->getType() == Grammar::NEWLINE || token->getType() == Grammar::RULE || text == ";")
      continue;
    if (!roles[token].item.empty()) content.emplace_back();
    content.emplace_back(Trim(text));
  }
  return content;
}

}  // namespace

std::string Format(const SourceFile& file) {
  if (file.text.size() > limits::kSpecBytes) {
    throw InputError({"limit",
                      {file.path, 1, 1},
                      "a spec may take at most " + std::to_string(limits::kSpecBytes) + " bytes"});
  }
  const std::vector<SourceFile> before = {file};
  ParseTree tree(before, 0);
  const std::vector<SourceFile> after = {{file.path, AlignAndPrint(PageWriter(tree).Take())}};
  if (after[0].text == file.text) return file.text;
  if (ParseTree formatted(after, 0); Content(formatted) != Content(tree))
    throw std::logic_error("formatting would change the meaning of " + file.path);
  return after[0].text;
}

}  // namespace trampc::syntax
