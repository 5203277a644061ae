// Random structs and unions are compiled and called, to see where gcc and clang really put them.
#include <doctest/doctest.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "compiler/abi/prototype.h"
#include "compiler/source/diagnostic.h"
#include "tests/abi/random_types.h"
#include "tests/support/shell.h"

namespace trampc::testing {
namespace {

// Each register is loaded with its own number. The long and the double that follow the value
// then tell how many registers of each kind it took.
constexpr const char* kProbe = R"(
int printf(const char *, ...);
typedef void Probe(long, long, long, double, double, double);
#define TAKE(T) static void take_##T(T value, long integers, double floats) { \
  printf("%zu %zu %ld %d\n", sizeof value, _Alignof(T), integers, (int)floats); }
static void call(void *volatile take) { ((Probe *)take)(0, 1, 2, 0, 1, 2); }
)";

std::string Predict(const AbiValue& value) {
  std::ostringstream text;
  text << value.size << ' ' << value.align << ' '
       << std::ranges::count(value.classes, AbiClass::kInteger) << ' '
       << std::ranges::count(value.classes, AbiClass::kSse);
  return text.str();
}

void CompareWith(const std::string& command, CCompiler compiler) {
  const char* wanted = std::getenv("TRAMPC_RANDOM_TYPES");
  const int count = wanted != nullptr ? std::stoi(wanted) : 600;
  RandomTypes random(1);
  std::vector<std::string> definitions;
  std::string program = std::string(RandomTypes::kPrelude) + kProbe;
  std::string calls;
  for (int i = 0; i < count; ++i) {
    const std::string name = "T" + std::to_string(i);
    definitions.push_back(random.Define(name));
    program += definitions.back() + "TAKE(" + name + ")\n";
    calls += "call(take_" + name + ");\n";
  }
  const Scratch scratch;
  scratch.Write("probe.c", program + "int main(void) {\n" + calls + "}\n");
  const Outcome outcome = scratch.Run(command + " -w probe.c -o probe && ./probe");
  REQUIRE_MESSAGE(outcome.status == 0, outcome.err);

  std::istringstream lines(outcome.out);
  int refused = 0;
  for (int i = 0; i < count; ++i) {
    std::string observed;
    std::getline(lines, observed);
    const std::string text =
        RandomTypes::kPrelude + definitions[i] + "void f(T" + std::to_string(i) + ")";
    try {
      const AbiValue value = ParsePrototype(text, "random", {.compiler = compiler}).args.at(0);
      CHECK_MESSAGE(Predict(value) == observed, definitions[i]);
    } catch (const InputError& error) {
      CHECK_MESSAGE(error.diagnostic().code == "ambiguous-abi", definitions[i], error.what());
      ++refused;
    }
  }
  CHECK(refused < count / 20);
}

TEST_CASE("from clang 19, a member that only a typedef leaves aligned puts its struct in memory") {
  const auto first_class = [](const std::string& member, CCompiler compiler) {
    const std::string text =
        "typedef int half __attribute__((aligned(2))); struct s { short a; half " + member +
        "; }; void f(struct s)";
    return ParsePrototype(text, "test", {.compiler = compiler}).args.at(0).classes.at(0);
  };
  for (const std::string member : {"b", "b[1]", "b[0]"}) {
    CAPTURE(member);
    CHECK(first_class(member, CCompiler::kClang18) == AbiClass::kInteger);
    CHECK(first_class(member, CCompiler::kClang19) == AbiClass::kMemory);
  }
}

TEST_CASE("layout and registers are gcc's") { CompareWith("gcc", CCompiler::kGcc); }
TEST_CASE("clang looks into an array's elements even if they have no size") {
  const auto first_class = [](const std::string& count) {
    const std::string type =
        "struct { short s; struct { float none[0] __attribute__((packed)); } a[" + count + "]; }";
    return ParsePrototype(type + " f(void)", "test", {true, CCompiler::kClangBefore18})
        .result.classes[0];
  };
  CHECK(first_class("1") == AbiClass::kMemory);
  CHECK(first_class("0") == AbiClass::kInteger);
}

TEST_CASE("layout and registers are clang's") { CompareWith("clang", InstalledClang()); }

}  // namespace
}  // namespace trampc::testing
