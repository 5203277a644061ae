#include "tests/machine/processor.h"

#include <cpuid.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <stdexcept>

#include "compiler/isa/flags.h"

// "Guest" is the code under test. Its rsp may be anything, so the way back uses no stack.
#pragma GCC visibility push(hidden)
extern "C" {
void EnterGuest();
void LeaveGuest();
void GuestExits();  // One every 16 bytes.

std::array<uint64_t, 16> guest_general;
uint64_t guest_rip;
uint64_t guest_flags;
uint32_t guest_components;  // The mask for xsave.
alignas(64) std::array<uint8_t, 4096> guest_area;
volatile uint8_t guest_exit;
volatile uint8_t guest_is_running;
}
#pragma GCC visibility pop

asm(R"(
  .intel_syntax noprefix
  .lcomm host_rsp, 8
  .pushsection .rodata
  .balign 64
initial_area:
  .skip 24
  .long 0x1f80
  .skip 4096
  .popsection

  .pushsection .text
EnterGuest:
  .irp register, rbx, rbp, r12, r13, r14, r15
  push \register
  .endr
  mov [rip + host_rsp], rsp
  mov eax, [rip + guest_components]
  xor edx, edx
  xrstor64 [rip + guest_area]
  push qword ptr [rip + guest_flags]
  popfq
  .set next, 0
  .irp register, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
  mov \register, [rip + guest_general + next]
  .set next, next + 8
  .endr
  mov byte ptr [rip + guest_is_running], 1
  jmp qword ptr [rip + guest_rip]

  .balign 16
GuestExits:
  .irp number, 0, 1, 2, 3, 4, 5, 6, 7
  mov byte ptr [rip + guest_exit], \number
  jmp LeaveGuest
  .balign 16
  .endr

LeaveGuest:
  mov byte ptr [rip + guest_is_running], 0
  .set next, 0
  .irp register, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
  mov [rip + guest_general + next], \register
  .set next, next + 8
  .endr
  mov rsp, [rip + host_rsp]
  pushfq
  pop qword ptr [rip + guest_flags]
  push 0x202
  popfq
  mov eax, [rip + guest_components]
  xor edx, edx
  xsave64 [rip + guest_area]
  xrstor64 [rip + initial_area]
  .irp register, r15, r14, r13, r12, rbp, rbx
  pop \register
  .endr
  ret
  .popsection
  .att_syntax
)");

