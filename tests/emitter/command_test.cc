// `emit --format emitter` and `emitter-test`, as a JIT's author uses them.
#include <doctest/doctest.h>
#include <fmt/format.h>

#include <filesystem>

#include "compiler/source/text.h"
#include "tests/support/shell.h"
#include "tests/support/short_run.h"

namespace trampc::testing {
namespace {

// `agree SPEC OPTIONS...` leaves the program's lines in `lines`.
constexpr const char* kAgree = R"sh(
  agree() {
    trampc emit "$@" --format emitter-test -o test.c; cc -std=c99 test.c -o test
    ./test > lines || [ $? = 1 ]; trampc emit "$@" --format hex | cmp - lines
  }
)sh";

TEST_CASE("an emitter gives the bytes that each kernel did, and refuses what it refused") {
  const Scratch scratch;
  size_t count = 0;
  const std::string refusals = ReadText("tests/golden/refusals.tsv");
  for (const auto& file : std::filesystem::directory_iterator("tests/golden")) {
    const std::string release = file.path().stem();
    if (file.path().extension() != ".jsonl" || (IsShortRun() && release != "7.0.13")) continue;
    CAPTURE(release);
    scratch.Output(kAgree + fmt::format(R"sh(
      trampc emit linux-{0} --format emitter --unchecked -o emitter.h; agree linux-{0} --cases "$ROOT/tests/golden/{0}.jsonl"
      sed -E 's/.*"bytes":"([^"]*)".*/\1/' "$ROOT/tests/golden/{0}.jsonl" | cmp - lines)sh",
                                        release));
    for (const std::string_view row : Split(Trim(refusals), '\n')) {
      const std::vector<std::string_view> cell = Split(row, '\t');
      if (cell[0] != release) continue;
      const std::string line =
          scratch.Output(fmt::format("trampc emit linux-{} --signature {} --hooks {} --format "
                                     "emitter-test -o test.c; cc test.c; ./a.out || :",
                                     release, ShellQuote(cell.at(4)), ShellQuote(cell[3])));
      CHECK_MESSAGE(line.starts_with(fmt::format("refused: {}: ", cell[1])), line);
      CHECK_MESSAGE(Contains(line, cell[2]), line);
      ++count;
    }
  }
  CHECK(count > (IsShortRun() ? 0 : 10));
}

TEST_CASE("an emitter is clean, freestanding C99 and C++ that needs only memcpy") {
  const Scratch scratch;
  scratch.Write("use.c", R"(#include "emitter.h"
    long use(const struct jit_inputs *in, char *buffer, struct jit_result *result, struct jit_frame *frame) {
      return jit_emit(in, buffer, 99, result) + jit_lay_out(in, frame, result) + (long)jit_describe(result, buffer, 99);
    }
)");
  for (const std::string spec :
       {"linux-7.3.6", "userspace", "stub-regs", "$ROOT/tests/emitter/specs/lists.tramp",
        "$ROOT/tests/emitter/specs/bases.tramp"}) {
    CAPTURE(spec);
    CHECK(scratch
              .Output("trampc emit " + spec + R"sh( --format emitter --unchecked -o emitter.h
      for cc in 'gcc -std=c99 -O0' 'gcc -std=c99 -O2' 'clang -std=c99 -O0' 'clang -std=c99 -O2' 'g++ -x c++ -std=c++20'; do
        $cc -ffreestanding -fno-stack-protector -fno-pie -nostdinc -isystem "$(${cc%% *} -print-file-name=include)" \
          -Wall -Wextra -Wpedantic -Wshadow -Werror -c use.c
        nm use.o | grep -v -e ' U memcpy$' -e ' [tTrn] ' -e ' b .*nothing' || :
      done)sh")
              .empty());
    if (IsShortRun()) break;
  }
}

TEST_CASE("a JIT can run what it emits, learn the frame, and tell each kind of failure") {
  const Scratch scratch;
  CHECK(
      scratch.Output(R"sh(
    trampc emit userspace --format emitter -o hooked.h; trampc emit stub-closure --format emitter --symbol bind -o bind.h
    cc -std=gnu99 -fsanitize=undefined -I. "$ROOT/tests/emitter/programs/jit.c"; ./a.out)sh") ==
      "hook sees 20\nresult 42.5\nargs at -24, 16 bytes, no cookies\n"
      "too small\nE2BIG: the arguments take 301 words; func_meta counts at most 255\n"
      "bad: `Hook.kind` is not a word of its enum\nbad: `hooks` must have from 0 to 4096 items\n");
}

TEST_CASE("it has the spec's names and comments, and they stay comments") {
  const Scratch scratch;
  scratch.Write("a*.tramp",
                "\xef\xbb\xbf# Head */ x\r\ninput n: 0..3  # how many /* ?\?/\r\n"
                "require small: n < 3 else EDOM \"\\\"{}\\\" ?\?/ \xc3\xa9\", n\r\n"
                "# Pads \xe2\x80\xae it. \\\r\nblock filler(size) { nop size }  # filling\r\nblock "
                "main { filler n }\r\n");
  scratch.Write("cases", R"({"n": 2} )"
                         "\n"
                         R"({"n": 3})");
  CHECK(scratch.Output(std::string(kAgree) + "trampc emit a*.tramp --format emitter -o emitter.h; "
                                             "gcc -std=c99 -Wall -Werror -c emitter.h; "
                                             "agree a*.tramp --cases cases; cat lines") ==
        "6690\nrefused: EDOM: \"3\" ?\?/ \xc3\xa9\n");
  for (const char* text :
       {"Head * / x", "how many", "jit_filler(struct jit_state *j, int64_t size)", "Pads",
        "filling", "X(JIT_REFUSED_SMALL, EDOM)"})
    CHECK_MESSAGE(Contains(scratch.Read("emitter.h"), text), text);
}

TEST_CASE("the test program fails an emitter that is wrong") {
  const Scratch scratch;
  scratch.Write("cases", "{}");
  const std::string build =
      "trampc emit stub-fiber --format emitter | sed '{}' > emitter.h; "
      "trampc emit stub-fiber --cases cases --format emitter-test -o test.c; cc test.c; ./a.out";
  const std::string right = scratch.Output("trampc emit stub-fiber --format hex");
  CHECK(scratch.Run(fmt::format(fmt::runtime(build), "")).out == right);
  CHECK(scratch.Run(fmt::format(fmt::runtime(build), R"(s/xff\\xe1/xff\\xe2/)")).out != right);
  CHECK(Contains(
      scratch
          .Run(fmt::format(fmt::runtime(build), "s/buffer ? capacity :/buffer ? capacity + 1 :/"))
          .err,
      "it wrote past its buffer"));
}

}  // namespace
}  // namespace trampc::testing
