#include "tests/machine/runnable.h"

#include <cpuid.h>
#include <fmt/format.h>

#include "tests/isa/zydis_encoder.h"

namespace trampc::testing {
namespace {

bool HasLzcnt() {
  unsigned features = 0;
  unsigned unused = 0;
  return __get_cpuid(0x80000001, &unused, &unused, &features, &unused) != 0 &&
         (features & bit_LZCNT) != 0;
}

bool CanRun(Processor& processor, const Shape& shape) {
  const isa::Row& row = *shape.row;
  if (row.has(isa::kPrivileged)) return false;
  if (row.operation == isa::Operation::kTrap) return true;
  // Older processors take these for bsr and bsf.
  if (row.name() == "lzcnt") return HasLzcnt();
  if (row.name() == "tzcnt") return __builtin_cpu_supports("bmi") != 0;
  // With zeroes in all registers any access faults, but only once the opcode has been accepted.
  Random random(0);
  Sample sample = RandomSample(shape, random);
  for (isa::Operand& operand : sample.operands) {
    if (operand.is_memory()) operand = isa::Operand::At(kRax, 0, operand.width);
    if (operand.kind == isa::Operand::Kind::kTarget) operand.number = 0;
  }
  processor.Load(EncodeByZydis(sample));
  ProcessorState state = {.rip = processor.code_address()};
  return processor.Run(state).signal != SIGILL;
}

}  // namespace

Runnable::Runnable(Processor& processor) : has_avx512_(processor.has_avx512()) {
  for (const isa::Row& row : isa::Rows()) {
    std::vector<Shape>& shapes = shapes_.emplace_back();
    for (const Shape& shape : ShapesOf(row)) {
      if (CanRun(processor, shape)) shapes.push_back(shape);
    }
    if (shapes.empty()) {
      skipped_ += fmt::format(" {}", row.name());
    } else {
      rows_.push_back(&row);
    }
  }
}

}  // namespace trampc::testing
