#include "compiler/check/prove/machine/term_machine.h"

#include "compiler/machine/vectors.h"

namespace trampc::prove {

TermMachine::TermMachine(TermEvaluator& evaluator, const ContractTerms& contract,
                         const CodeTerms& code, Alarms& alarms, Vocabulary& vocabulary,
                         Watcher* watcher)
    : evaluator_(evaluator),
      contract_(contract),
      code_(code),
      alarms_(alarms),
      watcher_(watcher),
      step_(vocabulary.step),
      words_(vocabulary.words),
      rules_(step_, words_, paths_,
             {[this](WordId word, uint8_t mask) { return CheckWritten(word, mask); },
              [this](std::optional<Check> check, Bool when) {
                check ? Raise(*check, when) : Doubt("what this instruction does", when);
              },
              [this](Number offset, int64_t modulus) { return Misalignment(offset, modulus); },
              [this](Number number, size_t most) {
                return solver_.FewValues(number, most, paths_.context);
              }}) {
  std::vector<WordId>& cells = paths_.entry.cells;
  cells.assign(cell::kFixed, words_.unwritten);
  for (auto id = kRax; id < kSt0; id = Register(id + 1)) {
    for (size_t lane = 0; lane < (IsGeneral(id) ? 1 : cell::kLanes); ++lane)
      cells[cell::Of(id, lane)] = words_.Leaf(machine::EntryWord(id, lane));
  }
  cells[kRsp] = words_.Of({SumTerms::kStack, 0});
  cells[cell::kFlags] = words_.Leaf(rules_.WordOf({}));
  cells[cell::kTested] = words_.opaque;
  cells[cell::kTestedRegister] = words_.Leaf(Word::Constant(kNoRegister));
  cells[cell::kControls] = words_.Leaf(machine::State::ControlsAtEntry());
  cells[cell::kX87Depth] = words_.zero;
  for (size_t i = 0; i < contract.shares.size(); ++i) paths_.AddCell(Named(Tag::kShared, i));
  for (const Statement& statement : spec_.code) {
    if (statement.action.is(ClaimKind::kOwes) || statement.action.is(ClaimKind::kGates))
      paths_.entry.Of(Duty::kForbidden, statement.callee.index) = true;
  }
}

void TermMachine::Run(const std::vector<Step>& steps, Bool waives_unwritten,
                      const Progress& progress) {
  progress_ = progress;
  waives_unwritten_ = waives_unwritten;
  Bool has_entry = false;
  for (const Step* step : code_.flat)
    has_entry |= step->is_there & step->statement->action.is(DirectiveKind::kEntry);
  paths_.now = paths_.entry;
  paths_.now.is_taken = paths_.now.is_possible = !has_entry;
  Follow(steps);
  span_ = spec_.code.back().span;
  Raise(Check::kPairing, true);
}

void TermMachine::Follow(const std::vector<Step>& steps) {
  for (const Step& step : steps) {
    if (step.is_choice()) {
      paths_.Split(
          step.condition, [&] { Follow(step.then); }, [&] { Follow(step.otherwise); });
    } else {
      Do(step);
    }
  }
}

void TermMachine::Do(const Step& step) {
  const Action action = step.statement->action;
  step_at_hand_ = &step;
  span_ = step.statement->span;
  if (progress_ && ++steps_done_ % 64 == 0)
    progress_("running the code on terms", steps_done_, code_.flat.size());
  for (const Term& operand : step.operands) {
    for (const Option& option : operand.options) {
      if (option.shape.kind == Kind::kWord ||
          (option.shape.kind == Kind::kMemory && action.is(isa::Operation::kAddress)))
        namings_[option.shape.symbol].push_back(&step);
    }
  }
  if (action.is(DirectiveKind::kLabel)) {
    if (auto arriving = waiting_.extract(step.label)) {
      const bool is_waived = May(waives_unwritten_ & arriving.mapped().is_possible);
      paths_.Meet(std::move(arriving.mapped()), paths_.now, is_waived);
    }
  } else if (action.is(DirectiveKind::kEntry)) {
    PathState arriving = paths_.entry;
    arriving.is_taken = arriving.is_possible = Without(step.is_there, has_entered_);
    has_entered_ |= step.is_there;
    paths_.Meet(std::move(arriving), paths_.now);
  } else if (action.is(ClaimKind::kSpoils)) {
    for (const Option& reg : step.operands[0].options) {
      for (size_t lane = 0; reg.shape.reg != kRsp && reg.shape.reg < kSt0 &&
                            lane < (IsGeneral(reg.shape.reg) ? 1 : cell::kLanes);
           ++lane) {
        WordId& word = paths_.At(cell::Of(reg.shape.reg, lane));
        word = words_.Choose(reg.when, words_.spoiled, word);
      }
    }
    paths_.At(cell::kTestedRegister) = paths_.entry.cells[cell::kTestedRegister];
  }
  for (const Variant& variant : step.variants) {
    if (paths_.now.is_taken.is_false()) return;
    paths_.When(step.variants.size() == 1 ? true : variant.when, [&] { Do(step, variant); });
  }
  if (step.may_write_flags.is_false()) return;
  paths_.When(step.may_write_flags, [&] { SpoilStatusFlags(); });
}

void TermMachine::Do(const Step& step, const Variant& variant) {
  span_ = step.statement->span;
  if (variant.row == nullptr) return Doubt("these bytes");
  const std::vector<OperandTerms>& operands = variant.operands;
  if (variant.row->has(isa::kPrivileged)) Doubt("an instruction that only the kernel may run");
  using enum isa::Operation;
  switch (variant.row->operation) {
    case kNothing: return;
    case kTrap:
      Raise(Check::kPairing, true);
      if (variant.row->name() != "int3") paths_.End();
      return;
    case kAddress: {
      WordId address = words_.opaque;
      for (const auto& [when, sum] : PointersOf(operands[1], Access::kLoad)) {
        address = words_.Choose(when, sum ? words_.Of(*sum) : words_.opaque, address);
        paths_.now[Duty::kVagueWord] |= when & !sum.has_value();
      }
      return Store(operands[0], address);
    }
    case kPush: return Push(Load(operands[0]), operands[0].place.width);
    case kPop: return Store(operands[0], Pop(operands[0].place.width));
    case kLeave:
      SetRsp(CheckWritten(Peek(kRbp), UINT8_MAX));
      return Store({machine::Place::Of(isa::Operand::Of(kRbp))}, Pop(8));
    case kJump:
      return step.statement->action.form == Form::kVia && !step.statement->callee
                 ? Return(0)
                 : Transfer(step, variant, false);
    case kJumpIf: return JumpIf(step, variant);
    case kCall: return Transfer(step, variant, true);
    case kReturn: return Return(operands.empty() ? 0 : operands[0].number);
    case kCopyString:
    case kFillString:
    case kSaveLegacy:
    case kSaveState:
    case kSaveChangedState:
    case kSaveCompactState:
    case kRestoreLegacy:
    case kRestoreState: return Doubt("an instruction that moves a whole area");
    // Every other rule works on its operands, on rax, rcx and rdx, and on the flags. A test runs
    // each row both ways.
    default: return ApplyRule(variant);
  }
}

// The rules get rsp, and numbers that vary, in a register that is borrowed for the purpose.
void TermMachine::ApplyRule(const Variant& variant) {
  const isa::Row& row = *variant.row;
  const auto writes = [&](size_t i) {
    return (i == 0 && row.writes_first()) || row.operation == isa::Operation::kExchange ||
           row.operation == isa::Operation::kExchangeAdd;
  };
  const auto is_used = [&](Register id) {
    return std::ranges::any_of(variant.operands, [&](const OperandTerms& it) {
      return it.place.reg == id || it.place.index == id;
    });
  };
  std::vector<Register> spare = {kR8, kR9, kR10, kR11, kR12, kR13};
  std::erase_if(spare, is_used);
  const std::array kept = {paths_.At(spare[0]), paths_.At(spare[1])};
  std::vector<machine::Place> places;
  const OperandTerms* stored = nullptr;
  bool sets_rsp = false;
  for (const OperandTerms& operand : variant.operands) {
    const size_t position = places.size();
    machine::Place& place = places.emplace_back(operand.place);
    if (place.is_memory()) {
      const bool is_loaded = position != 0 || row.first != isa::Use::kWrites;
      for (const auto& [when, sum] :
           row.has(isa::kAligned) ? PointersOf(operand, Access::kPeek) : std::vector<Pointer>()) {
        paths_.Under(when, [&, at = sum] {
          at && at->is_in_stack() ? CheckAlignment(Check::kTrap, at->number, place.width)
                                  : Doubt("how this memory is aligned");
        });
      }
      const std::vector<WordId> loaded =
          is_loaded ? ReadMemory(operand, Access::kLoad) : std::vector<WordId>();
      std::ranges::copy(loaded, &paths_.At(cell::kOperand));
      if (writes(position)) stored = &operand;
      place = machine::Place::Of(isa::Operand::At(kRsp, 0, place.width));
    } else if (place.is_register() && place.reg == kRsp) {
      sets_rsp |= writes(position);
      paths_.At(spare[0]) = Peek(kRsp);
      place.reg = spare[0];
    } else if (!place.is_register() && place.symbol == 0 && operand.number.constant()) {
      place.number = *operand.number.constant();
    } else if (!place.is_register()) {
      paths_.At(spare[1]) = Load(operand);
      place = machine::Place::Of(isa::Operand::Of(spare[1], place.width));
    }
  }
  if (row.operation == isa::Operation::kPopFlags) paths_.At(cell::kOperand) = Pop(8);
  // The rule may change a register that points at the memory.
  const std::vector<WordId> before(&paths_.At(0), &paths_.At(0) + kGeneralRegisters);
  rules_.Apply(row, places);
  const std::vector<WordId> memory(&paths_.At(cell::kOperand),
                                   &paths_.At(cell::kOperand) + cell::kLanes);
  std::fill_n(&paths_.At(cell::kOperand), cell::kLanes, words_.unwritten);
  if (row.operation == isa::Operation::kPushFlags) Push(memory[0], 8);
  if (stored != nullptr) {
    std::vector<WordId> after(&paths_.At(0), &paths_.At(kGeneralRegisters));
    std::ranges::copy(before, &paths_.At(0));
    WriteMemory(*stored, memory);
    std::ranges::copy(after, &paths_.At(0));
  }
  if (sets_rsp) {
    SetRsp(paths_.Get(spare[0]));
    paths_.At(cell::kTestedRegister) = paths_.entry.cells[cell::kTestedRegister];
  }
  paths_.At(spare[0]) = kept[0];
  paths_.At(spare[1]) = kept[1];
}

void TermMachine::SpoilStatusFlags(isa::FlagSet cleared) {
  for (const size_t index : {cell::kTested, cell::kTestedRegister})
    paths_.At(index) = paths_.entry.cells[index];
  paths_.At(cell::kFlags) = words_.Map(paths_.Get(cell::kFlags), [&](const Word& leaf) {
    machine::Flags flags = rules_.FlagsIn(leaf);
    flags.Spoil(isa::kStatusFlags, {});
    flags.Write(cleared, cleared);
    return words_.Leaf(rules_.WordOf(flags));
  });
}

WordId TermMachine::NamedAny(Tag tag, Number name) {
  constexpr Integer kFewNames = 32;
  const Integer most =
      name.count_of_values() <= kFewNames ? name.high() : solver_.Most(name, paths_.context);
  if (most > static_cast<Integer>(limits::kArgumentWords)) throw OutOfEffort();
  WordId word = Named(tag, std::max<Integer>(name.low(), 0));
  for (Integer value = std::max<Integer>(name.low(), 0) + 1; value <= most; ++value)
    word = words_.Choose(AtLeast(name, value), Named(tag, value), word);
  return word;
}

Bool TermMachine::Is(WordId word, const Word& wanted) {
  return words_.Test(
      word, [&](const Word& leaf) { return leaf == wanted; }, machine::BitOf(wanted.front().tag()));
}

}  // namespace trampc::prove
