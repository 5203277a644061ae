// One pass over an instance: it lays the instructions' patterns end to end, and fills in their
// fields. Private to this room.
#pragma once

#include <optional>
#include <vector>

#include "backend_x86/code.h"
#include "backend_x86/pattern_cache.h"

namespace trampc {

class Assembler {
 public:
  // `is_short` says which jumps to make short; if it is empty, their suffixes do. Throws SpecFault.
  void Assemble(const Instance& instance, const std::vector<bool>& is_short, Code& code);

  // The first address that is past `max_distance`.
  struct Unreachable {
    uint64_t address;
    const Statement* statement;
  };
  const std::optional<Unreachable>& unreachable() const { return unreachable_; }

 private:
  struct Label {
    std::optional<size_t> offset;
    // Of those that come before it, the first has furthest to go.
    const Instruction* first_short_jump = nullptr;
    size_t first_short_jump_end = 0;
  };

  // A distance, which is filled in once every label is placed.
  struct LabelField {
    LabelId label;
    uint8_t width;
    size_t offset;
    size_t end;  // Of its instruction.
  };

  void EmitDirective();
  void EmitMachine(bool is_short);
  void Reserve(size_t count);
  void Append(const void* bytes, size_t count);
  void FillField(const Pattern::Field& field, size_t offset);
  void FillRelative(size_t offset, const Value& target, Relocation::Kind kind);
  void AimAtLabel(LabelId id, size_t offset, uint8_t width);
  void PlaceLabel();
  void RequireShortReach(int64_t distance) const;
  void Pad(int64_t length);
  void Fill(size_t offset, int64_t value, size_t width);
  [[noreturn]] void Fail(Check check, std::string message) const;

  PatternCache patterns_;
  std::vector<uint8_t> buffer_;
  size_t size_ = 0;
  std::vector<Label> labels_;
  std::vector<LabelField> label_fields_;
  std::optional<Unreachable> unreachable_;
  const Instance* instance_ = nullptr;
  const Instruction* current_ = nullptr;
  Code* code_ = nullptr;
  bool has_entry_ = false;
};

}  // namespace trampc
