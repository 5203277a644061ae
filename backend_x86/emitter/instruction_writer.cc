#include "backend_x86/emitter/instruction_writer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "backend_x86/emitter/c_text.h"
#include "backend_x86/lower.h"
#include "backend_x86/short_jumps.h"
#include "compiler/spec/suffixes.h"

namespace trampc::emitter {
namespace {

constexpr const char* kCannotEncode = "jit_cannot_encode(j);\n";

bool IsOpen(const CValue& reg) { return reg.registers.size() > 1; }

// A distance depends on where the instruction lies, even if its target is a constant.
bool HasOpenNumber(const Action& action, const Place& place) {
  if (place.number.text.empty()) return false;
  const bool is_target =
      place.shape.is_immediate() && (action.is_branch() || action.form == Form::kVia);
  return !place.number.is_constant() || is_target ||
         std::ranges::count(place.base.registers, kRip, &SizedRegister::id) > 0;
}

std::string NameOfRegister(const CValue& reg) {
  if (reg.registers.size() != 1) return "reg";
  const SizedRegister only = *reg.registers.begin();
  return only.id == kNoRegister ? "" : RegisterName(only);
}

// Part of a function's name.
std::string NameOfOperand(const Place& place) {
  const Value& shape = place.shape;
  if (shape.is_register()) return NameOfRegister(place.base);
  if (shape.is_immediate())
    return place.number.is_constant() ? std::to_string(place.number.range.low) : "number";
  std::string name = shape.kind == Kind::kSlotAddress ? "address_in_" : "at_";
  if (shape.is_sized) name.insert(0, fmt::format("u{}_", 8 * shape.width));
  if (shape.segment() != Segment::kNone) name += shape.segment() == Segment::kFs ? "fs" : "gs";
  if (place.base.text.empty()) return name + "rbp";
  const std::string base = NameOfRegister(place.base);
  return name + (base.empty() || name.ends_with('_') ? "" : "_") + base;
}

std::string KeyOf(const CValue& reg) {
  std::string key;
  for (const auto [id, width, is_high] : reg.registers)
    key += fmt::format("{}.{}.{},", int{id}, width, is_high);
  return key;
}

}  // namespace

std::string Put(std::span<const uint8_t> bytes) {
  constexpr size_t kBytesInALine = 16;
  std::string statements;
  for (size_t at = 0; at < bytes.size(); at += kBytesInALine)
    statements +=
        fmt::format("JIT_PUT(j, {});\n",
                    BytesLiteral(bytes.subspan(at, std::min(kBytesInALine, bytes.size() - at))));
  return statements;
}

std::vector<CValue> OpenRegisters(const std::vector<Place>& operands) {
  std::vector<CValue> open;
  for (const Place& place : operands) {
    if (IsOpen(place.base)) open.push_back(place.base);
    if (IsOpen(place.index)) open.push_back(place.index);
  }
  return open;
}

std::vector<Variant> VariantsOf(const Spec& spec, StatementId id,
                                const std::vector<Place>& operands) {
  std::vector<Variant> variants = {{}};
  for (const CValue& reg : OpenRegisters(operands)) {
    std::vector<Variant> longer;
    for (const Variant& variant : variants) {
      for (const SizedRegister choice : reg.registers)
        longer.emplace_back(variant).registers.push_back(choice);
    }
    variants = std::move(longer);
  }
  for (Variant& variant : variants) {
    size_t next = 0;
    const auto choose = [&](const CValue& reg) {
      return IsOpen(reg)             ? variant.registers[next++]
             : reg.registers.empty() ? SizedRegister{}
                                     : *reg.registers.begin();
    };
    std::array<Value, kMostOperands> values;
    bool exists = true;
    for (size_t i = 0; i < operands.size(); ++i) {
      const Place& place = operands[i];
      const SizedRegister base = choose(place.base);
      const std::optional<Value> value = place.With(base, choose(place.index));
      exists &= value.has_value();
      values[i] = value.value_or(Value());
      if (!place.number.text.empty())
        values[i].number = place.number.is_constant() ? place.number.range.low : 0;
    }
    if (exists) variant.instruction = {spec[id].action, id, values[0], values[1], values[2]};
  }
  return variants;
}

// The names that a function gives to what is not known.
struct InstructionWriter::Helper {
  std::vector<std::string> registers;
  std::vector<size_t> open_operands;
  std::array<std::string, kMostOperands> numbers;
  Span span;
};

std::string InstructionWriter::WriteVariant(const Variant& variant, const Helper& helper) {
  if (!variant.instruction) return "";
  Instruction instruction = *variant.instruction;
  // To xbyak, a label in an address is a distance like any other.
  for (Value* operand : {&instruction.a, &instruction.b, &instruction.c}) {
    if (operand->is_at_label()) operand->symbol = 0;
  }
  const auto forms = learner_.Learn(instruction, helper.open_operands);
  if (!forms)
    text_.Refuse(helper.span,
                 "this instruction, whose bytes do not follow simply from its numbers");
  std::vector<Branch> branches;
  for (const auto& [bytes, fields] : *forms) {
    std::vector<std::string> tests;
    std::string statements;
    size_t done = 0;
    for (const NumberField& field : fields) {
      const std::string& name = helper.numbers[field.operand];
      const auto [low, high] = field.range;
      if (low == high) {
        tests.push_back(fmt::format(
            "{} == {}", name, low < 0 ? "(uint64_t)" + NumberLiteral(low) : NumberLiteral(low)));
      } else if (low > INT64_MIN || high < INT64_MAX) {
        tests.push_back(
            fmt::format("jit_within({}, {}, {})", name, NumberLiteral(low), NumberLiteral(high)));
      }
      if (field.shift != 0) tests.push_back(fmt::format("{} % {} == 0", name, 1 << field.shift));
      if (field.width == 0) continue;
      const std::span head(bytes.data() + done, field.offset - done);
      const std::string number =
          field.shift != 0 ? fmt::format("{} >> {}", name, field.shift) : name;
      done = field.offset + field.width;
      if (field.is_relative) {
        const bool is_label = variant.instruction->operand(field.operand).is_at_label();
        statements +=
            Put(head) + fmt::format("jit_put_{}(j, {}, {});\n", is_label ? "near" : "distance",
                                    name, bytes.size() - done);
      } else if (head.empty()) {
        statements += fmt::format("jit_put_number(j, {}, {});\n", number, field.width);
      } else {
        statements +=
            fmt::format("JIT_PUT_WITH(j, {}, {}, {});\n", BytesLiteral(head), number, field.width);
      }
    }
    branches.push_back({fmt::to_string(fmt::join(tests, " && ")),
                        statements + Put(std::span(bytes).subspan(done))});
  }
  if (branches.empty()) return "";
  if (!branches.back().condition.empty()) branches.push_back({"", kCannotEncode});
  return IfChain(branches);
}

// Over the register at `depth`; the variants agree in those before it. Empty if none can be
// encoded.
std::string InstructionWriter::WriteSwitch(std::span<const Variant> variants, size_t depth,
                                           const Helper& helper) {
  if (depth == helper.registers.size()) return WriteVariant(variants[0], helper);
  std::string cases;
  while (!variants.empty()) {
    const SizedRegister reg = variants[0].registers[depth];
    const size_t count =
        std::ranges::count(variants, reg, [&](const Variant& it) { return it.registers[depth]; });
    const std::string statements = WriteSwitch(variants.first(count), depth + 1, helper);
    variants = variants.subspan(count);
    if (statements.empty()) continue;
    const bool is_one_line = statements.find('\n') == statements.size() - 1;
    cases +=
        fmt::format("case {}:{}", definitions_.RegisterText(reg),
                    is_one_line ? " " + statements.substr(0, statements.size() - 1) + " break;\n"
                                : "\n" + Indented(statements + "break;\n"));
  }
  return cases.empty() ? ""
                       : fmt::format("switch ({}) {{\n{}default: {}}}\n", helper.registers[depth],
                                     cases, kCannotEncode);
}

std::string InstructionWriter::WriteJump(StatementId id, const Place& label) {
  const Instruction jump{spec_[id].action, id, Value::Of(LabelId(0))};
  const auto in_form = [&](Form form) -> std::string {
    Instruction chosen = jump;
    chosen.action.form = form;
    const std::optional<std::vector<uint8_t>> bytes = learner_.Encode(chosen);
    if (!bytes) return kCannotEncode;
    const bool is_short = form == Form::kShort;
    return Put(std::span(*bytes).first(bytes->size() - (is_short ? 1 : 4))) +
           (is_short ? "jit_put_short(j, label);\n" : "jit_put_near(j, label, 0);\n");
  };
  const std::string body = ChoosesItsForm(jump) ? If("jit_is_short(j, label)",
                                                     in_form(Form::kShort), in_form(Form::kNear))
                                                : in_form(jump.action.form);
  return definitions_.Define({.part = Part::kEncodings,
                              .name = MnemonicOf(jump.action) + "_label",
                              .parameters = {Scope().variables[0],
                                             {"struct jit_label *", "label", label.number.text}},
                              .body = body}) +
         ";\n";
}

std::string InstructionWriter::WriteMachine(StatementId id, const std::vector<Place>& operands,
                                            const Encoding& encoding) {
  const Action action = spec_[id].action;
  if (!operands.empty() && operands[0].shape.kind == Kind::kLabel)
    return WriteJump(id, operands[0]);
  learner_.encoding().zero_with_xor = encoding.zero_with_xor;
  learner_.encoding().sign_extend = encoding.sign_extend;

  Scope scope;
  Helper helper{.span = spec_[id].span};
  Function function{.part = Part::kEncodings, .name = MnemonicOf(action)};
  std::string key =
      fmt::format("{} {} {}", action.key(), encoding.zero_with_xor, encoding.sign_extend);
  size_t choices = 1;
  for (size_t i = 0; i < operands.size(); ++i) {
    const Place& place = operands[i];
    for (const CValue& reg : OpenRegisters({place})) {
      helper.registers.push_back(scope.Declare("int", "reg", reg.text));
      choices *= reg.registers.size();
    }
    if (HasOpenNumber(action, place)) {
      helper.open_operands.push_back(i);
      helper.numbers[i] =
          place.shape.is_at_label()
              ? scope.Declare("struct jit_label *", "label", place.number.text)
              : scope.Declare("uint64_t", place.shape.is_immediate() ? "number" : "offset",
                              place.number.text);
    }
    function.name += "_" + NameOfOperand(place);
    key += fmt::format(" {} {} {} {} {} {}", NameOfOperand(place), KeyOf(place.base),
                       KeyOf(place.index), place.scale, helper.numbers[i],
                       place.number.is_constant() ? place.number.range.low : 0);
  }
  if (choices > limits::kEmitterRegisterChoices)
    text_.Refuse(helper.span, fmt::format("an instruction with more than {} choices of registers",
                                          limits::kEmitterRegisterChoices));
  const auto [known, is_new] = bodies_.try_emplace(key);
  if (is_new) known->second = WriteSwitch(VariantsOf(spec_, id, operands), 0, helper);
  if (known->second.empty()) return kCannotEncode;
  if (scope.variables.size() == 1) return known->second;
  function.parameters = scope.variables;
  function.body = known->second;
  return definitions_.Define(function) + ";\n";
}

std::string InstructionWriter::WritePadding(StatementId id, const CValue& length) {
  const auto padding = [&](int64_t bytes) {
    return learner_.Encode({Action::Of(DirectiveKind::kPad), id, Value::Int(bytes)}).value();
  };
  const int64_t longest = LongestNop(spec_);
  if (length.is_constant() && length.range.IsIn({0, longest}))
    return Put(padding(length.range.low));
  std::string forms;
  for (int64_t bytes = 1; bytes <= longest; ++bytes)
    forms += fmt::format("\t{},\n", BytesLiteral(padding(bytes)));
  const std::string body = fmt::format(R"(static const char *const forms[] = {{
{0}}};
for (length = jit_padding(j, length); length > 0; length -= {1}) {{
	const size_t step = length < {1} ? (size_t)length : {1};
	jit_put(j, forms[step - 1], step);
}}
)",
                                       forms, longest);
  return definitions_.Define(
             {.part = Part::kEncodings,
              .name = "nop",
              .parameters = {Scope().variables[0], {"int64_t", "length", length.text}},
              .body = body}) +
         ";\n";
}

}  // namespace trampc::emitter
