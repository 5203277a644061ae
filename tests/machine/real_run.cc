#include "tests/machine/real_run.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "compiler/isa/conventions.h"
#include "compiler/isa/flags.h"

namespace trampc::testing {
namespace {

enum Exit { kCaller, kBody, kBodyAfterPatchSite, kFirstHook };

// Pointer arguments point into the start of the processor's stack, which no frame reaches.
constexpr size_t kHeapSize = 4096;
constexpr size_t kLastPage = 4096;
constexpr size_t kSoiledBytes = 4096;
constexpr uint32_t kMxcsrMasks = 0x1f80;
constexpr uint16_t kX87Masks = 0x3f;
constexpr int kMostCalls = 64;

struct Misbehaviour : std::runtime_error {
  using std::runtime_error::runtime_error;
};

void Demand(bool truth, const char* complaint) {
  if (!truth) throw Misbehaviour(complaint);
}

const uint8_t* BytesIn(const ProcessorState& state, Register id) {
  if (IsVector(id)) return state.vectors[NumberOf(id)].data();
  if (IsX87(id)) return state.x87[NumberOf(id)].data();
  return reinterpret_cast<const uint8_t*>(&state.general[id]);
}

class RealRun {
 public:
  RealRun(const Trampoline& trampoline, Processor& processor, Random& random)
      : trampoline_(trampoline),
        function_(trampoline.function),
        processor_(processor),
        random_(random),
        stack_(processor.stack()),
        is_due_(trampoline.hooks.size() + 1) {}

  void Run(bool is_interrupted) {
    Call();
    for (int calls = 0; calls < kMostCalls; ++calls) {
      const Stop stop = is_interrupted
                            ? processor_.RunInterrupted(now_, trampoline_.has_red_zone ? 128 : 0)
                            : processor_.Run(now_);
      Demand(stop.reason != Stop::Reason::kHang, "it hangs");
      if (stop.reason == Stop::Reason::kSignal) {
        throw Misbehaviour(fmt::format("signal {} at byte {}", stop.signal,
                                       static_cast<int64_t>(now_.rip - processor_.code_address())));
      }
      Demand((now_.flags & isa::kDirection) == 0, "it leaves with the direction flag set");
      Demand(((now_.flags ^ entry_.flags) & ~uint64_t{isa::kStatusFlags}) == 0,
             "it leaves with a system flag changed");
      Demand((now_.x87_status & kX87StackFault) == 0, "the x87 stack has run over or under");
      if (stop.exit == kCaller) return JudgeReturn();
      Demand(now_.general[kRsp] % 16 == 8, "rsp is misaligned at a call");
      Demand(now_.x87_in_use == 0, "the x87 stack is not empty at a call");
      if (stop.exit < kFirstHook) {
        RunBody();
      } else {
        RunHook(stop.exit - kFirstHook);
      }
    }
    throw Misbehaviour("it calls without end");
  }

 private:
  std::span<uint8_t> Memory(uint64_t address, size_t size) const {
    const uint64_t offset = address - AddressOf(stack_.data());
    Demand(offset >= kHeapSize && offset <= stack_.size() - size, "a pointer has left the stack");
    return stack_.subspan(offset, size);
  }

  void SoilBelow(uint64_t address) { random_.Fill(Memory(address - kSoiledBytes, kSoiledBytes)); }

  void PushAddress(Exit exit) {
    const uint64_t address = processor_.exit_address(exit);
    std::memcpy(Memory(now_.general[kRsp] -= 8, 8).data(), &address, 8);
  }

  uint64_t ArgumentWord(const Passed& argument, uint64_t bits) {
    if (argument.is_pointer) return AddressOf(&stack_[kHeapSize / 2 + random_.Below(64)]);
    if (argument.bytes >= 4 || argument.reg == kNoRegister) return bits;
    const int unused = 32 - 8 * argument.bytes;
    const uint32_t top = static_cast<uint32_t>(bits) << unused;
    const uint32_t extended =
        argument.is_signed ? static_cast<int32_t>(top) >> unused : top >> unused;
    return bits >> 32 << 32 | extended;
  }

