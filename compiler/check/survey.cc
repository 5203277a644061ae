#include "compiler/check/survey.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "compiler/check/term_reader.h"

namespace trampc {
namespace {

constexpr uint8_t kSteers = GroupUse::kSeen | GroupUse::kSteersCode;

// `AMOUNT <= CONSTANT` has the form `not CONSTANT < AMOUNT`. Returns that `<`.
const Expr* AsCeiling(const Spec& spec, ExprId id) {
  if (spec.exprs[id].op != Op::kNot) return nullptr;
  const Expr& less = spec.exprs[spec.exprs[id].operands[0]];
  return less.op == Op::kLess && spec.exprs[less.operands[0]].op == Op::kConstant ? &less : nullptr;
}

bool AddLengths(const Spec& spec, ExprId id, std::vector<uint32_t>& lists) {
  const Expr& expr = spec.exprs[id];
  if (expr.op == Op::kAdd)
    return lists.size() < limits::kMembers && AddLengths(spec, expr.operands[0], lists) &&
           AddLengths(spec, expr.operands[1], lists);
  if (expr.op != Op::kCount || spec.exprs[expr.operands[0]].op != Op::kInput) return false;
  lists.push_back(spec.exprs[expr.operands[0]].number);
  return true;
}

class Surveyor {
 public:
  Surveyor(const Traits& traits, const std::vector<uint32_t>& choices, Evaluator& evaluator)
      : spec_(evaluator.spec()), traits_(traits), reader_(traits, choices, evaluator, survey_) {}

  Survey Run() && {
    std::vector<std::pair<ExprId, Span>> open_rules;
    for (const auto* rules : {&spec_.requirements, &spec_.assumptions}) {
      for (const Requirement& rule : *rules) {
        reader_.span = rule.span;
        if (!SplitRule(rule.condition, open_rules))
          return {.is_refused = true, .bounds = std::move(survey_.bounds)};
      }
    }
    // A scalar that only decides whether a case is accepted changes nothing in those that are.
    survey_.scalars.clear();
    reader_.has_read_result = false;
    for (const auto& [condition, span] : open_rules) {
      reader_.span = span;
      ReadRule(condition);
    }
    // Whatever the code does, the arguments must reach the body.
    if (!spec_.signature.group.empty()) reader_.UseOf(spec_.signature.args);
    ReadFrame();
    ReadSettings();
    ReadStatements(0, spec_.code.size(), {});
    for (const Waiver& waiver : spec_.waivers) ReadWaiver(waiver);
    survey_.steers_by_result = reader_.has_read_result;
    return std::move(survey_);
  }

 private:
  // False if the scalars alone break the rule. Otherwise adds the parts that are up to the lists.
  bool SplitRule(ExprId id, std::vector<std::pair<ExprId, Span>>& open) {
    if (const std::optional<bool> truth = reader_.Known(id)) return *truth;
    id = reader_.Live(id);
    const Expr& expr = spec_.exprs[id];
    if (expr.op == Op::kAnd)
      return SplitRule(expr.operands[0], open) && SplitRule(expr.operands[1], open);
    open.emplace_back(id, reader_.span);
    return true;
  }

  void ReadRule(ExprId id) {
    const uint8_t groups = traits_.exprs[id].groups;
    if (!std::has_single_bit(groups)) {
      survey_.mixed_requirements.push_back(id);
      return ReadSite({id}, kSteers);
    }
    GroupUse& group = survey_.groups[std::countr_zero(groups)];
    if (const std::optional<LengthLimit> limit = AsLengthLimit(spec_, id))
      return group.length_limits.push_back(*limit);
    if (const Field* sampled = traits_.exprs[id].sampled)
      reader_.Bound(fmt::format("only some values of `{}` were tried", sampled->name));
    reader_.ReadSums(id);
    group.requirements.push_back(id);
    const Expr* less = AsCeiling(spec_, id);
    for (auto& [list, use] : group.lists) {
      if (less != nullptr && use.sums.contains(less->operands[1]) &&
          IsNatural(spec_, less->operands[1]))
        use.ceilings.push_back(id);
    }
  }

  void ReadSite(const std::vector<ExprId>& values, uint8_t roles) {
    Site site;
    for (const ExprId value : values) {
      const Field* field = value != kNoExpr ? FieldOf(spec_, value) : nullptr;
      if (field != nullptr && field->domain.type.kind == Kind::kInt &&
          IsTooWideToTry(field->domain)) {
        reader_.Bound(fmt::format("only some values of `{}` were tried", field->name));
      }
      reader_.Read(value, site.dependence, roles);
    }
    survey_.sites.push_back(std::move(site));
  }

