#include "backend_x86/emitter/c_sources.h"

// From :c_sources.
extern "C" const char trampc_interface_inc[], trampc_interface_inc_end[];
extern "C" const char trampc_support_inc[], trampc_support_inc_end[];
extern "C" const char trampc_test_main_inc[], trampc_test_main_inc_end[];

namespace trampc::emitter {

std::string_view InterfaceSource() { return {trampc_interface_inc, trampc_interface_inc_end}; }
std::string_view TestMainSource() { return {trampc_test_main_inc, trampc_test_main_inc_end}; }

Definitions NewDefinitions() {
  const std::string written_in_cc =
      "jit_state jit_argument jit_slot jit_start jit_held jit_offset_in_ JIT_EMITTER_H_ JIT_ABSENT "
      "JIT_OK JIT_TOO_SMALL JIT_BAD_INPUT JIT_FAULT JIT_STATUS_ JIT_STATUSES ";
  return {written_in_cc + std::string(InterfaceSource()),
          {trampc_support_inc, trampc_support_inc_end}};
}

}  // namespace trampc::emitter
