// Linux 7.0's trampoline as one would write it with an assembler library alone: offsets summed by
// hand, no validation, and only the features of a default boot. `X` has the library's assembler
// `a`, and hides the few things that libraries spell differently.
#pragma once

#include <algorithm>
#include <array>

#include "bench/emit/trampoline.h"

namespace trampc::bench {

template <typename X>
class ByHand {
 public:
  std::span<const uint8_t> Emit(const Trampoline& t) {
    x_.Begin(t.origin);
    t_ = &t;
    LayOut();
    if (t.indirect) x_.a.endbr64();
    x_.a.push(X::rbp);
    x_.a.mov(X::rbp, X::rsp);
    x_.a.sub(X::rsp, size_);
    if (t.tail_call) x_.a.push(X::rax);
    x_.a.mov(Slot(saved_rbx_), X::rbx);
    Store(meta_, words_);
    if (t.ip_arg) Store(meta_ + 8, t.function);
    MoveArguments(true);
    if (t.call_orig) Bracket(t.image_enter);

    const bool has_sessions = std::ranges::any_of(t.fentry, &Program::session);
    for (int i = 0; i < cookie_count_; ++i) Store(cookies_ - 8 * i, 0);
    if (has_sessions) Store(kResult, 0);
    RunAll(t.fentry, t.ret_fentry_ret, 0);
    if (t.call_orig) CallBody();
    if (has_sessions) Store(meta_, words_ | kIsReturn);
    RunAll(t.fexit, false, kIsReturn);

    if (t.restore_regs) MoveArguments(false);
    t.call_orig ? Bracket(t.image_exit) : ReloadTailCalls();
    if (t.call_orig || t.ret_fentry_ret) x_.a.mov(X::rax, Slot(kResult));
    x_.a.mov(X::rbx, Slot(saved_rbx_));
    x_.a.leave();
    if (t.skip_frame) x_.a.add(X::rsp, 8);
    x_.a.ret();
    x_.a.int3();
    return x_.Code();
  }

 private:
  static constexpr int kResult = 8;
  static constexpr uint64_t kIsReturn = uint64_t{1} << 63;

  // Offsets are distances below rbp.
  void LayOut() {
    words_ = in_registers_ = on_stack_ = 0;
    for (const Argument& argument : t_->arguments) {
      const int words = (argument.size + 7) / 8;
      words_ += argument.is_struct ? words : 1;
      (in_registers_ + words <= 6 ? in_registers_ : on_stack_) += words;
    }
    cookie_count_ = std::ranges::count_if(t_->fentry, &Program::session_cookie);
    args_ = (t_->call_orig || t_->ret_fentry_ret ? 8 : 0) + 8 * words_;
    meta_ = args_ + 8;
    cookies_ = meta_ + (t_->ip_arg ? 8 : 0) + 8 * cookie_count_;
    saved_rbx_ = cookies_ + 8;
    size_ = run_ctx_ = saved_rbx_ + 16;
    if (!t_->call_orig || words_ <= 6) return;
    size_ += 8 * (words_ - in_registers_);
    if (size_ % 16 != (t_->skip_frame ? 8 : 0)) size_ += 8;
  }

  static auto Slot(int below_rbp) { return X::Qword(-below_rbp); }

  void Store(int slot, uint64_t value) {
    x_.Load(X::rax, value);
    x_.a.mov(Slot(slot), X::rax);
  }

  void Bracket(uint64_t routine) {
    x_.Load(X::rdi, t_->image);
    x_.Call(routine);
  }

  void ReloadTailCalls() {
    if (!t_->tail_call) return;
    for (const int byte : {0x48, 0x8b, 0x85}) x_.a.db(byte);  // mov rax, [rbp + disp32]
    x_.a.dd(-size_ - 8);
  }

  void CopyStackWord(int slot, int position, const Argument& argument) {
    x_.a.mov(X::rax, X::Qword((t_->call_orig && !t_->skip_frame ? 16 : 24) + 8 * position));
    x_.a.mov(Slot(slot), X::rax);
    if (on_stack_ == 1 && argument.size <= 4) x_.a.mov(X::Dword(4 - slot), 0);
  }

