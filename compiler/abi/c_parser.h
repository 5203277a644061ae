// The reader of C declarations behind prototype.h.
#pragma once

#include <memory>
#include <unordered_map>
#include <unordered_set>

#include "compiler/abi/c_attributes.h"
#include "compiler/abi/c_constant.h"
#include "compiler/abi/prototype.h"

namespace trampc::c_abi {

inline constexpr std::string_view kArithmeticWords =
    " void char short int long signed __signed __signed__ unsigned float double __int128 _Complex "
    "__complex__ ";
inline constexpr std::string_view kConst = " const __const __const__ ";
inline constexpr std::string_view kVolatile = " volatile __volatile __volatile__ ";
inline constexpr std::string_view kOtherTypeWords =
    " struct union enum typeof __typeof __typeof__ _Atomic ";
inline constexpr size_t kMaxSpelling = 4096;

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
  Parser(std::string_view text, const std::string& origin, const PrototypeOptions& options);
  Signature Parse();

 private:
  // Why a type has no size: `name` was never defined.
  struct Missing {
    std::string name;
    const Token* at = nullptr;  // The use that is to blame; null for the current one.
  };

  const Constant* FindEnumerator(std::string_view name) override;
  bool StartsType(const Token& token) override;
  const CType* ReadCompleteTypeName() override;
  static bool IsKeyword(const Token& token);
  bool AtName() const;
  // One that the text does not define. Null if there is none.
  const CType* FindOuterType(const std::string& name) const;
  AbiValue Value(const Typed& typed);

  // Incomplete types. They are an error only where a size is needed.
  CType* Incomplete(Missing missing);
  Missing WhyIncomplete(const Typed& typed);
  void RequireObject(const Typed& typed) const;
  const CType* Complete(const Typed& typed);
  const CType* WithinLimits(const CType* type, const Token& at) const;

  // Declarations.
  bool SkipNonDeclaration();
  void ReadDeclaration();
  [[noreturn]] void FailAtMacro(const Token& word) const;
  void RequireSystemV(const Declared& declared) const;
  void DefineTypedef(Declared declared);
  void DeclareFunction(const Declared& declared);
  Typed ReadTypeName();

  // Specifiers: all that comes before a declarator. In c_specifiers.cc.
  Specifiers ReadSpecifiers();
  static bool IsComplexWord(std::string_view word);
  bool AtComplexMacro(const std::vector<const Token*>& words) const;
  [[noreturn]] void FailAtSecondType(const Typed& first, const Token& second) const;
  Typed Arithmetic(const std::vector<const Token*>& words, const Typed& named);
  const CType* Fundamental(std::string_view key, bool is_signed);
  Typed ReadNamedType(Specifiers& specifiers);

  // Structs, unions and enums. In c_records.cc.
  Typed ReadTagged(const Token& keyword, Specifiers& specifiers);
  void ReadTypeAttributes(Attributes& attributes);
  CType ReadEnumerators(Attributes attributes, const CType* underlying);
  void ReadRecord(const Token& keyword, Attributes attributes, CType& type);
  std::optional<uint32_t> ReadBitWidth(Declared& member);

  // Declarators. In c_declarators.cc.
  Declared ReadDeclarator(const Specifiers& specifiers, Place place);
  void ApplyTypeAttributes(Declared& declared, bool is_plain);
  std::vector<Derivation> ReadDerivations(Declared& declared, Place place);
  bool AtGroup(Place place);
  Derivation ReadRedirect(Declared& declared);
  Derivation ReadPointer(Declared& declared);
  Derivation ReadBound(Place place);
  Derivation ReadParameters();
  Typed Derive(const Typed& base, const Derivation& derivation);

  TokenStream tokens_;
  CCompiler compiler_;
  std::function<const CType*(const std::string&)> find_type_;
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

}  // namespace trampc::c_abi
