#include "backend_x86/emitter/base_tracker.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "backend_x86/emitter/c_text.h"
#include "compiler/instantiate/bases.h"

namespace trampc::emitter {
namespace {

// Stands for a number that is not known. It is far larger than what a push adds.
constexpr int64_t kMarker = 1 << 20;
// Above the anchor of any slot.
constexpr uint32_t kFirstMarkedAnchor = 2 * limits::kMembers;

int SectionOf(uint32_t anchor) { return anchor == kNoIndex ? 0 : static_cast<int>(anchor) + 1; }

bool IsInLoop(const Spec& spec, StatementId id) {
  for (uint32_t i = 0; i < id.index; ++i) {
    if (spec.code[i].kind == Statement::Kind::kFor && spec.code[i].end > id) return true;
  }
  return false;
}

}  // namespace

PossibleBases PossibleBases::AtEntry() {
  PossibleBases bases{.may_be_reached = true};
  bases.of[kRsp] = {{0}, true};
  return bases;
}

void PossibleBases::Join(const PossibleBases& other) {
  may_be_unreached |= other.may_be_unreached;
  if (!other.may_be_reached) return;
  if (!std::exchange(may_be_reached, true)) of = other.of;
  for (size_t id = 0; id < of.size(); ++id) {
    of[id].is_sure &= of[id] == other.of[id];
    of[id].sections.insert(other.of[id].sections.begin(), other.of[id].sections.end());
  }
}

// What one instruction does to one register.
struct BaseTracker::Effect {
  Register target = kNoRegister;
  Register source = kNoRegister;  // It then points `bytes` past where that one did,
  int section = -1;               // or else at `bytes` in this section, or else nowhere.
  std::string bytes;

