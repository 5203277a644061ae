// Pointers, arrays and parameter lists around a name.
#include <algorithm>

#include "compiler/abi/c_parser.h"

namespace trampc::c_abi {

Declared Parser::ReadDeclarator(const Specifiers& specifiers, Place place) {
  Declared declared{specifiers.typed, nullptr, specifiers.attributes};
  const std::vector<Derivation> derivations = ReadDerivations(declared, place);
  if (place == Place::kFile && declared.name == nullptr) tokens_.FailExpecting("a name");
  ApplyTypeAttributes(declared, derivations.empty());
  for (const Derivation& derivation : derivations) {
    declared.typed = Derive(declared.typed, derivation);
    if (declared.typed.spelling.Text().size() > kMaxSpelling) {
      tokens_.Fail(*derivation.at, "the type takes more than 4096 characters", "limit");
    }
  }
  return declared;
}

void Parser::ApplyTypeAttributes(Declared& declared, bool is_plain) {
  Typed& typed = declared.typed;
  if (const uint32_t size = declared.attributes.mode_size; size != 0) {
    if (!is_plain || Complete(typed)->kind != Kind::kInteger) {
      tokens_.Fail(*typed.at, "`mode` needs an integer type");
    }
    typed.type = pool_.Scalar(Kind::kInteger, size, typed.type->is_signed);
  }
  if (const uint32_t size = declared.attributes.vector_size; size != 0) {
    const CType* element = Complete(typed);
    if ((element->kind != Kind::kInteger && element->kind != Kind::kFloat) ||
        size < element->size || size > 64) {
      tokens_.Fail(*typed.at, "a vector holds from one number to 64 bytes of them");
    }
    typed.type = pool_.Sequence(Kind::kVector, element, size / element->size);
    typed.spelling = Spelling(typed.spelling.Text() + " __attribute__((vector_size(" +
                              std::to_string(size) + ")))");
  }
}

// In the order in which they apply to the base type.
std::vector<Derivation> Parser::ReadDerivations(Declared& declared, Place place) {
  const TokenStream::Nested nested(tokens_);
  std::vector<Derivation> derivations;
  ReadAttributes(tokens_, *this, declared.attributes);
  while (tokens_.At("*")) derivations.push_back(ReadPointer(declared));

  std::vector<Derivation> inner;
  if (AtGroup(place)) {
    tokens_.Next();
    inner = ReadDerivations(declared, place);
    tokens_.Expect(")");
  } else if (place == Place::kFile && tokens_.Peek().text.starts_with("__REDIRECT")) {
    inner.push_back(ReadRedirect(declared));
  } else if (place != Place::kTypeName && AtName()) {
    declared.name = &tokens_.Next();
  }
  const size_t pointers = derivations.size();
  for (;;) {
    ReadAttributes(tokens_, *this, declared.attributes);
    if (!tokens_.At("[") && !tokens_.At("(")) break;
    derivations.push_back(tokens_.At("[") ? ReadBound(place) : ReadParameters());
  }
  std::reverse(derivations.begin() + pointers, derivations.end());
  derivations.insert(derivations.end(), inner.begin(), inner.end());
  if (derivations.size() > kMaxNesting) {
    tokens_.Fail(*derivations[kMaxNesting].at, "nested more than 64 levels deep", "limit");
  }
  return derivations;
}

// Whether a `(` comes next that groups a declarator, and does not open a list of parameters.
bool Parser::AtGroup(Place place) {
  if (!tokens_.At("(")) return false;
  const Token& next = tokens_.Peek(1);
  if (place == Place::kFile || place == Place::kMember) return true;
  if (next.text == "*" || next.text == "(" || StartsAttribute(tokens_, 1)) return true;
  return next.IsWord() && !StartsType(next) && IsOneOf(tokens_.Peek(2).text, " ) [ ( ");
}

// glibc's __REDIRECT (name, (parameters), symbol).
Derivation Parser::ReadRedirect(Declared& declared) {
  const auto name_after = [&](std::string_view punctuation) {
    tokens_.Expect(punctuation);
    if (!AtName()) tokens_.FailExpecting("a name");
    return &tokens_.Next();
  };
  tokens_.Next();
  declared.name = name_after("(");
  tokens_.Expect(",");
  if (!tokens_.At("(")) tokens_.FailExpecting("`(`");
  Derivation function = ReadParameters();
  declared.attributes.asm_label = name_after(",");
  tokens_.Expect(")");
  return function;
}

Derivation Parser::ReadPointer(Declared& declared) {
  Derivation pointer{&tokens_.Next()};
  for (;; tokens_.Next()) {
    ReadAttributes(tokens_, *this, declared.attributes);
    if (IsOneOf(tokens_.Peek().text, kConst)) {
      pointer.text = "const";
    } else if (!IsOneOf(tokens_.Peek().text, kVolatile) && !tokens_.At("_Atomic")) {
      return pointer;
    }
  }
}

Derivation Parser::ReadBound(Place place) {
  Derivation array{&tokens_.Peek()};
  if (place == Place::kParameter) {
    // It decays to a pointer, so the bound may be anything: `static n`, or a manual page's `.n`.
    const Token& first = tokens_.Peek(1);
    if (first.kind == Token::Kind::kNumber && tokens_.Peek(2).text == "]") array.text = first.text;
    tokens_.SkipBrackets();
    return array;
  }
  tokens_.Next();
  if (!tokens_.At("]")) {
    const Token& start = tokens_.Peek();
    const __int128 count = ReadConstant(tokens_, *this).value;
    if (count < 0) tokens_.Fail(start, "the array's size is negative");
    if (count > kMaxTypeSize) tokens_.Fail(start, "the type is larger than 1 GiB", "limit");
    array.count = static_cast<uint64_t>(count);
    array.text = std::to_string(static_cast<uint64_t>(count));
  }
  tokens_.Expect("]");
  return array;
}

Derivation Parser::ReadParameters() {
  Derivation derivation{.at = &tokens_.Next(), .function = std::make_shared<FunctionType>()};
  FunctionType& function = *derivation.function;
  if (tokens_.Accept(")")) return derivation;
  do {
    if ((function.variadic = tokens_.Accept("..."))) break;
    Declared parameter = ReadDeclarator(ReadSpecifiers(), Place::kParameter);
    Typed& typed = parameter.typed;
    if (typed.type->kind == Kind::kVoid) {
      if (function.parameters.empty() && parameter.name == nullptr && tokens_.At(")")) break;
      tokens_.Fail(*typed.at, "a parameter cannot be `void`");
    }
    if (typed.function) {
      typed = {pointer_, typed.spelling.Pointer(), typed.at};
    } else if (typed.decayed || typed.type->kind == Kind::kArray) {
      typed = {pointer_, typed.decayed.value_or(Spelling("void").Pointer()), typed.at};
    }
    if (parameter.name != nullptr && AtName()) FailAtMacro(*parameter.name);
    function.parameters.push_back(std::move(parameter));
  } while (tokens_.Accept(","));
  if (!tokens_.Accept(")")) tokens_.FailExpecting(function.variadic ? "`)`" : "`,` or `)`");
  return derivation;
}

Typed Parser::Derive(const Typed& base, const Derivation& derivation) {
  if (derivation.at->text == "*") {
    const Spelling pointer = base.spelling.Pointer();
    return {pointer_, derivation.text.empty() ? pointer : pointer.Qualified(derivation.text),
            base.at};
  }
  if (derivation.function) {
    if (base.function || base.decayed || base.type->kind == Kind::kArray) {
      tokens_.Fail(*derivation.at, "a function cannot return an array or a function");
    }
    derivation.function->result = {base.type, base.spelling, base.at};
    std::vector<std::string> parameters;
    for (const Declared& parameter : derivation.function->parameters) {
      parameters.push_back(parameter.typed.spelling.Text());
    }
    return {pool_.Scalar(Kind::kFunction, 0),
            base.spelling.Function(parameters, derivation.function->variadic), base.at,
            derivation.function};
  }
  // Manual pages write `void buf[.count]`.
  if (derivation.count || base.function) RequireObject(base);
  const CType* array =
      base.type->kind == Kind::kIncomplete
          ? Incomplete(WhyIncomplete(base))
          : WithinLimits(pool_.Sequence(Kind::kArray, base.type, derivation.count), *derivation.at);
  return {array, base.spelling.Array(derivation.text), base.at, nullptr, base.spelling.Pointer()};
}

}  // namespace trampc::c_abi
