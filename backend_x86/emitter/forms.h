// Learns from xbyak how an instruction is encoded for every value of the numbers in it.
//
// No rule of x86-64 is stated here. The instruction is encoded with numbers on both sides of each
// place where an encoding may change, and the results are sorted into a few forms. So
// `mov [rbp + N], rax` has the forms `48 89 45 N` from -128 to 127 and `48 89 85 N N N N` beyond.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "backend_x86/emitter/c_value.h"
#include "backend_x86/encoder.h"

namespace trampc::emitter {

// Where one operand's number goes, and which numbers the form is for.
struct NumberField {
  bool Takes(int64_t number) const {
    return number >= range.low && number <= range.high && number % (1 << shift) == 0;
  }

  size_t operand = 0;
  Range range;
  size_t offset = 0;
  size_t width = 0;  // 0 if the bytes imply the number.
  int shift = 0;     // EVEX counts a short displacement in operands.
  bool is_relative = false;
};

struct EncodedForm {
  std::vector<uint8_t> bytes;
  std::vector<NumberField> fields;
};

class FormLearner {
 public:
  explicit FormLearner(const Spec& spec);

  // The numbers of the `open` operands are not known. The first form that takes them applies; if
  // none does, there is no such instruction. Nothing if the bytes do not follow any forms.
  std::optional<std::vector<EncodedForm>> Learn(Instruction instruction,
                                                const std::vector<size_t>& open);
  // Of an instruction or a directive that is all known. A label is placed just before it.
  std::optional<std::vector<uint8_t>> Encode(const Instruction& instruction);

  Encoding& encoding() { return instance_.encoding; }

 private:
  std::vector<EncodedForm> LearnNumber(Instruction instruction, size_t operand);
  bool Confirm(Instruction instruction, const std::vector<EncodedForm>& forms,
               const std::vector<size_t>& operands);

  Instance instance_;
  Encoder encoder_;
};

}  // namespace trampc::emitter