  auto operator<=>(const Effect&) const = default;
};

BaseTracker::BaseTracker(const Spec& spec, const SpecText& text, Definitions& definitions,
                         ValueWriter& values, std::map<StatementId, PossibleBases>& heads)
    : possible(PossibleBases::AtEntry()),
      spec_(spec),
      text_(text),
      definitions_(definitions),
      values_(values),
      heads_(heads) {
  const Statement* first_jump = nullptr;
  for (uint32_t i = 0; i < spec.code.size() && spec.hangs_on_entry; ++i) {
    const Statement& statement = spec.code[i];
    const Action action = statement.action;
    if (action.is(DirectiveKind::kEntry) && first_jump != nullptr)
      text.Refuse(first_jump->span,
                  "a jump that comes before `entry`, in a frame with an `entry` line");
    if (action.is(DirectiveKind::kLabel))
      placed_at_[spec.exprs[statement.a].number] = StatementId(i);
    if (!action.is_branch()) continue;
    const Expr& target = spec.exprs[statement.a];
    jumps_indirectly_ |= !action.is(isa::Operation::kCall) && target.type.kind != Kind::kLabel &&
                         !IsNumeric(target.type.kind);
    if (target.type.kind != Kind::kLabel) continue;
    if (first_jump == nullptr) first_jump = &statement;
    if (!placed_at_.contains(target.number)) continue;
    // Each turn would need to keep what it has learned from one pass to the next.
    if (IsInLoop(spec, placed_at_[target.number]))
      text.Refuse(statement.span, "a jump back within a `for`, in a frame with an `entry` line");
    kept_labels_.emplace(target.number, kept_labels_.size());
  }
}

std::string BaseTracker::Point(Register id) const {
  return fmt::format("JIT_BASE(j, {})", definitions_.RegisterText({id}));
}

std::vector<Place> BaseTracker::WithBases(StatementId id, const Place& slot) const {
  if (possible.may_be_unreached && jumps_indirectly_)
    text_.Refuse(spec_[id].span, "a slot in code that only an indirect jump may reach");
  const uint32_t anchor = spec_.slots[slot.shape.slot].anchor;
  const int section = SectionOf(anchor);
  std::vector<Place> places;
  const auto add = [&](const CValue& base, const std::string& condition) {
    Place& place = places.emplace_back(slot);
    place.base = base;
    place.condition = Both(slot.condition,
                           condition.empty() ? CValue() : CValue::Truth(condition, Binding::kAnd));
    place.number = {fmt::format("jit_from(j, {}, {}, {})", base.text, section, slot.number.text)};
  };
  const auto add_register = [&](Register reg, const std::string& more) {
    if (!possible.of[reg].sections.contains(section)) return;
    const std::string name = definitions_.RegisterText({reg});
    add({.text = name, .registers = {{reg}}},
        fmt::format("jit_points_into(j, {}, {}){}", name, section, more));
  };
  if (!slot.base.text.empty()) {
    add(slot.base, "");
    return places;
  }
  for (const BaseLine& line : spec_.base_lines) {
    if (spec_.AnchorBelow(line.slots_above) != anchor) continue;
    const bool is_at_entry =
        line.slots_above == 0 || spec_.slots[line.slots_above - 1].area == Slot::Area::kCaller;
    add_register(line.reg,
                 fmt::format(" && {}.offset == {}", Point(line.reg),
                             is_at_entry ? "0"
                                         : fmt::format("j->frame.{}.offset",
                                                       values_.NameOfSlot(line.slots_above - 1))));
  }
  for (const Register reg : kBasesByRank) {
    add_register(reg, "");
    if (possible.of[reg].is_sure && possible.of[reg].sections.contains(section)) break;
  }
  while (places.size() > 1 && places.back().base.text == places[places.size() - 2].base.text)
    places.pop_back();
  if (places.empty()) add({.text = definitions_.RegisterText({kRsp}), .registers = {{kRsp}}}, "");
  places.back().condition = slot.condition;
  return places;
}

// What the jumps to a label know is kept in a variable that is named after it.
std::string BaseTracker::DeclareLabel(int64_t label, Scope& scope) const {
  if (!spec_.hangs_on_entry) return "";
  const std::string name = scope.Declare("struct jit_bases *", scope.labels.at(label) + "_bases");
  scope.bases_at_labels[label] = name;
  return fmt::format("struct jit_bases {0}[1];\n{0}->is_reached = false;\n", name);
}

std::string BaseTracker::PlaceLabel(StatementId id, const Scope& scope) {
  if (!spec_.hangs_on_entry) return "";
  const int64_t label = spec_.exprs[spec_[id].a].number;
  const bool was_unreached = possible.may_be_unreached;
  possible.Join(heads_[id]);
  if (heads_[id].may_be_reached) {
    // The ways here may disagree, which only the emitter can tell.
    for (PossibleBases::Base& base : possible.of) base.is_sure = false;
    possible.may_be_unreached = was_unreached && heads_[id].may_be_unreached;
  }
  std::string statements =
      fmt::format("jit_meet(&j->bases, {});\n", scope.bases_at_labels.at(label));
  if (const auto kept = kept_labels_.find(label); kept != kept_labels_.end())
    statements += fmt::format("jit_meet(&j->bases, &j->kept_bases[{}]);\n", kept->second);
  return statements;
}

std::string BaseTracker::Enter() {
  if (!spec_.hangs_on_entry) return "";
  // A later `entry` does nothing, but the one before it may have been under an `if`.
  entries_seen_++ == 0 ? void(possible = PossibleBases::AtEntry())
                       : possible.Join(PossibleBases::AtEntry());
  return "jit_enter(j);\n";
}

std::string BaseTracker::Loop(StatementId id, const std::function<std::string()>& write) {
  possible.Join(heads_[id]);
  const PossibleBases before = possible;
  std::string statements = write();
  heads_[id].Join(possible);
  possible.Join(before);
  return statements;
}

std::string BaseTracker::FollowJump(StatementId id, const Place& label, const Scope& scope) {
  const int64_t number = label.shape.number;
  const StatementId target = placed_at_.at(number);
  heads_[target].Join(possible);
  std::string meeting =
      target < id ? fmt::format("jit_meet_again(j, &j->kept_bases[{}]);\n", kept_labels_.at(number))
                  : fmt::format("jit_meet({}, &j->bases);\n", scope.bases_at_labels.at(number));
  if (!spec_[id].action.is(isa::Operation::kCall)) return meeting;
  if (id < target && spec_[spec_[id].end].kind != Statement::Kind::kInstruction)
    text_.Refuse(
        spec_[id].span,
        "a call of a label that an `if` or a `for` follows, in a frame with an `entry` line");
  const auto move = [&](int bytes) {
    return fmt::format("{0} = jit_moved({0}, {1});\n", Point(kRsp), bytes);
  };
  return move(-8) + meeting + move(8);
}

// The rules are those of Bases::Step: it is run with a mark in every register and open number.
std::vector<BaseTracker::Effect> BaseTracker::EffectsOf(const Instruction& instruction,
                                                        const std::vector<Place>& operands) const {
  Instruction marked = instruction;
  const bool has_open_number =
      operands.size() > 1 && !operands[1].number.text.empty() && !operands[1].number.is_constant();
  if (has_open_number) marked.b.number = kMarker;
  Bases bases;
  for (uint32_t id = 0; id < kGeneralRegisters; ++id)
    bases.points[id] = {kFirstMarkedAnchor + id, 0};
  const Statement& statement = spec_[instruction.statement];
  bases.Step(spec_, marked,
             ConventionOfCall(spec_, statement.action.is(isa::Operation::kCall) ? statement.callee
                                                                                : CalleeId()));
  std::vector<Effect> effects;
  for (uint32_t id = 0; id < kGeneralRegisters; ++id) {
    const std::optional<FramePoint>& point = bases.points[id];
    if (point == FramePoint{kFirstMarkedAnchor + id, 0}) continue;
    Effect& effect = effects.emplace_back(Effect{GeneralRegister(static_cast<int>(id))});
    if (!point) continue;
    if (point->anchor == kNoIndex || point->anchor < kFirstMarkedAnchor) {
      effect.section = SectionOf(point->anchor);
    } else {
      effect.source = GeneralRegister(static_cast<int>(point->anchor - kFirstMarkedAnchor));
    }
    effect.bytes = NumberLiteral(point->offset);
    if (!has_open_number || std::abs(point->offset) != kMarker) continue;
    const CValue& number = operands[1].number;
    effect.bytes =
        point->offset > 0 ? number.text : "0 - (uint64_t)" + number.Bound(Binding::kUnary);
  }
  return effects;
}

std::string BaseTracker::Apply(const std::vector<Effect>& effects, PossibleBases& after) const {
  std::vector<std::pair<Register, std::string>> moves;
  std::string losses;
  for (const auto& [target, source, section, bytes] : effects) {
    after.of[target] = source != kNoRegister ? possible.of[source]
                       : section >= 0        ? PossibleBases::Base{{section}, true}
                                             : PossibleBases::Base();
    if (section >= 0) {
      moves.emplace_back(target, fmt::format("jit_point_at({}, {})", section, bytes));
    } else if (!after.of[target].sections.empty()) {
      moves.emplace_back(target, bytes == "0"
                                     ? Point(source)
                                     : fmt::format("jit_moved({}, {})", Point(source), bytes));
    } else if (!possible.of[target].sections.empty()) {
      losses += fmt::format("{} = jit_nowhere();\n", Point(target));
    }
  }
  if (moves.size() < 2)
    return (moves.empty() ? ""
                          : fmt::format("{} = {};\n", Point(moves[0].first), moves[0].second)) +
           losses;
  // An exchange.
  return fmt::format(
             "{{\n\tconst struct jit_point jit_held = {};\n\t{} = {};\n\t{} = jit_held;\n}}\n",
             moves[0].second, Point(moves[1].first), moves[1].second, Point(moves[0].first)) +
         losses;
}

std::string BaseTracker::Follow(StatementId id, const std::vector<Place>& operands,
                                const Scope& scope) {
  if (!spec_.hangs_on_entry) return "";
  const Statement& statement = spec_[id];
  const bool calls = statement.action.is(isa::Operation::kCall);
  const bool goes_to_label = !operands.empty() && operands[0].shape.kind == Kind::kLabel;
  std::string statements = goes_to_label ? FollowJump(id, operands[0], scope) : "";
  // A call of the next instruction only reads rip.
  const bool reads_rip =
      calls && goes_to_label && placed_at_.at(operands[0].shape.number) == statement.end;
  if (EndsPath(statement.action) || reads_rip ||
      (calls && statement.callee && spec_[statement.callee].aborts)) {
    possible = {.may_be_unreached = true};
    return statements + "j->bases.is_reached = false;\n";
  }
  if (!possible.may_be_reached) return statements;

  // The choices of registers, grouped by what they do.
  const std::vector<CValue> open = OpenRegisters(operands);
  std::map<std::string, std::vector<std::string>> choices;
  PossibleBases joined{.may_be_unreached = possible.may_be_unreached};
  for (Variant& variant : VariantsOf(spec_, id, operands)) {
    if (!variant.instruction) continue;
    if (statement.action.is(DirectiveKind::kBytes))
      variant.instruction->a = Value::Of(&spec_.names[spec_.exprs[statement.a].number]);
    PossibleBases after = possible;
    const std::string effects = Apply(EffectsOf(*variant.instruction, operands), after);
    joined.Join(after);
    std::vector<std::string> tests;
    for (size_t i = 0; i < open.size(); ++i)
      tests.push_back(
          Compared(open[i], "==", {definitions_.RegisterText(variant.registers[i])}).text);
    choices[effects].push_back(
        fmt::format(fmt::runtime(tests.size() > 1 ? "({})" : "{}"), fmt::join(tests, " && ")));
  }
  if (choices.empty()) return statements;
  possible = joined;
  const auto commonest =
      std::ranges::max_element(choices, {}, [](const auto& it) { return it.second.size(); });
  std::vector<Branch> branches;
  for (const auto& [effects, tests] : choices) {
    if (effects != commonest->first)
      branches.push_back({fmt::to_string(fmt::join(tests, " || ")), effects});
  }
  if (!commonest->first.empty()) branches.push_back({"", commonest->first});
  return statements + IfChain(branches);
}

}  // namespace trampc::emitter
