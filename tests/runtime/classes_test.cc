// Random C++ classes are passed and returned under hooks that spoil every register they may. Each
// function is refused, or behaves as it does with no hook.
//
// TRAMPC_CLASSES sets how many there are, and TRAMPC_CXX names another compiler.
#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "tests/runtime/hooked.h"
#include "tests/support/short_run.h"

namespace trampc::testing {
namespace {

constexpr int kPerProgram = 150;

// `@` is the class's name. Each class is a template, so that its members may have constraints.
constexpr const char* kDestructors[] = {"",
                                        "",
                                        "",
                                        "",
                                        "",
                                        "~@() = default;",
                                        "~@() {}",
                                        "virtual ~@() = default;",
                                        "CONSTRAINED(~@() requires(N > 5) {}) ~@() = default;",
                                        "CONSTRAINED(~@() requires(N < 5) = default;) ~@() {}"};
constexpr const char* kCopiers[] = {"",
                                    "",
                                    "",
                                    "",
                                    "",
                                    "",
                                    "@(const @&) = default;",
                                    "@(const @&) : @(0L) {}",
                                    "@(const @&, int = 0) : @(0L) {}",
                                    "@(const @&) = delete;",
                                    "@(@&&) = default;",
                                    "@(@&&) : @(0L) {}",
                                    "@(const @&) = default; @(@&&) : @(0L) {}",
                                    "@(const @&) = default; @(@&) : @(0L) {}",
                                    "@(const @&) = delete; @(@&&) = default;",
                                    "@& operator=(@&&) { return *this; }",
                                    "@& operator=(const @&) { return *this; }",
                                    "template <class T> @(T&, T&) : @(0L) {}",
                                    "@(const @&) requires(N > 5) : @(0L) {} @(const @&) = default;",
                                    "@(const @&) requires(N < 5) = default; @(const @&) : @(0L) {}",
                                    "@(const @&) requires(N < 5) : @(0L) {} @(const @&) = default;",
                                    "@(const @&) = default; @(@&&) requires(N > 5) : @(0L) {}",
                                    "@(const @&) requires(N < 5) = delete; @(const @&) = default;"};
constexpr const char* kScalars[] = {"char",   "int",  "long",   "float",
                                    "double", "long", "double", "long double"};

constexpr const char* kPrelude = R"(
  #include <cstdio>
  #if __cpp_concepts >= 202002
  #define CONSTRAINED(...) __VA_ARGS__
  #else
  #define CONSTRAINED(...)
  #endif
  struct Empty {};
  template <class T> double sum(const T& x) { if constexpr (requires { x.total(); }) return x.total(); else return x; }
)";

// It also confirms that the last word of the arguments is the last argument.
constexpr const char* kSpoilingHook = R"(
  SEC("fsession/pass_*") int spoil(uint64_t *ctx) {
    if (ctx[tramp_arg_count(ctx) - 1] != 777) printf("%s is misread\n", tramp_func_name(ctx));
    __asm__ volatile(".irp r, rcx, rdx, rsi, rdi, r8, r9\n or $-1, %%\\r\n .endr\n"
                     ".irp n, 0,1,2,3,4,5,6,7\n pcmpeqd %%xmm\\n, %%xmm\\n\n .endr"
                     ::: "rcx", "rdx", "rsi", "rdi", "r8", "r9", "memory");
    return -1;
  }
  SEC("perfhook:record_end") void end(struct tramp_record *r) { fprintf(stderr, "hooked %zu", r->attachment_count); })";

std::string RandomClass(int number, std::mt19937& random) {
  const auto pick = [&](const auto& list) { return std::string(list[random() % std::size(list)]); };
  const auto earlier = [&] { return fmt::format("C{}<1>", random() % number); };
  const std::string base = number > 0 && random() % 8 == 0 ? earlier()
                           : random() % 8 == 0             ? "Empty"
                                                           : "";
  const bool has_base_value = base.starts_with('C');
  std::string members = random() % 10 == 0 ? "[[no_unique_address]] Empty empty;" : "";
  std::string values = has_base_value ? base + "(seed + 7), " : "";
  std::string total = has_base_value ? base + "::total()" : "0";
  for (size_t i = 0, count = has_base_value ? 1 : 1 + random() % 2; i < count; ++i) {
    members +=
        fmt::format(" {} m{};", number > 0 && random() % 5 == 0 ? earlier() : pick(kScalars), i);
    values += fmt::format("{}m{}(seed + {})", i > 0 ? ", " : "", i, i);
    total += fmt::format(" + 3 * sum(this->m{})", i);
  }
  std::string destructor = pick(kDestructors);
  // The base's may be virtual, and then this one can have no constraint.
  if (has_base_value && destructor.starts_with("CONSTRAINED")) destructor.clear();
  std::string text = fmt::format(
      "template <int N> struct @ {} {{ {} explicit @(long seed) : {} {{}} double total() const {{ "
      "return {}; }} {} {} }};\n",
      base.empty() ? "" : ": " + base, members, values, total, destructor, pick(kCopiers));
  for (size_t at = 0; (at = text.find('@', at)) != text.npos;)
    text.replace(at, 1, fmt::format("C{}", number));
  return text;
}

std::string RandomProgram(std::mt19937& random) {
  std::string source = kPrelude;
  std::string calls;
  for (int i = 0; i < kPerProgram; ++i) {
    source += RandomClass(i, random);
    // With no argument to go by, only the class says how a result is returned.
    source += fmt::format(R"(
      extern "C" KEEP C{0}<1> pass_out{0}(long last) {{ return C{0}<1>(last - 770); }}
      extern "C" KEEP double pass_in{0}(C{0}<1> x, double y, long last) {{ return x.total() + y + last; }}
    )",
                          i);
    calls += fmt::format(
        "printf(\"{0} %g %g\\n\", pass_out{0}(777).total(), pass_in{0}(C{0}<1>(5L), 0.5, 777));\n",
        i);
  }
  return source + "int main() {" + calls + "}";
}

TEST_CASE_FIXTURE(Hooked, "random classes") {
  std::vector<std::string> compilers = {"g++ -O2", "g++ -O0", "clang++ -O2"};
  if (const char* other = std::getenv("TRAMPC_CXX")) compilers = {other};
  for (const std::string& compiler : compilers) {
    std::mt19937 random(NumberFromEnvironment("TRAMPC_SEED", 18));
    uint64_t functions = 0;
    uint64_t hooked = 0;
    while (functions < 2 * NumberFromEnvironment("TRAMPC_CLASSES", kPerProgram)) {
      Build("a.cc", RandomProgram(random),
            compiler +
                " -std=c++20 -w -g -fpatchable-function-entry=8,6 '-DKEEP=__attribute__((noinline, "
                "weak))' a.cc");
      const Outcome outcome = Under(kSpoilingHook);
      const std::string plain = Output("./a.out");
      const auto differs = std::ranges::mismatch(plain, outcome.out).in2 - outcome.out.begin();
      REQUIRE_MESSAGE(bool(outcome.out == plain), compiler, ": ",
                      outcome.out.substr(std::max<ptrdiff_t>(differs - 30, 0), 90), outcome.err);
      functions += uint64_t{2} * kPerProgram;
      hooked += std::stoul(outcome.err.substr(outcome.err.rfind(' ')));
    }
    MESSAGE(compiler, ": ", hooked, " of ", functions, " functions were hooked");
    CHECK(3 * hooked > 2 * functions);
  }
}

}  // namespace
}  // namespace trampc::testing