  void ReadFrame() {
    const bool has_fixed_slot =
        std::ranges::any_of(spec_.slots, [](const Slot& slot) { return slot.offset != kNoExpr; });
    for (const Slot& slot : spec_.slots) {
      reader_.span = slot.span;
      if (reader_.Known(slot.condition) == false) continue;
      // The size of the topmost slot moves nothing, unless another is placed by hand.
      const bool moves_others =
          &slot != spec_.slots.data() || slot.area != Slot::Area::kCaller || has_fixed_slot;
      const uint8_t roles = GroupUse::kSeen | (moves_others ? uint8_t{GroupUse::kShapesFrame} : 0) |
                            (slot.offset != kNoExpr ? kSteers : 0);
      ReadSite({slot.condition, slot.count, slot.offset, slot.pad_to, slot.pad_plus}, roles);
    }
  }

  void ReadSettings() {
    for (size_t i = 0; i < spec_.settings.size(); ++i) {
      reader_.span = spec_.settings[i].span;
      if (static_cast<Setting>(i) < Setting::kPatchSite) {
        reader_.ReadCosmetic(spec_.settings[i].value);
        continue;
      }
      ReadSite({spec_.settings[i].value}, kSteers);
      if (traits_.exprs[spec_.settings[i].value].groups != 0)
        survey_.sites.back().concerns_everything = true;
    }
  }

  void ReadWaiver(const Waiver& waiver) {
    reader_.span = waiver.span;
    const bool had_read_result = reader_.has_read_result;
    ReadSite({waiver.condition}, kSteers);
    // The plan chooses results with these waivers in view.
    if (waiver.checks == std::vector{Check::kResult} && traits_.exprs[waiver.condition].groups == 0)
      reader_.has_read_result = had_read_result;
  }

  void ReadCosmetic(uint32_t begin, uint32_t end) {
    for (uint32_t i = begin; i < end; i = spec_.code[i].end.index) {
      const Statement& statement = spec_.code[i];
      if (statement.is_early) continue;
      uint32_t first = i + 1;
      uint32_t last = statement.end.index;
      if (statement.kind == Statement::Kind::kIf) {
        if (const std::optional<bool> truth = reader_.KnownCosmetic(statement.a))
          (*truth ? last : first) = statement.otherwise.index;
      }
      for (const ExprId operand : statement.operands()) reader_.ReadCosmetic(operand);
      ReadCosmetic(first, last);
    }
  }

  // Adds what `read` finds to the site, and remembers whether the hooks were asked about last.
  size_t AddSite(uint32_t index, Site site, const auto& read) {
    Dependence own;
    read(own, site.is_claim && !site.dependence.on_element[kSignature] ? uint8_t{GroupUse::kSeen}
                                                                       : kSteers);
    for (const Group group : {kSignature, kHooks}) {
      site.dependence.on_element[group] |= own.on_element[group];
      site.dependence.observations[group].insert(own.observations[group].begin(),
                                                 own.observations[group].end());
    }
    site.hooks_come_first &= !(own.on(kHooks) && site.dependence.on(kSignature));
    site.statement = index;
    site.list = kNoIndex;
    survey_.sites.push_back(std::move(site));
    return survey_.sites.size() - 1;
  }

  // The machine computes with a number, where an address or a word would stay a symbol. One that is
  // only added to half a register is taken to be lost in it.
  void BoundWideNumbers(const Statement& statement) {
    const bool adds =
        statement.action.is(isa::Operation::kAdd) || statement.action.is(isa::Operation::kSubtract);
    if (adds && statement.action.row().writes_first() &&
        spec_.exprs[statement.a].op == Op::kConstant && spec_.exprs[statement.a].reg.width == 4)
      return;
    for (const ExprId operand : statement.operands()) {
      if (operand == kNoExpr || spec_.exprs[operand].type.kind != Kind::kInt) continue;
      const Expr& expr = spec_.exprs[operand];
      const uint32_t list = expr.op == Op::kVariable ? reader_.loops[expr.level].list : kNoIndex;
      const Field* field = list != kNoIndex ? &spec_.inputs[list] : FieldOf(spec_, operand);
      if (field != nullptr && field->span.line != 0 && IsTooWideToTry(field->domain))
        reader_.Bound(fmt::format("only some values of `{}` were tried", field->name));
    }
  }

  void ReadInstruction(uint32_t index, const Site& outer) {
    const Statement& statement = spec_.code[index];
    if (!outer.is_claim && (traits_.foreign || !traits_.is_preamble[index]))
      BoundWideNumbers(statement);
    AddSite(index, outer, [&](Dependence& own, uint8_t roles) {
      ExprId target = statement.a;
      // How far past its symbol a callee starts is taken on trust, and so is a return thunk.
      for (;
           statement.action.is(isa::Operation::kCall) && spec_.exprs[target].op == Op::kDisplace &&
           spec_.exprs[target].type.kind == Kind::kWord;
           target = spec_.exprs[target].operands[0]) {
        reader_.ReadCosmetic(spec_.exprs[target].operands[1]);
      }
      if (statement.action.form == Form::kVia) return reader_.ReadCosmetic(target);
      reader_.ReadOperand(target, !outer.is_claim || statement.action.is(ClaimKind::kWrites), own,
                          roles);
      // Slots are checked by name, and `sub rsp, frame_size` is what makes their names true.
      const bool opens_frame =
          statement.action.is(isa::Operation::kSubtract) && statement.action.row().writes_first() &&
          statement.action.row().flags.reads == 0 &&
          spec_.exprs[statement.b].op == Op::kFrameSize && spec_.exprs[target].is_register(kRsp);
      if (!opens_frame)
        reader_.ReadOperand(statement.b, !statement.action.is(isa::Operation::kAddress), own,
                            roles);
      reader_.ReadOperand(statement.c, true, own, roles);
    });
  }

