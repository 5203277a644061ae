// Structs, unions and enums.
#include "compiler/abi/c_parser.h"

namespace trampc::c_abi {

Typed Parser::ReadTagged(const Token& keyword, Specifiers& specifiers) {
  const TokenStream::Nested nested(tokens_);
  Attributes attributes;
  ReadAttributes(tokens_, *this, attributes);
  const Token* tag = AtName() ? &tokens_.Next() : nullptr;
  const std::string name =
      std::string(keyword.text) + " " + std::string(tag != nullptr ? tag->text : "{...}");
  CType* type = tag != nullptr ? tags_[name] : nullptr;
  if (type == nullptr) type = tags_[name] = Incomplete({name});

  const bool is_enum = keyword.text == "enum";
  const CType* underlying = nullptr;
  if (is_enum && tokens_.At(":") && StartsType(tokens_.Peek(1))) {
    tokens_.Next();
    underlying = Complete(ReadSpecifiers().typed);
    if (underlying->kind != Kind::kInteger) tokens_.Fail(keyword, "an enum needs an integer type");
  }
  if (tokens_.Accept("{")) {
    if (!defined_.insert(type).second) {
      tokens_.Fail(keyword, "`" + name + "` is defined twice");
    }
    specifiers.is_anonymous_record = tag == nullptr && !is_enum;
    if (is_enum) {
      *type = ReadEnumerators(attributes, underlying);
    } else {
      ReadRecord(keyword, attributes, *type);
    }
  } else if (tag == nullptr) {
    tokens_.FailExpecting("a name or `{`");
  } else if (underlying != nullptr && type->kind == Kind::kIncomplete) {
    *type = *underlying;
  } else if (const CType* const outer = defined_.contains(type) ? nullptr : FindOuterType(name)) {
    *type = *outer;
  }
  return {type, Spelling(name), &keyword};
}

// After a closing brace, [[...]] and _Alignas belong to the declaration and not to the type.
void Parser::ReadTypeAttributes(Attributes& attributes) {
  if (!IsOneOf(tokens_.Peek().text, " [ _Alignas alignas ")) {
    ReadAttributes(tokens_, *this, attributes);
  }
}

CType Parser::ReadEnumerators(Attributes attributes, const CType* underlying) {
  const Token& first = tokens_.Peek();
  std::vector<Constant*> wide;
  __int128 next = 0;
  __int128 lowest = 0;
  __int128 highest = 0;
  do {
    if (!AtName()) tokens_.FailExpecting("an enumerator");
    const Token& name = tokens_.Next();
    Attributes ignored;
    ReadAttributes(tokens_, *this, ignored);
    Constant constant =
        tokens_.Accept("=") ? ReadConstant(tokens_, *this) : Constant{next, 8, Fits(next, 8, true)};
    if (Fits(constant.value, 4, true)) constant = {constant.value};
    const auto [entry, is_new] = enumerators_.emplace(name.text, constant);
    if (!is_new) tokens_.Fail(name, name.Quoted() + " is defined twice");
    if (underlying != nullptr || !Fits(constant.value, 4, true)) wide.push_back(&entry->second);
    lowest = std::min(lowest, constant.value);
    highest = std::max(highest, constant.value);
    next = constant.value + 1;
  } while (tokens_.Accept(",") && !tokens_.At("}"));
  tokens_.Expect("}");
  ReadTypeAttributes(attributes);
  if (attributes.align != 0) tokens_.Fail(first, "gcc and clang disagree on aligned enums");

  const bool is_signed = underlying != nullptr ? underlying->is_signed : lowest < 0;
  uint32_t size = underlying != nullptr ? underlying->size : attributes.mode_size;
  const uint32_t largest = size != 0 ? size : 8;
  if (size == 0) size = attributes.packed ? 1 : 4;
  while (size <= 8 && !(Fits(lowest, size, is_signed) && Fits(highest, size, is_signed))) size *= 2;
  if (size > largest) tokens_.Fail(first, "the enumerators do not fit the enum's type");
  for (Constant* constant : wide) {
    if (size == 4 || size == 8) *constant = {constant->value, size, is_signed};
  }
  return *pool_.Scalar(Kind::kInteger, size, is_signed);
}

void Parser::ReadRecord(const Token& keyword, Attributes attributes, CType& type) {
  std::vector<Field> fields;
  std::optional<Missing> missing;
  const auto add = [&](const Declared& member, Field field) {
    RequireObject(member.typed);
    if (!missing && member.typed.type->kind == Kind::kIncomplete) {
      missing = WhyIncomplete(member.typed);
    }
    if (!fields.empty() && fields.back().type->flexible) {
      tokens_.Fail(*member.typed.at, "a member follows an array with no bound");
    }
    field.type = member.typed.type;
    field.packed = member.attributes.packed;
    field.requested_align = member.attributes.align;
    fields.push_back(field);
  };
  while (!tokens_.Accept("}")) {
    if (SkipNonDeclaration()) continue;
    const Specifiers specifiers = ReadSpecifiers();
    if (!tokens_.At(";")) {
      do {
        Declared member = ReadDeclarator(specifiers, Place::kMember);
        const std::optional<uint32_t> width = ReadBitWidth(member);
        add(member, {.named = member.name != nullptr, .bit_width = width});
      } while (tokens_.Accept(","));
    } else if (specifiers.is_anonymous_record) {
      add({specifiers.typed, nullptr, specifiers.attributes}, {});
    } else if (specifiers.typed.at->text != "enum") {
      // Whether it is a member depends on -fms-extensions, which the kernel uses.
      tokens_.FailExpecting("a member's name");
    }
    if (!tokens_.At("}")) tokens_.Expect(";");
  }
  ReadTypeAttributes(attributes);
  if (missing) {
    missing_[&type] = *missing;
    return;
  }
  for (Field& field : fields) field.packed |= attributes.packed;
  type = LayOutRecord(keyword.text == "union" ? Kind::kUnion : Kind::kStruct, std::move(fields),
                      attributes.align, keyword.pragma_pack);
  WithinLimits(&type, keyword);
}

std::optional<uint32_t> Parser::ReadBitWidth(Declared& member) {
  if (!tokens_.Accept(":")) {
    if (member.name == nullptr) tokens_.FailExpecting("a member's name");
    return std::nullopt;
  }
  const Token& start = tokens_.Peek();
  const __int128 width = ReadConstant(tokens_, *this).value;
  ReadAttributes(tokens_, *this, member.attributes);
  const CType& type = *member.typed.type;
  if (type.kind == Kind::kIncomplete) return 0;
  if (type.kind != Kind::kInteger) tokens_.Fail(start, "a bit field needs an integer type");
  if (width < (member.name != nullptr ? 1 : 0) || width > type.size * 8) {
    tokens_.Fail(start, "the width does not fit the bit field's type");
  }
  return static_cast<uint32_t>(width);
}

}  // namespace trampc::c_abi
