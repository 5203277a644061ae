// Linux 7.0's trampoline as one would write it with xbyak alone: offsets summed by hand, no
// validation, and only the features of a default boot.
#pragma once

#include <cstdint>
#include <memory>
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

class HandEmitter {
 public:
  HandEmitter();
  ~HandEmitter();
  std::span<const uint8_t> Emit(const Trampoline& trampoline);

 private:
  class Generator;
  std::unique_ptr<Generator> generator_;
};

}  // namespace trampc::bench