namespace trampc::testing {
namespace {

constexpr size_t kPage = 4096;
constexpr size_t kCodeSize = 4 * kPage;
constexpr size_t kExitsStart = 0x123;  // No byte of an address is zero by luck.
constexpr size_t kCodeStart = 512;
constexpr size_t kStackStart = 256 * kPage;
constexpr size_t kStackSize = 8 * kPage;
constexpr size_t kMemorySize = 2 * kStackStart;
// Far from all else, so that a damaged pointer faults; and the same each time, as seeds must be.
constexpr uintptr_t kPreferredAddress = 0x234600000000 + kPage - kStackSize - kStackStart;

constexpr uint8_t kTrap = 0xcc;
constexpr uint64_t kSingleStep = 1 << 8;
constexpr uint64_t kAlignmentCheck = 1 << 18;
constexpr std::array kSignals = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGVTALRM};

// The area of xsave.
enum Component { kX87, kSse, kAvx, kOpmask = 5, kZmmUpper, kZmmHigh };
constexpr size_t kStatusAt = 2;
constexpr size_t kTagsAt = 4;
constexpr size_t kMxcsrAt = 24;
constexpr size_t kX87At = 32;
constexpr size_t kXmmAt = 160;
constexpr size_t kHeaderAt = 512;

uint8_t* PlaceOf(Component component) {
  static const auto offsets = [] {
    std::array<unsigned, 8> all = {0, kXmmAt};
    for (unsigned i = kAvx, unused = 0; i < all.size(); ++i) {
      __cpuid_count(0xd, i, unused, all[i], unused, unused);
    }
    return all;
  }();
  return &guest_area[offsets[component]];
}

// Calls `visit` with each run of the state's vector and mask bytes, and its place in the area.
void ForEachPiece(auto& state, const auto& visit) {
  for (int i = 0; i < 16; ++i) {
    visit(kSse, PlaceOf(kSse) + 16 * i, &state.vectors[i][0], 16);
    visit(kAvx, PlaceOf(kAvx) + 16 * i, &state.vectors[i][16], 16);
    if ((guest_components >> kZmmUpper & 1) == 0) continue;
    visit(kZmmUpper, PlaceOf(kZmmUpper) + 32 * i, &state.vectors[i][32], 32);
    visit(kZmmHigh, PlaceOf(kZmmHigh) + 64 * i, &state.vectors[16 + i][0], 64);
    if (i < kMaskRegisters) visit(kOpmask, PlaceOf(kOpmask) + 8 * i, &state.masks[i], 8);
  }
}

int TopOf(uint16_t x87_status) { return x87_status >> 11 & 7; }

uint32_t EnabledComponents() {
  uint32_t low = 0;
  asm("xgetbv" : "=a"(low) : "c"(0) : "edx");
  return low;
}

Stop signal_stop;
volatile int ticks_in_this_run;

// The kernel leaves the guest's alignment check on for a handler.
[[gnu::always_inline]] inline void AllowMisalignment() {
  asm volatile("lea -128(%%rsp), %%rsp; pushq $0x202; popfq; lea 128(%%rsp), %%rsp" ::
                   : "memory", "cc");
}

// Interrupts are played by single steps.
struct {
  int left = 0;
  int red_zone = 0;
  uint64_t memory = 0;
  bool has_begun = false;
} interrupts;

// Returns false if rsp leaves it no room.
[[gnu::no_sanitize_address]] bool Interrupt(greg_t* registers) {
  constexpr uint64_t kFrameSize = 512;
  const bool is_in_guest = registers[REG_RIP] - interrupts.memory < kCodeSize;
  if (!is_in_guest && !interrupts.has_begun) return true;
  interrupts.has_begun = true;
  if (!is_in_guest || --interrupts.left <= 0) registers[REG_EFL] &= ~kSingleStep;
  ticks_in_this_run = 0;
  const uint64_t frame =
      static_cast<uint64_t>(registers[REG_RSP]) - interrupts.red_zone - kFrameSize;
  if (frame - interrupts.memory - kStackStart > kStackSize - kFrameSize) return false;
  std::memset(reinterpret_cast<void*>(frame), 0x5a + interrupts.left, kFrameSize);
  return true;
}

[[gnu::no_sanitize_address]] void OnSignal(int signal, siginfo_t* info, void* context) {
  AllowMisalignment();
  greg_t* registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  if (signal == SIGTRAP && info->si_code == TRAP_TRACE && interrupts.memory != 0) {
    if (Interrupt(registers)) return;
  } else if (signal == SIGVTALRM) {
    if (guest_is_running == 0) return;
    ticks_in_this_run = ticks_in_this_run + 1;
    if (ticks_in_this_run < 3) return;
  } else if (guest_is_running == 0) {
    std::signal(signal, SIG_DFL);  // The test itself is at fault, and will be again.
    return;
  }
  signal_stop.reason = signal == SIGVTALRM ? Stop::Reason::kHang : Stop::Reason::kSignal;
  signal_stop.signal = signal;
  guest_is_running = 0;
  guest_rip = registers[REG_RIP];
  registers[REG_RIP] = reinterpret_cast<greg_t>(LeaveGuest);
  registers[REG_EFL] &= ~(kSingleStep | kAlignmentCheck);
}

// It counts the time that the process runs, so a busy machine does not look like a hang.
void SetTickInterval(int microseconds) {
  const itimerval timer = {{0, microseconds}, {0, microseconds}};
  setitimer(ITIMER_VIRTUAL, &timer, nullptr);
}

void Protect(uint8_t* start, size_t size, int protection) {
  if (mprotect(start, size, protection) != 0) throw std::runtime_error("mprotect failed");
}

}  // namespace

void ProcessorState::PushX87(const X87Bytes& value) {
  std::shift_right(x87.begin(), x87.end(), 1);
  x87[0] = value;
  x87_in_use = x87_in_use << 1 | 1;
  x87_status = (x87_status & ~0x3800) | ((TopOf(x87_status) - 1) & 7) << 11;
}

bool Processor::IsAvailable() { return __builtin_cpu_supports("avx") != 0; }