  void Call() {
    now_ = processor_.RandomState(random_);
    const size_t size = kLastPage - 16 * random_.Below(random_.Pick({8, 32, 192}));
    callers_ = stack_.last(size);
    random_.Fill(callers_);
    random_.Fill(stack_.first(kHeapSize));
    for (const Passed& argument : function_.arguments) {
      if (IsGeneral(argument.reg)) {
        now_.general[argument.reg] = ArgumentWord(argument, now_.general[argument.reg]);
      } else if (argument.reg == kNoRegister) {
        const uint64_t word = ArgumentWord(argument, random_.EdgyBits());
        std::memcpy(&callers_[8 * argument.stack_word], &word, 8);
      }
    }
    callers_at_entry_.assign(callers_.begin(), callers_.end());
    callers_expected_ = callers_at_entry_;
    now_.general[kRsp] = AddressOf(callers_.data());
    SoilBelow(now_.general[kRsp]);
    entry_ = now_;
    PushAddress(kCaller);
    if (trampoline_.patch_site) PushAddress(kBodyAfterPatchSite);
    now_.rip = processor_.code_address();
  }

  const uint8_t* CallersBytes(const Passed& argument) const {
    return argument.reg != kNoRegister ? BytesIn(entry_, argument.reg)
                                       : &callers_at_entry_[8 * argument.stack_word];
  }

  void JudgeControlWords(const char* complaint) const {
    Demand(((now_.mxcsr ^ entry_.mxcsr) & ~kMxcsrStatusBits) == 0 &&
               now_.x87_control == entry_.x87_control,
           complaint);
  }

  void SpoilAndReturn() {
    const ProcessorState junk = processor_.RandomState(random_);
    for (const Register id : kScratchRegisters) now_.general[id] = junk.general[id];
    now_.flags = junk.flags;
    now_.vectors = junk.vectors;
    now_.masks = junk.masks;
    now_.x87 = junk.x87;
    now_.mxcsr = (now_.mxcsr & ~kMxcsrStatusBits) | (junk.mxcsr & kMxcsrStatusBits);
    std::memcpy(&now_.rip, Memory(now_.general[kRsp], 8).data(), 8);
    SoilBelow(now_.general[kRsp] += 8);
  }

  void RunBody() {
    Demand(!result_, "the body runs though the result is settled");
    const std::span<uint8_t> incoming = Memory(now_.general[kRsp] + 8, 8 * function_.stack_words);
    for (const Passed& argument : function_.arguments) {
      const uint8_t* found = argument.reg != kNoRegister ? BytesIn(now_, argument.reg)
                                                         : &incoming[8 * argument.stack_word];
      Demand(std::memcmp(found, CallersBytes(argument), argument.argument_bytes()) == 0,
             "the body gets a wrong argument");
    }
    Demand(!trampoline_.passes_r10 || now_.general[kR10] == entry_.general[kR10],
           "the body gets a wrong r10");
    JudgeControlWords("the body gets a changed control word");
    random_.Fill(incoming);
    if (incoming.data() == callers_.data()) std::ranges::copy(incoming, callers_expected_.begin());
    SpoilAndReturn();
    for (const Passed& part : function_.results) {
      if (part.is_pointer) now_.general[kRax] = ArgumentWord(part, 0);
      if (!IsX87(part.reg)) continue;
      X87Bytes value;
      random_.Fill(value);
      now_.PushX87(value);
    }
    result_ = now_;
  }

  void JudgePromise(const Promise& promise) const {
    const uint8_t* found = promise.reg != kNoRegister
                               ? BytesIn(now_, promise.reg)
                               : Memory(now_.general[kRdi] + 8 * promise.view_word, 8).data();
    if (promise.kind == Promise::Kind::kNumber) {
      Demand(std::memcmp(found, &promise.number, 8) == 0, "a hook gets a wrong number");
    } else if (promise.kind == Promise::Kind::kArgument) {
      const Passed& argument = function_.arguments[promise.number];
      Demand(std::memcmp(found, CallersBytes(argument), argument.bytes) == 0,
             "a hook gets a wrong argument");
    } else {
      const uint64_t result = result_ ? result_->general[kRax] : 0;
      Demand(std::memcmp(found, &result, function_.results[0].bytes) == 0,
             "a hook gets a wrong result");
    }
  }

