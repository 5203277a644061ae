// What the passes of this room share while they build a Spec, and the passes themselves.
#pragma once

#include <fmt/format.h>

#include <functional>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "compiler/resolve/declarations.h"
#include "compiler/spec/named_spec.h"

namespace trampc::resolve {

using syntax::Term;

// Parameters, loop variables and labels, innermost last.
struct Scope {
  std::vector<std::pair<std::string, ExprId>> names;
  const Definition* owner = nullptr;  // The let or block being expanded, for `super`.

  Scope With(const std::string& name, ExprId value) const;
  ExprId Find(const std::string& name) const;
};

struct Context {
  Spec spec;
  SpecNames names;
  Declarations declarations;
  bool quotes_bools = false;  // See NamedSpec.

  std::map<std::string, Span> globals;  // Lets, slots and the first part of inputs' paths.
  std::map<std::string, uint32_t> inputs;
  std::map<std::string, uint32_t> slots;
  std::map<std::string, uint32_t> structs;  // Also those that are not laid out yet.
  std::map<std::string, uint32_t> conventions;
  std::set<std::string> enum_words;
  std::set<std::string> tokens;
  std::map<uint32_t, const Term*> unresolved_defaults;  // By input.
  std::map<const Definition*, ExprId> let_values;
  std::set<const void*> expanding;  // To catch anything defined in terms of itself.
  std::vector<ExprId> loops;        // The list of each enclosing loop.

  template <typename... Args>
  [[noreturn]] void Fail(const char* code, Span span, fmt::format_string<Args...> format,
                         Args&&... args) const {
    throw InputError({code, spec.Locate(span), fmt::format(format, std::forward<Args>(args)...)});
  }

  void DeclareGlobal(const syntax::Name& name);
  void AllowClauses(const std::vector<syntax::Clause>& clauses,
                    const std::vector<std::string>& allowed) const;
  uint32_t Intern(const std::string& name);
  // See built_in_names.h.
  bool IsInBundledFile(Span span) const { return declarations.bundled_files.contains(span.file); }

  const Expr& operator[](ExprId id) const { return spec.exprs[id]; }
  Type TypeOf(ExprId id) const { return spec.exprs[id].type; }
  bool IsConstant(ExprId id) const { return spec.exprs[id].op == Op::kConstant; }
  std::string Describe(Type type) const;

  // Makes a node, or finds the equal one, or folds it to a constant.
  ExprId Make(Expr expr, Span span);
  ExprId Make(Op op, Kind kind, std::vector<ExprId> operands, Span span, int64_t number = 0);
  ExprId Constant(Kind kind, int64_t number);
  ExprId Constant(SizedRegister reg);

  // For work that a valid spec can do without: false if it fails. All such work shares a limit of
  // its own, so it cannot make the rest fail.
  bool Attempt(const std::function<void()>& work);

 private:
  friend class Arm;
  friend class Nested;
  ExprId Fold(const Expr& expr, Span span);

  std::map<Expr, ExprId> made_;
  std::map<std::string, uint32_t> interned_;
  size_t dead_arms_ = 0;
  size_t depth_ = 0;
  size_t steps_ = 0;
  size_t attempted_steps_ = 0;
};

// While one lives, what is resolved counts only if `condition` is `wanted`. Where that can never
// be, arithmetic that fails is no error.
class Arm {
 public:
  Arm(Context& context, ExprId condition, bool wanted)
      : context_(context), outer_(context.dead_arms_) {
    if (context.IsConstant(condition) && (context[condition].number != 0) != wanted)
      ++context.dead_arms_;
  }
  ~Arm() { context_.dead_arms_ = outer_; }
  Arm(const Arm&) = delete;
  Arm& operator=(const Arm&) = delete;

 private:
  Context& context_;
  size_t outer_;
};

// Counts one step of expansion against the limits. With `what`, also refuses to enter it twice.
class Nested {
 public:
  Nested(Context& context, Span span, const void* what = nullptr, const std::string& name = "");
  ~Nested();
  Nested(const Nested&) = delete;
  Nested& operator=(const Nested&) = delete;

 private:
  Context& context_;
  const void* what_;
};

// Binds a loop variable over `list` while it lives.
class Loop {
 public:
  Loop(Context& context, ExprId list, Span span);
  ~Loop() { context_.loops.resize(level); }
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;

  uint8_t level = 0;
  ExprId variable = kNoExpr;

 private:
  Context& context_;
};

// terms.cc
ExprId Resolve(Context& context, const Term& term, const Scope& scope);
ExprId Resolve(Context& context, const Term& term, const Scope& scope, Kind expected);
ExprId Convert(Context& context, ExprId value, Kind expected, Span span);
// For what is decided before there is a frame.
ExprId ResolveEarly(Context& context, const Term& term, Kind expected);
int64_t ResolveConstant(Context& context, const Term& term, int64_t low, int64_t high);
std::pair<int64_t, int64_t> ResolveConstantRange(Context& context, const Term& term, int64_t low,
                                                 int64_t high);
Scope BindParameters(Context& context, const Definition& definition,
                     const std::vector<ExprId>& arguments, Span span);
// `scope` binds the let's parameters.
ExprId ExpandLet(Context& context, const Definition& let, const Scope& scope);
void ResolveUnusedLets(Context& context);

// addresses.cc. `term` is `mem[...]`, `fs[...]` or `gs[...]`.
ExprId ResolveMemory(Context& context, Segment segment, const Term& term, const Scope& scope);

// operators.cc
ExprId ResolveOperator(Context& context, const Term& term, const Scope& scope);
Type CommonType(Context& context, std::vector<ExprId>& values, Span span);
ExprId Not(Context& context, ExprId condition, Span span);

// functions.cc
ExprId ResolveCall(Context& context, const Term& call, const Scope& scope);
// Whether `NAME(...)` is a value, rather than a call of the address NAME with arguments.
bool NamesFunction(const Context& context, const Term& name, const Scope& scope);
uint32_t FindBitField(Context& context, uint32_t bits, const std::string& name, Span span);

// inputs.cc
void DeclareInputs(Context& context);
void ResolveDefaults(Context& context);
ExprId ResolveInput(Context& context, const std::string& path, Span span);

// What a convention makes of the signature, such as `words`; kNoExpr for any other name. With no
// convention, it is the caller's.
ExprId ResolveAbiFact(Context& context, std::string_view name, ExprId convention, Span span);

// conventions.cc
void DeclareConventions(Context& context);
// Indexes Spec::conventions.
uint32_t ResolveConvention(Context& context, const Term& term, const Scope& scope);
ExprId SelectFromConvention(Context& context, ExprId convention, const Term& field);

// frame.cc
void DeclareFrame(Context& context);
void ResolveFrame(Context& context);
uint32_t FindBits(const Context& context, const std::string& name);

// structs.cc
void DeclareStructs(Context& context);
// Fills in the type, pointee and element size of `TYPE` or `TYPE[COUNT]`.
StructMember ResolveMemberType(Context& context, const Term& term);
// Lays out the members of a struct, or the rows of a view, by their types and their `at`.
Struct LayOutMembers(Context& context, const Definition& definition);

// views.cc
void DeclareViews(Context& context);

// struct_views.cc
void DeclareViewAtStruct(Context& context, const Definition& definition, uint32_t target);

// rules.cc
void ResolveRules(Context& context);

// settings.cc
void ResolveSettings(Context& context);
std::string DecodeHex(Context& context, ExprId text, Span span);

// code.cc
void ResolveCode(Context& context);

}  // namespace trampc::resolve
