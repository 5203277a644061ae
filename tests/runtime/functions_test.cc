// `trampc functions`.
#include "tests/runtime/hooked.h"

namespace trampc::testing {
namespace {

struct Listing : Hooked {
  Listing() {
    Write("a.c", R"(
      #include <setjmp.h>
      #include <stdlib.h>
      __attribute__((noipa)) int parse(const char *text, ...) { if (!text) abort(); return *text; }
      __attribute__((noinline)) static int step(int n, int unused) { return parse("a") + n; }
      __attribute__((noipa)) void *caller(void) { return __builtin_return_address(0); }
      int main(int argc, char **argv) { return step(argc, 1) + !caller(); })");
    Output("gcc -O2 -g a.c; strip a.out -o stripped");
  }

  // What Python makes of the list `all`, which has an object for each line.
  std::string Ask(const std::string& arguments, const std::string& expression) const {
    return Output(
        "trampc functions --format json " + arguments +
        " >list; python3 -c \"import json; all = [json.loads(it) for it in open('list')]; "
        "print(" +
        expression + ", end='')\"");
  }
};

TEST_CASE_FIXTURE(Listing, "each function has its method and signature, or the reason why not") {
  CHECK(Ask("a.out parse", "list(all[0])[:5]") ==
        "['name', 'address', 'method', 'reason', 'signature']");
  CHECK(Ask("a.out parse", "len(all), all[0]['signature'], all[0]['reason']") ==
        "1 int (const char *text, ...) None");
  CHECK(Ask("a.out parse", "'%016x T parse\\n' % int(all[0]['address'], 16)") ==
        Output("nm a.out | grep 'T parse$'"));
  CHECK(Ask("a.out _start", "all[0]['method'], all[0]['reason']") ==
        "None it is not entered by a call");
  CHECK(Ask("a.out caller", "all[0]['why_no_exit']") == "it reads its return address");
  CHECK(Ask("a.out 'step*'", "all[0]['name'], all[0]['signature']") == "step.constprop.0 None");
  CHECK_FALSE(Contains(Output("trampc functions a.out"), ".cold"));
  Output("gcc -static a.c -o static; objcopy --add-section .gopclntab=a.c a.out go");
  CHECK(Ask("static main", "all[0]['method'], all[0]['reason']") ==
        "None its program is linked statically");
  CHECK(Ask("go frame_dummy", "all[0]['reason']").starts_with("it is Go code"));
  Output(std::string("gcc a.c -o padded") + kPatchable);
  CHECK(Contains(Output("trampc functions padded main"),
                 "  patchable  main: int (int argc, char **argv)\n"));
}

TEST_CASE_FIXTURE(Listing, "a stripped file's functions have their addresses for names") {
  const std::string functions =
      "[it['address'] for it in all if it['name'] in ('main', 'parse', 'caller', "
      "'step.constprop.0')]";
  const std::string addresses = Ask("a.out", functions);
  // A cold part with no frame, which only a branch reaches, is none.
  CHECK(Ask("stripped", "[it['name'] for it in all]") == addresses);
  const std::string parse = Ask("a.out parse", "all[0]['address']");
  CHECK(Said(Showing("fentry.raw/stripped:" + parse, "*(char *)ctx[0]"), "./stripped") == "97 ");
  CHECK(Said(Showing("fentry.raw/0X00" + parse.substr(2), "*(char *)ctx[0]"), "./stripped") ==
        "97 ");
  CHECK(Contains(Said(Showing("fentry/parse"), "./stripped"), "`trampc functions` lists them"));
}

TEST_CASE_FIXTURE(Listing, "a block that has a section of its own is no function") {
  Write("blocks.c", R"(
    int main(int argc, char **argv) {
      static void *const next[] = {&&add, &&done};
      volatile int in_red_zone = 1;
      goto *next[argc - 1];
    add:
      in_red_zone += 2;
      goto *next[argc];
    done:
      return in_red_zone - 3;
    })");
  Output("clang -O2 -fbasic-block-sections=all blocks.c");
  CHECK(Ask("a.out", "[it['name'] for it in all if it['name'].startswith(('main', '0x'))]") ==
        "['main']");
  CHECK(Run("trampc trace --summary 'a.out:*' -- ./a.out").status == 0);
}

TEST_CASE_FIXTURE(Listing, "what is no program, or matches nothing, is an error") {
  Output("gcc -c a.c; head -c 3000 a.out >cut");
  for (const std::string file : {"a.c", "a.o", "absent", "."}) {
    const Outcome outcome = Run("trampc functions -o list " + file);
    CHECK_MESSAGE((outcome.status == 2 && Contains(outcome.err, file)), outcome.err);
  }
  CHECK(Run("trampc functions cut").status == 1);
  CHECK(Run("trampc functions a.out absent").err ==
        "trampc: no function in a.out matches `absent`\n");
  CHECK_FALSE(std::filesystem::exists(path() / "list"));
}

TEST_CASE_FIXTURE(Listing, "no damage to a file makes it crash") {
  Write("damage.py", R"(
import random, subprocess
random.seed(19)
whole = open("stripped", "rb").read()
used = [at for at, byte in enumerate(whole) if byte]
for round in range(150):
    data = bytearray(whole)
    for _ in range(random.choice([1, 5, 40])):
        data[random.choice(used) + random.choice([0, 0, -1, -3])] = random.choice([0, 255, random.randrange(256)])
    open("damaged", "wb").write(data)
    status = subprocess.run(["trampc", "functions", "damaged"], capture_output=True, timeout=20).returncode
    assert status in (0, 1, 2), (round, status)
)");
  const Outcome outcome = Run("python3 damage.py");
  CHECK_MESSAGE(outcome.status == 0, outcome.err);
}

}  // namespace
}  // namespace trampc::testing