  void RunHook(size_t index) {
    using enum Hook::Effect;
    Demand(index < trampoline_.hooks.size(), "it goes astray");
    const Hook& hook = trampoline_.hooks[index];
    Demand((~now_.mxcsr & kMxcsrMasks) == 0 && (~now_.x87_control & kX87Masks) == 0,
           "a hook's floating point would trap");
    for (const Promise& promise : hook.promises) JudgePromise(promise);
    const Hook::Effect earlier = index > 0 ? trampoline_.hooks[index - 1].effect : kNone;
    Demand(is_due_[index] || (earlier != kGatesNext && earlier != kOwesNext),
           "a hook is called out of turn");
    Demand(!is_due_[index + 1], "a hook is called again before the one that it owes");
    is_due_[index] = false;
    SpoilAndReturn();
    // A single bit shows up a test that is too narrow.
    const uint64_t answer = now_.general[kRax] = random_.Pick<uint64_t>(
        {0, 0, uint64_t{1} << random_.Below(64), random_.EdgyBits(), random_.Bits()});
    is_due_[index + 1] = hook.effect == kOwesNext || (hook.effect == kGatesNext && answer != 0);
    if (hook.effect != kVerdict) return;
    Demand(!result_, "a verdict is asked for though the result is settled");
    if (answer != 0) result_ = now_;
  }

  void JudgeReturn() const {
    Demand(now_.general[kRsp] == entry_.general[kRsp], "rsp is not restored");
    for (const Register id : kCalleeSavedRegisters) {
      Demand(now_.general[id] == entry_.general[id], "a callee-saved register is not restored");
    }
    if (!result_) throw Misbehaviour("the body has not run");
    for (const Passed& part : function_.results) {
      Demand(std::memcmp(BytesIn(now_, part.reg), BytesIn(*result_, part.reg), part.bytes) == 0,
             "the caller gets a wrong result");
    }
    Demand(now_.x87_in_use == result_->x87_in_use, "the x87 stack has a wrong depth");
    JudgeControlWords("a control word is not restored");
    Demand(std::ranges::equal(callers_, callers_expected_), "the caller's stack is changed");
    Demand(std::ranges::count(is_due_, true) == 0, "a hook that is owed is not called");
  }

  const Trampoline& trampoline_;
  const Function& function_;
  Processor& processor_;
  Random& random_;
  std::span<uint8_t> stack_;
  std::span<uint8_t> callers_;  // All that lies above the return address.
  std::vector<uint8_t> callers_at_entry_;
  std::vector<uint8_t> callers_expected_;
  ProcessorState entry_;
  ProcessorState now_;
  std::optional<ProcessorState> result_;  // As the body, or a verdict, left it.
  std::vector<bool> is_due_;              // By hook.
};

}  // namespace

uint64_t RoutineAddress(const Processor& processor, std::string_view name) {
  for (int exit = kFirstHook; exit < Processor::kExits; ++exit) {
    if (name == HookName(exit - kFirstHook)) return processor.exit_address(exit);
  }
  if (name != kBodyName) throw std::invalid_argument(fmt::format("no routine is called {}", name));
  return processor.exit_address(kBody);
}

std::string FindMisbehaviour(const Trampoline& trampoline, Processor& processor, Random& random,
                             int runs) {
  try {
    for (int run = 0; run < runs; ++run) {
      // Interrupted runs are slow, and most mistakes show without them.
      RealRun(trampoline, processor, random).Run(run % 16 == 15 && run < 128);
    }
  } catch (const Misbehaviour& misbehaviour) {
    return misbehaviour.what();
  }
  return "";
}

}  // namespace trampc::testing
