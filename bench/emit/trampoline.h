// The inputs of Linux 7.0's trampoline, and the emitters that are timed on them.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace trampc::bench {

struct Program {
  uint64_t cookie, prog, code, enter, exit;
  uint64_t insns;  // Zero if it is JITed.
  bool session, session_cookie;
};

struct Argument {
  int size;
  bool is_struct;
};

struct Trampoline {
  std::vector<Argument> arguments;
  std::vector<Program> fentry, fmod_ret, fexit;
  bool restore_regs, call_orig, skip_frame, ip_arg, ret_fentry_ret, orig_stack, tail_call, indirect;
  bool endbr;
  uint64_t origin, function, image, image_enter, image_exit;
};

// Each call writes the trampoline again, into a buffer that it keeps.
using Emitter = std::function<std::span<const uint8_t>()>;

// The trampoline must outlive these.
Emitter WithXbyak(const Trampoline& trampoline);
Emitter WithAsmjit(const Trampoline& trampoline);
Emitter WithGeneratedEmitter(const Trampoline& trampoline);

}  // namespace trampc::bench
