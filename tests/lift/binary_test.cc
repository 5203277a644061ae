// Finding code in a file, and what is said of a file or a name that will not do.
#include "tests/lift/assembly.h"

namespace trampc::testing {
namespace {

void CheckRefused(const Scratch& scratch, const std::string& options, int status,
                  std::string_view reason) {
  const Outcome outcome = scratch.Run("trampc lift -o out.tramp " + options);
  INFO(options, ": ", outcome.err);
  CHECK(outcome.status == status);
  CHECK(Contains(outcome.err, reason));
  CHECK(outcome.out.empty());
  CHECK_FALSE(std::filesystem::exists(scratch.path() / "out.tramp"));
}

std::string HexOf(const Scratch& scratch, const std::string& file, const std::string& symbol) {
  Lift(scratch, file, symbol);
  return EmittedHex(scratch);
}

TEST_CASE("code with no size ends with its unwind entry, at the next symbol, or with its section") {
  const Scratch scratch;
  Assemble(scratch, "a", "ret", R"(
    .globl unwound, plain, last
    unwound: .cfi_startproc; cld; ret; .cfi_endproc
    .cfi_startproc; stc; ret; .cfi_endproc
    int3
    plain: clc; inner: cmc; ret
    last: std; ret)");
  scratch.Output("ld -shared -s a.o -o a.so");
  for (const char* file : {"a.o", "a.so"}) {
    CHECK(HexOf(scratch, file, "unwound") == "fcc3");
    CHECK(HexOf(scratch, file, "unwound+2") == "f9c3");
    CHECK(HexOf(scratch, file, "plain") == "f8f5c3");
    CHECK(HexOf(scratch, file, "last") == "fdc3");
    CHECK(HexOf(scratch, file, "unwound --size 5") == "fcc3f9c3cc");
  }
  CHECK(HexOf(scratch, "a.o", "0x3") == "f9c3");
  CHECK(HexOf(scratch, "a.so", "0x$(nm -D a.so | awk '/unwound/ { print $1 }')") == "fcc3");
}

TEST_CASE("a debug link gives the symbols of a stripped file, unless it is stale") {
  const Scratch scratch;
  Assemble(scratch, "a", "call helper; ret",
           ".type helper, @function; helper: stc; ret; .size helper, 2");
  Assemble(scratch, "b", "nop", "helper: ret");
  for (const std::string id : {"none", "sha1"}) {
    scratch.Output("ld -shared --build-id=" + id +
                   " a.o -o a.so; objcopy --only-keep-debug a.so a.debug; "
                   "objcopy --strip-all --add-gnu-debuglink=a.debug a.so");
    CHECK(HexOf(scratch, "a.so", "helper") == "f9c3");
    CheckRefused(scratch, "--binary a.debug --symbol helper", 2, "symbols but no code");
    scratch.Output("ld -shared --build-id=" + id + " b.o -o a.debug");
    CheckRefused(scratch, "--binary a.so --symbol helper", 1, "defines no symbol `helper`");
  }
}

TEST_CASE("a name that means several places says how to choose") {
  const Scratch scratch;
  Assemble(scratch, "a", "stc; ret",
           ".symver stub, twice@OLD; .globl next; next: clc; ret; .symver next, twice@@NEW");
  Assemble(scratch, "b", "cld; ret");
  scratch.Write("versions", "OLD { global: twice; }; NEW { global: twice; local: *; };");
  scratch.Output("ar rc both.a a.o b.o; ld -shared -s --version-script versions a.o -o a.so");
  CheckRefused(scratch, "--binary both.a --symbol stub", 1,
               "`--member a.o --symbol stub` or `--member b.o --symbol stub`");
  CHECK(HexOf(scratch, "both.a", "stub --member b.o") == "fcc3");
  CheckRefused(scratch, "--binary both.a --symbol stub --member c.o", 1, "no member `c.o`");
  CheckRefused(scratch, "--binary a.so --symbol twice", 1, "twice@OLD");
  CHECK(HexOf(scratch, "a.so", "twice@OLD") == "f9c3");
  CHECK(HexOf(scratch, "a.so", "twice@@NEW") == "f8c3");
}

TEST_CASE("bad input gets an error and no output") {
  const Scratch scratch;
  Assemble(scratch, "a", "call far_away; ret", R"(
    huge: .fill 70000, 1, 0x90
    vast: .fill 5000000, 1, 0x90
    .data; table: .quad 1)");
  scratch.Output(
      "echo text >text; : >empty; head -c 200 a.o >cut.o; ar rc a.a a.o; head -c 9000 a.a >cut.a; "
      "echo 'stub: ret' | as --32 -o old.o; mkfifo pipe");
  CheckRefused(scratch, "--binary absent --symbol stub", 2, "No such file");
  CheckRefused(scratch, "--binary . --symbol stub", 2, "not a regular file");
  CheckRefused(scratch, "--binary pipe --symbol stub", 2, "not a regular file");
  CheckRefused(scratch, "--binary text --symbol stub", 2, "neither an ELF file nor an archive");
  CheckRefused(scratch, "--binary empty --symbol stub", 2, "neither an ELF file nor an archive");
  CheckRefused(scratch, "--binary cut.o --symbol stub", 2, "truncated");
  CheckRefused(scratch, "--binary cut.a --symbol stub", 2, "truncated");
  CheckRefused(scratch, "--binary old.o --symbol stub", 2, "32-bit");
  CheckRefused(scratch, "--binary a.o", 2, "--symbol NAME");
  CheckRefused(scratch, "--binary a.o --symbol stub --size 0", 2, "--size");
  CheckRefused(scratch, "--binary a.o --symbol stubb", 1, "did you mean `stub`");
  CheckRefused(scratch, "--binary a.o --symbol far_away", 1, "defines no symbol");
  CheckRefused(scratch, "--binary a.o --symbol table", 1, "is data in `.data`");
  CheckRefused(scratch, "--binary a.o --symbol stub+0x10000000", 1, "in no section");
  CheckRefused(scratch, "--binary a.o --symbol stub --size 3", 1, "inside a relocation");
  CheckRefused(scratch, "--binary a.o --symbol stub --size 0xffffffffffffffff", 1,
               "its section ends");
  CheckRefused(scratch, "--binary a.o --symbol huge", 1, "past the limit of 65536");
  CheckRefused(scratch, "--binary a.o --symbol vast", 1, "past the limit of 4194304");
  CHECK(scratch.Run("trampc lift --binary a.o --symbol stub -o a.o").status == 2);
}

TEST_CASE("a relocation that no spec can make is refused, not dropped") {
  const Scratch scratch;
  Assemble(scratch, "tls", "mov rax, [rip + counter@gottpoff]; ret");
  CheckRefused(scratch, "--binary tls.o --symbol stub", 1,
               "R_X86_64_GOTTPOFF relocation at offset 0x3");
  Assemble(scratch, "table", "ret; .quad elsewhere");
  CheckRefused(scratch, "--binary table.o --symbol stub", 1,
               "R_X86_64_64 relocation at offset 0x1, in data");
}

}  // namespace
}  // namespace trampc::testing
