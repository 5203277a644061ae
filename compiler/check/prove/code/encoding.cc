#include "compiler/check/prove/code/encoding.h"

#include <set>

#include "backend_x86/encoder.h"
#include "backend_x86/fit.h"
#include "backend_x86/lower.h"
#include "backend_x86/program.h"
#include "compiler/check/prove/terms/division.h"

namespace trampc::prove {
namespace {

constexpr uint8_t kEvexPrefix = 0x62;
constexpr int kShortJumpBytes = 2;

struct Encoded {
  std::optional<Check> fault;
  size_t size = 0;
  bool has_scaled_displacement = false;  // EVEX: a short one may stand for a multiple of the width.
  Instruction real;
  Fit fit;
};

// Alone, with no origin: that an address is in reach is for the linker to check.
Encoded EncodeAlone(const Spec& spec, const Instruction& instruction, const Encoding& encoding) {
  thread_local Encoder encoder;
  Instance instance{.spec = &spec, .encoding = encoding, .code = {instruction}, .labels = 1};
  instance.encoding.max_size = limits::kCodeBytes;
  if (instruction.a.kind == Kind::kLabel)
    instance.code.push_back(
        {Action::Of(DirectiveKind::kLabel), instruction.statement, instruction.a});
  try {
    encoder.Encode(instance);
  } catch (const SpecFault& fault) {
    return {fault.check};
  }
  const std::vector<uint8_t>& bytes = encoder.code().bytes;
  const Instruction real = Lower(instance, instruction).value_or(instruction);
  const bool is_evex = std::ranges::count(std::span(bytes).first(std::min<size_t>(bytes.size(), 2)),
                                          kEvexPrefix) > 0 &&
                       real.action.row().has(isa::kHighVectors);
  return {{}, bytes.size(), is_evex, real, FindFit(real)};
}

using Band = std::pair<int64_t, int64_t>;

std::vector<Band> BandsOf(Number number) {
  std::vector<Band> bands;
  for (size_t i = 0; i < kBands.size(); ++i) {
    const Integer low = std::max<Integer>(kBands[i], number.low());
    const Integer high =
        std::min<Integer>(i + 1 < kBands.size() ? kBands[i + 1] - 1 : INT64_MAX, number.high());
    if (low <= high) bands.emplace_back(low, high);
  }
  return bands;
}

// What the encoder makes of one choice of registers, for each displacement and each immediate.
class BandTable {
 public:
  BandTable(const Spec& spec, Instruction instruction,
            const std::array<Option, kMostOperands>& options, const Encoding& encoding) {
    const std::array<Value*, kMostOperands> values = {&instruction.a, &instruction.b,
                                                      &instruction.c};
    int64_t unused = 0;
    std::array<int64_t*, 2> fields = {&unused, &unused};
    for (size_t i = 0; i < kMostOperands; ++i) {
      *values[i] = options[i].shape;
      if (values[i]->is_register() || values[i]->kind == Kind::kNone) continue;
      numbers_[values[i]->is_immediate()] = options[i].number;
      fields[values[i]->is_immediate()] = &values[i]->number;
    }
    bands_ = {BandsOf(numbers_[0]), BandsOf(numbers_[1])};
    const auto encode = [&](int64_t displacement, int64_t immediate) {
      *fields[0] = displacement;
      *fields[1] = immediate;
      return EncodeAlone(spec, instruction, encoding);
    };
    for (const Band& first : bands_[0]) {
      for (const Band& second : bands_[1]) {
        Encoded& low = cells.emplace_back(encode(first.first, second.first));
        low.has_scaled_displacement &= first.first != first.second;
        if (first.first == first.second && second.first == second.second) continue;
        const Encoded high = encode(first.second, second.second);
        is_even &=
            low.fault == high.fault && (low.size == high.size || low.has_scaled_displacement);
      }
    }
  }

  // `answer` of the cell that the numbers pick. Only where neighbours differ are they compared.
  template <typename Answer>
  auto Pick(const Answer& answer) const {
    const auto along = [&](size_t axis, const auto& at) {
      auto picked = at(0);
      auto last = picked;
      for (size_t i = 1; i < bands_[axis].size(); ++i) {
        const auto next = at(i);
        if (next != last)
          picked = If(AtLeast(numbers_[axis], bands_[axis][i].first), last = next, picked);
      }
      return picked;
    };
    return along(0, [&](size_t row) {
      return along(1,
                   [&](size_t column) { return answer(cells[row * bands_[1].size() + column]); });
    });
  }

