// Moves of vector and mask registers.
#include <algorithm>

#include "compiler/machine/instructions/rules.h"
#include "compiler/machine/operands.h"
#include "compiler/machine/questions/questions.h"

namespace trampc::machine {
namespace {

constexpr size_t kXmmWidth = 16;

// Its first `width` bytes, and zeroes after them.
Wide LoadWide(Run& run, const Place& place, size_t width) {
  if (run.row().has(isa::kAligned)) CheckAlignment(run, place, static_cast<int64_t>(width));
  Wide bytes;
  bytes.fill(Byte::Number(0));
  LoadBytes(run, place, std::span(bytes).first(width));
  return bytes;
}

// A VEX or EVEX instruction writes all of a register; an SSE one only `width` bytes.
void StoreWide(Run& run, const Wide& bytes, size_t width) {
  const Place& place = run.first();
  if (run.row().has(isa::kAligned)) CheckAlignment(run, place, static_cast<int64_t>(width));
  const bool writes_all =
      place.is_register() && IsVector(place.reg) && run.row().has(isa::kClearsUpper);
  StoreBytes(run, place, std::span(bytes).first(writes_all ? bytes.size() : width));
}

// The xmm register `into`, with `width` bytes at `at` replaced by the first of `from`.
void Merge(Run& run, const Place& into, const Place& from, size_t at, size_t width) {
  Wide bytes = run.state().vectors.Get(into.reg);
  std::fill(bytes.begin() + kXmmWidth, bytes.end(), Byte::Number(0));
  std::copy_n(LoadWide(run, from, width).begin(), width, bytes.begin() + at);
  StoreWide(run, bytes, kXmmWidth);
}

}  // namespace

void DoMoveVector(Run& run) {
  const size_t width = run.first().width;
  StoreWide(run, LoadWide(run, run.second(), width), width);
}

void DoMoveZeroing(Run& run) {
  StoreWide(run, LoadWide(run, run.second(), run.row().widths), run.first().width);
}

void DoMoveScalar(Run& run) {
  if (run.first().is_memory() || run.second().is_memory()) return DoMoveZeroing(run);
  const std::span<const Place> last_two = std::span(run.now.operands).subspan(run.now.count - 2);
  Merge(run, last_two[0], last_two[1], 0, run.row().widths);
}

void DoMoveHalf(Run& run, size_t from) {
  const size_t width = run.row().widths;
  if (run.first().is_register()) return Merge(run, run.first(), run.second(), from, width);
  Wide bytes = run.state().vectors.Get(run.second().reg);
  const std::span<Byte> half = std::span(bytes).subspan(from, width);
  CheckWritten(run, run.second(), half);
  StoreBytes(run, run.first(), half);
}

void DoXorVector(Run& run) {
  const size_t width = run.first().width;
  const std::span<const Place> sources = std::span(run.now.operands).subspan(run.now.count - 2);
  Wide result;
  result.fill(Byte::Number(0));
  if (!IsSameRegister(sources[0], sources[1])) {
    const Wide left = LoadWide(run, sources[0], width);
    const Wide right = LoadWide(run, sources[1], width);
    for (size_t at = 0; at < width; at += 8)
      std::ranges::copy(Combine(Logic::kXor, WordIn(left, at), WordIn(right, at)),
                        result.begin() + at);
  }
  StoreWide(run, result, width);
}

void DoZeroVectors(Run& run, size_t from) {
  // It leaves alone those that only AVX-512 has.
  for (int number = 0; number < kVectorRegisters / 2; ++number) {
    Wide& bytes = run.state().vectors.Edit(VectorRegister(number));
    std::fill(bytes.begin() + from, bytes.end(), Byte::Number(0));
  }
}

}  // namespace trampc::machine
