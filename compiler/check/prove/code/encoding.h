// What the encoder makes of every case at once. It is the real one that is asked: for each choice
// of registers, and at both ends of each band of numbers that it treats alike.
#pragma once

#include <functional>

#include "compiler/check/prove/code/steps.h"
#include "compiler/instantiate/instance.h"

namespace trampc::prove {

// Where each band begins.
inline constexpr auto kBands =
    std::to_array<int64_t>({INT64_MIN, INT32_MIN, INT16_MIN, INT8_MIN, 0, 1, 2, 8, 16, 32, 64, 0x80,
                            0x100, 0x8000, 0xff80, 0x10000, 0x80000000, 0xffffff80, 0x100000000});

struct EncodingTerms {
  Term origin;
  Bool zero_with_xor;
  Bool sign_extend;
  Number max_size;
  Number max_distance;
};

class CodeTerms {
 public:
  // Fills in the variants of the steps, which must outlive it.
  CodeTerms(TermEvaluator& evaluator, std::vector<Step>& steps, Alarms& alarms);

  // Sizes are added up only if their ranges do not settle it.
  Bool IsLongerThan(Number bytes);

  EncodingTerms encoding;
  std::vector<Step*> flat;
  Bool refuses_far_address;  // No fault of the spec: that an address fits is for the linker to
                             // check.

 private:
  struct Size {
    Integer most = 0;
    std::function<Number()> work_out;
    std::optional<Number> exact;
  };

  Size EncodeDirective(Step& step);
  void DoubtDistances(const Step& step);
  Number AllowForNumbers(Step& step, Bool when, const std::array<Option, kMostOperands>& options,
                         const Encoding& settings);
  Size EncodeInstruction(Step& step);
  Size EncodeJump(size_t index);
  Number SizeOf(size_t index);
  // From the end of one step to the start of another.
  Bool IsFartherThan(Number bytes, size_t from, size_t to, bool takes_longest_padding);

  const Spec& spec_;
  Unknowns& unknowns_;
  Alarms& alarms_;
  std::vector<Size> sizes_;
  std::map<uint32_t, size_t> labels_;  // Where each is placed.
};

// The operand that `shape` stands for.
OperandTerms OperandOf(const Value& shape, Number number);

}  // namespace trampc::prove
