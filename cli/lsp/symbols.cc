#include "cli/lsp/symbols.h"

#include <algorithm>

#include "cli/lsp/salvage.h"
#include "compiler/isa/instructions.h"
#include "compiler/isa/registers.h"
#include "compiler/machine/checks.h"
#include "compiler/source/text.h"
#include "compiler/spec/settings.h"
#include "compiler/spec/suffixes.h"

namespace trampc::lsp {
namespace {

using resolve::Definition;
using syntax::Declaration;
using syntax::Member;
using syntax::Term;

constexpr std::string_view kFunctions =
    "all any byte count dword earlier high index low qword reverse sum via word";
constexpr std::string_view kValueWords = "and false for frame_size if in it not or true where";
constexpr std::string_view kTypes =
    "address bool code dynamic enum list offsets pad pointer set signature text u8 u16 u32 u64";
constexpr std::string_view kClauses =
    "above aligned as at below else from holds owner plus reads spelled to writes";
constexpr std::string_view kClaims = "aborts edits follows gates leaves owes reads returns writes";
constexpr std::string_view kConventionMembers =
    "arguments by_position clears_direction extends_narrow home_words keeps red_zone results skips "
    "stack_alignment vector_arguments";
constexpr std::string_view kPlacementMembers =
    "result_in_memory result_words stack_align stack_words words";
constexpr std::string_view kSignatureMembers = "args name packed_words ret variadic";
constexpr std::string_view kArgumentAndWordFields =
    "align argument by_reference classes in_register index lane name part register signed size "
    "stack struct type union";

const Declaration* FindEnclosing(const Outline& outline, const Cursor& cursor) {
  const Declaration* enclosing = nullptr;
  for (const Declaration& declaration : outline.tree.declarations) {
    if (declaration.keyword.span.line <= cursor.location.line) enclosing = &declaration;
  }
  return enclosing;
}

bool IsUnder(const Outline& outline, const Cursor& cursor, Span span) {
  return span.file == outline.index && span.line == cursor.location.line &&
         span.column == cursor.location.column;
}

class Collector {
 public:
  Collector(const Outline& outline, const Cursor& cursor)
      : declarations_(outline.declarations),
        cursor_(cursor),
        enclosing_(FindEnclosing(outline, cursor)) {}

  void AddLikely() {
    if (cursor_.qualifier) return AddAfterDot(*cursor_.qualifier);
    if (cursor_.depth == 0 && AddInHeading()) return;
    if (cursor_.callee == "code") return AddDeclarations("extern");
    if (const Definition* bits = declarations_.Find("bits", cursor_.callee))
      return AddMembers(bits);
    const std::string keyword = enclosing_ != nullptr ? enclosing_->keyword.text : "";
    if (keyword == "view" && cursor_.previous == "from") return AddContextMembers();
    if (keyword == "block" && AddAfterPrefix()) return;
    if (cursor_.depth > 0 && cursor_.item.empty()) {
      if (keyword == "block") return AddStatements();
      if (keyword == "extern") AddBuiltIn(kClaims, "keyword");
      if (keyword == "on") AddBuiltIn("reads writes", "keyword");
      if (keyword == "convention") {
        AddBuiltIn("like spoils", "setting");
        return AddBuiltIn(kConventionMembers, "setting");
      }
      if (keyword == "encoding" || keyword == "caller") return AddSettings(keyword);
    }
    const bool has_statements = keyword == "block" || keyword == "extern" || keyword == "on";
    if (cursor_.depth > 0 && !has_statements &&
        (cursor_.item.empty() || cursor_.previous == "above" || cursor_.previous == "below" ||
         cursor_.previous == "remove")) {
      return AddOwnMembers();
    }
    AddValues();
    if (has_statements || keyword == "convention") return AddRegisters();
    AddBuiltIn(kTypes, "keyword");
    AddBuiltIn(kClauses, "keyword");
  }

  void AddUnlikely() {
    if (cursor_.qualifier) return;
    AddValues();
    AddOwnMembers();
    for (const std::string& keyword : DeclarationKeywords()) AddDeclarations(keyword);
  }

  std::vector<Symbol> symbols;

 private:
  void Add(const syntax::Name& name, const std::string& kind) {
    if (!name.text.empty()) symbols.push_back({name.text, kind, name.span});
  }

  void AddBuiltIn(std::string_view names, const std::string& kind, Span span = {}) {
    for (const std::string_view name : Split(names, ' ')) Add({std::string(name), span}, kind);
  }

  void AddDeclarations(const std::string& keyword) {
    for (const Definition* definition : declarations_.All(keyword)) Add(definition->name, keyword);
  }

  void AddMembers(const Declaration* owner) {
    if (owner == nullptr) return;
    for (const Member& member : owner->members) {
      if (member.kind == Member::Kind::kDefinition)
        Add(member.name, owner->keyword.text == "frame" ? "slot" : "field");
    }
  }

  void AddOwnMembers() {
    if (enclosing_ != nullptr)
      AddMembers(declarations_.Find(enclosing_->keyword.text, enclosing_->name.text));
  }

