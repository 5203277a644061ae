#include "backend_x86/assembler.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "backend_x86/lower.h"
#include "compiler/instantiate/evaluator.h"

namespace trampc {
namespace {

// From 9 bytes on, xbyak's NOPs differ between its releases.
constexpr int64_t kLongestStableNop = 8;
constexpr uint8_t kOperandSizePrefix = 0x66;

}  // namespace

Assembler::Assembler(size_t capacity) : buffer_(capacity), x86_(capacity, buffer_.data()) {}

void Assembler::Fail(Check check, std::string message) const {
  throw SpecFault(*instance_->spec, check, instance_->SourceOf(*current_), std::move(message));
}

void Assembler::Fill(size_t field, int64_t value, size_t width) {
  std::memcpy(&buffer_[field], &value, width);
}

void Assembler::RequireShortReach(int64_t distance) const {
  if (std::in_range<int8_t>(distance)) return;
  Fail(Check::kJumpRange,
       distance > 0
           ? fmt::format("this short jump must go {} bytes, but reaches {}", distance, INT8_MAX)
           : fmt::format("this short jump must go {} bytes back, but reaches {}", -distance,
                         -INT8_MIN));
}

void Assembler::AimAtLabel(bool is_short) {
  Label& label = labels_[current_->a.label().index];
  operands_.label = &label.xbyak;
  operands_.distance = is_short ? Xbyak::CodeGenerator::T_SHORT : Xbyak::CodeGenerator::T_NEAR;
  if (!is_short) return;
  const size_t end = start_ + 2;
  if (label.offset) return RequireShortReach(static_cast<int64_t>(*label.offset - end));
  if (label.first_short_jump != nullptr) return;
  label.first_short_jump = current_;
  label.first_short_jump_end = end;
}

void Assembler::PlaceLabel() {
  Label& label = labels_[current_->a.label().index];
  label.offset = start_;
  if (label.first_short_jump != nullptr) {
    current_ = label.first_short_jump;
    RequireShortReach(static_cast<int64_t>(start_ - label.first_short_jump_end));
  }
  x86_.L(label.xbyak);
}

// As many of the longest form as fit, then one for the rest.
void Assembler::Pad(int64_t length) {
  const std::vector<std::string>& forms = instance_->spec->nops;
  while (length > 0) {
    const int64_t step = std::min(length, forms.empty() ? kLongestStableNop : std::ssize(forms));
    if (forms.empty()) {
      x86_.nop(step);
    } else {
      x86_.db(reinterpret_cast<const uint8_t*>(forms[step - 1].data()), step);
    }
    length -= step;
  }
}

void Assembler::EmitDirective() {
  const Value& a = current_->a;
  const auto require_at_least = [&](int64_t least) {
    if (a.number < least) Fail(Check::kEvaluation, fmt::format("cannot pad by {}", a.number));
  };
  switch (current_->action.directive) {
    case DirectiveKind::kPad: require_at_least(0); return Pad(a.number);
    case DirectiveKind::kAlign:
      require_at_least(1);
      return Pad((a.number - static_cast<int64_t>(start_) % a.number) % a.number);
    case DirectiveKind::kBytes:
      return x86_.db(reinterpret_cast<const uint8_t*>(a.text->data()), a.text->size());
    case DirectiveKind::kLabel: return PlaceLabel();
    case DirectiveKind::kEntry:
      if (!std::exchange(has_entry_, true)) code_->entry = start_;
      return;
    case DirectiveKind::kPoints:
    case DirectiveKind::kOffer:
    case DirectiveKind::kNone: return;
  }
}

void Assembler::Encode(const Instruction& instruction, const Fit& fit) {
  SetOperands(instruction, fit);
  const Prefix prefix = instruction.action.prefix;
  const size_t prefix_at = x86_.getSize();
  if (prefix != Prefix::kNone) prefix == Prefix::kLock ? x86_.lock() : x86_.rep();
  if (!EncodeSpecially(instruction)) Call(instruction);
  // GNU as puts them in this order.
  if (prefix != Prefix::kNone && buffer_[prefix_at + 1] == kOperandSizePrefix)
    std::swap(buffer_[prefix_at], buffer_[prefix_at + 1]);
  if (open_memory_ != nullptr) FillDisplacement();
  if (open_number_ != nullptr) FillNumber();
}

void Assembler::EmitMachine(bool is_short) {
  const std::optional<Instruction> lowered = Lower(*instance_, *current_);
  const Instruction& instruction = lowered ? *lowered : *current_;
  const Fit fit = FindFit(instruction);
  if (fit.list == nullptr) Fail(Check::kEvaluation, DescribeMisfit(instruction));
  operands_.label = nullptr;
  if (instruction.a.kind == Kind::kLabel) AimAtLabel(is_short);
  if (instruction.action.form == Form::kDisp64) return EncodeDisp64(instruction);
  Encode(instruction, fit);
}

void Assembler::Assemble(const Instance& instance, const std::vector<bool>& is_short, Code& code) {
  labels_.clear();
  x86_.reset();
  labels_.resize(instance.labels);
  label_fields_.clear();
  unreachable_.reset();
  instance_ = &instance;
  code_ = &code;
  code.relocations.clear();
  code.offsets.resize(instance.code.size() + 1);
  code.entry = 0;
  has_entry_ = false;
  try {
    for (size_t i = 0; i < instance.code.size(); ++i) {
      current_ = &instance.code[i];
      code.offsets[i] = start_ = x86_.getSize();
      if (current_->action.is_machine()) {
        EmitMachine(is_short.empty() ? current_->action.form == Form::kShort : is_short[i]);
      } else if (current_->action.is_directive()) {
        EmitDirective();
      }
    }
  } catch (const Xbyak::Error& error) {
    if (error == Xbyak::ERR_CODE_IS_TOO_BIG)
      Fail(Check::kCodeSize, fmt::format("the code takes more than {} bytes", limits::kCodeBytes));
    Fail(Check::kEvaluation, fmt::format("x86-64 has no such instruction: {}", error.what()));
  }
  for (const LabelField& use : label_fields_)
    Fill(use.field, static_cast<int64_t>(labels_[use.label.index].offset.value_or(0) - use.end), 4);
  code.offsets.back() = x86_.getSize();
  code.bytes.assign(buffer_.data(), buffer_.data() + x86_.getSize());
}

}  // namespace trampc