  void ReadIf(uint32_t index, const Site& outer) {
    const Statement& statement = spec_.code[index];
    if (const std::optional<bool> truth = reader_.Known(statement.a)) {
      return ReadStatements(*truth ? index + 1 : statement.otherwise.index,
                            *truth ? statement.otherwise.index : statement.end.index, outer);
    }
    const Site site = survey_.sites[AddSite(index, outer, [&](Dependence& own, uint8_t roles) {
      reader_.Read(statement.a, own, roles);
    })];
    const Conjunction outer_guards = reader_.guards;
    for (const bool is_else : {false, true}) {
      reader_.SplitConjunction(statement.a, is_else, reader_.guards);
      ReadStatements(is_else ? statement.otherwise.index : index + 1,
                     is_else ? statement.end.index : statement.otherwise.index, site);
      reader_.guards = outer_guards;
    }
  }

  void ReadLoop(uint32_t index, const Site& outer) {
    const Statement& statement = spec_.code[index];
    if (reader_.IsKnownEmpty(statement.a)) return;
    ListSource source;
    const size_t at = AddSite(index, outer, [&](Dependence& own, uint8_t roles) {
      source = reader_.ReadList(statement.a, own, roles);
      if (source.list != kNoIndex) own.on_element[GroupOf(spec_, source.list)] = true;
    });
    if (source.list != kNoIndex) {
      reader_.UseOf(source.list).loop_filters.insert(source.filter);
      if (outer.dependence.on_element[GroupOf(spec_, source.list)])
        reader_.Bound("one loop over a list is inside another, so only some lists were tried");
    }
    const ListSource outer_source = std::exchange(reader_.loops[statement.level], source);
    const size_t reads_before = reader_.element_reads;
    ReadStatements(index + 1, statement.end.index, Site(survey_.sites[at]));
    reader_.loops[statement.level] = outer_source;
    Site& site = survey_.sites[at];
    site.list = source.list;
    site.is_packed = source.is_packed;
    site.tells_elements_apart = reader_.element_reads != reads_before;
    // Such a loop is run as it stands, so its number of turns must be part of the summary.
    if (source.list != kNoIndex && GroupOf(spec_, source.list) == kHooks &&
        !site.tells_elements_apart)
      reader_.UseOf(source.list).counters.insert({source.filter});
  }

  void ReadStatements(uint32_t begin, uint32_t end, const Site& outer) {
    for (uint32_t i = begin; i < end; i = spec_.code[i].end.index) {
      const Statement& statement = spec_.code[i];
      reader_.span = statement.span;
      if (traits_.is_cosmetic[i]) {
        ReadCosmetic(i, statement.end.index);
        if (!traits_.is_inert[i]) ReadStatements(i + 1, statement.otherwise.index, outer);
      } else if (statement.kind == Statement::Kind::kIf) {
        ReadIf(i, outer);
      } else if (statement.kind == Statement::Kind::kFor) {
        ReadLoop(i, outer);
      } else if (statement.kind == Statement::Kind::kClaims) {
        Site claims = outer;
        claims.is_claim = true;
        ReadStatements(i + 1, statement.end.index, claims);
      } else {
        ReadInstruction(i, outer);
      }
    }
  }

  const Spec& spec_;
  const Traits& traits_;
  Survey survey_;
  TermReader reader_;
};

}  // namespace

std::optional<LengthLimit> AsLengthLimit(const Spec& spec, ExprId rule) {
  const Expr* less = AsCeiling(spec, rule);
  LengthLimit limit;
  if (less == nullptr || !AddLengths(spec, less->operands[1], limit.lists)) return std::nullopt;
  limit.most = spec.exprs[less->operands[0]].number;
  return limit;
}

int64_t TryNumber(Evaluator& evaluator, ExprId id) {
  try {
    return evaluator.Number(id);
  } catch (const SpecFault&) {
    return INT64_MIN;
  }
}

Survey SurveySpec(const Traits& traits, const std::vector<uint32_t>& choices,
                  Evaluator& evaluator) {
  return Surveyor(traits, choices, evaluator).Run();
}

}  // namespace trampc
