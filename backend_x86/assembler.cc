#include "backend_x86/assembler.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "backend_x86/lower.h"
#include "compiler/instantiate/evaluator.h"

namespace trampc {

void Assembler::Fail(Check check, std::string message) const {
  throw SpecFault(*instance_->spec, check, instance_->SourceOf(*current_), std::move(message));
}

inline void Assembler::Fill(size_t offset, int64_t value, size_t width) {
  uint8_t* const field = &buffer_[offset];
  // A copy of a constant size is one store.
  switch (width) {
    case 1: *field = static_cast<uint8_t>(value); break;
    case 4: std::memcpy(field, &value, 4); break;
    case 8: std::memcpy(field, &value, 8); break;
    default: std::memcpy(field, &value, width);
  }
}

// Somewhat past the limit, so that most code that passes it can be told how large it is.
void Assembler::Reserve(size_t count) {
  if (size_ + count > 2 * limits::kCodeBytes)
    Fail(Check::kCodeSize, fmt::format("the code takes more than {} bytes", limits::kCodeBytes));
  if (size_ + count > buffer_.size())
    buffer_.resize(std::min(2 * (size_ + count) + 1024, 2 * limits::kCodeBytes));
}

void Assembler::Append(const void* bytes, size_t count) {
  Reserve(count);
  std::copy_n(static_cast<const uint8_t*>(bytes), count,
              buffer_.data() + std::exchange(size_, size_ + count));
}

void Assembler::RequireShortReach(int64_t distance) const {
  if (std::in_range<int8_t>(distance)) return;
  Fail(Check::kJumpRange,
       distance > 0
           ? fmt::format("this short jump must go {} bytes, but reaches {}", distance, INT8_MAX)
           : fmt::format("this short jump must go {} bytes back, but reaches {}", -distance,
                         -INT8_MIN));
}

void Assembler::AimAtLabel(LabelId id, size_t offset, uint8_t width) {
  label_fields_.push_back({id, width, offset, size_});
  Label& label = labels_[id.index];
  if (width != 1) return;
  if (label.offset) return RequireShortReach(static_cast<int64_t>(*label.offset - size_));
  if (label.first_short_jump != nullptr) return;
  label.first_short_jump = current_;
  label.first_short_jump_end = size_;
}

void Assembler::PlaceLabel() {
  Label& label = labels_[current_->a.label().index];
  label.offset = size_;
  if (label.first_short_jump == nullptr) return;
  current_ = label.first_short_jump;
  RequireShortReach(static_cast<int64_t>(size_ - label.first_short_jump_end));
}

// As many of the longest form as fit, then one for the rest.
void Assembler::Pad(int64_t length) {
  const std::vector<std::string>& forms = instance_->spec->nops;
  while (length > 0) {
    const int64_t step = std::min(length, LongestNop(*instance_->spec));
    Append(forms.empty() ? static_cast<const void*>(patterns_.Nop(step).bytes.data())
                         : forms[step - 1].data(),
           step);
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
      return Pad((a.number - static_cast<int64_t>(size_) % a.number) % a.number);
    case DirectiveKind::kBytes: return Append(a.text->data(), a.text->size());
    case DirectiveKind::kLabel: return PlaceLabel();
    case DirectiveKind::kEntry:
      if (!std::exchange(has_entry_, true)) code_->entry = size_;
      return;
    case DirectiveKind::kPoints:
    case DirectiveKind::kOffer:
    case DirectiveKind::kNone: return;
  }
}

// The distance is from the end of the instruction, which has just been emitted.
inline void Assembler::FillRelative(size_t offset, const Value& target, Relocation::Kind kind) {
  const Encoding& encoding = instance_->encoding;
  const uint64_t address = target.number;
  if (encoding.origin.kind == Kind::kNone || encoding.origin.symbol != target.symbol) {
    code_->relocations.push_back({static_cast<uint32_t>(offset), kind, target.symbol,
                                  static_cast<int64_t>(address - (size_ - offset))});
    return Fill(offset, 0, 4);
  }
  const auto distance = static_cast<int64_t>(address - encoding.origin.number - size_);
  if (!std::in_range<int32_t>(distance) || std::max(distance, ~distance) > encoding.max_distance) {
    if (!unreachable_) unreachable_ = {address, &instance_->SourceOf(*current_)};
  }
  Fill(offset, distance, 4);
}

inline void Assembler::FillField(const Pattern::Field& field, size_t offset) {
  using enum Pattern::Field::Kind;
  const Value& value = current_->operand(field.operand);
  const auto relocate = [&](Relocation::Kind kind, int64_t addend) {
    code_->relocations.push_back({static_cast<uint32_t>(offset), kind, value.symbol, addend});
    Fill(offset, 0, field.width);
  };
  switch (field.kind) {
    case kAbsolute:
      if (value.is_in_frame() || value.symbol == 0)
        return Fill(offset, current_->DisplacementOf(value), field.width);
      return relocate(
          field.width == 8 ? Relocation::Kind::kAbsolute64 : Relocation::Kind::kAbsolute32,
          value.number);
    case kRelative: return FillRelative(offset, value, Relocation::Kind::kRelative32);
    case kBranch: return FillRelative(offset, value, Relocation::Kind::kBranch32);
    case kGot: return relocate(Relocation::Kind::kGot32, -4);
    case kLabel: return AimAtLabel(value.label(), offset, field.width);
  }
}

inline void Assembler::EmitMachine(bool is_short) {
  const Pattern& pattern = patterns_.Find(*instance_, *current_, is_short);
  if (size_ + pattern.bytes.size() > buffer_.size()) Reserve(pattern.bytes.size());
  const size_t start = std::exchange(size_, size_ + pattern.length);
  std::memcpy(&buffer_[start], pattern.bytes.data(), pattern.bytes.size());
  for (size_t i = 0; i < pattern.field_count; ++i)
    FillField(pattern.fields[i], start + pattern.fields[i].offset);
}

void Assembler::Assemble(const Instance& instance, const std::vector<bool>& is_short, Code& code) {
  size_ = 0;
  labels_.assign(instance.labels, {});
  label_fields_.clear();
  unreachable_.reset();
  instance_ = &instance;
  code_ = &code;
  code.relocations.clear();
  code.offsets.resize(instance.code.size() + 1);
  code.entry = 0;
  has_entry_ = false;
  const bool goes_by_suffix = is_short.empty();
  uint32_t* offset = code.offsets.data();
  for (const Instruction& instruction : instance.code) {
    current_ = &instruction;
    *offset++ = size_;
    if (instruction.action.is_machine()) {
      EmitMachine(goes_by_suffix ? instruction.action.form == Form::kShort
                                 : is_short[current_ - instance.code.data()]);
    } else if (instruction.action.is_directive()) {
      EmitDirective();
    }
  }
  for (const LabelField& use : label_fields_)
    Fill(use.offset, static_cast<int64_t>(labels_[use.label.index].offset.value_or(0) - use.end),
         use.width);
  *offset = size_;
  code.bytes.assign(buffer_.data(), buffer_.data() + size_);
}

}  // namespace trampc
