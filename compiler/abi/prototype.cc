#include "compiler/abi/prototype.h"

#include <algorithm>
#include <memory>
#include <unordered_map>
#include <unordered_set>

#include "compiler/abi/c_attributes.h"
#include "compiler/abi/c_constant.h"
#include "compiler/abi/c_names.h"
#include "compiler/abi/classify.h"
#include "compiler/source/text.h"

namespace trampc::c_abi {
namespace {

constexpr std::string_view kArithmeticWords =
    " void char short int long signed __signed __signed__ unsigned float double __int128 _Complex "
    "__complex__ ";
constexpr std::string_view kConst = " const __const __const__ ";
constexpr std::string_view kVolatile = " volatile __volatile __volatile__ ";
constexpr std::string_view kOtherTypeWords =
    " struct union enum typeof __typeof __typeof__ _Atomic ";
constexpr size_t kMaxSpelling = 4096;

struct FunctionType;

// A type as one declaration uses it.
struct Typed {
  const CType* type = nullptr;
  Spelling spelling;
  const Token* at = nullptr;
  std::shared_ptr<const FunctionType> function;
  std::optional<Spelling> decayed;  // Of an array written with brackets: a pointer to its element.
};

struct Declared {
  Typed typed;
  const Token* name = nullptr;
  Attributes attributes;
};

struct FunctionType {
  Typed result;
  std::vector<Declared> parameters;
  bool variadic = false;
};

struct Specifiers {
  Typed typed;
  Attributes attributes;
  bool is_typedef = false;
  bool is_anonymous_record = false;
};

// One step from a declaration's base type towards the declared name.
struct Derivation {
  const Token* at = nullptr;  // `*`, `[` or `(`.
  std::string text;           // A pointer's qualifiers or an array's bound.
  std::optional<uint64_t> count;
  std::shared_ptr<FunctionType> function;
};

enum class Place : uint8_t { kFile, kMember, kParameter, kTypeName };

class Parser : public ConstantScope {
 public:
  Parser(std::string_view text, const std::string& origin, const PrototypeOptions& options)
      : tokens_(text, origin),
        compiler_(options.compiler),
        well_known_(WellKnownTypes(pool_, options.user_space)) {}

