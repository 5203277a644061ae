// A spec's expressions as C. What needs a loop, or has a name in the spec, becomes a function.
//
// An emitter allocates nothing, so it makes no list. A list is the indices from 0 up to its *span*,
// some of which may be holes. `hooks where .timed` has the span of `hooks`, and a hole at each hook
// that is not timed; `reverse` and `+` only change the index. So every loop is linear.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "backend_x86/emitter/c_value.h"
#include "backend_x86/emitter/input_types.h"
#include "compiler/source/limits.h"
#include "compiler/spec/named_spec.h"

namespace trampc::emitter {

// What the C at one place can see.
struct Scope {
  // One turn of a loop.
  struct Turn {
    ExprId list = kNoExpr;
    std::shared_ptr<const Scope> outer;  // Where that list is named.
    CValue index;
    CValue item;
  };

  // That of a function with no parameter but the state.
  explicit Scope(std::string named_after = "", Span blamed = {});

  // For a function that is called here. What it uses of this scope becomes its parameters.
  Scope Nested() const;
  // Returns its name, which may differ from the wanted one.
  std::string Declare(const std::string& type, const std::string& name, std::string argument = "");

  std::string topic;  // What functions with no name of their own are named after.
  Span span;          // What to blame.
  std::vector<Parameter> variables;
  std::map<uint8_t, Turn> turns;        // By level.
  std::map<ExprId, CValue> parameters;  // Of a place, only its number.
  // By label: a pointer to it, and to what the jumps there know of the registers.
  std::map<int64_t, std::string> labels;
  std::map<int64_t, std::string> bases_at_labels;
};

// One way in which an operand may turn out.
struct Place {
  // Nothing if x86-64 has no such address.
  std::optional<Value> With(SizedRegister chosen_base, SizedRegister chosen_index) const;

  CValue condition;
  Value shape;  // Its kind, width, segment and slot.
  CValue base;  // Or the register itself.
  CValue index;
  int64_t scale = 1;
  CValue number;  // Or a pointer to the label.
};

class ValueWriter {
 public:
  using Body = std::function<std::string(const Scope&)>;

  ValueWriter(const NamedSpec& named, const SpecText& text, InputTypes& types,
              Definitions& definitions);

  // values.cc
  CValue Write(ExprId id, const Scope& scope);
  CValue WriteOpposite(ExprId truth, const Scope& scope);
  // The scope of a let's or a block's function. An argument that may fail stays unevaluated, as in
  // the spec, unless the function is sure to need it.
  Scope Pass(const Expansion& expansion, const Scope& scope,
             const std::function<bool(ExprId)>& is_needed);
  // A slot's member of the frame.
  const std::string& NameOfSlot(size_t slot) const { return slots_[slot]; }
  const std::string& NameOfField(size_t bit_field) const { return bit_fields_[bit_field]; }
  int remembered() const { return remembered_; }

  // lists.cc
  std::string Loop(ExprId list, uint8_t level, const std::string& name, const Scope& scope,
                   const Body& body);

  // places.cc
  std::vector<Place> PlacesOf(ExprId id, const Scope& scope);

  // signature.cc. Statements that make the cursors over the arguments ready.
  const std::vector<std::string>& cursor_starts() const { return cursor_starts_; }

 private:
  // A function that is being written: `statements`, and then the return of `result`.
  struct Computation {
    std::string statements;
    CValue result;
  };

  // values.cc
  const Expr& At(ExprId id) const { return spec_.exprs[id]; }
  const Expansion* LetOf(ExprId id) const;
  bool Contains(ExprId whole, ExprId part) const;
  CValue WriteAsFunction(ExprId id, const Scope& scope, bool is_closed);
  CValue Finish(Function function, const Computation& computation, bool is_closed);
  CValue WriteInline(ExprId id, const Scope& scope);
  CValue WriteConstant(const Expr& expr);
  CValue WriteComparison(const Expr& expr, bool holds, const Scope& scope);
  CValue Equal(Kind kind, const CValue& a, const CValue& b, bool holds = true) const;
  CValue WriteBits(const Expr& expr, const Scope& scope);
  CValue ReadStored(const Domain& domain, Kind kind, const std::string& member) const;
  CValue ReadField(const Field& field, const std::string& member, const Scope& scope);
  CValue WriteField(const Expr& expr, const Scope& scope);
  Scope ScopeOfDefault(const Expr& field, const Scope& scope);
  void Spend(const Scope& scope);

  // lists.cc
  Scope Bind(Scope scope, uint8_t level, Scope::Turn turn) const;
  bool NeedsLoop(ExprId id) const;
  Computation WriteLoop(ExprId id, const Scope& scope);
  Computation CountUpTo(ExprId list, const CValue& end, const Scope& scope);
  const Field* StoredField(const Expr& list) const;
  // What each of these three asks of a list: the last two, at an index.
  enum class Question : uint8_t { kSpan, kHas, kItem };
  CValue Ask(Question question, ExprId list, const CValue& index, const Scope& scope);
  Computation Answer(Question question, ExprId list, const CValue& index, const Scope& scope);
  Computation AnswerStored(Question question, const Expr& list, const CValue& index,
                           const Scope& scope);
  Computation AnswerLiteral(Question question, const Expr& list, const CValue& index,
                            const Scope& scope);
  CValue SpanOf(ExprId list, const Scope& scope) { return Ask(Question::kSpan, list, {}, scope); }
  CValue Mirrored(ExprId list, const CValue& index, const Scope& scope);
  CValue IndexOfElement(const Expr& element, const Scope& scope);
  CValue Nothing(Type type);

  // places.cc
  std::vector<Place> PlacesIn(ExprId list, const CValue& index, const Scope& scope);
  std::vector<Place> PlacesInMemory(const Expr& expr, const Scope& scope);
  CValue Resized(const CValue& reg, uint8_t width);
  CValue WriteDistance(const Expr& expr, const Scope& scope);

  // signature.cc
  std::string ConventionOf(const Expr& fact);
  std::string SignatureMember(uint32_t input) const;
  CValue CountWords();
  CValue WriteAbiFact(const Expr& fact);
  CValue AskOfWords(Question question, const Expr& fact, const CValue& index);

  const Spec& spec_;
  const SpecNames& names_;
  const SpecText& text_;
  InputTypes& types_;
  Definitions& definitions_;
  std::vector<std::string> slots_;
  std::vector<std::string> bit_fields_;
  std::map<ExprId, CValue> closed_;  // Calls of functions that read no loop's variable.
  std::map<std::string, CValue> remembered_by_body_;
  std::vector<std::string> cursor_starts_;
  std::map<std::string, size_t> cursors_;  // By convention.
  int remembered_ = 0;
  size_t steps_ = 0;
};

}  // namespace trampc::emitter