  template <typename InRegister, typename OnStack>
  void ForEachWord(const InRegister& in_register, const OnStack& on_stack) {
    const std::array registers = {&X::rdi, &X::rsi, &X::rdx, &X::rcx, &X::r8, &X::r9};
    int used = 0;
    int position = 0;
    for (const Argument& argument : t_->arguments) {
      const int words = (argument.size + 7) / 8;
      const bool fits = used + words <= 6;
      for (int i = 0; i < words; ++i) {
        const int slot = args_ - 8 * (used + position);
        fits ? in_register(slot, *registers[used++]) : on_stack(slot, position++, argument);
      }
    }
  }

  void MoveArguments(bool saves) {
    ForEachWord(
        [&](int slot, const auto& reg) {
          saves ? void(x_.a.mov(Slot(slot), reg)) : void(x_.a.mov(reg, Slot(slot)));
        },
        [&](int slot, int position, const Argument& argument) {
          if (saves) CopyStackWord(slot, position, argument);
        });
  }

  void Run(const Program& program, bool keeps_result) {
    auto skip = x_.NewLabel();
    x_.Load(X::rdi, program.cookie);
    x_.a.mov(Slot(run_ctx_), X::rdi);
    x_.Load(X::rdi, program.prog);
    x_.a.lea(X::rsi, Slot(run_ctx_));
    x_.Call(program.enter);
    x_.a.mov(X::rbx, X::rax);
    x_.a.test(X::rax, X::rax);
    x_.ShortJe(skip);
    x_.a.lea(X::rdi, Slot(args_));
    if (program.insns != 0) x_.Load(X::rsi, program.insns);
    x_.Call(program.code);
    if (keeps_result) x_.a.mov(Slot(kResult), X::rax);
    x_.Place(skip);
    x_.Load(X::rdi, program.prog);
    x_.a.mov(X::rsi, X::rbx);
    x_.a.lea(X::rdx, Slot(run_ctx_));
    x_.Call(program.exit);
  }

  void RunAll(const std::vector<Program>& programs, bool keeps_result, uint64_t is_return) {
    uint64_t cookie_index = (cookies_ - args_) / 8;
    for (const Program& program : programs) {
      if (program.session_cookie) Store(meta_, words_ | cookie_index-- << 8 | is_return);
      Run(program, keeps_result);
    }
  }

  void CallBody() {
    auto exit_phase = x_.NewLabel();
    if (!t_->fmod_ret.empty()) Store(kResult, 0);
    for (const Program& program : t_->fmod_ret) {
      Run(program, true);
      x_.a.cmp(Slot(kResult), 0);
      x_.NearJne(exit_phase);
    }
    MoveArguments(false);
    if (words_ > 6) {
      ForEachWord([](int, const auto&) {},
                  [&](int, int position, const Argument& argument) {
                    CopyStackWord(size_ - 8 * position, position, argument);
                  });
    }
    ReloadTailCalls();
    if (t_->orig_stack) {
      x_.a.mov(X::rbx, X::Qword(8));
      x_.a.call(X::rbx);
    } else {
      x_.Call(t_->function + (t_->endbr ? 9 : 5));
    }
    x_.a.mov(Slot(kResult), X::rax);
    x_.Nop(5);
    if (t_->fmod_ret.empty()) return;
    while (x_.Code().size() % 16 != 0) {
      // The kernel's NOPs of 9 to 11 bytes are its 8-byte one with prefixes.
      const size_t length = std::min<size_t>(11, 16 - x_.Code().size() % 16);
      for (size_t i = length; i > 8; --i) x_.a.db(i == 9 ? 0x2e : 0x66);
      x_.Nop(std::min<size_t>(length, 8));
    }
    x_.Place(exit_phase);
  }

  X x_;
  const Trampoline* t_ = nullptr;
  int words_ = 0, in_registers_ = 0, on_stack_ = 0, cookie_count_ = 0;
  int args_ = 0, meta_ = 0, cookies_ = 0, saved_rbx_ = 0, run_ctx_ = 0, size_ = 0;
};

}  // namespace trampc::bench
