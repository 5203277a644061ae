// The x87 stack, and the two control words.
#include <fmt/format.h>

#include <algorithm>

#include "compiler/machine/instructions/rules.h"
#include "compiler/machine/operands.h"
#include "compiler/machine/questions/questions.h"

namespace trampc::machine {
namespace {

// Reports an x87 register that the stack is too shallow to have.
bool IsOnX87Stack(Run& run, const Place& place) {
  const size_t depth = run.state().shape.x87_depth;
  if (place.is_memory() || static_cast<size_t>(NumberOf(place.reg)) < depth) return true;
  run.Fail(Check::kTrap, [&] {
    return Explanation{fmt::format("this uses {}, but the x87 stack {}", RegisterName(place.reg),
                                   depth == 0 ? "is empty" : fmt::format("holds only {}", depth))};
  });
  return false;
}

Wide LoadX87Value(Run& run, const Place& place) {
  Wide value;
  value.fill(Byte::Opaque());
  if (IsOnX87Stack(run, place)) LoadBytes(run, place, std::span(value).first(kX87Width));
  return value;
}

}  // namespace

void DoLoadX87(Run& run) {
  const Wide value = LoadX87Value(run, run.first());
  State& state = run.state();
  if (state.shape.x87_depth == kX87Registers) {
    run.Fail(Check::kTrap, "this pushes a value onto an x87 stack that is full");
    return;
  }
  state.SetX87Depth(state.shape.x87_depth + 1);
  state.SetX87(kSt0, value);
}

void DoStoreX87(Run& run) {
  const Wide value = LoadX87Value(run, RegisterPlace(kSt0, kX87Width));
  State& state = run.state();
  if (run.first().is_memory()) {
    StoreBytes(run, run.first(), std::span(value).first(kX87Width));
  } else if (IsOnX87Stack(run, run.first())) {
    state.SetX87(run.first().reg, value);
  }
  if (state.shape.x87_depth > 0) state.SetX87Depth(state.shape.x87_depth - 1);
}

void SetControl(Run& run, size_t at, std::span<const Byte> bytes) {
  Word& controls = run.state().controls;
  std::copy_n(bytes.begin(), 2, controls.begin() + at);
  if (at != State::kMxcsr) return;
  const auto is_clear = [](Byte byte) {
    return byte == Byte::Number(0) || byte.tag() == Tag::kReported;
  };
  if (!std::ranges::all_of(bytes.subspan(2), is_clear))
    run.Fail(Check::kTrap, "this traps unless the upper half of the new mxcsr is zero");
}

void DoLoadControl(Run& run, size_t at) {
  const Word word = Load(run, run.first());
  SetControl(run, at, std::span(word).first(run.first().width));
}

void DoStoreControl(Run& run, size_t at) {
  Word controls = run.state().controls;
  const std::span<Byte> bytes = std::span(controls).subspan(at, run.first().width);
  StoreBytes(run, run.first(), bytes);
}

}  // namespace trampc::machine
