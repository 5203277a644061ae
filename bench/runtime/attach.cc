// Attaching an entry and exit pair to 10,000 functions, beside XRay. The first attach is the one
// that counts, so each measurement is made in a fresh child.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xray/xray_interface.h>

#include <cstdlib>
#include <fstream>

#include "bench/runtime/timing.h"
#include "runtime/include/trampc/runtime.h"

namespace trampc::bench {
namespace {

constexpr int kFunctions = 10'000;
constexpr const char* kPrototype = "long f(long, long, long)";

int Hook(uint64_t* ctx) { return ctx[0] == 0 ? close(-1) : 0; }

double InChild(const std::function<double()>& measure) {
  static auto* result = static_cast<double*>(
      mmap(nullptr, sizeof(double), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  if (fork() == 0) {
    *result = measure();
    _exit(0);
  }
  int status = 0;
  if (wait(&status) < 0 || status != 0) std::abort();
  return *result;
}

tramp_link* Attach(const char* function, const char* prototype, size_t expected) {
  tramp_request request = {.kind = TRAMP_FSESSION, .function = function, .prototype = prototype};
  request.hook = Hook;
  tramp_link* link = nullptr;
  if (tramp_attach(&request, 1, &link) != TRAMP_OK || tramp_link_functions(link) != expected) {
    std::fprintf(stderr, "%s\n", tramp_error());
    std::abort();
  }
  return link;
}

tramp_link* AttachAll(const char* prototype) { return Attach("hooked_*", prototype, kFunctions); }

// Memory that the process owns: the heap, generated code, and patched copies of its text.
double PrivateBytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "RssAnon:") {
  }
  double kilobytes = 0;
  status >> kilobytes;
  return kilobytes * 1024;
}

void Run(bool has_dwarf) {
  const auto timed = [](const std::function<void()>& action) {
    return [=] { return InChild([&] { return Nanoseconds(action) / 1e6; }); };
  };
  std::map<std::string, std::function<double()>> variants = {
      {"trampc, a batch with a prototype", timed([] { AttachAll(kPrototype); })},
      {"trampc, a batch again",
       [] {
         return InChild([] {
           tramp_link* link = AttachAll(kPrototype);
           tramp_detach(&link, 1, -1);
           return Nanoseconds([] { AttachAll(kPrototype); }) / 1e6;
         });
       }},
      {"trampc, one by one", timed([] {
         for (int i = 0; i < kFunctions; ++i) {
           Attach(("hooked_" + std::to_string(i)).c_str(), kPrototype, 1);
         }
       })},
      {"XRay, all at once", timed(__xray_patch)},
      {"XRay, one by one", timed([] {
         for (int id = 1; id <= kFunctions; ++id) {
           if (__xray_patch_function(id) != XRayPatchingStatus::SUCCESS) std::abort();
         }
       })}};
  if (has_dwarf) variants["trampc, a batch with DWARF"] = timed([] { AttachAll(nullptr); });
  auto ms = Minima(7, variants);
  for (const auto& [name, time] : ms) std::printf("%-34s %8.2f ms\n", name.c_str(), time);

  for (const char* prototype : {kPrototype, static_cast<const char*>(nullptr)}) {
    if (prototype == nullptr && !has_dwarf) continue;
    const std::string source = prototype != nullptr ? "a prototype" : "DWARF";
    ReportGoal("a batch with " + source + " / XRay one by one",
               ms["trampc, a batch with " + source] / ms["XRay, one by one"], 0.1);
    const double bytes = InChild([&] {
      const double before = PrivateBytes();
      AttachAll(prototype);
      return PrivateBytes() - before;
    });
    ReportGoal("KB per function, with " + source, bytes / kFunctions / 1024, 1);
  }
}

}  // namespace
}  // namespace trampc::bench

int main(int argc, char** /*argv*/) { trampc::bench::Run(argc > 1); }
