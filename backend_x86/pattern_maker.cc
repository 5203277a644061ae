#include "backend_x86/pattern_maker.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "backend_x86/lower.h"
#include "compiler/instantiate/evaluator.h"

namespace trampc {

void PatternMaker::Fail(Check check, std::string message) const {
  throw SpecFault(*instance_->spec, check, instance_->SourceOf(*current_), std::move(message));
}

void PatternMaker::Encode(const Instruction& instruction, const Fit& fit) {
  constexpr uint8_t kOperandSizePrefix = 0x66;
  SetOperands(instruction, fit);
  const Prefix prefix = instruction.action.prefix;
  const size_t prefix_at = x86_.getSize();
  if (prefix != Prefix::kNone) prefix == Prefix::kLock ? x86_.lock() : x86_.rep();
  if (!EncodeSpecially(instruction)) Call(instruction);
  // GNU as puts them in this order.
  if (prefix != Prefix::kNone && buffer_[prefix_at + 1] == kOperandSizePrefix)
    std::swap(buffer_[prefix_at], buffer_[prefix_at + 1]);
  if (open_memory_ != nullptr) AddDisplacementField();
  if (open_number_ != nullptr) AddNumberField();
}

// The label follows, as xbyak shortens any jump back that it can.
void PatternMaker::EncodeJump(const Instruction& instruction, const Fit& fit, bool is_short) {
  Xbyak::Label next;
  operands_.label = &next;
  operands_.distance = is_short ? Xbyak::CodeGenerator::T_SHORT : Xbyak::CodeGenerator::T_NEAR;
  Encode(instruction, fit);
  x86_.L(next);
  const size_t width = is_short ? 1 : 4;
  pattern_.Add(Pattern::Field::Kind::kLabel, 0, x86_.getSize() - width, width);
}

Pattern PatternMaker::Finish() {
  pattern_.length = x86_.getSize();
  std::copy_n(buffer_.begin(), std::min<size_t>(pattern_.length, pattern_.bytes.size()),
              pattern_.bytes.begin());
  return pattern_;
}

Pattern PatternMaker::Make(const Instance& instance, const Instruction& instruction,
                           bool is_short) {
  instance_ = &instance;
  current_ = &instruction;
  x86_.setSize(0);
  pattern_ = {};
  operands_.label = nullptr;
  const Instruction lowered = Lower(instance, instruction).value_or(instruction);
  const Fit fit = FindFit(lowered);
  if (fit.list == nullptr) Fail(Check::kEvaluation, DescribeMisfit(lowered));
  try {
    if (lowered.a.kind == Kind::kLabel) {
      EncodeJump(lowered, fit, is_short);
    } else if (lowered.action.form == Form::kDisp64) {
      EncodeDisp64(lowered);
    } else {
      Encode(lowered, fit);
    }
  } catch (const Xbyak::Error& error) {
    Fail(Check::kEvaluation, fmt::format("x86-64 has no such instruction: {}", error.what()));
  }
  return Finish();
}

Pattern PatternMaker::MakeNop(size_t length) {
  x86_.setSize(0);
  pattern_ = {};
  x86_.nop(length);
  return Finish();
}

}  // namespace trampc
