// All that is known at one point of a program, on the paths that have reached it together.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "compiler/machine/contract.h"
#include "compiler/machine/flags.h"
#include "compiler/machine/stack.h"
#include "compiler/machine/sums.h"
#include "compiler/machine/vectors.h"

namespace trampc::machine {

// What the calls so far have settled, and what they leave to be done.
struct Duties {
  // A bit for each possibility, as paths that have come differently far may meet.
  enum Progress : uint8_t { kBeforeBody = 1, kOverridden = 2, kAfterBody = 4 };

  uint8_t progress = kBeforeBody;
  bool has_untested_verdict = false;
  // Each of these has a bit for each callee.
  uint64_t owed = 0;       // It must still be called.
  uint64_t forbidden = 0;  // It must not be called now.
  uint64_t gated = 0;      // It is both, until `gate` has been tested.
  Byte gate;
  std::vector<Byte> owners_seen;  // On any of the paths; in order.

  bool has_seen(Byte owner) const;
  bool Absorb(const Duties& other);
  bool operator==(const Duties&) const = default;
};

// Paths that differ in any of this are followed apart, so it is always exact.
struct Shape {
  int64_t rsp = 0;  // From the entry rsp.
  // If rsp took a value that is not known: it is then pretended to lie somewhere below this.
  std::optional<int64_t> adrift_below;
  size_t x87_depth = 0;
  std::vector<uint32_t> calls;  // Where each call within the program, not yet ended, returns to.
  // The entry rsp is `residue` more than a multiple of `modulus`. Code that rounds rsp further than
  // the caller promises is run once for each residue.
  int64_t modulus = 8;
  int64_t residue = 0;
  // By anchor: where in the stack offset 0 of the frame would be, as seen from its section.
  std::vector<std::pair<SlotId, int64_t>> origins;
  bool has_switched = false;  // The stack: the code now runs on behalf of another fiber.

  auto operator<=>(const Shape&) const = default;
};

using JumpBack = std::pair<uint32_t, uint32_t>;  // From one offset to another.

struct State {
  // Where mxcsr and the x87 control word lie in `controls`.
  static constexpr size_t kMxcsr = 0;
  static constexpr size_t kX87Control = 4;
  static Word ControlsAtEntry();

  void Reset(const Contract& contract);

  // Widens this state to cover `other`, of the same shape, too. Returns whether that changed it.
  bool Absorb(const State& other);
  // What it costs to copy, in words.
  size_t words() const;

  Word General(Register id) const { return id == kRsp ? Word::Stack(shape.rsp) : generals[id]; }
  // Any but rsp.
  void SetGeneral(Register id, const Word& word) {
    generals[id] = word;
    if (tested_register == id) tested_register = kNoRegister;
  }
  void ForgetTest() {
    tested = Word::Opaque();
    tested_register = kNoRegister;
  }
  // Any register. One past the depth of the x87 stack is unwritten.
  Wide Get(Register id) const;
  void SetX87(Register id, const Wide& value);
  void SetX87Depth(size_t depth);
  // A general register but rsp, a vector or a mask register loses its value.
  void Spoil(Register id, LineId line);

  // The name of `value` is about to mean something new, so every copy of the old is unnamed.
  void Forget(Byte value, const Sums& sums);
  // `values` are sorted.
  void ForgetEach(std::span<const Byte> values, const Sums& sums);
  void ForgetAll(Tag tag, const Sums& sums);
  // Every word that is all of `old` becomes `now`.
  void Replace(const Word& old, const Word& now);

  Shape shape;
  std::array<Word, kGeneralRegisters> generals;
  Flags flags;
  Word tested;                             // The zero flag says whether this is zero,
  Register tested_register = kNoRegister;  // and so whether this register is.
  // What `tested` was when the flags were last saved with a test that matters, and how many such
  // tests have been saved.
  Word saved_test;
  uint32_t tests_saved = 0;
  Word controls;
  Stack stack;
  Vectors vectors;
  std::vector<Word> x87;  // Two words for each value, the top last.
  std::vector<Word> shares;
  std::vector<Word> outside;  // Other memory that is followed: see regions.h.
  Duties duties;

  int64_t released = 0;  // rsp has been this high, so the caller's bytes below it are free.
  std::optional<LineId> overshoot;   // It took rsp into the caller's own data.
  std::vector<JumpBack> jumps_back;  // Those that were taken, in order.
  // The observer's own marks, in order. Paths that meet pool theirs, which counts as no change.
  std::vector<uint32_t> marks;

 private:
  void ForEachWord(const auto& visit);
  void ForgetWhere(Tag tag, const Sums& sums, const auto& is_stale);

  uint32_t tags_in_use_ = 0;  // Of those that can be forgotten. It saves looking for the others.
};

}  // namespace trampc::machine