  void AddContextMembers() {
    const Definition* view = declarations_.Find("view", enclosing_->name.text);
    const syntax::Clause* at = view != nullptr ? resolve::FindClause(view->clauses, "at") : nullptr;
    if (at != nullptr) AddMembers(declarations_.Find("struct", at->value.text));
  }

  // False if the cursor is past the heading of its declaration.
  bool AddInHeading() {
    if (cursor_.item.empty() || cursor_.item == "replace" || cursor_.item == "amend" ||
        cursor_.item == "remove") {
      for (const std::string& keyword : DeclarationKeywords()) Add({keyword}, "keyword");
    } else if (cursor_.previous == "on") {
      AddBuiltIn("body entry exit", "keyword");
    } else if (std::ranges::count(DeclarationKeywords(), cursor_.previous) > 0) {
      AddDeclarations(cursor_.previous);
    } else if (cursor_.previous == "above") {
      AddDeclarations("require");
    } else if (cursor_.item.find("waive ") != std::string::npos &&
               cursor_.item.find(" if") == std::string::npos) {
      for (size_t i = 0; i < static_cast<size_t>(Check::kEvaluation); ++i)
        AddBuiltIn(kCheckNames[i], "check");
    } else {
      return false;
    }
    return true;
  }

  void AddStatements() {
    if (cursor_.precedes_colon) AddLocals();
    AddDeclarations("block");
    for (const isa::Row& row : isa::Rows()) AddBuiltIn(row.names, "instruction");
    for (const DirectiveName& directive : kDirectiveNames) {
      if (isa::FindRow(directive.name) == nullptr) AddBuiltIn(directive.name, "instruction");
    }
    AddBuiltIn("for if lock rep super", "keyword");
  }

  // False unless the cursor follows `lock` or `rep`.
  bool AddAfterPrefix() {
    const std::string prefix(Trim(cursor_.item));
    if ((prefix != "lock" && prefix != "rep") || declarations_.Find("block", prefix) != nullptr)
      return false;
    for (const isa::Row& row : isa::Rows()) {
      if (row.has(prefix == "lock" ? isa::kLockable : isa::kRepeatable))
        AddBuiltIn(row.names, "instruction");
    }
    return true;
  }

  void AddSettings(const std::string& section) {
    for (const SettingKey& key : kSettingKeys) {
      if (key.section == section) AddBuiltIn(key.name, "setting");
    }
    if (section == "encoding") AddBuiltIn("nops", "setting");
  }

  void AddSuffixes(const std::string& mnemonic) {
    const isa::Row* row = isa::FindRow(mnemonic);
    const std::string item = mnemonic + ".";
    if (row == nullptr || (cursor_.item != item && cursor_.item != "lock " + item)) return;
    for (const Suffix& suffix : Suffixes()) {
      if (suffix.is_for(*row)) AddBuiltIn(suffix.name, "suffix");
    }
  }

  // The name of the type that `name` is declared with, as a row, a slot or an input.
  std::string TypeOf(const std::string& name) const {
    const Declaration* view =
        enclosing_ != nullptr ? declarations_.Find("view", enclosing_->name.text) : nullptr;
    const Declaration* frame = declarations_.Find("frame");
    for (const Declaration* owner : {view, frame}) {
      if (owner == nullptr) continue;
      for (const Member& member : owner->members) {
        if (member.name.text != name) continue;
        const syntax::Clause* as = resolve::FindClause(member.clauses, "as");
        if (as != nullptr || owner == frame) return (as != nullptr ? as->value : member.value).text;
      }
    }
    const Definition* input = declarations_.Find("input", name);
    return input != nullptr && input->value ? input->value->text : "";
  }

  void AddAfterDot(const std::string& qualifier) {
    const std::string type = TypeOf(qualifier);
    const Definition* input = declarations_.Find("input", qualifier);
    AddMembers(input);
    if (input != nullptr && type == "signature") {
      AddBuiltIn(kSignatureMembers, "field", input->name.span);
      AddBuiltIn(kPlacementMembers, "field", input->name.span);
    }
    if (const Definition* convention = declarations_.Find("convention", qualifier)) {
      AddBuiltIn(kConventionMembers, "field", convention->name.span);
      AddBuiltIn(kPlacementMembers, "field", convention->name.span);
    }
    for (const char* keyword : {"record", "struct", "bits"})
      AddMembers(declarations_.Find(keyword, type));
    AddSuffixes(qualifier);
    if (!symbols.empty()) return;
    // A parameter has no type of its own, so any field may follow.
    for (const Definition* record : declarations_.All("record")) AddMembers(record);
    AddBuiltIn(kArgumentAndWordFields, "field");
    for (const Definition* layout : declarations_.All("struct")) AddMembers(layout);
  }

  void AddVariables(const Term& term) {
    if (term.kind == Term::Kind::kComprehension) Add({term.text, term.span}, "local");
    for (const Term& child : term.children) AddVariables(child);
  }

