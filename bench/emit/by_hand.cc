#include "bench/emit/by_hand.h"

#include <xbyak/xbyak.h>

#include <algorithm>
#include <array>

namespace trampc::bench {

class HandEmitter::Generator : public Xbyak::CodeGenerator {
 public:
  Generator() : CodeGenerator(4096, Xbyak::DontSetProtectRWE) {}

  void Emit(const Trampoline& t) {
    reset();
    t_ = &t;
    LayOut();
    if (t.indirect) endbr64();
    push(rbp);
    mov(rbp, rsp);
    sub(rsp, size_);
    if (t.tail_call) push(rax);
    mov(Slot(saved_rbx_), rbx);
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
    if (t.call_orig || t.ret_fentry_ret) mov(rax, Slot(kResult));
    mov(rbx, Slot(saved_rbx_));
    leave();
    if (t.skip_frame) add(rsp, 8);
    ret();
    int3();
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

  Xbyak::Address Slot(int below_rbp) const { return qword[rbp - below_rbp]; }
  void Call(uint64_t target) {
    call(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(getCode()) +
                                       (target - t_->origin)));
  }

  void Load(const Xbyak::Reg64& target, uint64_t value) {
    value == 0 ? xor_(target.cvt32(), target.cvt32()) : mov(target, value);
  }

  void Store(int slot, uint64_t value) {
    Load(rax, value);
    mov(Slot(slot), rax);
  }

  void Bracket(uint64_t routine) {
    Load(rdi, t_->image);
    Call(routine);
  }

  void ReloadTailCalls() {
    if (!t_->tail_call) return;
    db(0x858b48, 3);  // mov rax, [rbp + disp32]
    dd(-size_ - 8);
  }

  void CopyStackWord(int slot, int position, const Argument& argument) {
    mov(rax, qword[rbp + (t_->call_orig && !t_->skip_frame ? 16 : 24) + 8 * position]);
    mov(Slot(slot), rax);
    if (on_stack_ == 1 && argument.size <= 4) mov(dword[rbp - slot + 4], 0);
  }

  template <typename InRegister, typename OnStack>
  void ForEachWord(const InRegister& in_register, const OnStack& on_stack) {
    const std::array registers = {&rdi, &rsi, &rdx, &rcx, &r8, &r9};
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
        [&](int slot, const Xbyak::Reg64& reg) {
          saves ? mov(Slot(slot), reg) : mov(reg, Slot(slot));
        },
        [&](int slot, int position, const Argument& argument) {
          if (saves) CopyStackWord(slot, position, argument);
        });
  }

  void Run(const Program& program, bool keeps_result) {
    Xbyak::Label skip;
    Load(rdi, program.cookie);
    mov(Slot(run_ctx_), rdi);
    Load(rdi, program.prog);
    lea(rsi, Slot(run_ctx_));
    Call(program.enter);
    mov(rbx, rax);
    test(rax, rax);
    je(skip, T_SHORT);
    lea(rdi, Slot(args_));
    if (program.insns != 0) Load(rsi, program.insns);
    Call(program.code);
    if (keeps_result) mov(Slot(kResult), rax);
    L(skip);
    Load(rdi, program.prog);
    mov(rsi, rbx);
    lea(rdx, Slot(run_ctx_));
    Call(program.exit);
  }

  void RunAll(const std::vector<Program>& programs, bool keeps_result, uint64_t is_return) {
    uint64_t cookie_index = (cookies_ - args_) / 8;
    for (const Program& program : programs) {
      if (program.session_cookie) Store(meta_, words_ | cookie_index-- << 8 | is_return);
      Run(program, keeps_result);
    }
  }

  void CallBody() {
    Xbyak::Label exit_phase;
    if (!t_->fmod_ret.empty()) Store(kResult, 0);
    for (const Program& program : t_->fmod_ret) {
      Run(program, true);
      cmp(Slot(kResult), 0);
      jne(exit_phase, T_NEAR);
    }
    MoveArguments(false);
    if (words_ > 6) {
      ForEachWord([](int, const Xbyak::Reg64&) {},
                  [&](int, int position, const Argument& argument) {
                    CopyStackWord(size_ - 8 * position, position, argument);
                  });
    }
    ReloadTailCalls();
    if (t_->orig_stack) {
      mov(rbx, qword[rbp + 8]);
      call(rbx);
    } else {
      Call(t_->function + (t_->endbr ? 9 : 5));
    }
    mov(Slot(kResult), rax);
    nop(5);
    if (t_->fmod_ret.empty()) return;
    while (getSize() % 16 != 0) {
      // The kernel's NOPs of 9 to 11 bytes are its 8-byte one with prefixes.
      const size_t length = std::min<size_t>(11, 16 - getSize() % 16);
      for (size_t i = length; i > 8; --i) db(i == 9 ? 0x2e : 0x66);
      nop(std::min<size_t>(length, 8));
    }
    L(exit_phase);
  }

  const Trampoline* t_ = nullptr;
  int words_ = 0, in_registers_ = 0, on_stack_ = 0, cookie_count_ = 0;
  int args_ = 0, meta_ = 0, cookies_ = 0, saved_rbx_ = 0, run_ctx_ = 0, size_ = 0;
};

HandEmitter::HandEmitter() : generator_(std::make_unique<Generator>()) {}
HandEmitter::~HandEmitter() = default;

std::span<const uint8_t> HandEmitter::Emit(const Trampoline& trampoline) {
  generator_->Emit(trampoline);
  return {generator_->getCode(), generator_->getSize()};
}

}  // namespace trampc::bench
