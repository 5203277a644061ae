// Runs untrusted bytes on this processor, from a state that is given in full to one that is seen in
// full. Faults and endless loops only end the run.
#pragma once

#include <array>
#include <csignal>
#include <cstdint>
#include <span>
#include <vector>

#include "compiler/isa/registers.h"
#include "tests/isa/random.h"

namespace trampc::testing {

using VectorBytes = std::array<uint8_t, 64>;
using X87Bytes = std::array<uint8_t, kX87Width>;

inline constexpr uint32_t kMxcsrStatusBits = 0x3f;
inline constexpr uint16_t kX87StackFault = 0x40;

// What the processor lacks is zero.
struct ProcessorState {
  std::array<uint64_t, kGeneralRegisters> general = {};
  uint64_t rip = 0;
  uint64_t flags = 0x202;
  std::array<VectorBytes, kVectorRegisters> vectors = {};
  std::array<uint64_t, kMaskRegisters> masks = {};
  std::array<X87Bytes, kX87Registers> x87 = {};  // From st0.
  uint8_t x87_in_use = 0;                        // A bit for each, from st0.
  uint16_t x87_status = 0;
  uint16_t x87_control = 0x37f;
  uint32_t mxcsr = 0x1f80;

  void PushX87(const X87Bytes& value);
};

struct Stop {
  enum class Reason : uint8_t { kExit, kSignal, kHang };
  Reason reason = Reason::kExit;
  int exit = 0;
  int signal = 0;
};

// It handles the process's signals while it lives, so there may be only one.
class Processor {
 public:
  static constexpr int kExits = 8;

  // It needs xsave and AVX.
  static bool IsAvailable();
  Processor();
  ~Processor();
  Processor(const Processor&) = delete;
  Processor& operator=(const Processor&) = delete;

  bool has_avx512() const { return has_avx512_; }
  int vector_count() const { return has_avx512_ ? 32 : 16; }
  int vector_width() const { return has_avx512_ ? 64 : 32; }

  // Traps surround the code.
  void Load(std::span<const uint8_t> code);
  uint64_t code_address() const;
  // Reaching one ends the run. They are within a 32-bit jump of the code.
  uint64_t exit_address(int number) const;
  // The only memory that the code can write. Its last page begins at a multiple of 2^32, if
  // that address is free, so arithmetic on a part of a pointer goes wrong there.
  std::span<uint8_t> stack() const;

  // After a signal, rip is where it arose.
  Stop Run(ProcessorState& state);
  // As if an interrupt followed each of the first instructions: it overwrites what lies more than
  // `red_zone` bytes below rsp, and faults if that is not the stack.
  Stop RunInterrupted(ProcessorState& state, int red_zone);

  // Edgy values everywhere, an empty x87 stack, a clear direction flag, and no unmasked exception.
  ProcessorState RandomState(Random& random) const;

 private:
  void Import(const ProcessorState& state) const;
  void Export(ProcessorState& state) const;

  bool has_avx512_ = false;
  uint8_t* memory_ = nullptr;
  std::vector<char> signal_stack_;
  stack_t earlier_signal_stack_ = {};
  std::vector<struct sigaction> earlier_actions_;
};

inline uint64_t AddressOf(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

}  // namespace trampc::testing
