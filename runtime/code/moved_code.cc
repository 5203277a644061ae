#include "runtime/code/moved_code.h"

#include <map>

#include "runtime/base/byte_writer.h"
#include "runtime/code/unwind_rules.h"
#include "runtime/survey/step.h"

namespace trampc::runtime {
namespace {

// Each instruction is copied, but for its distances. A branch takes its long form.
class Mover {
 public:
  Mover(std::span<const uint8_t> bytes, uint64_t function)
      : bytes_(bytes), function_(function), end_(function + bytes.size()) {}

  Shape Run() {
    bool goes_on = true;
    ForEachStep(bytes_, function_, [&](const Step& step) {
      offsets_[step.address] = out_.size();
      AddRow(step.address);
      step.flow == Step::Flow::kCall ? AddCall(step) : step.target ? AddBranch(step) : Copy(step);
      goes_on = step.goes_on() && step.flow != Step::Flow::kCall;
    });
    if (goes_on) {
      AddRow(end_);
      AddJump(end_);
    }
    for (const auto& [field, target] : inner_branches_) PutDistance(field, offsets_.at(target));
    shape_.code = std::move(out_.bytes);
    shape_.parts.push_back({0, static_cast<uint32_t>(shape_.code.size()), RulesOfMovedCode(rows_)});
    return std::move(shape_);
  }

 private:
  static constexpr size_t kFieldSize = 4;

  void AddRow(uint64_t original, uint8_t pushed = 0) {
    rows_.push_back({static_cast<uint32_t>(out_.size()), original, pushed});
  }

  void AddHole(size_t field, uint64_t value, bool is_relative) {
    shape_.holes.push_back({.offset = static_cast<uint32_t>(field),
                            .target = Shape::Hole::Target::kFunction,
                            .is_relative = is_relative,
                            .addend = static_cast<int64_t>(value - function_)});
  }

  void PutDistance(size_t field, size_t target) {
    out_.PutAt(field, static_cast<int32_t>(target - (field + kFieldSize)));
  }

  size_t AddWithField(std::initializer_list<uint8_t> opcode) {
    out_.PutBytes(opcode);
    out_.Put(int32_t{0});
    return out_.size() - kFieldSize;
  }

  void AddJump(uint64_t target) { AddHole(AddWithField({0xe9}), target - kFieldSize, true); }

  void Copy(const Step& step) {
    const size_t start = out_.size();
    out_.PutBytes(bytes_.subspan(step.address - function_, step.info.length));
    if (!step.operand) return;
    // The processor counts from the instruction's end, and a hole from itself.
    const size_t field = start + step.info.raw.disp.offset;
    AddHole(field, *step.operand - (out_.size() - field), true);
  }

  void AddBranch(const Step& step) {
    const auto condition = static_cast<uint8_t>(0x80 | (step.info.opcode & 0x0f));
    const size_t field =
        step.flow == Step::Flow::kJump ? AddWithField({0xe9}) : AddWithField({0x0f, condition});
    if (Range{function_, end_}.Contains(*step.target)) {
      inner_branches_.emplace_back(field, *step.target);
    } else {
      AddHole(field, *step.target - kFieldSize, true);
    }
  }

  // The callee gets the return address that it always got. It may act on that, as dlsym does, and
  // an exception finds its handler by it.
  void AddCall(const Step& step) {
    constexpr uint8_t kCallToJump = (2 ^ 4) << 3;     // In the ModRM byte.
    const size_t field = AddWithField({0xff, 0x35});  // Pushes a word.
    AddRow(step.address, 8);
    if (const size_t start = out_.size(); step.target) {
      AddJump(*step.target);
    } else {
      Copy(step);
      out_.bytes[start + step.info.raw.modrm.offset] ^= kCallToJump;
    }
    PutDistance(field, out_.size());
    AddHole(out_.size(), step.end(), false);
    out_.Put(uint64_t{0});
  }

  std::span<const uint8_t> bytes_;
  uint64_t function_;
  uint64_t end_;
  ByteWriter out_;
  Shape shape_;
  std::vector<MovedRow> rows_;
  std::map<uint64_t, size_t> offsets_;  // In the copy, by address in the function.
  std::vector<std::pair<size_t, uint64_t>> inner_branches_;
};

}  // namespace

Shape MoveCode(std::span<const uint8_t> bytes, uint64_t function) {
  return Mover(bytes, function).Run();
}

}  // namespace trampc::runtime