  // A statement reaches to the next one.
  void AddVariables(const std::vector<syntax::Statement>& body) {
    using Kind = syntax::Statement::Kind;
    const syntax::Statement* current = nullptr;
    for (const syntax::Statement& statement : body) {
      if (statement.kind == Kind::kLabel) Add(statement.name, "label");
      if (std::pair(statement.span.line, statement.span.column) <=
          std::pair(cursor_.location.line, cursor_.location.column)) {
        current = &statement;
      }
    }
    if (current == nullptr) return;
    if (current->kind == Kind::kFor) Add(current->name, "local");
    for (const Term& operand : current->operands) AddVariables(operand);
    AddVariables(current->body);
    AddVariables(current->otherwise);
  }

  void AddLocals() {
    if (enclosing_ == nullptr) return;
    const auto first = std::ssize(symbols);
    if (enclosing_->keyword.text != "require" && enclosing_->keyword.text != "waive") {
      for (const syntax::Name& parameter : enclosing_->words) Add(parameter, "local");
    }
    if (enclosing_->value) AddVariables(*enclosing_->value);
    AddVariables(enclosing_->body);
    for (const Member& member : enclosing_->members) {
      if (member.name.span.line != cursor_.location.line) continue;
      AddVariables(member.value);
      for (const syntax::Clause& clause : member.clauses) Add(clause.variable, "local");
    }
    // The innermost first, and before all those of the cursor's own line.
    std::reverse(symbols.begin() + first, symbols.end());
    std::stable_partition(symbols.begin() + first, symbols.end(), [&](const Symbol& local) {
      return local.span.line == cursor_.location.line;
    });
  }

  void AddEnumWords(const Term& type) {
    if (type.kind != Term::Kind::kCall) return;
    for (const Term& argument : std::span(type.children).subspan(1)) {
      if (type.children[0].text == "enum") Add({argument.text, argument.span}, "enum");
      AddEnumWords(argument);
    }
  }

  void AddReturnedNames(const std::vector<syntax::Statement>& body) {
    for (const syntax::Statement& claim : body) {
      if (claim.name.text == "returns" && !claim.operands.empty())
        Add({claim.operands[0].text, claim.operands[0].span}, "local");
      if (claim.result) Add({claim.result->text, claim.result->span}, "local");
      AddReturnedNames(claim.body);
      AddReturnedNames(claim.otherwise);
    }
  }

  void AddValues() {
    AddLocals();
    AddMembers(declarations_.Find("frame"));
    for (const char* keyword : {"let", "input", "bits", "struct", "record", "view", "convention"})
      AddDeclarations(keyword);
    for (const char* keyword : {"input", "record"}) {
      for (const Definition* definition : declarations_.All(keyword)) {
        if (definition->value) AddEnumWords(*definition->value);
        for (const Member& member : definition->members) AddEnumWords(member.value);
      }
    }
    AddBuiltIn(kFunctions, "function");
    AddBuiltIn(kValueWords, "keyword");
    if (enclosing_ == nullptr ||
        (enclosing_->keyword.text != "extern" && enclosing_->keyword.text != "on"))
      return;
    AddBuiltIn("end holds result verdict", "keyword");
    AddBuiltIn("entry other", "function");
    AddBuiltIn("rflags", "register");
    for (const Definition* contract : declarations_.All("extern")) AddReturnedNames(contract->body);
  }

  void AddRegisters() {
    for (const SizedRegister reg : NamedRegisters()) AddBuiltIn(RegisterName(reg), "register");
  }

  const resolve::Declarations& declarations_;
  const Cursor& cursor_;
  const Declaration* enclosing_;
};

}  // namespace

std::vector<Symbol> SymbolsAt(const Outline& outline, const Cursor& cursor) {
  if (cursor.in_comment || cursor.in_string) return {};
  Collector collector(outline, cursor);
  collector.AddLikely();
  return std::move(collector.symbols);
}

std::optional<Symbol> FindSymbol(const Outline& outline, const Cursor& cursor) {
  if (cursor.in_comment || cursor.in_string) return std::nullopt;
  Collector collector(outline, cursor);
  collector.AddLikely();
  collector.AddUnlikely();
  // A keyword of one place, such as `code`, can be the name of something else.
  std::stable_partition(collector.symbols.begin(), collector.symbols.end(),
                        [](const Symbol& symbol) { return symbol.kind != "keyword"; });
  const auto found = std::ranges::find(collector.symbols, cursor.word, &Symbol::name);
  return found != collector.symbols.end() ? std::optional(*found) : std::nullopt;
}

std::optional<Span> FindDefinition(const Outline& outline, const Cursor& cursor) {
  const std::optional<Symbol> symbol = FindSymbol(outline, cursor);
  const Declaration* enclosing = FindEnclosing(outline, cursor);
  const bool is_super = cursor.word == "super" && !cursor.in_comment;
  if (enclosing != nullptr && (is_super || IsUnder(outline, cursor, enclosing->name.span))) {
    const Definition* definition =
        outline.declarations.Find(enclosing->keyword.text, enclosing->name.text);
    for (; definition != nullptr; definition = definition->replaced.get()) {
      if (definition->name.span == enclosing->name.span && definition->replaced)
        return definition->replaced->name.span;
    }
  }
  return symbol && symbol->span.line != 0 ? std::optional(symbol->span) : std::nullopt;
}

}  // namespace trampc::lsp
