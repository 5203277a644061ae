// All that comes before a declarator.
#include <algorithm>

#include "compiler/abi/c_parser.h"
#include "compiler/source/text.h"

namespace trampc::c_abi {

Specifiers Parser::ReadSpecifiers() {
  Specifiers specifiers;
  Typed& typed = specifiers.typed;
  std::vector<const Token*> words;
  bool is_const = false;
  bool is_volatile = false;
  const Token* atomic = nullptr;
  for (;;) {
    ReadAttributes(tokens_, *this, specifiers.attributes);
    const Token& token = tokens_.Peek();
    const bool only_complex = words.size() == 1 && IsComplexWord(words[0]->text);
    if (!token.IsWord()) break;
    if (token.text == "typedef") {
      specifiers.is_typedef = true;
    } else if (IsOneOf(token.text, kConst)) {
      is_const = true;
    } else if (IsOneOf(token.text, kVolatile)) {
      is_volatile = true;
    } else if (token.text == "_Atomic") {
      atomic = &token;
      if (tokens_.Peek(1).text == "(") {
        typed = ReadNamedType(specifiers);
        continue;
      }
    } else if (IsOneOf(token.text, kArithmeticWords) || AtComplexMacro(words)) {
      words.push_back(&token);
    } else if (token.text != "extern") {
      if (typed.type != nullptr && IsKeyword(token)) FailAtSecondType(typed, token);
      if (typed.type != nullptr ||
          !(words.empty() || (only_complex && token.text.starts_with("_Float")))) {
        break;
      }
      typed = ReadNamedType(specifiers);
      continue;
    }
    tokens_.Next();
  }
  if (!words.empty()) typed = Arithmetic(words, typed);
  if (typed.type == nullptr) tokens_.FailExpecting("a type");
  if (atomic != nullptr && (typed.type->IsRecord() || typed.type->kind == Kind::kComplex)) {
    tokens_.Fail(*atomic, "compilers lay out _Atomic aggregates in different ways");
  }
  if (is_volatile) typed.spelling = typed.spelling.Qualified("volatile");
  if (is_const) typed.spelling = typed.spelling.Qualified("const");
  return specifiers;
}

bool Parser::IsComplexWord(std::string_view word) {
  return IsOneOf(word, " _Complex __complex__ complex ");
}

// `complex` is <complex.h>'s macro next to a floating type, and otherwise a name.
bool Parser::AtComplexMacro(const std::vector<const Token*>& words) const {
  constexpr std::string_view kFloating = " float double ";
  return tokens_.At("complex") && (IsOneOf(tokens_.Peek(1).text, " float double long ") ||
                                   (!words.empty() && IsOneOf(words.back()->text, kFloating)));
}

void Parser::FailAtSecondType(const Typed& first, const Token& second) const {
  if (first.type->kind == Kind::kIncomplete && !IsKeyword(*first.at)) FailAtMacro(*first.at);
  tokens_.Fail(second, second.Quoted() + " follows another type; is a `;` or a `,` missing?");
}

// `named` is the type that came with the keywords, as in `_Complex _Float16`, if one did.
Typed Parser::Arithmetic(const std::vector<const Token*>& words, const Typed& named) {
  std::string written;
  std::vector<std::string_view> core;
  int signs = 0;
  bool is_signed = true;
  bool is_complex = false;
  for (const Token* word : words) {
    const bool complex_word = IsComplexWord(word->text);
    written += (written.empty() ? "" : " ") + std::string(complex_word ? "_Complex" : word->text);
    if (complex_word) {
      is_complex = true;
    } else if (word->text.find("signed") != std::string_view::npos) {
      ++signs;
      is_signed = word->text != "unsigned";
    } else {
      core.push_back(word->text);
    }
  }
  const CType* type = named.type;
  if (type != nullptr) {
    const bool floating = type->kind == Kind::kFloat || type->kind == Kind::kLongDouble;
    if (words.size() != 1 || !is_complex || !floating) FailAtSecondType(named, *words[0]);
    written += " " + named.spelling.Text();
  } else {
    std::ranges::sort(core);
    std::string key;
    for (const std::string_view word : core) key += (key.empty() ? "" : "-") + std::string(word);
    if (key.empty()) key = signs == 0 ? "double" : "int";
    type = Fundamental(key, is_signed);
    if (type == nullptr || signs > (type->kind == Kind::kInteger ? 1 : 0) ||
        (is_complex && type->kind == Kind::kVoid)) {
      tokens_.Fail(*words[0], "`" + Clip(written) + "` is not a type");
    }
  }
  return {is_complex ? pool_.Sequence(Kind::kComplex, type, 2) : type, Spelling(written), words[0]};
}

// `key` is a type's keywords in alphabetical order, less those of sign.
const CType* Parser::Fundamental(std::string_view key, bool is_signed) {
  uint32_t size = 1;
  for (const char* keys : {" char ", " short int-short ", " int ",
                           " long int-long long-long int-long-long ", " __int128 "}) {
    if (IsOneOf(key, keys)) return pool_.Scalar(Kind::kInteger, size, is_signed);
    size *= 2;
  }
  if (key == "float") return pool_.Scalar(Kind::kFloat, 4);
  if (key == "double") return pool_.Scalar(Kind::kFloat, 8);
  if (key == "double-long") return pool_.Scalar(Kind::kLongDouble, 16);
  return key == "void" ? pool_.Scalar(Kind::kVoid, 0) : nullptr;
}

Typed Parser::ReadNamedType(Specifiers& specifiers) {
  const Token& token = tokens_.Next();
  if (IsOneOf(token.text, " struct union enum ")) return ReadTagged(token, specifiers);
  if (IsKeyword(token)) {  // typeof or _Atomic.
    tokens_.Expect("(");
    Typed typed = ReadTypeName();
    tokens_.Expect(")");
    return typed;
  }
  if (const auto found = typedefs_.find(token.text); found != typedefs_.end()) {
    Typed typed = found->second;
    typed.at = &token;
    return typed;
  }
  const std::string name(token.text);
  if (const CType* const type = FindOuterType(name)) return {type, Spelling(name), &token};
  if (tokens_.At("(") && tokens_.Peek(1).text != "*") {
    tokens_.Fail(token, "expected a type before " + token.Quoted() +
                            "; if it is a macro, write what it expands to");
  }
  return {Incomplete({name}), Spelling(name), &token};
}

}  // namespace trampc::c_abi
