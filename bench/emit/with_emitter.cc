// The emitter that `trampc emit linux-7.0 --format emitter` makes. Unlike the hand-written ones, it
// validates its inputs and tries all of the spec's requirements each time.
#include <array>
#include <memory>

#include "bench/emit/linux_emitter.h"
#include "bench/emit/trampoline.h"

namespace trampc::bench {
namespace {

struct GeneratedInputs {
  explicit GeneratedInputs(const Trampoline& t) {
    for (const Argument& argument : t.arguments)
      arguments.push_back({.size = argument.size, .struct_ = argument.is_struct});
    in.function.args = {arguments.data(), std::ssize(arguments)};
    in.function.ret.size = t.ret_fentry_ret ? 8 : 0;
    in.function.endbr = {true, t.endbr};
    Fill(in.programs.fentry, lists[0], t.fentry, t.indirect ? JIT_STRUCT_OPS : JIT_FENTRY);
    Fill(in.programs.fmod_ret, lists[1], t.fmod_ret, JIT_FMOD_RET);
    Fill(in.programs.fexit, lists[2], t.fexit, JIT_FEXIT);
    in.flags = {.restore_regs = {true, t.restore_regs},
                .call_orig = {true, t.call_orig},
                .skip_frame = {true, t.skip_frame},
                .ip_arg = {true, t.ip_arg},
                .ret_fentry_ret = {true, t.ret_fentry_ret},
                .orig_stack = {true, t.orig_stack},
                .tail_call_ctx = t.tail_call,
                .indirect = {true, t.indirect}};
    in.addresses = {.image = t.origin,
                    .func_addr = t.function,
                    .tramp_image = t.image,
                    .tramp_enter = t.image_enter,
                    .tramp_exit = t.image_exit};
  }

  static void Fill(auto& list, std::vector<jit_program>& kept, const std::vector<Program>& programs,
                   int kind) {
    kept.reserve(programs.size());
    for (const Program& p : programs) {
      kept.push_back({.kind = p.session ? JIT_FSESSION : kind,
                      .session_cookie = p.session_cookie,
                      .jited = {true, p.insns == 0},
                      .bpf_cookie = p.cookie,
                      .prog = p.prog,
                      .insns = p.insns,
                      .bpf_func = p.code,
                      .enter = p.enter,
                      .exit = p.exit});
    }
    list = {kept.data(), std::ssize(kept)};
  }

  std::vector<jit_argument> arguments;
  std::array<std::vector<jit_program>, 3> lists;
  jit_inputs in = {};
  std::array<uint8_t, 4096> buffer;
};

}  // namespace

Emitter WithGeneratedEmitter(const Trampoline& trampoline) {
  return [inputs = std::make_shared<GeneratedInputs>(trampoline)] {
    jit_result result;
    jit_emit(&inputs->in, inputs->buffer.data(), inputs->buffer.size(), &result);
    return std::span<const uint8_t>(inputs->buffer.data(), result.size);
  };
}

}  // namespace trampc::bench
