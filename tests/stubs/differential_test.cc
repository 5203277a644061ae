// Random signatures go through the thunks and the closure, between code that gcc or clang compiled.
// What arrives must be what a plain call delivers.
#include <algorithm>
#include <array>

#include "compiler/abi/microsoft.h"
#include "compiler/source/text.h"
#include "tests/support/short_run.h"
#include "tests/userspace/random_calls.h"

namespace trampc::testing {
namespace {

constexpr int kBatch = 200;
constexpr const char* kMicrosoft = "__attribute__((ms_abi)) ";

struct Stub {
  const char* spec;
  const char* of_caller = "";  // The attribute of each side.
  const char* of_target = "";
  bool has_context = false;
};

constexpr auto kStubs = std::to_array<Stub>({{"stub-to-microsoft", "", kMicrosoft},
                                             {"stub-from-microsoft", kMicrosoft, ""},
                                             {"stub-closure", "", "", true}});

// The stub for NAME is trampoline_NAME. It calls NAME, which is then renamed target_NAME.
void Add(const Stub& stub, const Function& f, Program& program) {
  program.common += fmt::format("{}{}{};\n", f.definitions, stub.of_caller, f.Prototype());
  program.callee += fmt::format(
      "{0}{1} {{\n{2} }}\n{3}{4} {{\n{5}{2} }}\n", stub.of_caller, f.Prototype(), f.Callee(),
      stub.of_target,
      f.Prototype("target_" + f.name, std::vector<std::string>(stub.has_context, "void *given")),
      stub.has_context ? "if (given != &context) __builtin_trap();\n" : "");
  program.caller += f.Caller();
  program.masks += fmt::format("void trampoline_{}(void);\n{}", f.name, f.Masks());
  program.table += f.Row("trampoline_" + f.name, f.name, ".");
  program.functions.push_back(f);
}

bool IsRefused(const Stub& stub, const Function& f, CCompiler compiler) {
  if (!IsAccepted(f, compiler)) return true;
  const Signature signature = ParsePrototype(f.Whole(), "random", {true, compiler});
  return !(stub.has_context ? ClangDeparture(signature, compiler, 1)
                            : MicrosoftDeparture(signature, compiler))
              .empty();
}

void Compare(const Stub& stub, const std::string& command, CCompiler compiler) {
  const int wanted = NumberFromEnvironment("TRAMPC_SIGNATURES", kBatch);
  const std::string options = fmt::format("{} --compiler {}", stub.spec, RulesOf(command));
  int refused = 0;
  for (int done = 0, seed = NumberFromEnvironment("TRAMPC_SEED", 1); done < wanted;
       done += kBatch, ++seed) {
    RandomFunctions random(seed);
    Program program{.callee = "void *context = &context;\n"};
    std::string signatures;
    std::string renames;
    while (std::ssize(program.functions) < std::min(kBatch, wanted - done)) {
      Function f = random.Next();
      if (f.is_variadic) continue;
      // Under `ms_abi`, only gcc's way is offered for these.
      if (command == "gcc" || stub.has_context)
        std::ranges::replace(f.types, std::string("_Bool"),
                             f.hook_set % 2 == 0 ? "__float128" : "v4");
      if (IsRefused(stub, f, compiler)) {
        ++refused;
        continue;
      }
      Add(stub, f, program);
      signatures += " --signature " + ShellQuote(f.Whole());
      renames += fmt::format(" --redefine-sym {0}=target_{0}", f.name);
    }
    INFO(std::string(stub.spec), " with ", command);
    program.Run(
        fmt::format("trampc check {0}{1} >&2\ntrampc emit {0}{1} --format object -o made.o\n"
                    "objcopy{2} made.o\n",
                    options, signatures, renames),
        command, seed);
  }
  MESSAGE(std::string(stub.spec), " with ", command, ": ", wanted, " signatures compared; ",
          refused, " more were refused");
  CHECK(refused <= wanted / 2);
}

TEST_CASE("a call through a stub equals a plain call, with gcc") {
  for (const Stub& stub : kStubs) Compare(stub, "gcc", CCompiler::kGcc);
}

TEST_CASE("a call through a stub equals a plain call, with clang") {
  for (const Stub& stub : kStubs) Compare(stub, "clang", InstalledClang());
}

}  // namespace
}  // namespace trampc::testing
