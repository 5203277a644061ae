// Holds `diff` to an oracle that shares nothing with it: every case of toy.tramp is run for real,
// with hooks that read the frame as the unchanged spec promises it.
#include <doctest/doctest.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <nlohmann/json.hpp>
#include <random>
#include <regex>

#include "compiler/diff/review.h"
#include "compiler/report/diff_report.h"
#include "compiler/resolve/resolve.h"
#include "compiler/source/text.h"
#include "specs/bundled.h"
#include "tests/diff/witnesses.h"
#include "tests/support/shell.h"
#include "tests/support/short_run.h"

namespace trampc {
namespace {

constexpr uint64_t kImage = 0x500000000000;
constexpr uint64_t kStubs = kImage + 0x1000;  // The body, then a hook every 32 bytes.
constexpr uint64_t kResult = 0x5151;

Spec Resolve(const std::string& text) {
  const auto read = [&](const std::string& path) {
    return path == "toy.tramp" ? std::optional(text) : std::nullopt;
  };
  return ResolveSpec("toy.tramp", {read, BundledSources()});
}

struct Toy {
  size_t args;
  std::vector<int> hooks;  // 1 for late, plus 2 for a cookie.
  bool with_ip;
  int depth;

  Json ToJson() const {
    Json list = Json::array();
    for (const int hook : hooks) {
      list.push_back({{"kind", (hook & 1) != 0 ? "late" : "early"},
                      {"cookie", (hook & 2) != 0},
                      {"handler", kStubs + 32 * (list.size() + 1)}});
    }
    const Json word = {{"size", 8}};
    return {{"function", {{"args", std::vector(args, word)}, {"ret", word}}},
            {"hooks", list},
            {"with_ip", with_ip},
            {"depth", depth},
            {"target", kStubs},
            {"image", kImage}};
  }
};

std::vector<Toy> EveryToy() {
  std::vector<std::vector<int>> lists = {{}};
  for (size_t i = 0; lists[i].size() < 3; ++i) {
    for (int hook = 0; hook < 4; ++hook) {
      lists.push_back(lists[i]);
      lists.back().push_back(hook);
    }
  }
  std::vector<Toy> toys;
  for (const std::vector<int>& hooks : lists) {
    for (size_t rest = 0; rest < 24; ++rest)
      toys.push_back({rest % 4, hooks, rest / 4 % 2 != 0, static_cast<int>(rest / 8)});
  }
  return toys;
}

const Toy* running = nullptr;
size_t hooks_called = 0;

// The process ends with status 1 at the first thing that is not as promised.
__attribute__((no_sanitize("address", "undefined"), force_align_arg_pointer)) void Hook(
    uint64_t* ctx, size_t index) {
  const int hook = running->hooks[index];
  const uint64_t meta = ctx[-1];
  bool is_kept = (meta & 0xff) == running->args && meta >> 63 == (hook & 1U) &&
                 ctx[running->args] == ((hook & 1) != 0 ? kResult : 0) &&
                 (!running->with_ip || ctx[-2] == kStubs);
  for (size_t i = 0; i < running->args; ++i) is_kept &= ctx[i] == 0x100 + i;
  if ((hook & 2) != 0) {
    uint64_t& cookie = *(ctx - (meta >> 8 & 0xff));
    is_kept &= cookie == 0;
    cookie = 0xc00c1e;
  }
  if (!is_kept) _exit(1);
  ++hooks_called;
}

void WriteStubs() {
  auto* const stubs = reinterpret_cast<uint8_t*>(kStubs);
  // mov eax, kResult; ret
  std::copy_n("\xb8\x51\x51\x00\x00\xc3", 6, reinterpret_cast<char*>(stubs));
  for (uint8_t i = 0; i < 3; ++i) {
    // mov esi, i; mov rax, Hook; jmp rax
    std::array<uint8_t, 17> stub = {0xbe, i, 0, 0, 0, 0x48, 0xb8, 0,   0,
                                    0,    0, 0, 0, 0, 0,    0xff, 0xe0};
    const auto address = reinterpret_cast<uint64_t>(&Hook);
    std::memcpy(&stub[7], &address, 8);
    std::memcpy(stubs + 32 * (i + 1), stub.data(), stub.size());
  }
}

bool BreaksAHook(const std::vector<Toy>& toys, const std::vector<Product>& products) {
  const pid_t child = fork();
  if (child == 0) {
    for (const int fatal : {SIGSEGV, SIGBUS, SIGILL, SIGTRAP}) std::signal(fatal, SIG_DFL);
    void* const image =
        mmap(reinterpret_cast<void*>(kImage), 0x2000, PROT_READ | PROT_WRITE | PROT_EXEC,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    if (image == MAP_FAILED) _exit(1);
    WriteStubs();
    for (size_t i = 0; i < toys.size(); ++i) {
      if (products[i].bytes.empty()) _exit(1);
      std::memcpy(image, products[i].bytes.data(), products[i].bytes.size());
      running = &toys[i];
      hooks_called = 0;
      reinterpret_cast<void (*)(uint64_t, uint64_t, uint64_t)>(image)(0x100, 0x101, 0x102);
      if (hooks_called != toys[i].hooks.size()) _exit(1);
    }
    _exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return status != 0;
}

class Mutator {
 public:
  explicit Mutator(unsigned seed) : random_(seed) {}

  std::string Mutate(std::string text) {
    const auto replace = [&](const std::string& from, const std::string& to) {
      if (const size_t at = text.find(from); at != std::string::npos)
        text.replace(at, from.size(), to);
    };
    const std::string slot =
        Pick({"  ret: u64\n", "  args: u64[n]\n", "  meta: Meta\n", "  ip: u64 if with_ip\n",
              "  cookies: u64[jars]\n", "  scratch: u64[depth]\n", "  spare: u64\n"});
    const std::string anchor = Pick({"  ret: u64", "  args: u64", "  meta: Meta", "  ip: u64",
                                     "  cookies: u64", "  spare: u64", "  gap: pad"});
    const std::string step = Pick({"store ret, 0", "store spare, 7", "store ip, target",
                                   "mov ret, rax", "mov args[w.index], w.register",
                                   "store cookies[session(h)], 0", "call h.handler(&args)"});
    switch (random_() % 9) {
      case 0:
        replace(anchor,
                fmt::format("  extra{}: u64 if {}\n{}", random_() % 1000, Condition(), anchor));
        break;
      case 1:
        if (slot.starts_with(anchor)) break;
        replace(slot, "");
        replace(anchor, slot + anchor);
        break;
      case 2:
        replace(Pick({"u64[n", "u64[jars", "u64[depth"}) + "]",
                Pick({"u64[n + 1]", "u64[jars + 1]", "u64[3]"}));
        break;
      case 3:
        replace(Pick({"is_return: 63", "jar: 8..15", "count: 0..7"}),
                Pick({"is_return: 62", "jar: 16..23", "jar: 8..10", "count: 0..0"}));
        break;
      case 4: replace(step, fmt::format("if not ({}) {{ {} }}", Condition(), step)); break;
      case 5:
        replace(
            step,
            fmt::format("if {} {{ {} }}; {}", Condition(),
                        Pick({"nop 1", "store spare, 1", "store ret, 1", "store meta, 1"}), step));
        break;
      case 6:
        replace("let n ", fmt::format("require r{}: not ({}) else EINVAL \"no\"\nlet n ",
                                      random_() % 1000, Condition()));
        break;
      case 7:
        replace("Meta(count: n,", fmt::format("Meta(count: ({}) ? n + 1 : n,", Condition()));
        break;
      default:
        const auto [from, to] = std::to_array<std::pair<const char*, const char*>>(
            {{"Hook, 3", "Hook, 2"},
             {"Hook, 3", "Hook, 4"},
             {"0..2 =", "0..1 ="},
             {"0..2 =", "0..3 ="},
             {"args) <= 3", "args) <= 2"},
             {"args) <= 3", "args) <= 4"}})[random_() % 6];
        replace(from, to);
    }
    return text;
  }

  // Comments, blank lines, line ends and private names.
  std::string Reformat(const std::string& text) {
    std::string result = "\xef\xbb\xbf";
    for (const std::string_view line : Split(text, '\n'))
      result +=
          Pick({"", "\t", "   "}) + std::string(line) + Pick({"\n", "\r\n", "  # é\n", "\n\n"});
    return std::regex_replace(
        result,
        std::regex("\\b(" +
                   Pick({"spare", "scratch", "jars", "run", "cookies", "Meta", "Hook", "simple"}) +
                   ")\\b"),
        "renamed");
  }

 private:
  std::string Pick(const std::vector<std::string>& choices) {
    return choices[random_() % choices.size()];
  }

  std::string Condition() {
    const auto atom = [&] {
      return Pick({"true", "with_ip", "not with_ip", "depth == 1", "depth == 2", "n == 0", "n == 2",
                   "n > 2", "jars == 2", "jars == 0", "count(hooks) == 3", "count(hooks) == 1",
                   "any(hooks where .kind == late)", "count(hooks where .kind == early) == 2"});
    };
    const std::string first = atom();
    return random_() % 2 == 0 ? first : first + " and " + atom();
  }

  std::mt19937 random_;
};

TEST_CASE("no break is called compatible, and every witness is real") {
  const std::string text = testing::ReadText("tests/diff/toy.tramp");
  const Spec base = Resolve(text);
  const std::vector<Toy> toys = EveryToy();
  std::vector<Case> cases;
  cases.reserve(toys.size());
  for (const Toy& toy : toys) cases.push_back(BindCase(base, toy.ToJson(), {}));
  // A mutant has the inputs of the base, but may allow them fewer values.
  const auto make_all = [&](const Spec& spec) {
    Compiler compiler(spec);
    const int64_t deepest = std::ranges::find(spec.inputs, "depth", &Field::name)->domain.high;
    std::vector<Product> products;
    for (size_t i = 0; i < cases.size(); ++i)
      products.push_back(toys[i].depth <= deepest ? Make(compiler, cases[i]) : Product{});
    return products;
  };
  const std::vector<Product> expected = make_all(base);
  REQUIRE_FALSE(BreaksAHook(toys, expected));

  const char* const wanted = std::getenv("TRAMPC_MUTANTS");
  std::map<std::string, int> tally;
  const int mutants = wanted != nullptr ? std::atoi(wanted) : testing::IsShortRun() ? 6 : 120;
  for (int seed = 0; seed < mutants; ++seed) {
    Mutator mutator(seed);
    const std::string mutated = mutator.Mutate(seed % 3 == 0 ? mutator.Mutate(text) : text);
    Spec mutant;
    try {
      mutant = Resolve(mutated);
    } catch (const InputError&) {
      continue;
    }
    const Review review{"", {DiffSpecs(base, mutant)}};
    const Diff& diff = review.diffs[0];
    const std::string report = FormatDiffText(review, {});
    INFO("seed ", seed, "\n", mutated, report);
    const std::vector<Product> products = make_all(mutant);
    const bool breaks = BreaksAHook(toys, products);
    ++tally[fmt::format("{}{}", ImpactName(diff.verdict), breaks ? ", and broke a hook" : "")];
    if (breaks) CHECK(diff.verdict == Impact::kBreaking);
    if (diff.verdict == Impact::kIdentical)
      CHECK(std::ranges::equal(products, expected, {}, &Product::bytes, &Product::bytes));
    if (diff.verdict <= Impact::kBytesOnly) {
      const auto size = [](const Product& product) { return product.frame.size; };
      CHECK(std::ranges::equal(products, expected, {}, size, size));
    }
    CheckWitnesses(diff, diff.changes);
    if (seed % 10 == 0) CHECK(FormatDiffText({"", {DiffSpecs(base, mutant)}}, {}) == report);
  }
  for (const auto& [outcome, count] : tally) MESSAGE(count, " ", outcome);
  CHECK(tally["breaking, and broke a hook"] >= mutants / 6);
  if (testing::IsShortRun()) return;
  CHECK(tally["compatible"] >= 10);
  CHECK(tally["bytes-only"] >= 2);
}

TEST_CASE("reformatting, and renaming what is private, is identical") {
  const std::string text = testing::ReadText("tests/diff/toy.tramp");
  for (unsigned seed = 0; seed < (testing::IsShortRun() ? 1U : 24U); ++seed) {
    const std::string reformatted = Mutator(seed).Reformat(text);
    const Review review{"", {DiffSpecs(Resolve(text), Resolve(reformatted))}};
    INFO(reformatted, FormatDiffText(review, {}));
    CHECK(review.Verdict() == Impact::kIdentical);
    CHECK(review.diffs[0].findings.empty());
    CHECK(review.diffs[0].notes.empty());
  }
}

}  // namespace
}  // namespace trampc
