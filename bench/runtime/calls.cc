// The cost of an entry and exit pair on long f(long, long, long), beside its peers.
#include <ffi.h>
#include <xray/xray_interface.h>

#include <atomic>
#include <cstdlib>
#include <thread>

#include "bench/runtime/loops.h"
#include "runtime/include/trampc/runtime.h"

namespace trampc::bench {
namespace {

double PerCallOnTwoThreads(Loop* loop, Function* function) {
  constexpr long kCalls = 200'000;
  double other = 0;
  std::atomic<bool> started = false;
  std::thread thread([&] {
    started = true;
    other = loop(function, kCalls);
  });
  while (!started) {
  }
  const double own = loop(function, kCalls);
  thread.join();
  return std::max(own, other);
}

void AttachPair(const std::string& function, const std::string& hooks, bool then_detach = false,
                uint32_t flags = 0) {
  tramp_request requests[2] = {};
  requests[0].hook = Symbol<Hook>(hooks + "on_entry");
  requests[1].hook = Symbol<Hook>(hooks + "on_exit");
  requests[1].kind = TRAMP_FEXIT;
  for (tramp_request& request : requests) {
    request.function = function.c_str();
    request.flags = flags;
  }
  tramp_link* links[2];
  if (tramp_attach(requests, 2, links) != TRAMP_OK ||
      (then_detach && tramp_detach(links, 2, -1) != TRAMP_OK)) {
    std::fprintf(stderr, "%s\n", tramp_error());
    std::exit(1);
  }
}

extern "C" Function gcc_plain;
extern "C" Hook gcc_on_entry, gcc_on_exit;

Function* MakeClosure() {
  static ffi_type* arguments[] = {&ffi_type_slong, &ffi_type_slong, &ffi_type_slong};
  static ffi_cif interface;
  ffi_prep_cif(&interface, FFI_DEFAULT_ABI, 3, &ffi_type_slong, arguments);
  const auto body = [](ffi_cif* cif, void* result, void** values, void*) {
    uint64_t ctx[4];
    for (int i = 0; i < 3; ++i) ctx[i] = *static_cast<uint64_t*>(values[i]);
    gcc_on_entry(ctx);
    ffi_call(cif, FFI_FN(gcc_plain), &ctx[3], values);
    gcc_on_exit(ctx);
    *static_cast<uint64_t*>(result) = ctx[3];
  };
  void* code = nullptr;
  auto* closure = static_cast<ffi_closure*>(ffi_closure_alloc(sizeof(ffi_closure), &code));
  ffi_prep_closure_loc(closure, &interface, body, nullptr, code);
  return reinterpret_cast<Function*>(code);
}

void Run() {
  __xray_set_handler([](int32_t, XRayEntryType) {});
  if (__xray_patch() != XRayPatchingStatus::SUCCESS) std::abort();

  std::map<std::string, std::function<double()>> variants;
  const auto add = [&](const std::string& name, Function* function) {
    variants[name] = [=, loop = NextLoop()] { return loop(function, 20'000); };
  };
  add("libffi", MakeClosure());
  add("XRay", Symbol<Function>("clang_xray"));
  for (const std::string compiler : {"gcc_", "clang_"}) {
    for (const char* entry : {"", "5"}) {
      AttachPair(compiler + "hooked" + entry, compiler);
      AttachPair(compiler + "lean" + entry, compiler + "lean_");
      AttachPair(compiler + "detached" + entry, compiler, true);
    }
    AttachPair(compiler + "far", "library_");
    for (const char* name : {"plain", "wrapper", "lean_wrapper", "hooked", "hooked5", "lean",
                             "lean5", "far", "far_wrapper", "detached", "detached5"}) {
      add(compiler + name, Symbol<Function>(compiler + name));
    }
  }
  for (const std::string file : {"gcc_", "clang_", "ymm_"}) {
    AttachPair(file + "bare_small", file + "lean_");
    AttachPair(file + "bare_calling", file);
    AttachPair(file + "raw_small", file + "lean_", false, TRAMP_RAW);
    AttachPair(file + "raw_calling", file, false, TRAMP_RAW);
    for (const char* name : {"bare_small", "bare_calling", "raw_small", "raw_calling"})
      add(file + name, Symbol<Function>(file + name));
  }
  for (const char* name : {"ymm_wrapper", "ymm_lean_wrapper"}) add(name, Symbol<Function>(name));
  auto ns = Minima(600, variants);
  for (const auto& [name, time] : ns) std::printf("%-20s %7.2f ns\n", name.c_str(), time);

  for (const std::string compiler : {"gcc", "clang"}) {
    const std::string prefix = compiler + "_";
    const auto of = [&](const std::string& name) { return ns[prefix + name]; };
    for (const std::string entry : {"", "5"}) {
      const std::string label = compiler + (entry.empty() ? " =8,6: " : " =5: ");
      ReportGoal(label + "pair / wrapper", of("hooked" + entry) / of("wrapper"), 1.6);
      ReportGoal(label + "pair / XRay", of("hooked" + entry) / ns["XRay"], 0.35);
      ReportGoal(label + "lean pair / wrapper", of("lean" + entry) / of("lean_wrapper"), 1.3);
      ReportGoal(label + "detached / plain call", of("detached" + entry) / of("plain"), 1.05);
    }
    std::printf("%-58s %7.3f\n", (compiler + ": wrapper / XRay").c_str(),
                of("wrapper") / ns["XRay"]);
    ReportGoal(compiler + " =8,6: pair / wrapper, hooks of both in a library",
               of("far") / of("far_wrapper"), 1.6);
  }

  for (const std::string file : {"gcc", "clang", "ymm"}) {
    const auto of = [&](const char* name) { return ns[file + "_" + name]; };
    const std::string label = file + ", unmodified: ";
    ReportGoal(label + "small hooks / wrapper", of("bare_small") / of("lean_wrapper"), 2.2);
    ReportGoal(label + "hooks that call out / wrapper", of("bare_calling") / of("wrapper"), 4.3);
    ReportGoal(label + "small raw hooks / wrapper", of("raw_small") / of("lean_wrapper"), 3.0);
    std::printf("%-58s %7.3f\n", (label + "raw hooks that call out / wrapper").c_str(),
                of("raw_calling") / of("wrapper"));
  }

  const auto on_two = [](const char* name) {
    return [=, loop = NextLoop()] { return PerCallOnTwoThreads(loop, Symbol<Function>(name)); };
  };
  auto two = Minima(400, {{"wrapper", on_two("gcc_wrapper")}, {"hooked", on_two("gcc_hooked")}});
  ReportGoal("slowdown on two threads / the wrapper's",
             (two["hooked"] / ns["gcc_hooked"]) / (two["wrapper"] / ns["gcc_wrapper"]), 1.15);
}

}  // namespace
}  // namespace trampc::bench

int main() { trampc::bench::Run(); }