  Signature Parse() {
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

 private:
  // Why a type has no size: `name` was never defined.
  struct Missing {
    std::string name;
    const Token* at = nullptr;  // The use that is to blame; null for the current one.
  };

  const Constant* FindEnumerator(std::string_view name) override {
    const auto found = enumerators_.find(name);
    return found != enumerators_.end() ? &found->second : nullptr;
  }

  bool StartsType(const Token& token) override {
    return IsKeyword(token) || typedefs_.contains(token.text) ||
           (well_known_.contains(std::string(token.text)) && !enumerators_.contains(token.text));
  }

  const CType* ReadCompleteTypeName() override { return Complete(ReadTypeName()); }

  static bool IsKeyword(const Token& token) {
    return IsOneOf(token.text, kArithmeticWords) || IsOneOf(token.text, kConst) ||
           IsOneOf(token.text, kVolatile) || IsOneOf(token.text, kOtherTypeWords);
  }

  bool AtName() const { return tokens_.Peek().IsWord() && !IsKeyword(tokens_.Peek()); }

  AbiValue Value(const Typed& typed) {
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

  // ---- Incomplete types. They are an error only where a size is needed.

  CType* Incomplete(Missing missing) {
    CType* type = pool_.Add({.kind = Kind::kIncomplete});
    missing_[type] = std::move(missing);
    return type;
  }

  Missing WhyIncomplete(const Typed& typed) {
    Missing missing = missing_.at(typed.type);
    if (missing.at == nullptr) missing.at = typed.at;
    return missing;
  }

  void RequireObject(const Typed& typed) const {
    if (typed.type->kind == Kind::kVoid || typed.type->kind == Kind::kFunction) {
      tokens_.Fail(*typed.at, "`" + Clip(typed.spelling.Text()) + "` has no size");
    }
  }

  const CType* Complete(const Typed& typed) {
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

  const CType* WithinLimits(const CType* type, const Token& at) const {
    if (type->size > kMaxTypeSize) tokens_.Fail(at, "the type is larger than 1 GiB", "too-large");
    if (type->nesting > kMaxNesting) {
      tokens_.Fail(at, "the type is nested more than 64 levels deep", "too-large");
    }
    return type;
  }

  // ---- Declarations.

  bool SkipNonDeclaration() {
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

  void ReadDeclaration() {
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

  [[noreturn]] void FailAtMacro(const Token& word) const {
    tokens_.Fail(
        word, "unknown word " + word.Quoted() + "; if it is a macro, remove it or #define it above",
        "unknown-name");
  }

  void RequireSystemV(const Declared& declared) const {
    if (const Token* convention = declared.attributes.convention;
        convention != nullptr && declared.typed.function) {
      tokens_.Fail(*convention, convention->Quoted() + " is not the System V calling convention");
    }
  }

  void DefineTypedef(Declared declared) {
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

  void DeclareFunction(const Declared& declared) {
    if (!declared.typed.function) {
      if (AtName()) FailAtMacro(*declared.name);
      tokens_.Fail(*declared.name, declared.name->Quoted() + " is not a function");
    }
    if (function_) {
      tokens_.Fail(*declared.name, "a second function, after " + function_->name->Quoted() +
                                       "; give one prototype");
    }
    RequireSystemV(declared);
    function_ = declared;
  }

  Typed ReadTypeName() {
    const TokenStream::Nested nested(tokens_);
    const Declared declared = ReadDeclarator(ReadSpecifiers(), Place::kTypeName);
    if (declared.attributes.align != 0) {
      tokens_.Fail(*declared.typed.at, "an aligned type needs a typedef here");
    }
    return declared.typed;
  }

  // ---- Specifiers: all that comes before a declarator.

  Specifiers ReadSpecifiers() {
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

  static bool IsComplexWord(std::string_view word) {
    return IsOneOf(word, " _Complex __complex__ complex ");
  }

  // `complex` is <complex.h>'s macro next to a floating type, and otherwise a name.
  bool AtComplexMacro(const std::vector<const Token*>& words) const {
    constexpr std::string_view kFloating = " float double ";
    return tokens_.At("complex") && (IsOneOf(tokens_.Peek(1).text, " float double long ") ||
                                     (!words.empty() && IsOneOf(words.back()->text, kFloating)));
  }

  [[noreturn]] void FailAtSecondType(const Typed& first, const Token& second) const {
    if (first.type->kind == Kind::kIncomplete && !IsKeyword(*first.at)) FailAtMacro(*first.at);
    tokens_.Fail(second, second.Quoted() + " follows another type; is a `;` or a `,` missing?");
  }

  // `named` is the type that came with the keywords, as in `_Complex _Float16`, if one did.
  Typed Arithmetic(const std::vector<const Token*>& words, const Typed& named) {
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
    return {is_complex ? pool_.Sequence(Kind::kComplex, type, 2) : type, Spelling(written),
            words[0]};
  }

  // `key` is a type's keywords in alphabetical order, less those of sign.
  const CType* Fundamental(std::string_view key, bool is_signed) {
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

  Typed ReadNamedType(Specifiers& specifiers) {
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
    if (const auto found = well_known_.find(name); found != well_known_.end()) {
      return {found->second, Spelling(name), &token};
    }
    if (tokens_.At("(") && tokens_.Peek(1).text != "*") {
      tokens_.Fail(token, "expected a type before " + token.Quoted() +
                              "; if it is a macro, write what it expands to");
    }
    return {Incomplete({name}), Spelling(name), &token};
  }

  // ---- Structs, unions and enums.

  Typed ReadTagged(const Token& keyword, Specifiers& specifiers) {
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
      if (underlying->kind != Kind::kInteger)
        tokens_.Fail(keyword, "an enum needs an integer type");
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
    }
    return {type, Spelling(name), &keyword};
  }

  // After a closing brace, [[...]] and _Alignas belong to the declaration and not to the type.
  void ReadTypeAttributes(Attributes& attributes) {
    if (!IsOneOf(tokens_.Peek().text, " [ _Alignas alignas ")) {
      ReadAttributes(tokens_, *this, attributes);
    }
  }

  CType ReadEnumerators(Attributes attributes, const CType* underlying) {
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
      Constant constant = tokens_.Accept("=") ? ReadConstant(tokens_, *this)
                                              : Constant{next, 8, Fits(next, 8, true)};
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
    while (size <= 8 && !(Fits(lowest, size, is_signed) && Fits(highest, size, is_signed)))
      size *= 2;
    if (size > largest) tokens_.Fail(first, "the enumerators do not fit the enum's type");
    for (Constant* constant : wide) {
      if (size == 4 || size == 8) *constant = {constant->value, size, is_signed};
    }
    return *pool_.Scalar(Kind::kInteger, size, is_signed);
  }

  void ReadRecord(const Token& keyword, Attributes attributes, CType& type) {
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

  std::optional<uint32_t> ReadBitWidth(Declared& member) {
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

  // ---- Declarators.

  Declared ReadDeclarator(const Specifiers& specifiers, Place place) {
    Declared declared{specifiers.typed, nullptr, specifiers.attributes};
    const std::vector<Derivation> derivations = ReadDerivations(declared, place);
    if (place == Place::kFile && declared.name == nullptr) tokens_.FailExpecting("a name");
    ApplyTypeAttributes(declared, derivations.empty());
    for (const Derivation& derivation : derivations) {
      declared.typed = Derive(declared.typed, derivation);
      if (declared.typed.spelling.Text().size() > kMaxSpelling) {
        tokens_.Fail(*derivation.at, "the type takes more than 4096 characters", "too-large");
      }
    }
    return declared;
  }

  void ApplyTypeAttributes(Declared& declared, bool is_plain) {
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
  std::vector<Derivation> ReadDerivations(Declared& declared, Place place) {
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
      tokens_.Fail(*derivations[kMaxNesting].at, "nested more than 64 levels deep", "too-large");
    }
    return derivations;
  }

  // Whether a `(` comes next that groups a declarator, and does not open a list of parameters.
  bool AtGroup(Place place) {
    if (!tokens_.At("(")) return false;
    const Token& next = tokens_.Peek(1);
    if (place == Place::kFile || place == Place::kMember) return true;
    if (next.text == "*" || next.text == "(" || StartsAttribute(tokens_, 1)) return true;
    return next.IsWord() && !StartsType(next) && IsOneOf(tokens_.Peek(2).text, " ) [ ( ");
  }

  // glibc's __REDIRECT (name, (parameters), symbol).
  Derivation ReadRedirect(Declared& declared) {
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

  Derivation ReadPointer(Declared& declared) {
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

  Derivation ReadBound(Place place) {
    Derivation array{&tokens_.Peek()};
    if (place == Place::kParameter) {
      // It decays to a pointer, so the bound may be anything: `static n`, or a manual page's `.n`.
      const Token& first = tokens_.Peek(1);
      if (first.kind == Token::Kind::kNumber && tokens_.Peek(2).text == "]")
        array.text = first.text;
      tokens_.SkipBrackets();
      return array;
    }
    tokens_.Next();
    if (!tokens_.At("]")) {
      const Token& start = tokens_.Peek();
      const __int128 count = ReadConstant(tokens_, *this).value;
      if (count < 0) tokens_.Fail(start, "the array's size is negative");
      if (count > kMaxTypeSize) tokens_.Fail(start, "the type is larger than 1 GiB", "too-large");
      array.count = static_cast<uint64_t>(count);
      array.text = std::to_string(static_cast<uint64_t>(count));
    }
    tokens_.Expect("]");
    return array;
  }

  Derivation ReadParameters() {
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

  Typed Derive(const Typed& base, const Derivation& derivation) {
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
            : WithinLimits(pool_.Sequence(Kind::kArray, base.type, derivation.count),
                           *derivation.at);
    return {array, base.spelling.Array(derivation.text), base.at, nullptr, base.spelling.Pointer()};
  }

  TokenStream tokens_;
  CCompiler compiler_;
  TypePool pool_;
  const CType* pointer_ = pool_.Pointer();
  std::unordered_map<std::string, const CType*> well_known_;
  std::unordered_map<std::string_view, Typed> typedefs_;
  std::unordered_map<std::string, CType*> tags_;
  std::unordered_set<const CType*> defined_;
  std::unordered_map<std::string_view, Constant> enumerators_;
  std::unordered_map<const CType*, Missing> missing_;
  std::optional<Declared> function_;
};

}  // namespace
}  // namespace trampc::c_abi

namespace trampc {

Signature ParsePrototype(std::string_view text, const std::string& origin,
                         const PrototypeOptions& options) {
  return c_abi::Parser(text, origin, options).Parse();
}

}  // namespace trampc
