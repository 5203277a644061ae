// examples/timed.tramp, around a function with stack arguments and a two-word result.
#include <vector>

#include "tests/executed/code_page.h"

namespace trampc::testing {
namespace {

struct Pair {
  long first, second;
};

std::vector<long> seen;

long Before(const long* args) {
  seen.assign(args, args + 9);
  return 1234;
}

Pair Target(long a, long b, long c, long d, long e, Pair pair, long f, long g) {
  seen.insert(seen.end(), {a, b, c, d, e, pair.first, pair.second, f, g});
  return {-1, -2};
}

Pair After(const long* args, long started) {
  seen.insert(seen.end(), {args[8], started});
  return {77, 88};
}

TEST_CASE("the timed example passes everything through") {
  const Scratch scratch;
  scratch.Write("placed.tramp", ReadText("examples/timed.tramp") +
                                    "input here: address\nencoding { origin: here }");
  LoadCode(0, Emit((scratch.path() / "placed.tramp").string() +
                   " --signature 'struct pair { long first, second; }; "
                   "struct pair f(long, long, long, long, long, struct pair, long, long)'" +
                   Set("here", code_pages.data()) + Set("before", Before) + Set("target", Target) +
                   Set("after", After)));
  const Pair result =
      reinterpret_cast<decltype(&Target)>(code_pages.data())(1, 2, 3, 4, 5, {6, 7}, 8, 9);
  CHECK(result.first == -1);
  CHECK(result.second == -2);
  CHECK(seen == std::vector<long>{1, 2, 3, 4, 5, 6, 7, 8, 9, 1, 2, 3, 4, 5, 6, 7, 8, 9, 9, 1234});
}

}  // namespace
}  // namespace trampc::testing
