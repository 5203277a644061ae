// All jumps start short, and one that does not reach grows. That can only push out of reach a jump
// that spans it, and those are within 128 bytes, so the work is linear. Padding to an alignment is
// counted at its longest, so that it cannot undo the choice.
#include "backend_x86/short_jumps.h"

#include <utility>

namespace trampc {
namespace {

constexpr int64_t kShortJumpBytes = 2;

struct JumpToLabel {
  size_t instruction = 0;
  int64_t end = 0;  // This and `target` are offsets in the code with every jump short.
  int64_t target = 0;
  int64_t growth = 0;  // Of the jumps that it spans.

  bool Reaches() const {
    return std::in_range<int8_t>(target >= end ? target - end + growth : target - end - growth);
  }
  bool Spans(const JumpToLabel& other) const {
    return target >= end ? other.end > end && other.end <= target
                         : other.end > target && other.end < end;
  }
};

std::vector<JumpToLabel> ListJumps(const Instance& instance, const Code& code) {
  std::vector<JumpToLabel> jumps;
  std::vector<int64_t> labels(instance.labels);
  int64_t offset = 0;
  for (size_t i = 0; i < instance.code.size(); ++i) {
    const Instruction& instruction = instance.code[i];
    if (ChoosesItsForm(instruction)) {
      jumps.push_back({i, offset += kShortJumpBytes});
    } else if (instruction.action.is(DirectiveKind::kLabel)) {
      labels[instruction.a.label().index] = offset;
    } else if (instruction.action.is(DirectiveKind::kAlign)) {
      offset += std::min<int64_t>(instruction.a.number, INT32_MAX);
    } else {
      offset += std::ssize(code.BytesOf(i));
    }
  }
  for (JumpToLabel& jump : jumps)
    jump.target = labels[instance.code[jump.instruction].a.label().index];
  return jumps;
}

}  // namespace

bool ChoosesItsForm(const Instruction& instruction) {
  const Action action = instruction.action;
  return instruction.a.kind == Kind::kLabel && action.form == Form::kShortest &&
         (action.is(isa::Operation::kJump) || action.is(isa::Operation::kJumpIf));
}

bool FindShortJumps(const Instance& instance, const Code& code, std::vector<bool>& is_short) {
  constexpr size_t kNeighbours = 128 / kShortJumpBytes;
  std::vector<JumpToLabel> jumps = ListJumps(instance, code);
  std::vector<size_t> grown;
  for (size_t i = 0; i < jumps.size(); ++i) {
    is_short[jumps[i].instruction] = jumps[i].Reaches();
    if (!jumps[i].Reaches()) grown.push_back(i);
  }
  for (size_t next = 0; next < grown.size(); ++next) {
    const size_t at = grown[next];
    const int64_t growth = std::ssize(code.BytesOf(jumps[at].instruction)) - kShortJumpBytes;
    for (size_t i = at - std::min(at, kNeighbours);
         i < std::min(at + kNeighbours + 1, jumps.size()); ++i) {
      JumpToLabel& jump = jumps[i];
      if (!is_short[jump.instruction] || !jump.Spans(jumps[at])) continue;
      jump.growth += growth;
      if (jump.Reaches()) continue;
      is_short[jump.instruction] = false;
      grown.push_back(i);
    }
  }
  return grown.size() < jumps.size();
}

}  // namespace trampc
