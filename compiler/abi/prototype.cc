#include "compiler/abi/prototype.h"

#include <algorithm>

#include "compiler/abi/c_names.h"
#include "compiler/abi/c_parser.h"
#include "compiler/abi/classify.h"
#include "compiler/source/text.h"

namespace trampc::c_abi {

Parser::Parser(std::string_view text, const std::string& origin, const PrototypeOptions& options)
    : tokens_(text, origin),
      compiler_(options.compiler),
      find_type_(options.find_type),
      well_known_(WellKnownTypes(pool_, options.user_space)) {}

Signature Parser::Parse() {
  int linkage_blocks = 0;
  while (!tokens_.AtEnd()) {
    if (tokens_.At("extern") && tokens_.Peek(1).text == "\"C\"") {
      tokens_.Next();
      tokens_.Next();
      linkage_blocks += tokens_.Accept("{") ? 1 : 0;
    } else if (linkage_blocks > 0 && tokens_.Accept("}")) {
      --linkage_blocks;
    } else if (!SkipNonDeclaration()) {
      ReadDeclaration();
    }
  }
  if (!function_) tokens_.FailExpecting("a function's prototype, such as `int f(long x)`");
  const FunctionType& function = *function_->typed.function;
  Signature signature{.name = std::string(function_->name->text),
                      .result = Value(function.result),
                      .variadic = function.variadic};
  for (const Declared& parameter : function.parameters) {
    signature.args.push_back(Value(parameter.typed));
    if (parameter.name != nullptr) signature.args.back().name = parameter.name->text;
  }
  if (const Token* label = function_->attributes.asm_label) {
    signature.symbol =
        label->IsWord() ? label->text : label->text.substr(1, label->text.size() - 2);
  }
  return signature;
}

const Constant* Parser::FindEnumerator(std::string_view name) {
  const auto found = enumerators_.find(name);
  return found != enumerators_.end() ? &found->second : nullptr;
}

const CType* Parser::FindOuterType(const std::string& name) const {
  if (const CType* const type = find_type_ ? find_type_(name) : nullptr) return type;
  const auto found = well_known_.find(name);
  return found != well_known_.end() ? found->second : nullptr;
}

bool Parser::StartsType(const Token& token) {
  return IsKeyword(token) || typedefs_.contains(token.text) ||
         (FindOuterType(std::string(token.text)) != nullptr && !enumerators_.contains(token.text));
}

const CType* Parser::ReadCompleteTypeName() { return Complete(ReadTypeName()); }

bool Parser::IsKeyword(const Token& token) {
  return IsOneOf(token.text, kArithmeticWords) || IsOneOf(token.text, kConst) ||
         IsOneOf(token.text, kVolatile) || IsOneOf(token.text, kOtherTypeWords);
}

bool Parser::AtName() const { return tokens_.Peek().IsWord() && !IsKeyword(tokens_.Peek()); }

AbiValue Parser::Value(const Typed& typed) {
  try {
    AbiValue value =
        Classify(typed.type->kind == Kind::kVoid ? *typed.type : *Complete(typed), compiler_);
    value.c_type = typed.spelling.Text();
    return value;
  } catch (const Refusal& refusal) {
    tokens_.Fail(
        *typed.at,
        "cannot tell how `" + Clip(typed.spelling.Text()) + "` is passed: " + refusal.what(),
        "ambiguous-abi");
  }
}

CType* Parser::Incomplete(Missing missing) {
  CType* type = pool_.Add({.kind = Kind::kIncomplete});
  missing_[type] = std::move(missing);
  return type;
}

Parser::Missing Parser::WhyIncomplete(const Typed& typed) {
  Missing missing = missing_.at(typed.type);
  if (missing.at == nullptr) missing.at = typed.at;
  return missing;
}

void Parser::RequireObject(const Typed& typed) const {
  if (typed.type->kind == Kind::kVoid || typed.type->kind == Kind::kFunction) {
    tokens_.Fail(*typed.at, "`" + Clip(typed.spelling.Text()) + "` has no size");
  }
}

const CType* Parser::Complete(const Typed& typed) {
  RequireObject(typed);
  if (typed.type->kind != Kind::kIncomplete) return typed.type;
  const auto [name, at] = WhyIncomplete(typed);
  const bool is_tag = name.find(' ') != std::string::npos;
  std::vector<std::string> known;
  for (const auto& entry : typedefs_) known.emplace_back(entry.first);
  for (const auto& entry : well_known_) known.push_back(entry.first);
  std::ranges::sort(known);
  tokens_.Fail(*at,
               "the size of `" + name + "` is unknown: define it before the prototype, as in `" +
                   (is_tag ? name + " { ... };" : "typedef ... " + name + ";") + "`" +
                   (is_tag ? "" : Suggest(name, known)),
               "unknown-type");
}

const CType* Parser::WithinLimits(const CType* type, const Token& at) const {
  if (type->size > kMaxTypeSize) tokens_.Fail(at, "the type is larger than 1 GiB", "limit");
  if (type->nesting > kMaxNesting) {
    tokens_.Fail(at, "the type is nested more than 64 levels deep", "limit");
  }
  return type;
}

bool Parser::SkipNonDeclaration() {
  if (tokens_.Accept(";") || tokens_.Accept("__END_DECLS")) return true;
  const std::string_view word = tokens_.Peek().text;
  if (tokens_.Peek(1).text != "(" ||
      !(IsOneOf(word, " _Static_assert static_assert ") || word.starts_with("EXPORT_SYMBOL"))) {
    return false;
  }
  tokens_.Next();
  tokens_.SkipBrackets();
  return true;
}

void Parser::ReadDeclaration() {
  const Specifiers specifiers = ReadSpecifiers();
  if (tokens_.Accept(";")) return;
  do {
    Declared declared = ReadDeclarator(specifiers, Place::kFile);
    if (specifiers.is_typedef) {
      DefineTypedef(declared);
      continue;
    }
    DeclareFunction(declared);
    if (tokens_.At("{")) {
      // The first line of a definition is often pasted without the rest.
      if (tokens_.Peek(1).kind == Token::Kind::kEnd) {
        tokens_.Next();
      } else {
        tokens_.SkipBrackets();
      }
      return;
    }
  } while (tokens_.Accept(","));
  if (tokens_.Peek().IsWord() && !StartsType(tokens_.Peek())) FailAtMacro(tokens_.Peek());
  if (!tokens_.AtEnd()) tokens_.Expect(";");
}

void Parser::FailAtMacro(const Token& word) const {
  tokens_.Fail(
      word, "unknown word " + word.Quoted() + "; if it is a macro, remove it or #define it above",
      "unknown-name");
}

void Parser::RequireSystemV(const Declared& declared) const {
  if (const Token* convention = declared.attributes.convention;
      convention != nullptr && declared.typed.function) {
    tokens_.Fail(*convention, convention->Quoted() + " is not the System V calling convention");
  }
}

void Parser::DefineTypedef(Declared declared) {
  RequireSystemV(declared);
  Typed& typed = declared.typed;
  if (declared.attributes.align != 0) {
    typed.type = pool_.Aligned(Complete(typed), declared.attributes.align);
  }
  typed.spelling = Spelling(std::string(declared.name->text));
  const auto [entry, is_new] = typedefs_.emplace(declared.name->text, typed);
  const CType& old = *entry->second.type;
  if (!is_new && &old != typed.type &&
      (old.IsRecord() || old.kind != typed.type->kind || old.size != typed.type->size ||
       old.align != typed.type->align || old.is_signed != typed.type->is_signed)) {
    tokens_.Fail(*declared.name, declared.name->Quoted() + " is defined twice");
  }
}

void Parser::DeclareFunction(const Declared& declared) {
  if (!declared.typed.function) {
    if (AtName()) FailAtMacro(*declared.name);
    tokens_.Fail(*declared.name, declared.name->Quoted() + " is not a function");
  }
  if (function_) {
    tokens_.Fail(*declared.name,
                 "a second function, after " + function_->name->Quoted() + "; give one prototype");
  }
  RequireSystemV(declared);
  function_ = declared;
}

Typed Parser::ReadTypeName() {
  const TokenStream::Nested nested(tokens_);
  const Declared declared = ReadDeclarator(ReadSpecifiers(), Place::kTypeName);
  if (declared.attributes.align != 0) {
    tokens_.Fail(*declared.typed.at, "an aligned type needs a typedef here");
  }
  return declared.typed;
}

}  // namespace trampc::c_abi

namespace trampc {

Signature ParsePrototype(std::string_view text, const std::string& origin,
                         const PrototypeOptions& options) {
  return c_abi::Parser(text, origin, options).Parse();
}

}  // namespace trampc
