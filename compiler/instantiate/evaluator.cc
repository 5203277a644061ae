#include "compiler/instantiate/evaluator.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "compiler/instantiate/work_limit.h"

namespace trampc {
namespace {

// Of a long chain, the ends say most.
std::vector<Note> NotesOfUses(const Spec& spec, const std::vector<Span>& uses) {
  constexpr size_t kShownAtEachEnd = 4;
  std::vector<Note> notes;
  for (size_t i = 0; i < uses.size(); ++i) {
    if (i < kShownAtEachEnd || i + kShownAtEachEnd >= uses.size())
      notes.push_back({spec.Locate(uses[i]), "used here"});
  }
  return notes;
}

}  // namespace

SpecFault::SpecFault(const Spec& spec, Check failed, Span where, std::string message,
                     std::vector<Span> used_at)
    : InputError({std::string(CheckName(failed)), spec.Locate(where), std::move(message),
                  NotesOfUses(spec, used_at)}),
      check(failed),
      span(where),
      uses(std::move(used_at)) {}

Evaluator::Evaluator(const Spec& spec)
    : spec_(spec), placements_(spec.conventions.size()), placed_in_(spec.conventions.size()) {
  MakeNodes();
}

void Evaluator::Start(const Case& input) {
  // The steps of the last case, and at most one more for each term outside a loop.
  WorkLimit::Charge(steps_ + spec_.exprs.size());
  input_ = &input;
  ++epoch_;
  steps_ = chunk_ = chunk_used_ = 0;
  wanted_input_ = kNoIndex;
  span = nullptr;
}

void Evaluator::Fail(Check check, std::string message) const {
  if (statement != nullptr && span == &statement->span)
    throw SpecFault(spec_, check, *statement, std::move(message));
  throw SpecFault(spec_, check, span != nullptr ? *span : Span{}, std::move(message));
}

void Evaluator::FailOnEffort() const {
  Fail(Check::kEvaluation,
       fmt::format("one case takes more than {} steps to work out", limits::kEvaluationSteps));
}

Value* Evaluator::Allocate(size_t count) {
  Spend(count);
  for (;; ++chunk_, chunk_used_ = 0) {
    if (chunk_ == chunks_.size()) chunks_.emplace_back(std::max<size_t>(count, 1024));
    if (chunk_used_ + count <= chunks_[chunk_].size()) break;
  }
  return chunks_[chunk_].data() + std::exchange(chunk_used_, chunk_used_ + count);
}

Value Evaluator::Input(uint32_t index) {
  if (input_->inputs[index].kind != Kind::kNone) return input_->inputs[index];
  const Field& input = spec_.inputs[index];
  if (input.fallback == kNoExpr) {
    throw MissingInput(
        {"case",
         {},
         wanted_input_ == kNoIndex
             ? fmt::format("the input `{}` is missing", input.name)
             : fmt::format("the input `{}` is missing, and so is `{}`, from which it would follow",
                           spec_.inputs[wanted_input_].name, input.name)});
  }
  const uint32_t outer = std::exchange(wanted_input_, index);
  const Value value = Evaluate(input.fallback);
  wanted_input_ = outer;
  return InRange(input, value);
}

Value Evaluator::FieldOf(const Value& record, uint32_t type, uint32_t field) {
  if (record.items[field].kind != Kind::kNone) return record.items[field];
  const Field& declared = spec_.records[type].fields[field];
  const Binding outer = std::exchange(loops[0], {&record, 0});
  const Value value = Evaluate(declared.fallback);
  loops[0] = outer;
  return InRange(declared, value);
}

Value Evaluator::InRange(const Field& field, Value fallback) {
  if (fallback.kind == Kind::kInt &&
      (fallback.number < field.domain.low || fallback.number > field.domain.high)) {
    span = &field.span;
    Fail(Check::kEvaluation, fmt::format("the default of `{}` is {}, which is out of its range",
                                         field.name, fallback.number));
  }
  return fallback;
}

const Placement& Evaluator::placement(uint32_t convention) {
  Placement& placed = placements_[convention];
  if (placed_in_[convention] == epoch_ || spec_.signature.group.empty()) return placed;
  PlaceResult(Input(spec_.signature.result), placed, spec_.conventions[convention]);
  placed.variadic = Input(spec_.signature.variadic).number != 0;
  placed.words.clear();
  const Value arguments = Input(spec_.signature.args);
  for (const Value& argument : arguments.elements()) {
    if (placed.words.size() + argument.items[argument_field::kSize].number / 8 >
        limits::kArgumentWords) {
      Fail(Check::kEvaluation,
           fmt::format("the arguments take more than {} words", limits::kArgumentWords));
    }
    placed.end.Place(argument, placed.words);
  }
  placed_in_[convention] = epoch_;
  return placed;
}

Value Evaluator::WordList(const std::vector<WordPlace>& words, std::span<const Value> owners) {
  Value* const records = Allocate(words.size() * (1 + word_field::kCount));
  Value* fields = records + words.size();
  for (size_t i = 0; i < words.size(); ++i, fields += word_field::kCount) {
    const WordPlace& word = words[i];
    fields[word_field::kIndex] = Value::Int(static_cast<int64_t>(i));
    fields[word_field::kArgument] = owners[word.argument];
    fields[word_field::kPart] = Value::Int(word.part);
    fields[word_field::kInRegister] = Value::Bool(word.in_register);
    fields[word_field::kRegister] = Value::Of(SizedRegister{word.reg, word.width});
    fields[word_field::kLane] = Value::Int(word.lane);
    fields[word_field::kStack] = Value::Int(word.stack);
    fields[word_field::kByReference] = Value::Bool(word.by_reference);
    records[i] = Value::Of(Kind::kRecord, {fields, word_field::kCount});
  }
  return Value::Of(Kind::kList, {records, words.size()});
}

Value Evaluator::AbiValue(const Expr& expr) {
  const Placement& placed =
      expr.operands.empty() ? placement() : placement(Number(expr.operands[0]));
  const std::span<const Value> arguments = Input(spec_.signature.args).elements();
  switch (static_cast<AbiFact>(expr.number)) {
    case AbiFact::kWords: return WordList(placed.words, arguments);
    case AbiFact::kStackWords: return Value::Int(placed.end.stack_words);
    case AbiFact::kStackAlign: return Value::Int(placed.end.stack_align);
    case AbiFact::kResultInMemory: return Value::Bool(placed.result_in_memory);
    case AbiFact::kResultWords: {
      const Value result = Input(spec_.signature.result);
      return WordList(placed.result_words, {&result, 1});
    }
    case AbiFact::kPackedWords: break;
  }
  packed_words_.clear();
  ArgumentCursor cursor;
  for (const Value& argument : arguments) cursor.PlaceBySize(argument, packed_words_);
  return WordList(packed_words_, arguments);
}

void Evaluator::FailOnArithmetic(int64_t a, int64_t b) const {
  Fail(Check::kEvaluation,
       fmt::format("arithmetic on {} and {} overflows 64 bits or divides by zero", a, b));
}

int64_t Evaluator::Distance(const Expr& expr) {
  const Value high = Evaluate(expr.operands[0]);
  const Value low = Evaluate(expr.operands[1]);
  if (spec_.hangs_on_entry && spec_.slots[high.slot].anchor != spec_.slots[low.slot].anchor)
    Fail(Check::kEvaluation, "a dynamic slot lies between these, so their distance is not known");
  return Calculate(Op::kSubtract, high.number, low.number);
}

Value Evaluator::SetBits(const Expr& expr) {
  const BitField& field = spec_.bit_fields[expr.number];
  Value word = Evaluate(expr.operands[0]);
  const int64_t value = Number(expr.operands[1]);
  if (value < 0 || static_cast<uint64_t>(value) > field.mask() >> field.shift) {
    Fail(Check::kBitOverflow,
         fmt::format("{} does not fit in the {} bits of `{}`", value, field.width, field.name));
  }
  word.number |= static_cast<int64_t>(static_cast<uint64_t>(value) << field.shift);
  return word;
}

std::string PointAt(Value& memory, Segment segment, Value base, Value index, int64_t scale) {
  if (base.width < 4) return "an address takes a whole 64-bit register";
  if (index.kind != Kind::kNone) {
    if (scale != 1 && scale != 2 && scale != 4 && scale != 8)
      return fmt::format("a scale is 1, 2, 4 or 8, not {}", scale);
    if (index.reg == kRsp && scale == 1 && IsGeneral(base.reg)) std::swap(base, index);
    if (!IsGeneral(index.reg) || index.reg == kRsp || index.width != 8)
      return fmt::format("{} cannot be an index", RegisterName(index.sized_register()));
    if (base.reg == kRip) return "an address from rip has no index";
    memory.SetIndex(index.reg, scale);
  }
  memory.kind = Kind::kMemory;
  memory.reg = base.reg;
  memory.segment_number = static_cast<uint8_t>(segment);
  return {};
}

Value Evaluator::Memory(const Expr& expr) {
  const bool has_index = expr.operands.size() > 2;
  Value memory = Evaluate(expr.operands[1]);
  if (memory.kind == Kind::kLabel) memory.symbol = Value::kLabelSymbol;
  const Value base = Evaluate(expr.operands[0]);
  const Value index = has_index ? Evaluate(expr.operands[2]) : Value{};
  std::string obstacle = PointAt(memory, static_cast<Segment>(expr.number), base, index,
                                 has_index ? Number(expr.operands[3]) : 1);
  if (!obstacle.empty()) Fail(Check::kEvaluation, std::move(obstacle));
  return memory;
}

Value Evaluator::ApplyToList(const Expr& expr) {
  if (expr.op == Op::kList) {
    const std::span items(Allocate(expr.operands.size()), expr.operands.size());
    std::ranges::transform(expr.operands, items.begin(), [&](ExprId id) { return Evaluate(id); });
    return Value::Of(Kind::kList, items);
  }
  const Value a = Evaluate(expr.operands[0]);
  const Value b = expr.operands.size() > 1 ? Evaluate(expr.operands[1]) : Value{};
  if (expr.op == Op::kElement) {
    if (b.number < 0 || b.number >= a.size)
      Fail(Check::kEvaluation, fmt::format("a list of {} has no item {}", a.size, b.number));
    return a.items[b.number];
  }
  int64_t length = int64_t{a.size} + b.size;
  if (expr.op == Op::kRange) {
    length = std::clamp<int64_t>(Calculate(Op::kSubtract, b.number, a.number), -1,
                                 limits::kEvaluationSteps) +
             1;
  }
  const std::span items(Allocate(length), length);
  if (expr.op == Op::kRange) {
    for (int64_t i = 0; i < length; ++i) items[i] = Value::Int(a.number + i);
  } else if (expr.op == Op::kReverse) {
    std::ranges::reverse_copy(a.elements(), items.begin());
  } else {
    std::ranges::copy(b.elements(), std::ranges::copy(a.elements(), items.begin()).out);
  }
  return Value::Of(Kind::kList, items);
}

Value Evaluator::Displace(Value place, int64_t bytes) const {
  if (place.kind != Kind::kWord || place.symbol != 0) {
    place.number = Calculate(Op::kAdd, place.number, bytes);
    return place;
  }
  // A known word is unsigned.
  uint64_t moved = 0;
  if (__builtin_add_overflow(static_cast<uint64_t>(place.number), bytes, &moved))
    Fail(Check::kEvaluation, fmt::format("{:#x}{:+} does not fit in 64 bits",
                                         static_cast<uint64_t>(place.number), bytes));
  place.number = static_cast<int64_t>(moved);
  return place;
}

// The operations that are too rare to have a function of their own.
Value Evaluator::Apply(const Expr& expr) {
  const ExprId* const operands = expr.operands.data();
  switch (expr.op) {
    case Op::kInput: return Input(expr.number);
    case Op::kAbi: return AbiValue(expr);
    case Op::kPosition: return Value::Int(loops[expr.level].position);
    case Op::kEarlier:
      return Value::Of(Kind::kList, {loops[expr.level].list, loops[expr.level].position});
    case Op::kToWord:
    case Op::kRetag: return Value::Of(expr.type.kind, Number(operands[0]));
    case Op::kSetBits: return SetBits(expr);
    case Op::kFrameSize: return Value::Int(frame->size);
    case Op::kDistance: return Value::Int(Distance(expr));
    case Op::kQuote: return Evaluate(operands[0]);
    case Op::kVia: {
      const SizedRegister base = Evaluate(operands[0]).sized_register();
      if (!IsGeneral(base.id) || base.width != 8)
        Fail(Check::kEvaluation, "`via` takes a whole general register");
      Value slot = Evaluate(operands[1]);
      slot.reg = base.id;
      return slot;
    }
    case Op::kResize: {
      Value resized = Evaluate(operands[0]);
      Resize(resized, expr.number);
      return resized;
    }
    case Op::kAddressOf: {
      Value address = Evaluate(operands[0]);
      address.kind = Kind::kSlotAddress;
      return address;
    }
    case Op::kMemory: return Memory(expr);
    default: return ApplyToList(expr);
  }
}

}  // namespace trampc
