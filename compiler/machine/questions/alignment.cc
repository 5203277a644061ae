// Is rsp aligned at a call, and is an operand that must be?
#include <fmt/format.h>

#include "compiler/machine/memory.h"
#include "compiler/machine/questions/questions.h"

namespace trampc::machine {

std::string Misalignment(const Run& run, int64_t offset, int64_t alignment) {
  const Shape& shape = run.state().shape;
  // Of a pretended rsp nothing can be said, and that has been reported.
  if (shape.adrift_below && offset < *shape.adrift_below) return "";
  const int64_t excess = ((offset + shape.residue) % alignment + alignment) % alignment;
  if (shape.modulus % alignment == 0 && excess == 0) return "";
  if (run.contract.entry_alignment % alignment != 0)
    return fmt::format("is not known to be a multiple of {}", alignment);
  return fmt::format("is {} more than a multiple of {}", excess, alignment);
}

void CheckAlignment(Run& run, const Place& place, int64_t alignment) {
  if (!place.is_memory()) return;
  const auto fail = [&](const std::string& how) {
    run.Fail(Check::kTrap, [&] {
      return Explanation{fmt::format("`{}` traps unless {} is aligned, and its address {}",
                                     run.row().name(), DescribePlace(run, place), how)};
    });
  };
  if (const std::optional<int64_t> offset = StackOffsetOf(run, place)) {
    if (const std::string how = Misalignment(run, *offset, alignment); !how.empty()) fail(how);
    return;
  }
  const Word address = AddressOf(run, place);
  const Bits bits = address.bits();
  if (address.has(Tag::kReported)) return;
  if (place.segment != Segment::kNone || (bits.unknown & (alignment - 1)) != 0) {
    run.Doubt(
        [&] { return fmt::format("this traps unless its memory is aligned to {}", alignment); });
  } else if (bits.value % alignment != 0) {
    fail(fmt::format("is not a multiple of {}", alignment));
  }
}

void CheckCallAlignment(Run& run, int64_t rsp, int64_t alignment) {
  const std::string how = Misalignment(run, rsp, alignment);
  if (!how.empty())
    run.Fail(Check::kStackAlignment, [&] { return Explanation{"at this call, rsp " + how}; });
}

}  // namespace trampc::machine