Processor::Processor() : signal_stack_(1 << 17), earlier_actions_(kSignals.size()) {
  guest_components = EnabledComponents() & 0xe7;
  has_avx512_ = guest_components == 0xe7;
  void* memory = mmap(reinterpret_cast<void*>(kPreferredAddress), kMemorySize, PROT_NONE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::runtime_error("mmap failed");
  memory_ = static_cast<uint8_t*>(memory);
  Protect(memory_ + kStackStart, kStackSize, PROT_READ | PROT_WRITE);

  const stack_t stack = {.ss_sp = signal_stack_.data(), .ss_size = signal_stack_.size()};
  sigaltstack(&stack, &earlier_signal_stack_);
  struct sigaction action = {};
  action.sa_sigaction = OnSignal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
  sigfillset(&action.sa_mask);
  for (size_t i = 0; i < kSignals.size(); ++i)
    sigaction(kSignals[i], &action, &earlier_actions_[i]);
  SetTickInterval(2000);
}

Processor::~Processor() {
  SetTickInterval(0);
  for (size_t i = 0; i < kSignals.size(); ++i)
    sigaction(kSignals[i], &earlier_actions_[i], nullptr);
  sigaltstack(&earlier_signal_stack_, nullptr);
  munmap(memory_, kMemorySize);
}

uint64_t Processor::code_address() const { return AddressOf(memory_ + kCodeStart); }
uint64_t Processor::exit_address(int number) const {
  return AddressOf(memory_ + kExitsStart + 16 * number);
}
std::span<uint8_t> Processor::stack() const { return {memory_ + kStackStart, kStackSize}; }

void Processor::Load(std::span<const uint8_t> code) {
  if (code.size() >= kCodeSize - kCodeStart) throw std::length_error("the code is too long");
  Protect(memory_, kCodeSize, PROT_READ | PROT_WRITE);
  std::memset(memory_, kTrap, kCodeSize);
  for (int number = 0; number < kExits; ++number) {
    const std::array<uint8_t, 6> jump_through_next_word = {0xff, 0x25};
    const uint64_t target = reinterpret_cast<uintptr_t>(GuestExits) + 16 * number;
    uint8_t* const stub = memory_ + kExitsStart + 16 * number;
    std::memcpy(std::ranges::copy(jump_through_next_word, stub).out, &target, 8);
  }
  std::ranges::copy(code, memory_ + kCodeStart);
  Protect(memory_, kCodeSize, PROT_READ | PROT_EXEC);
}

void Processor::Import(const ProcessorState& state) const {
  guest_general = state.general;
  guest_rip = state.rip;
  guest_flags = state.flags;
  guest_area = {};
  std::memcpy(guest_area.data(), &state.x87_control, 2);
  std::memcpy(&guest_area[kStatusAt], &state.x87_status, 2);
  guest_area[kTagsAt] = std::rotl(state.x87_in_use, TopOf(state.x87_status));
  std::memcpy(&guest_area[kMxcsrAt], &state.mxcsr, 4);
  for (int i = 0; i < kX87Registers; ++i) {
    std::memcpy(&guest_area[kX87At + 16 * i], &state.x87[i], kX87Width);
  }
  // A component of zeroes is marked as unused, which changes what the guest's xsavec writes.
  guest_area[kHeaderAt] = 1 << kX87;
  ForEachPiece(state, [](Component component, uint8_t* place, const void* bytes, size_t size) {
    static constexpr VectorBytes kZeroes = {};
    std::memcpy(place, bytes, size);
    if (std::memcmp(bytes, &kZeroes, size) != 0) guest_area[kHeaderAt] |= 1 << component;
  });
}

void Processor::Export(ProcessorState& state) const {
  state = {.general = guest_general, .rip = guest_rip, .flags = guest_flags};
  const auto is_used = [](Component which) { return (guest_area[kHeaderAt] >> which & 1) != 0; };
  std::memcpy(&state.mxcsr, &guest_area[kMxcsrAt], 4);
  if (is_used(kX87)) {
    std::memcpy(&state.x87_control, guest_area.data(), 2);
    std::memcpy(&state.x87_status, &guest_area[kStatusAt], 2);
    state.x87_in_use = std::rotr(guest_area[kTagsAt], TopOf(state.x87_status));
    for (int i = 0; i < kX87Registers; ++i) {
      std::memcpy(&state.x87[i], &guest_area[kX87At + 16 * i], kX87Width);
    }
  }
  ForEachPiece(state, [&](Component component, const uint8_t* place, void* bytes, size_t size) {
    if (is_used(component)) std::memcpy(bytes, place, size);
  });
}

Stop Processor::Run(ProcessorState& state) {
  Import(state);
  signal_stop = {};
  ticks_in_this_run = 0;
  EnterGuest();
  Export(state);
  if (signal_stop.reason != Stop::Reason::kExit) return signal_stop;
  state.rip = exit_address(guest_exit);
  return {.exit = guest_exit};
}

Stop Processor::RunInterrupted(ProcessorState& state, int red_zone) {
  interrupts = {.left = 1000, .red_zone = red_zone, .memory = AddressOf(memory_)};
  state.flags |= kSingleStep;
  const Stop stop = Run(state);
  interrupts = {};
  return stop;
}

ProcessorState Processor::RandomState(Random& random) const {
  ProcessorState state;
  const bool is_edgy = random.OneIn(2);
  for (uint64_t& value : state.general) value = is_edgy ? random.EdgyBits() : random.Bits();
  state.flags |= random.Bits() & isa::kStatusFlags;
  const int width = random.OneIn(4) ? 16 : vector_width();
  for (int i = 0; i < vector_count(); ++i) {
    state.vectors[i] = {};
    random.Fill(std::span(state.vectors[i]).first(width));
  }
  if (has_avx512_) std::ranges::generate(state.masks, [&] { return random.Bits(); });
  for (X87Bytes& value : state.x87) random.Fill(value);
  state.mxcsr |= random.Bits() & 0xe07f;
  state.x87_control = 0x7f | random.Pick({0, 2, 3}) << 8;
  state.x87_control |= random.Below(4) << 10;
  return state;
}

}  // namespace trampc::testing