  std::vector<Encoded> cells;
  bool is_even = true;  // Within each band.

 private:
  std::array<Number, 2> numbers_;
  std::array<std::vector<Band>, 2> bands_;
};

Variant VariantOf(const Encoded& encoded, const std::array<Option, kMostOperands>& options) {
  Variant variant{.row = &encoded.real.action.row()};
  for (size_t i = 0; i < encoded.fit.list->count; ++i) {
    machine::Place& place =
        variant.operands.emplace_back(OperandOf(encoded.real.operand(i), options[i].number)).place;
    if (encoded.fit.WidthOf(i) != 0) place.width = encoded.fit.WidthOf(i);
    if (encoded.fit.list->patterns[i].classes == operand_class::kTarget)
      place.kind = isa::Operand::Kind::kTarget;
  }
  return variant;
}

// Instructions that do not depend on where they lie. For any others there is one with no row.
std::vector<Variant> DecodeAll(std::string_view text) {
  std::vector<Variant> variants;
  for (std::span bytes(reinterpret_cast<const uint8_t*>(text.data()), text.size());
       !bytes.empty();) {
    const isa::Decoded& decoded = isa::Decode(bytes);
    if (decoded.length == 0) return {{true}};
    Variant& variant = variants.emplace_back(Variant{true, decoded.row});
    for (const isa::Operand& operand : std::span(decoded.operands).first(decoded.count)) {
      if (operand.kind == isa::Operand::Kind::kTarget || operand.reg == kRip ||
          operand.is_short_address)
        return {{true}};
      variant.operands.push_back({machine::Place::Of(operand), operand.number});
    }
    bytes = bytes.subspan(decoded.length);
  }
  return variants;
}

bool DoesNothing(const std::string& bytes) {
  return std::ranges::all_of(DecodeAll(bytes), [](const Variant& variant) {
    return variant.row != nullptr && variant.row->operation == isa::Operation::kNothing;
  });
}

}  // namespace

OperandTerms OperandOf(const Value& shape, Number number) {
  if (!shape.is_immediate()) return {PlaceOf(shape), number};
  return {{{.kind = isa::Operand::Kind::kNumber}, shape.symbol}, number};
}

CodeTerms::CodeTerms(TermEvaluator& evaluator, std::vector<Step>& steps, Alarms& alarms)
    : spec_(evaluator.spec), unknowns_(evaluator.unknowns), alarms_(alarms) {
  const auto setting = [&](Setting key) {
    Term value;
    const SettingValue& declared = spec_.setting(key);
    if (declared.value != kNoExpr)
      alarms.Watch(evaluator, declared.span, true,
                   [&] { value = evaluator.Evaluate(declared.value); });
    return value;
  };
  encoding = {setting(Setting::kOrigin), setting(Setting::kZeroWithXor).truth(),
              setting(Setting::kSignExtend).truth(), setting(Setting::kMaxSize).number(),
              setting(Setting::kMaxDistance).number()};
  Flatten(steps, flat);
  for (size_t i = 0; i < flat.size(); ++i) {
    if (flat[i]->statement->action.is(DirectiveKind::kLabel)) labels_[flat[i]->label] = i;
  }
  for (size_t i = 0; i < flat.size(); ++i) {
    Step& step = *flat[i];
    sizes_.push_back(!step.statement->action.is_machine() ? EncodeDirective(step)
                     : step.label != kNoIndex             ? EncodeJump(i)
                                                          : EncodeInstruction(step));
  }
  for (size_t i = 0; i < flat.size(); ++i) {
    const Statement& statement = *flat[i]->statement;
    if (statement.action.form != Form::kShort || flat[i]->label == kNoIndex) continue;
    alarms.Stop(statement.span, Check::kJumpRange,
                flat[i]->is_there & IsFartherThan(INT8_MAX, i + 1, labels_[flat[i]->label], false));
  }
  const SettingValue& limit = spec_.setting(Setting::kMaxSize);
  alarms.Stop(limit.span, Check::kCodeSize,
              IsLongerThan(limit.error.empty() ? encoding.max_size : limits::kCodeBytes));
}

CodeTerms::Size CodeTerms::EncodeDirective(Step& step) {
  const Statement& statement = *step.statement;
  const Number amount = step.operands[0].number();
  if (statement.action.is(DirectiveKind::kBytes)) {
    const std::string& bytes = spec_.names[spec_.exprs[statement.a].number];
    step.variants = DecodeAll(bytes);
    return {bytes.size(), [&] { return Number(bytes.size()); }};
  }
  if (!statement.action.is_padding()) return {0, [] { return Number(); }};
  if (!std::ranges::all_of(spec_.nops, DoesNothing)) step.variants = {{true}};
  const bool aligns = statement.action.is(DirectiveKind::kAlign);
  alarms_.Stop(statement.span, Check::kEvaluation, step.is_there & (amount < (aligns ? 1 : 0)));
  return {std::max<Integer>(amount.high(), 0), [this, amount, aligns, index = sizes_.size()] {
            if (!aligns) return amount;
            std::vector<Number> before;
            while (before.size() < index) before.push_back(SizeOf(before.size()));
            return Modulo(0 - Total(before), amount);
          }};
}

// The encoder works out a distance itself where an address has the symbol of the origin, or neither
// has one. That holds of code that never runs, too.
void CodeTerms::DoubtDistances(const Step& step) {
  const Action action = step.statement->action;
  const bool is_relative = action.is_branch() || action.form == Form::kVia;
  for (const Term& operand : step.operands) {
    for (const auto& [when, shape, number] : operand.options) {
      if (!(shape.kind == Kind::kMemory ? shape.reg == kRip
                                        : shape.kind == Kind::kWord && is_relative))
        continue;
      for (const Option& origin : encoding.origin.options) {
        if (origin.shape.kind != Kind::kWord || origin.shape.symbol != shape.symbol) continue;
        const Number distance = number - origin.number;
        const Number farthest = Max(distance, limits::kCodeBytes - distance);
        alarms_.AddUnmodelled(step.statement->span, "the distance to this address",
                              step.is_there & when & origin.when &
                                  ((farthest > encoding.max_distance) | (farthest > INT32_MAX)));
      }
    }
  }
}

// An address is a symbol to the proof, but a case may give a number, which may be encoded
// otherwise. Returns how many bytes longer that makes the instruction.
Number CodeTerms::AllowForNumbers(Step& step, Bool when,
                                  const std::array<Option, kMostOperands>& options,
                                  const Encoding& settings) {
  const Statement& statement = *step.statement;
  const auto* address = std::ranges::find_if(options, [](const Option& it) {
    return it.shape.kind == Kind::kWord && it.shape.symbol != 0;
  });
  if (address == options.end() || statement.action.is_branch() ||
      statement.action.form == Form::kVia)
    return 0;
  const auto encode = [&](const Value& value) {
    const auto at = [&](size_t i) { return &options[i] == address ? value : options[i].shape; };
    return EncodeAlone(
        spec_, {statement.action, StatementId(&statement - spec_.code.data()), at(0), at(1), at(2)},
        settings);
  };
  const Encoded symbolic = encode(address->shape);
  if (symbolic.fault) return 0;
  const Encoded null = encode(Value::Of(Kind::kWord, 0));
  const Encoded far = encode(Value::Of(Kind::kWord, kFarAddress));
  if (!null.fault && null.real.action.row().flags.writes != symbolic.real.action.row().flags.writes)
    step.may_write_flags |= when & unknowns_.IsNull(*address);
  if (far.fault) refuses_far_address |= step.is_there & when & unknowns_.IsFar(*address);
  return far.size > symbolic.size
             ? If(when & unknowns_.IsFar(*address), far.size - symbolic.size, 0)
             : 0;
}

CodeTerms::Size CodeTerms::EncodeInstruction(Step& step) {
  const Statement& statement = *step.statement;
  const Instruction blank{statement.action, StatementId(&statement - spec_.code.data())};
  std::vector<std::pair<Bool, BandTable>> tables;
  Integer most = 0;
  Number growth;
  const auto add = [&](Bool when, const std::array<Option, kMostOperands>& options,
                       const Encoding& settings) {
    const BandTable& table =
        tables.emplace_back(when, BandTable(spec_, blank, options, settings)).second;
    alarms_.AddUnmodelled(statement.span, "the size of this instruction",
                          step.is_there & when & !table.is_even);
    growth += AllowForNumbers(step, when, options, settings);
    std::set<std::pair<std::optional<Check>, isa::RowId>> seen;
    for (const Encoded& cell : table.cells) {
      most = std::max<Integer>(most,
                               cell.has_scaled_displacement ? isa::kLongestInstruction : cell.size);
      if (!seen.emplace(cell.fault, cell.real.action.row_id).second) continue;
      const Bool is_it = when & table.Pick([&](const Encoded& other) {
        return Bool(other.fault == cell.fault &&
                    other.real.action.row_id == cell.real.action.row_id);
      });
      if (cell.fault) {
        alarms_.Stop(statement.span, *cell.fault, step.is_there & is_it);
      } else {
        step.variants.emplace_back(VariantOf(cell, options)).when = is_it;
      }
    }
  };
  DoubtDistances(step);
  const Term none = Term::Of(Value());
  const auto options_of = [&](size_t i) -> const std::vector<Option>& {
    return statement.operands()[i] == kNoExpr ? none.options : step.operands[i].options;
  };
  for (const Option& a : options_of(0)) {
    for (const Option& b : options_of(1)) {
      for (const Option& c : options_of(2)) {
        for (const int bits : {0, 1, 2, 3}) {
          const Encoding settings{.zero_with_xor = bits / 2 != 0, .sign_extend = bits % 2 != 0};
          const Bool when = a.when & b.when & c.when &
                            (encoding.zero_with_xor ^ !settings.zero_with_xor) &
                            (encoding.sign_extend ^ !settings.sign_extend);
          if (a.shape.kind == Kind::kLabel) {
            alarms_.AddUnmodelled(statement.span, "a choice of labels", step.is_there & when);
          } else if (!when.is_false()) {
            add(when, {a, b, c}, settings);
          }
        }
      }
    }
  }
  return {most + growth.high(), [tables = std::move(tables), growth] {
            Number size;
            for (const auto& [when, table] : tables) {
              const auto size_of = [](const Encoded& cell) {
                return cell.size + (cell.has_scaled_displacement ? Number::Unknown(-3, 3) : 0);
              };
              size = If(when, table.Pick(size_of), size);
            }
            return size + growth;
          }};
}

// As FindShortJumps: a jump is short if it reaches with all padding at its longest.
CodeTerms::Size CodeTerms::EncodeJump(size_t index) {
  Step& step = *flat[index];
  const Statement& statement = *step.statement;
  const size_t target = labels_[step.label];
  alarms_.AddUnmodelled(statement.span, "a jump backward", step.is_there & (target < index));
  Instruction jump{statement.action, StatementId(&statement - spec_.code.data()),
                   Value::Of(LabelId(0))};
  const bool chooses =
      jump.action.form == Form::kShortest && !jump.action.is(isa::Operation::kCall);
  if (chooses) jump.action.form = Form::kNear;
  const Encoded encoded = EncodeAlone(spec_, jump, {});
  if (encoded.fault) alarms_.Stop(statement.span, *encoded.fault, step.is_there);
  step.variants = {{true, &statement.action.row()}};
  return {encoded.size, [this, chooses, index, target, size = encoded.size] {
            return If(chooses ? IsFartherThan(INT8_MAX, index + 1, target, true) : true, size,
                      kShortJumpBytes);
          }};
}

Number CodeTerms::SizeOf(size_t index) {
  Size& size = sizes_[index];
  if (!size.exact) size.exact = If(flat[index]->is_there, size.work_out(), 0);
  return *size.exact;
}

Bool CodeTerms::IsFartherThan(Number bytes, size_t from, size_t to, bool takes_longest_padding) {
  Integer most = 0;
  for (size_t i = from; i < to; ++i) most += sizes_[i].most;
  if (most <= bytes.low()) return false;
  std::vector<Number> sizes;
  for (size_t i = to; i-- > from;) {
    const Step& step = *flat[i];
    const bool is_longest =
        takes_longest_padding && step.statement->action.is(DirectiveKind::kAlign);
    sizes.push_back(is_longest ? If(step.is_there, step.operands[0].number(), 0) : SizeOf(i));
  }
  return Total(sizes) > bytes;
}

Bool CodeTerms::IsLongerThan(Number bytes) { return IsFartherThan(bytes, 0, flat.size(), false); }

}  // namespace trampc::prove
