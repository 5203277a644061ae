// The prover asks the encoder only at the ends of each band of numbers. Where they agree, it takes
// all that lie between to agree too.
#include <doctest/doctest.h>

#include "backend_x86/encoder.h"
#include "compiler/check/prove/code/encoding.h"
#include "compiler/resolve/resolve.h"
#include "compiler/spec/suffixes.h"
#include "tests/prove/dice.h"
#include "tests/support/short_run.h"

namespace trampc::testing {
namespace {

struct Outcome {
  std::optional<Check> fault;
  size_t size = 0;
  bool is_evex = false;

  // EVEX scales a short displacement, so the prover allows such a size to be 3 bytes off.
  bool StandsFor(const Outcome& other) const {
    return fault == other.fault &&
           (size == other.size || (is_evex && (size == other.size + 3 || size + 3 == other.size)));
  }
};

// With rax, the encoder has shorter forms.
std::vector<Value> OperandsFor(const isa::OperandForm& form, uint8_t width) {
  std::vector<Value> values;
  const auto add_register = [&](Register id, uint8_t bytes) {
    values.push_back(Value::Of(SizedRegister{id, bytes}));
  };
  if (form.takes('r')) add_register(kRax, width), add_register(kR9, width);
  if (form.takes('v')) add_register(kXmm0, width);
  if (form.takes('k')) add_register(kK0, 8);
  if (form.takes('c')) add_register(kRcx, 1);
  if (form.takes('i')) values.push_back(Value::Int(1));
  if (form.takes('i') || form.takes('t')) values.push_back(Value::Of(Kind::kWord, 1));
  for (const Register base : {kRax, kRbp, kRip, kNoRegister}) {
    if (form.takes('m') || form.takes('a'))
      values.push_back(
          {.kind = Kind::kMemory, .reg = base, .is_sized = form.takes('m'), .width = width});
  }
  return values;
}

// The resolver lets no other through. The suffixes left out are for labels, symbols or registers.
bool SuitsOperands(const Instruction& instruction) {
  const std::array operands = {instruction.a, instruction.b, instruction.c};
  switch (instruction.action.form) {
    case Form::kShortest:
    case Form::kEvex: return true;
    case Form::kDisp32:
    case Form::kDisp64: return std::ranges::any_of(operands, &Value::is_memory);
    case Form::kImm32: return std::ranges::any_of(operands, &Value::is_immediate);
    case Form::kSignedImm32:
    case Form::kImm64: return instruction.a.is_register() && instruction.b.is_immediate();
    default: return false;
  }
}

class BandChecker {
 public:
  void CheckRow(const isa::Row& row) {
    std::vector<Form> forms = {Form::kShortest};
    for (const Suffix& suffix : Suffixes()) {
      if (suffix.is_for(row)) forms.push_back(suffix.form);
    }
    for (const std::vector<isa::OperandForm>& operands : isa::FormsOf(row)) {
      for (int width = 1; width <= 64; width *= 2) {
        if (row.widths != 0 ? (row.widths & width) == 0 : width != 8) continue;
        for (const Form form : forms) {
          instance_.code = {{{.row_id = isa::IdOf(row), .form = form}, StatementId(0)}};
          ChooseOperands(operands, 0, width);
        }
      }
    }
  }

  size_t encoded = 0;
  std::set<std::string> uneven;

 private:
  Value& OperandAt(size_t i) {
    Instruction& instruction = instance_.code[0];
    return i == 0 ? instruction.a : i == 1 ? instruction.b : instruction.c;
  }

  void ChooseOperands(const std::vector<isa::OperandForm>& forms, size_t i, int width) {
    if (i < forms.size()) {
      for (const Value& value :
           OperandsFor(forms[i], forms[i].width != 0 ? forms[i].width : width)) {
        OperandAt(i) = value;
        ChooseOperands(forms, i + 1, width);
      }
      return;
    }
    if (!SuitsOperands(instance_.code[0])) return;
    for (size_t k = 0; k < forms.size(); ++k) {
      const bool is_tried = !IsShortRun() || dice_.OneIn(10);
      if (!OperandAt(k).is_register() && is_tried) CheckBands(OperandAt(k).number);
    }
  }

  Outcome Encode() {
    try {
      encoder_.Encode(instance_);
    } catch (const SpecFault& fault) {
      return {fault.check};
    }
    ++encoded;
    const std::vector<uint8_t>& bytes = encoder_.code().bytes;
    return {{}, bytes.size(), bytes[0] == 0x62};
  }

  void CheckBands(int64_t& number) {
    using prove::kBands;
    const int64_t usual = number;
    instance_.encoding.zero_with_xor = dice_.OneIn(2);
    instance_.encoding.sign_extend = dice_.OneIn(2);
    for (size_t i = 0; i < kBands.size(); ++i) {
      const int64_t low = number = kBands[i];
      const int64_t high = i + 1 < kBands.size() ? kBands[i + 1] - 1 : INT64_MAX;
      const Outcome first = Encode();
      for (const int64_t other : {high, dice_.From(low, high), low + (high - low + 1) / 2}) {
        number = other;
        if (other != low && !first.StandsFor(Encode()))
          uneven.insert(Fill("$ from $; ", {MnemonicOf(instance_.code[0].action), low}));
      }
    }
    number = usual;
  }

  Dice dice_{1};
  const Spec spec_ = ResolveSpec(
      "test.tramp",
      {[](const std::string&) { return std::optional<std::string>("block main { ret }"); }, {}});
  Instance instance_{.spec = &spec_, .encoding = {.max_size = 100}};
  Encoder encoder_;
};

TEST_CASE("the encoder treats all the numbers of a band alike") {
  BandChecker checker;
  for (const isa::Row& row : isa::Rows()) checker.CheckRow(row);
  std::string uneven;
  for (const std::string& one : checker.uneven) uneven += one;
  CHECK(uneven == "");
  CHECK(checker.encoded > (IsShortRun() ? 10'000 : 100'000));
}

}  // namespace
}  // namespace trampc::testing
