// System calls that reach no function of the program or of its C library.
#pragma once

#include <sys/syscall.h>

#include <csignal>
#include <cstdint>

namespace trampc::runtime {

// A failure is minus its errno.
template <typename A = long, typename B = long, typename C = long>
long SystemCall(long number, A a = 0, B b = 0, C c = 0, long d = 0, long e = 0, long f = 0) {
  register long fourth asm("r10") = d;
  register long fifth asm("r8") = e;
  register long sixth asm("r9") = f;
  asm volatile("syscall"
               : "+a"(number)
               : "D"((long)a), "S"((long)b), "d"((long)c), "r"(fourth), "r"(fifth), "r"(sixth)
               : "rcx", "r11", "memory");
  return number;
}

// A handler must not run on the runtime's stack, where a garbage collector would misjudge the
// thread's, nor call a function that is half patched.
class SignalsHeld {
 public:
  SignalsHeld() {
    // To hold back one of these, when the thread itself causes it, would end the process.
    uint64_t held = ~uint64_t{0};
    for (const int fault : kFaults) held &= ~(uint64_t{1} << (fault - 1));
    SystemCall(SYS_rt_sigprocmask, SIG_BLOCK, &held, &before_, sizeof held);
  }
  ~SignalsHeld() { SystemCall(SYS_rt_sigprocmask, SIG_SETMASK, &before_, 0, sizeof before_); }
  SignalsHeld(const SignalsHeld&) = delete;
  SignalsHeld& operator=(const SignalsHeld&) = delete;

 private:
  static constexpr int kFaults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS};
  uint64_t before_ = 0;
};

// At a number that leaves the program's own descriptors what they would have been.
constexpr int kOutOfTheWay = 900;

}  // namespace trampc::runtime
