// A callee that may edit saved values.
//
// Say the caller's rbx is saved in a place that the callee edits. From then on "the caller's rbx"
// means what the callee left there, and every other copy has lost the name, rbx itself included. So
// whatever asks for that value later is content only with the edited one.
#include <set>

#include "compiler/machine/memory.h"
#include "compiler/machine/operands.h"
#include "compiler/machine/questions/questions.h"

namespace trampc::machine {
namespace {

// For each byte of the place: does a `holds` of the routine speak of it?
std::vector<bool> ClaimedBytes(Run& run, const Routine& routine, int64_t start, size_t size) {
  std::vector<bool> is_claimed(size);
  for (const Claim& claim : routine.claims) {
    if (claim.kind != Claim::Kind::kHolds || !claim.place.is_memory()) continue;
    const std::optional<int64_t> offset = StackOffsetOf(run, claim.place);
    for (int64_t i = 0; offset && i < claim.place.width; ++i) {
      if (const auto index = static_cast<uint64_t>(*offset + i - start); index < size)
        is_claimed[index] = true;
    }
  }
  return is_claimed;
}

void ForgetCopies(Run& run, std::span<const Byte> values) {
  State& state = run.state();
  for (const Byte value : values) {
    if (value.tag() == Tag::kFlags) {
      state.ForgetAll(Tag::kFlags, run.sums);
      state.flags.Write(isa::kAllFlags);
    }
    // A vector register, or a word of the caller's stack, has no bytes to rename until it is
    // written.
    if (const std::optional<int64_t> offset = state.stack.OffsetAtEntry(value))
      state.stack.Write(*offset, state.stack.WordAt(*offset));
    const auto id = static_cast<Register>(value.name() / 8);
    if (value.tag() == Tag::kEntry && (IsVector(id) || IsMask(id))) state.vectors.Edit(id);
  }
  run.Charge(state.words() / 8);
  state.ForgetEach(values, run.sums);
}

}  // namespace

void ApplyEdit(Run& run, const Routine& routine, const Claim& edit) {
  const std::optional<int64_t> start = StackOffsetOf(run, edit.place);
  if (!CheckSlotHasBase(run, edit.place)) return;
  if (!start || *start < run.state().shape.rsp ||
      *start + edit.place.width > 8 * Stack::kMostWords) {
    run.Fail(Check::kCallee, "what the callee edits must lie in the stack, above rsp");
    return;
  }
  std::vector<Byte> before(edit.place.width);
  run.state().stack.Read(*start, before);
  const std::vector<bool> is_claimed = ClaimedBytes(run, routine, *start, before.size());
  std::vector<Byte> after(before.size(), Byte(Tag::kForeign));
  std::set<Byte> renamed;
  // Of two copies in the place, only one is edited under the name: the one that a claim is about.
  for (const bool of_claimed : {true, false}) {
    for (size_t i = 0; i < before.size(); ++i) {
      if (is_claimed[i] != of_claimed) continue;
      const Byte byte = before[i];
      if (byte.tag() == Tag::kStack && of_claimed)
        run.Doubt("an edit of an address in the stack is not followed");
      // The callee is taken to keep the bookkeeping of fxsave, and the zeroes that pad the flags.
      const bool is_padding = byte == Byte::Number(0) && before[i - i % 8].tag() == Tag::kFlags;
      const bool stays = is_padding || byte.is_sealed() || byte.tag() == Tag::kSaveMark ||
                         byte.tag() == Tag::kReported;
      if ((byte.keeps_name_when_edited() && renamed.insert(byte.Plain()).second) || stays)
        after[i] = byte;
    }
  }
  std::vector<Byte> values;
  for (const Byte byte : renamed) {
    if (values.empty() || values.back() != byte.Part(0)) values.push_back(byte.Part(0));
  }
  ForgetCopies(run, values);
  run.state().stack.Write(*start, after);
}

}  // namespace trampc::machine
