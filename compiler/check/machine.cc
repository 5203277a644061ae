#include "compiler/check/machine.h"

#include <fmt/format.h>

#include <bit>
#include <set>
#include <utility>

#include "compiler/check/questions.h"
#include "compiler/instantiate/work_limit.h"

namespace trampc {
namespace {

using enum Word::Tag;
using isa::Operation;

constexpr size_t kGenerals = 16;
constexpr size_t kVectors = 16;
constexpr int64_t kMaxCells = 1 << 16;
constexpr size_t kMaxWordsCopied = 1 << 23;
constexpr uint64_t kHighHalf = 0xffffffff00000000;

Word LowHalf(Word word) {
  if (word.tag == kConstant)
    return {.tag = kConstant,
            .value = static_cast<uint32_t>(word.value),
            .unknown = word.unknown & ~kHighHalf};
  if (word.tag == kStackAddress) return {kOpaque};
  word.is_whole = word.tag <= kOpaque;
  return word;
}

Word WithHalf(const Word& old, Word half, bool is_high) {
  if (old.tag == kReported || half.tag == kReported) return {kReported};
  if (old.tag == kConstant && half.tag == kConstant) {
    const int shift = is_high ? 32 : 0;
    const uint64_t kept = is_high ? ~kHighHalf : kHighHalf;
    return {.tag = kConstant,
            .value = static_cast<int64_t>((old.value & kept) |
                                          static_cast<uint64_t>(LowHalf(half).value) << shift),
            .unknown = (old.unknown & kept) | LowHalf(half).unknown << shift};
  }
  Word low = LowHalf(is_high ? old : half);
  if (low.tag == kConstant) low.unknown |= kHighHalf;
  return low;
}

std::optional<uint64_t> Fold(Operation operation, uint64_t a, uint64_t b) {
  switch (operation) {
    case Operation::kAdd:
    case Operation::kIncrement: return a + b;
    case Operation::kSubtract:
    case Operation::kDecrement: return a - b;
    case Operation::kAnd: return a & b;
    case Operation::kOr: return a | b;
    case Operation::kXor: return a ^ b;
    case Operation::kShiftLeft: return a << (b & 63);
    case Operation::kShiftRight: return a >> (b & 63);
    default: return std::nullopt;
  }
}

bool FollowsOperand(const Expr& expr) {
  if (expr.op == Op::kMemory) return expr.operands.size() == 2;
  if (expr.op == Op::kResize) return expr.number >= 4;
  return expr.reg.width >= 4 && (expr.reg.id < kGenerals + kVectors || expr.reg.id == kSt0 ||
                                 expr.reg.id == kSt1 || expr.reg.id >= kRip);
}

bool FollowsCode(const Spec& spec) {
  std::set<ExprId> placed;
  bool flags_are_fresh = false;
  for (const Statement& statement : spec.code) {
    const Action action = statement.action;
    if (action.is(DirectiveKind::kLabel)) placed.insert(statement.a);
    const bool follows_flags =
        std::exchange(flags_are_fresh, action.is_machine() && action.row().flags.writes != 0);
    if (!action.is_machine()) continue;
    const Kind a = statement.a != kNoExpr ? spec.exprs[statement.a].type.kind : Kind::kNone;
    const bool tests_zero = action.is(Operation::kJumpIf) &&
                            action.row().flags.reads == isa::kZero && follows_flags &&
                            a == Kind::kLabel;
    if (placed.contains(statement.a) || (action.row().flags.reads != 0 && !tests_zero) ||
        (action.is(Operation::kCall) && a == Kind::kLabel) ||
        (action.is(Operation::kReturn) && a != Kind::kNone && action.form != Form::kVia))
      return false;
  }
  return true;
}

}  // namespace

Machine::Machine(const Spec& checked) : spec(checked), latest_tokens(checked.names.size()) {
  follows_all_ = FollowsCode(spec) && std::ranges::all_of(spec.exprs, FollowsOperand);
  for (const Statement& statement : spec.code) {
    const bool names_callee =
        statement.action.is(ClaimKind::kOwes) || statement.action.is(ClaimKind::kGates);
    if (names_callee) callees_that_wait_ |= uint64_t{1} << statement.callee.index;
  }
  for (const Expr& expr : spec.exprs) {
    uses_vectors_ |= expr.op == Op::kConstant && expr.type.kind == Kind::kRegister &&
                     (IsVector(expr.reg.id) || IsX87(expr.reg.id));
  }
}

Word& Machine::Lane(Register id, size_t lane) {
  if (IsGeneral(id)) return General(id);
  if (!keeps_vectors_ || id >= kRip) return scratch_ = {kReported};
  return state.words[first_lane_ + ((IsX87(id) ? kVectors : 0) + NumberOf(id)) * kLanes + lane];
}

Word* Machine::Cell(const Word& address, int64_t offset) {
  if (address.tag != kStackAddress) return nullptr;
  const int64_t index = (address.value + offset) >> 3;
  if (address.id != 0) {
    return index >= -rounded_cells_ && index < rounded_cells_
               ? &state.words[first_rounded_ + rounded_cells_ + index]
               : nullptr;
  }
  return index >= lowest_cell_ && index < lowest_cell_ + cells_
             ? &state.words[kGenerals + index - lowest_cell_]
             : nullptr;
}

Word Machine::AddressOf(const Value& place) {
  const bool is_slot = place.kind != Kind::kMemory;
  if (!is_slot && (place.segment() != Segment::kNone || !IsGeneral(place.reg))) {
    return place.reg == kRip && place.symbol != 0
               ? Word{.tag = kSymbol, .id = place.symbol, .value = place.number}
               : Word{kOpaque};
  }
  Word address = General(is_slot ? kRbp : place.reg);
  if (address.tag != kStackAddress || (!is_slot && place.symbol != 0))
    return {address.tag == kReported ? kReported : kOpaque};
  address.value += std::clamp<int64_t>(place.number, INT32_MIN, INT32_MAX);
  return address;
}

// The word behind a memory operand. Null if there is none to track, or after a fault.
Word* Machine::Resolve(const Value& place, int64_t offset, bool stores) {
  scratch_ = {kReported};
  if (place.kind == Kind::kSlot) {
    if (!CheckBounds(*this, place, offset + place.width, stores)) return nullptr;
  } else {
    Value named = place;
    if (IsGeneral(place.reg)) {
      const Word base = Load(Value::Of(SizedRegister{place.reg, 8}));
      if (base.tag == kSymbol && base.is_whole && place.symbol == 0) {
        named.reg = kNoRegister;
        named.symbol = base.id;
        named.number += base.value;
      }
    }
    for (size_t i = 0; i < caller.shares.size(); ++i) {
      if (SameScalar(caller.shares[i], place) || SameScalar(caller.shares[i], named))
        return Shared(i);
    }
  }
  const Word address = AddressOf(place);
  if (address.tag == kReported) return nullptr;
  if (place.kind == Kind::kMemory && address.tag != kStackAddress) return &(scratch_ = {kOpaque});

  const Word& rsp = General(kRsp);
  const bool is_below =
      address.id == rsp.id && rsp.tag == kStackAddress && address.value + offset < rsp.value;
  Word* cell = Cell(address, offset);
  if (address.tag != kStackAddress || is_below) {
    Fail(Check::kStackPointer, [&] {
      return Explanation{
          is_below ? fmt::format("{} lies below rsp here, where any interrupt may overwrite it",
                                 DescribeOperand(*this, place))
                   : fmt::format("{} is reached through rbp, which holds {}",
                                 DescribeOperand(*this, place), Describe(*this, General(kRbp)))};
    });
    return nullptr;
  }
  const bool is_the_callers = stores && address.id == 0 && address.value + offset >= 0;
  if (cell == nullptr || is_the_callers ||
      (address.value + offset) % std::min<int>(place.width, 8) != 0) {
    Fail(Check::kBounds, [&] {
      return Explanation{DescribeOperand(*this, place) +
                         " is not a word of this trampoline's stack"};
    });
    return nullptr;
  }
  // Above a rounded rsp, a store lands on one of several words, and it is not known which.
  for (int64_t slack = 0;
       stores && address.id != 0 && address.value + offset >= 0 && slack < address.id; slack += 8) {
    if (Word* hit =
            Cell({.tag = kStackAddress, .value = rounded_from_}, address.value + offset - slack))
      *hit = {.tag = kSpoiled, .id = current->statement.index};
  }
  return cell;
}

Word Machine::Peek(const Value& operand) {
  if (operand.kind == Kind::kRegister) return Lane(operand.reg, 0);
  const Word* cell = Cell(AddressOf(operand));
  return cell != nullptr ? *cell : Word{kOpaque};
}

Word Machine::Load(const Value& operand, int64_t offset) {
  if (operand.is_immediate()) {
    return operand.symbol == 0
               ? Word::Constant(operand.number)
               : Word{.tag = kSymbol, .id = operand.symbol, .value = operand.number};
  }
  if (operand.kind == Kind::kSlotAddress) return AddressOf(operand);
  const Word* source = operand.kind == Kind::kRegister ? &Lane(operand.reg, offset / 8)
                                                       : Resolve(operand, offset, false);
  if (source == nullptr) return {kReported};
  // Only the first word of a wide move must mean something.
  const Word word =
      source->is_undefined() && offset == 0 ? CheckDefined(*this, operand, *source) : *source;
  if (operand.width != 4) return word;
  return operand.is_memory() && operand.number % 8 != 0 && source == Cell(AddressOf(operand))
             ? Join(word, {kOpaque})
             : LowHalf(word);
}

void Machine::Store(const Value& operand, Word word, int64_t offset) {
  if (operand.kind == Kind::kRegister) {
    Lane(operand.reg, offset / 8) = operand.width == 4 ? LowHalf(word) : word;
  } else if (Word* cell = Resolve(operand, offset, true)) {
    const bool is_high =
        AddressOf(operand).tag == kStackAddress && AddressOf(operand).value % 8 != 0;
    *cell = operand.width == 4 ? WithHalf(*cell, word, is_high) : word;
  }
}

int64_t Machine::AlignmentOf(const Word& address) const {
  if (address.tag != kStackAddress && (address.tag != kOpaque || address.id == 0)) return 1;
  const uint64_t bits = address.id != 0
                            ? address.id | address.value
                            : placement->end.stack_align | (address.value - caller.return_bytes());
  return int64_t{1} << std::countr_zero(bits);
}

void Machine::Forget(Word::Tag tag) {
  for (Word& word : state.words) {
    if (word.tag == tag) word = {.tag = Word::Tag::kOpaque, .is_certain = word.is_certain};
  }
}

void Machine::Spoil(uint32_t registers) {
  if (!keeps_vectors_) registers &= (1U << kGenerals) - 1;
  for (; registers != 0; registers &= registers - 1) {
    const auto id = static_cast<Register>(std::countr_zero(registers));
    std::fill_n(&Lane(id, 0), IsGeneral(id) ? 1 : kLanes,
                Word{.tag = kSpoiled, .id = current->statement.index});
  }
}

void Machine::MoveStack(int64_t bytes) { General(kRsp).value += bytes; }

Word Machine::Pop() {
  Value top{.kind = Kind::kMemory, .reg = kRsp};
  const Word word = Load(top);
  MoveStack(8);
  return word;
}

void Machine::MoveVector() {
  const bool loads = current->a.kind == Kind::kRegister;
  const Value& vector = loads ? current->a : current->b;
  for (int64_t offset = 0; offset < vector.width; offset += 8)
    Store(current->a, Load(current->b, offset), offset);
  // movq clears the rest of the xmm register, and the AVX moves the rest of the whole register.
  const size_t cleared_up_to = vector.width <= 16 ? 2 : kLanes;
  for (size_t lane = vector.width / 8; loads && lane < cleared_up_to; ++lane)
    Lane(vector.reg, lane) = Word::Constant(0);
}

void Machine::MoveX87() {
  const bool pushes = current->action.is(isa::Operation::kLoadX87);
  for (const int64_t lane : {0, 1}) {
    if (pushes) {
      Lane(kSt1, lane) = std::exchange(Lane(kSt0, lane), Load(current->a, 8 * lane));
    } else {
      Store(current->a, Load(Value::Of(SizedRegister{kSt0, kX87Width}), 8 * lane), 8 * lane);
      Lane(kSt0, lane) = std::exchange(Lane(kSt1, lane), {});
    }
  }
  state.x87_depth = pushes ? state.x87_depth + 1 : std::max(state.x87_depth - 1, 0);
}

Word Machine::Round(const Word& address, uint32_t alignment) {
  if (address.tag != kStackAddress || (address.id != 0 && address.value != 0))
    return {.tag = kOpaque, .id = alignment};
  if (address.id >= alignment) return address;
  if (address.id == 0) rounded_from_ = address.value;
  // There is one rounded rsp at a time, so what was known about an earlier one is lost.
  for (Word& word : state.words) {
    if (word.tag == kStackAddress && word.id != 0) word = {kOpaque};
  }
  std::fill_n(state.words.begin() + static_cast<ptrdiff_t>(first_rounded_), 2 * rounded_cells_,
              Word{});
  return {.tag = kStackAddress, .id = alignment};
}

void Machine::Combine() {
  tested_register_ = kNoRegister;
  const Operation operation = current->action.row().operation;
  const bool stores = current->action.row().writes_first();
  Value target = current->a;
  if (current->b.kind == Kind::kRegister) target.width = current->b.width;
  const bool is_itself = target.kind == Kind::kRegister && current->b.kind == Kind::kRegister &&
                         target.reg == current->b.reg;
  if (is_itself && stores && (operation == Operation::kXor || operation == Operation::kSubtract))
    return Store(target, tested_ = Word::Constant(0));

  const Word a = Load(target);
  const Word b = current->b.kind == Kind::kNone ? Word::Constant(1) : Load(current->b);
  Word result{a.tag == kReported || b.tag == kReported ? kReported : kOpaque};
  if (!stores && (operation == Operation::kAnd ? is_itself : b.is_zero())) {
    result = a;
    if (target.kind == Kind::kRegister && target.width == 8) tested_register_ = target.reg;
  } else if (const auto folded = Fold(operation, a.value, b.value); folded && b.is_known()) {
    if (a.is_known()) result = Word::Constant(static_cast<int64_t>(*folded));
    if (a.tag == kStackAddress && stores &&
        (operation == Operation::kAdd || operation == Operation::kSubtract) &&
        std::in_range<int32_t>(b.value)) {
      result = {.tag = kStackAddress, .id = a.id, .value = static_cast<int64_t>(*folded)};
    }
    const uint64_t alignment = -static_cast<uint64_t>(b.value);
    const bool is_of_stack = a.tag == kStackAddress || (a.tag == kOpaque && target.reg == kRsp);
    if (is_of_stack && stores && operation == Operation::kAnd && std::has_single_bit(alignment) &&
        alignment <= 4096)
      result = Round(a, alignment);
  }
  tested_ = target.width == 4 ? LowHalf(result) : result;
  if (stores) Store(target, result);
}

// What a path learns from the outcome of the last test.
void Machine::Refine(State& path, bool is_zero) const {
  if (tested_.is_known() && tested_.is_zero() != is_zero) path.is_reachable = false;
  if (!tested_.is_whole) return;
  if (tested_.tag == kOpaque && is_zero && tested_register_ != kNoRegister)
    path.words[tested_register_] = Word::Constant(0);
  if (tested_.tag == kOverride && is_zero) path.is_reachable = false;
  if (tested_.tag == kToken && tested_.value == gate_token)
    (is_zero ? path.owed : path.forbidden) &= ~gated;
  if (tested_.tag != kVerdict) return;
  for (Word& word : path.words) {
    if (word.tag == kVerdict && word.is_whole && word.is_certain)
      word = is_zero ? Word::Constant(0) : Word{kOverride};
  }
  path.has_untested_verdict = false;
  if (!is_zero && path.progress == State::kBeforeBody) path.progress = State::kOverridden;
}

// Paths may meet with rsp in different places, and all that is left of it is then its alignment.
void Machine::Merge(State& into, const State& path) const {
  if (!into.is_reachable || !path.is_reachable || into.words[kRsp] == path.words[kRsp]) {
    into.Absorb(path);
    return;
  }
  const int64_t alignment = std::min(AlignmentOf(into.words[kRsp]), AlignmentOf(path.words[kRsp]));
  into.Absorb(path);
  if (into.words[kRsp].tag == kOpaque)
    into.words[kRsp] = {.tag = kOpaque, .id = static_cast<uint32_t>(alignment)};
}

void Machine::Branch() {
  State& target = at_label_[current->a.number];
  if (current->action.is(isa::Operation::kJump)) {
    Merge(target, state);
    state.is_reachable = false;
    return;
  }
  State& taken = target.is_reachable ? at_label_.back() : target;
  taken = state;
  Refine(taken, !current->action.row().condition.is_negated);
  if (&taken != &target) Merge(target, taken);
  Refine(state, current->action.row().condition.is_negated);
}

void Machine::Step() {
  const Value& a = current->a;
  const Value& b = current->b;
  if (current->action.is(ClaimKind::kSpoils))
    return Spoil(a.reg < kGenerals + kVectors ? 1U << a.reg : 0);
  if (current->action.is_claim()) return CheckClaim(*this);
  if (!current->action.is_machine()) return;
  switch (current->action.row().operation) {
    case Operation::kMove:
      if ((a.kind == Kind::kRegister && IsVector(a.reg)) ||
          (b.kind == Kind::kRegister && IsVector(b.reg)))
        return MoveVector();
      if (a.width != b.width && !b.is_immediate()) {
        Value narrow_a = a;
        Value narrow_b = b;
        narrow_a.width = narrow_b.width = 4;
        return Store(narrow_a, Load(narrow_b));
      }
      return Store(a, Load(b));
    case Operation::kAddress: return Store(a, AddressOf(b));
    case Operation::kPush: {
      const Word word = Load(a);
      MoveStack(-8);
      return Store({.kind = Kind::kMemory, .reg = kRsp}, word);
    }
    case Operation::kPop: return Store(a, Pop());
    case Operation::kLeave:
      General(kRsp) = General(kRbp);
      General(kRbp) = Pop();
      return;
    case Operation::kJumpIf: return Branch();
    case Operation::kJump:
      if (a.kind == Kind::kLabel) return Branch();
      Load(a);
      return EnterBody(*this);
    case Operation::kCall: return Call(*this, Load(a));
    case Operation::kReturn: return Return(*this, Pop());
    case Operation::kLoadX87:
    case Operation::kStoreX87: return MoveX87();
    case Operation::kTrap:
      state.is_reachable = false;
      return Fail(Check::kPairing, [] {
        return Explanation{"this trap is reached, so the trampoline never returns"};
      });
    case Operation::kNothing: return;
    case Operation::kAdd:
    case Operation::kSubtract:
    case Operation::kAnd:
    case Operation::kOr:
    case Operation::kXor:
    case Operation::kShiftLeft:
    case Operation::kShiftRight:
    case Operation::kShiftRightSigned:
    case Operation::kIncrement:
    case Operation::kDecrement: return Combine();
    default: throw std::length_error(fmt::format("`{}`", current->action.row().name()));
  }
}

void Machine::Widen(const Widening& widening, LoopStates& loops) {
  if (current->action.is(MarkKind::kBegin)) return Spoil(widening.spoil_at_begin);
  const bool is_end = current->action.is(MarkKind::kEnd);
  Spoil(is_end ? widening.spoil_at_end : widening.spoil_between);
  const bool follows_a_turn =
      !current[-1].action.is(MarkKind::kBegin) || current[-1].statement != current->statement;
  if (!widening.joins_turns || (is_end && !follows_a_turn)) return;
  auto& [at_top, at_end] = loops.by_statement[current->statement.index];
  // The cases of one batch have one frame, unless the plan has already said that it is bounded.
  if (at_top.is_reachable && at_top.words.size() != state.words.size()) return;
  loops.changed |= at_top.Absorb(state);
  if (follows_a_turn) loops.changed |= at_end.Absorb(state);
  state = is_end ? at_end : at_top;
}

void Machine::Begin(Instantiator& instantiator) {
  if (!follows_all_) throw std::length_error("some of these instructions or operands");
  placement = &instantiator.evaluator().placement();
  const auto is_vector = [](const WordPlace& word) {
    return word.in_register && !IsGeneral(word.reg);
  };
  keeps_vectors_ = uses_vectors_ || placement->variadic || placement->end.vector > 0 ||
                   std::ranges::any_of(placement->result_words, is_vector);
  int64_t pushes = 0;
  size_t transfers = 0;  // Each of them reads or copies the whole state.
  bool rounds = false;
  for (const Instruction& instruction : instance->code) {
    pushes += instruction.action.is(isa::Operation::kPush) ? 1 : 0;
    transfers +=
        instruction.a.kind == Kind::kLabel || instruction.action.is(isa::Operation::kCall) ? 1 : 0;
    if (instruction.a.kind != Kind::kRegister || instruction.a.reg != kRsp ||
        !instruction.action.is_machine() || !instruction.action.row().writes_first())
      continue;
    rounds |= instruction.action.is(isa::Operation::kAnd);
    if (instruction.action.is(isa::Operation::kSubtract) && instruction.b.is_constant())
      pushes += std::clamp<int64_t>(instruction.b.number / 8, 0, kMaxCells);
  }
  if (pushes > kMaxCells)
    throw std::length_error(fmt::format("stacks of more than {} words", kMaxCells));
  caller_stack_words = placement->end.stack_words;
  for (size_t i = 0; placement->variadic && i < spec.slots.size(); ++i) {
    const int64_t words = (instance->frame.slots[i].end() - 8 - caller.return_bytes()) / 8;
    caller_stack_words = std::clamp(words, caller_stack_words, kMaxCells);
  }
  lowest_cell_ = -pushes - 1;
  cells_ = -lowest_cell_ + caller.return_bytes() / 8 + caller_stack_words + 2;
  rounded_cells_ = rounds ? cells_ : 0;
  first_rounded_ = kGenerals + cells_;
  first_shared_ = first_rounded_ + 2 * rounded_cells_;
  first_lane_ = first_shared_ + caller.shares.size();

  const size_t words = first_lane_ + (keeps_vectors_ ? (kVectors + 2) * kLanes : 0);
  if (transfers * words > kMaxWordsCopied) {
    throw std::length_error(
        fmt::format("code whose jumps, labels and calls, times the words of its stack, pass {}",
                    kMaxWordsCopied));
  }
  WorkLimit::Charge(instance->code.size() + (transfers + 1) * words / 8);
  state.words.assign(words, {});
  state = {.is_reachable = true, .forbidden = callees_that_wait_, .words = std::move(state.words)};
  for (uint32_t id = 0; id < (keeps_vectors_ ? kGenerals + kVectors : kGenerals); ++id) {
    for (int64_t lane = 0; lane < (id < kXmm0 ? 1 : int64_t{kLanes}); ++lane)
      Lane(Register(id), lane) = {.tag = kEntry, .id = id, .value = lane};
  }
  General(kRsp) = {kStackAddress};
  for (int64_t offset = 0; Word* cell = Cell(General(kRsp), offset); offset += 8) {
    const int64_t word = (offset - caller.return_bytes()) / 8;
    *cell = word < 0 ? Word{.tag = kReturnAddress, .id = word == -1 ? 0U : 1U}
                     : Word{.tag = kCallerStack, .value = word};
  }
  for (uint32_t i = 0; i < caller.shares.size(); ++i) *Shared(i) = {.tag = kShared, .id = i};

  if (at_label_.size() <= instance->labels) at_label_.resize(instance->labels + 1);
  for (uint32_t label = 0; label < instance->labels; ++label) at_label_[label].is_reachable = false;
  effects.clear();
  writes.clear();
  owned_addresses.clear();
  called_symbols.clear();
  std::ranges::fill(latest_tokens, -1);
}

void Machine::Run(Instantiator& instantiator, std::span<const Widening> widenings,
                  LoopStates& loops, Faults& faults) {
  instance = &instantiator.instance();
  faults_ = &faults;
  Begin(instantiator);
  const std::vector<Instruction>& code = instance->code;
  const auto entry =
      std::ranges::find(code, Action::Of(DirectiveKind::kEntry), &Instruction::action);
  for (const Instruction& instruction :
       std::span(entry != code.end() ? entry : code.begin(), code.end())) {
    current = &instruction;
    if (instruction.action.is(DirectiveKind::kLabel)) {
      Merge(state, at_label_[instruction.a.number]);
    } else if (instruction.action.is_mark()) {
      if (!widenings.empty()) Widen(widenings[instruction.statement.index], loops);
    } else if (state.is_reachable) {
      Step();
    }
  }
  if (state.is_reachable) {
    faults.Add(Check::kPairing, spec.code.back().span,
               [] { return Explanation{"the code runs past its end, with no return"}; });
  }
  CheckHooksAreCalled(*this, faults);
}

}  // namespace trampc
