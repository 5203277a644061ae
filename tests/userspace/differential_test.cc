// Random signatures are compiled, wrapped and called. programs/harness.c does the comparing.
#include <array>

#include "compiler/source/text.h"
#include "tests/support/short_run.h"
#include "tests/userspace/random_calls.h"

namespace trampc::testing {
namespace {

constexpr int kBatch = 250;

struct HookSet {
  const char* hooks;
  const char* events;  // A letter for each hook, and a dot for the body.
};

// The last one needs an integer result.
constexpr auto kHookSets = std::to_array<HookSet>({
    {"fentry=on_entry", "e."},
    {"fexit=on_exit", ".x"},
    {"fsession=on_s", "s.S"},
    {"fentry=on_entry,fexit=on_exit", "e.x"},
    {"fsession+cookie=on_s,fexit=on_exit,fentry+ip=on_entry,fsession=on_t", "set.SxT"},
    {"fsession=on_s,fmod_ret=on_modify*2,fexit=on_exit", "smm.Sx"},
});

static_assert(kHookSets.size() == kHookSetCount);

struct Sources : Program {
  void Add(const Function& f) {
    common += fmt::format("{}{};\n", f.definitions, f.Prototype());
    callee += fmt::format("{} {{\n{} }}\n", f.Prototype(), f.Callee());
    caller += f.Caller();
    masks += fmt::format("void __real_{}(void);\n{}", f.name, f.Masks());
    table += f.Row(f.name, "__real_" + f.name, kHookSets[f.hook_set].events);
    signatures[f.hook_set] += " --signature " + ShellQuote(f.Whole());
    functions.push_back(f);
  }

  std::array<std::string, kHookSets.size()> signatures;
};

void RunBatch(const Sources& sources, const std::string& compiler, unsigned seed) {
  std::string script;
  for (size_t i = 0; i < kHookSets.size(); ++i) {
    if (sources.signatures[i].empty()) continue;
    script += fmt::format(
        "emit() {{ trampc emit userspace --wrap --compiler {} --hooks '{}' --set variadic_words=96 "
        "{} \"$@\"; }}\n"
        "emit --format object -o made{}.o; emit --format wrap-flags >> flags\n",
        RulesOf(compiler), kHookSets[i].hooks, sources.signatures[i], i);
  }
  sources.Run(script, compiler, seed);
}

void CompareWith(const std::string& command, CCompiler compiler) {
  const int wanted = NumberFromEnvironment("TRAMPC_SIGNATURES", kBatch);
  int refused = 0;
  for (int done = 0, seed = NumberFromEnvironment("TRAMPC_SEED", 1); done < wanted;
       done += kBatch, ++seed) {
    RandomFunctions random(seed);
    Sources sources;
    while (std::ssize(sources.functions) < std::min(kBatch, wanted - done)) {
      const Function function = random.Next();
      IsAccepted(function, compiler) ? sources.Add(function) : void(++refused);
    }
    RunBatch(sources, command, seed);
  }
  MESSAGE(command, ": ", wanted, " signatures compared; ", refused, " more were refused");
  CHECK(refused <= wanted / 4);
}

TEST_CASE("hooked calls equal plain calls, with gcc") { CompareWith("gcc", CCompiler::kGcc); }
TEST_CASE("hooked calls equal plain calls, with clang") { CompareWith("clang", InstalledClang()); }

}  // namespace
}  // namespace trampc::testing
