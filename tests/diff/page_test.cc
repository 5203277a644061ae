// The HTML report in a real browser.
#include <doctest/doctest.h>
#include <unistd.h>

#include "tests/support/shell.h"
#include "tests/support/short_run.h"

namespace trampc::testing {
namespace {

std::string Browse(const Scratch& scratch, const std::string& arguments) {
  CHECK(scratch.Run("trampc diff --format html -o page.html " + arguments).status <= 1);
  const Outcome outcome = scratch.Run(
      std::string(
          "cp $ROOT/tests/diff/page_driver.html . && HOME=$PWD TMPDIR=/tmp timeout 120 chromium ") +
      (geteuid() == 0 ? "--no-sandbox " : "") +
      "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
      "--disable-component-update --disable-sync --host-resolver-rules='MAP * ~NOTFOUND' "
      "--disable-dev-shm-usage --allow-file-access-from-files --user-data-dir=profile "
      "--dump-dom \"file://$PWD/page_driver.html\"");
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);
  const size_t begin = outcome.out.find("id=\"seen\">");
  return outcome.out.substr(begin, outcome.out.find("</pre>") - begin);
}

TEST_CASE("the picker shows one witness at a time, with the moved slots joined" *
          doctest::skip(IsShortRun())) {
  const Scratch scratch;
  scratch.Write("new.tramp", R"(extends "linux-7.0"
amend frame { depth: u64 if flags.ip_arg below cookies }
require calm: not flags.tail_call_ctx else EINVAL "<script>alert(1)</script> <img src=x>"
)");
  const std::string seen = Browse(scratch, "linux-7.0 new.tramp");
  INFO(seen);
  CHECK(Contains(seen, "title breaking: linux-7.0 -&gt; new.tramp\nforeign 0\n"));
  CHECK(Contains(seen, "breaking calm: shown 1, unreadable 0, joined []\n"));
  CHECK(Contains(seen, "&lt;script&gt;alert(1)&lt;/script&gt; &lt;img src=x&gt;"));
  CHECK(Contains(seen, "compatible depth: shown 1, unreadable 0, joined [saved_rbx,run_ctx]\n"));
  CHECK(Contains(seen, "overflows false"));
}

TEST_CASE("a frame with 12 arguments and 19 cookies stays readable" * doctest::skip(IsShortRun())) {
  const std::string seen =
      Browse(Scratch(),
             "linux-fsession-v5 linux-7.0 --hooks 'fsession+cookie+ip*19' "
             "--signature 'int f(int, int, int, int, int, int, int, int, int, int, int, int)'");
  INFO(seen);
  CHECK(Contains(seen, "breaking func_meta.is_return: shown 1, unreadable 0"));
  CHECK(Contains(seen, "breaking func_meta.cookie_index: shown 1, unreadable 0"));
  CHECK(Contains(seen, "overflows false"));
}

}  // namespace
}  // namespace trampc::testing
