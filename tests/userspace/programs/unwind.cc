// Steps through hooked calls, taking a backtrace at every instruction of the trampolines; then
// throws through one. Prints the address of each instruction visited.
#include <dlfcn.h>
#include <ucontext.h>
#include <unwind.h>

#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <stdexcept>

struct alignas(64) Wide {
  long words[9];
};

extern "C" {
long add(long a, long b);
long double widest(Wide wide, long double x);
double total(int count, ...);
int guarded(int x);

int exits = 0;
int on_enter(uint64_t*) { return 0; }
int on_exit_hook(uint64_t*) { return ++exits; }
long on_modify(const uint64_t* ctx) { return static_cast<int>(ctx[0]) == 1 ? 7 : 0; }
}

namespace {

bool IsIn(uintptr_t address, const char* prefix) {
  Dl_info info;
  return dladdr(reinterpret_cast<void*>(address), &info) != 0 &&
         info.dli_sname != nullptr &&  // NOLINT(performance-no-int-to-ptr)
         std::strncmp(info.dli_sname, prefix, std::strlen(prefix)) == 0;
}

uintptr_t main_rbp = 0;

// main is built with a frame pointer, so its rbp shows whether registers are restored too.
_Unwind_Reason_Code FindMain(_Unwind_Context* context, void* found) {
  if (!IsIn(_Unwind_GetIP(context), "main")) return _URC_NO_REASON;
  *static_cast<bool*>(found) = _Unwind_GetGR(context, 6) == main_rbp;
  return _URC_END_OF_STACK;
}

void OnStep(int /*signal*/, siginfo_t* /*info*/, void* context) {
  const uintptr_t rip = static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_RIP];
  if (!IsIn(rip, "__wrap_")) return;
  bool found = false;
  _Unwind_Backtrace(FindMain, &found);
  std::printf("%lx%s\n", rip, found ? "" : " lost");
}

}  // namespace

int main() {
  struct sigaction action = {};
  action.sa_sigaction = OnStep;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGTRAP, &action, nullptr);
  main_rbp = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));

  asm volatile("pushfq; orq $0x100, (%rsp); popfq");
  const bool is_right = add(2, 3) == 5 && widest({{1}}, 2) == 3 && total(2, 1.5, 2.5) == 4 &&
                        guarded(1) == 7 && guarded(2) == 2;
  asm volatile("pushfq; andq $~0x100, (%rsp); popfq");

  const int exits_before = exits;
  try {
    add(-1, 0);
  } catch (const std::range_error&) {
    return is_right && exits == exits_before && add(1, 1) == 2 ? 0 : 1;
  }
  return 2;
}
