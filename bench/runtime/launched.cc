// The cost of a pair of hooks under `trampc run`, beside a wrapper whose hooks are in the program.
#include "bench/runtime/loops.h"

int main() {
  using namespace trampc::bench;  // NOLINT
  constexpr struct {
    const char* label;
    const char* hooked;
    const char* wrapper;
    double goal;
  } kPairs[] = {{"counters", "counted", "counted_wrapper", 1.2},
                {"small hooks with a branch", "lean", "lean_wrapper", 1.2},
                {"hooks that may call out", "hooked", "wrapper", 1.6}};

  std::map<std::string, std::function<double()>> variants;
  for (const std::string prefix : {"gcc_", "clang_"}) {
    for (const auto& pair : kPairs) {
      for (const std::string& name : {prefix + pair.hooked, prefix + pair.wrapper})
        variants[name] = [function = Symbol<Function>(name), loop = NextLoop()] {
          return loop(function, 20'000);
        };
    }
  }
  auto ns = Minima(2000, variants);
  for (const auto& [name, time] : ns) std::printf("%-24s %7.2f ns\n", name.c_str(), time);
  for (const std::string prefix : {"gcc_", "clang_"}) {
    for (const auto& pair : kPairs)
      ReportGoal(prefix + pair.hooked + ", " + pair.label + " / wrapper",
                 ns[prefix + pair.hooked] / ns[prefix + pair.wrapper], pair.goal);
  }
}
