// The bundled closure beside libffi's, and the bundled fiber switch beside Boost.Context's.
#include <ffi.h>

#include <array>
#include <boost/context/detail/fcontext.hpp>
#include <cstdint>
#include <cstdlib>

#include "bench/runtime/timing.h"

using Transfer = boost::context::detail::transfer_t;

extern "C" {
void* context;
[[gnu::noinline]] long add(const long* base, long a, long b, long c) { return *base + a + b + c; }
long trampoline_add(long a, long b, long c);
Transfer stub_fiber(void* to, void* value);
}

namespace trampc::bench {
namespace {

constexpr long kTurns = 20'000;
constexpr int kRounds = 400;

using Callback = long(long, long, long);
using Switch = Transfer(void*, void*);

long base = 1;

[[gnu::noinline]] long AddByCompiler(long a, long b, long c) {
  return add(static_cast<long*>(context), a, b, c);
}

void AddForLibffi(ffi_cif* /*cif*/, void* result, void** arguments, void* data) {
  const auto argument = [&](int i) { return *static_cast<long*>(arguments[i]); };
  *static_cast<long*>(result) = *static_cast<long*>(data) + argument(0) + argument(1) + argument(2);
}

Callback* MakeLibffiClosure() {
  static std::array types = {&ffi_type_slong, &ffi_type_slong, &ffi_type_slong};
  static ffi_cif cif;
  void* code = nullptr;
  auto* closure = static_cast<ffi_closure*>(ffi_closure_alloc(sizeof(ffi_closure), &code));
  if (ffi_prep_cif(&cif, FFI_DEFAULT_ABI, types.size(), &ffi_type_slong, types.data()) != FFI_OK ||
      ffi_prep_closure_loc(closure, &cif, AddForLibffi, &base, code) != FFI_OK)
    std::abort();
  return reinterpret_cast<Callback*>(code);
}

// Each way has a call site of its own, since a site with several targets is slower for some.
template <int kSite>
[[gnu::noinline]] double TimeCalls(Callback* given) {
  Callback* const volatile callback = given;
  long sum = 0;
  const double time = Nanoseconds([&] {
    for (long i = 0; i < kTurns; ++i) sum += callback(1, 2, 3);
  });
  if (sum != 7 * kTurns) std::abort();
  return time / kTurns;
}

template <Switch* kSwitch>
void CountTurns(Transfer back) {
  for (;;) {
    ++*static_cast<long*>(back.data);
    back = kSwitch(back.fctx, nullptr);
  }
}

template <Switch* kSwitch>
[[gnu::noinline]] double TimeSwitches(void*& fiber) {
  long turns = 0;
  const double time = Nanoseconds([&] {
    for (long i = 0; i < kTurns; ++i) fiber = kSwitch(fiber, &turns).fctx;
  });
  if (turns != kTurns) std::abort();
  return time / (2 * kTurns);
}

struct alignas(16) Stack : std::array<uintptr_t, 8192> {};

// As specs/stubs/stub-fiber.tramp lays it out.
void* MakeOwnFiber(Stack& stack) {
  uintptr_t* const entry = stack.end() - 2;
  entry[0] = reinterpret_cast<uintptr_t>(CountTurns<stub_fiber>);
  entry[-7] = uintptr_t{0x37f} << 32 | __builtin_ia32_stmxcsr();
  return entry - 7;
}

void Measure() {
  using boost::context::detail::jump_fcontext;
  context = &base;
  Callback* const of_libffi = MakeLibffiClosure();
  static std::array<Stack, 2> stacks;
  // To load another mxcsr is slow, so every fiber gets the flag that timing would raise in one.
  __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x20);
  void* own_fiber = MakeOwnFiber(stacks[0]);
  void* boosts_fiber = boost::context::detail::make_fcontext(stacks[1].end(), sizeof(Stack),
                                                             CountTurns<jump_fcontext>);
  const std::map<std::string, double> times =
      Minima(kRounds, {{"closure: compiled", [] { return TimeCalls<0>(AddByCompiler); }},
                       {"closure: libffi", [&] { return TimeCalls<1>(of_libffi); }},
                       {"closure: trampc", [] { return TimeCalls<2>(trampoline_add); }},
                       {"switch: Boost", [&] { return TimeSwitches<jump_fcontext>(boosts_fiber); }},
                       {"switch: trampc", [&] { return TimeSwitches<stub_fiber>(own_fiber); }}});
  for (const auto& [name, time] : times) std::printf("%-58s %7.2f ns\n", name.c_str(), time);
  ReportGoal("closure / libffi's", times.at("closure: trampc") / times.at("closure: libffi"), 0.1);
  ReportGoal("switch / Boost's", times.at("switch: trampc") / times.at("switch: Boost"), 1);
}

}  // namespace
}  // namespace trampc::bench

int main() { trampc::bench::Measure(); }
