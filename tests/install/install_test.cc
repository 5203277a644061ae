// An installation, and the Debian package, used with no checkout in reach.
#include <doctest/doctest.h>

#include "compiler/source/text.h"
#include "tests/support/shell.h"

namespace trampc::testing {
namespace {

constexpr const char* kDemo = "scale x = 1.5 by 3\nscale returns x = 4.5\nmain got (4.5, 6)\n";

constexpr const char* kCommands =
    "push rbp\nno findings\nidentical\nerror -28, trying again\nerror -28, trying again\ntotal 7\n"
    "No space left on device\n} = 3\n";

constexpr const char* kClient = R"(
  #include <stdio.h>
  #include <trampc/runtime.h>
  __attribute__((noipa)) long twice(long n) { return 2 * n; }
  int after(uint64_t *ctx) { return printf("%ld\n", (long)tramp_ret(ctx)); }
  int main(void) {
    struct tramp_request request = {.kind = TRAMP_FEXIT, .function = "twice", .hook = after};
    struct tramp_link *link;
    return tramp_attach(&request, 1, &link) != TRAMP_OK || twice(21) != 42;
  })";

// It is staged under one name and copied to another, so it cannot depend on either.
struct Installed : Scratch {
  explicit Installed(const std::string& name = "my prefix")
      : prefix(ShellQuote((path() / name).string())) {
    Output(R"("$ROOT"/tools/install/stage "$ROOT" staged; "$ROOT"/tools/install/copy staged )" +
           prefix + "; rm -r staged");
  }

  std::string Use(const std::string& script) const {
    return Output("P=" + prefix + R"(; export PATH="$P/bin:/usr/bin:/bin" )" +
                  R"(PKG_CONFIG_PATH="$P/lib/pkgconfig"; )" + script);
  }

  std::string prefix;
};

TEST_CASE_FIXTURE(Installed, "emit, check, diff, run and the CMake example") {
  CHECK(Use(R"("$ROOT"/tests/install/use_installed "$P")") == std::string(kCommands) + kDemo);
}

TEST_CASE("the archive uses its own copy of every library but glibc's, wherever it is unpacked") {
  const Scratch scratch;
  scratch.Write("client.c", kClient);
  scratch.Write("none.c", R"(#include <trampc/hooks.h>
    SEC("perfhook:record_start") void start(void *record) {})");
  const std::string start = R"(P="$PWD/my copy"; )";
  CHECK(scratch.Output(start + R"sh(
    mkdir "$P"; tar -xzf "$("$ROOT"/tools/install/tarball "$ROOT" made)" -C "$P" --strip-components=1
    "$ROOT"/tests/install/use_commands "$P"
    cc -g -fpatchable-function-entry=8,6 client.c -I"$P/include" -L"$P/lib" -ltrampc
    LD_LIBRARY_PATH=$P/lib ./a.out)sh") == std::string(kCommands) + "42\n");
  CHECK(scratch.Output(start + R"sh(
    { ldd "$P"/bin/trampc; for follow in '' --follow; do "$P"/bin/trampc run $follow none.c -- cat /proc/self/maps; done; } >all
    grep -c "my copy/lib/trampc/libdw" all >&2
    grep -v "my copy" all | grep -o '/lib[^/ ]*\.so[^/ ]*' | sort -u)sh") ==
        "/libc.so.6\n/libm.so.6\n");
  // A library that does not ask for a plain stack gets an executable one, or from glibc 2.41 none.
  CHECK(scratch.Output(R"(grep '\[stack\]' all | cut -d' ' -f2)") == "rw-p\nrw-p\n");
}

TEST_CASE_FIXTURE(Installed, "the pages keep their places, so that links between them work") {
  CHECK(Use(R"(diff -r -x BUILD "$ROOT"/docs "$P"/share/doc/trampc/docs)") == "");
}

TEST_CASE("pkg-config finds the library and the headers") {
  const Installed installed("prefix");
  installed.Write("client.c", kClient);
  CHECK(installed.Use(R"(
    cc -g -fpatchable-function-entry=8,6 client.c $(pkg-config --cflags --libs trampc)
    LD_LIBRARY_PATH=$P/lib ./a.out
    cp -r "$P"/share/doc/trampc/examples/wrap .; make -C wrap >&2; wrap/demo)") ==
        std::string("42\n") + kDemo);
}

TEST_CASE_FIXTURE(Installed, "CMake finds the library, unless a later version is asked for") {
  Write("client.c", kClient);
  Write("CMakeLists.txt", R"(
    cmake_minimum_required(VERSION 3.20)
    project(client C)
    find_package(trampc ${WANTED} REQUIRED)
    add_executable(client client.c)
    target_compile_options(client PRIVATE -g -fpatchable-function-entry=8,6)
    target_link_libraries(client trampc::runtime))");
  CHECK(Use("cmake -B b -DWANTED=0.1 >&2; cmake --build b >&2; b/client") == "42\n");
  CHECK(Contains(Use("! cmake -B b -DWANTED=99 2>&1"), "requested version \"99\""));
}

TEST_CASE_FIXTURE(Installed, "every place that gives the version gives the same") {
  const std::string version(Trim(Use("pkg-config --modversion trampc")));
  CHECK(Use("trampc --version") == "trampc " + version + "\n");
  CHECK(Contains(ReadText("MODULE.bazel"), "    version = \"" + version + "\","));
}

TEST_CASE_FIXTURE(Installed, "the manual page has every command, with the example of its --help") {
  const std::string page =
      Use(R"(MANWIDTH=200 man --warnings -M "$P/share/man" trampc 2>problems)");
  CHECK(Read("problems").empty());
  const std::string commands = Use("trampc complete");
  REQUIRE(Contains(commands, "emit\n"));
  for (const std::string_view name : Split(Trim(commands), '\n')) {
    const std::string command = "trampc " + std::string(name);
    const std::string example(Trim(Use(command + " --help | sed '1,/^Example:/d'")));
    CHECK_MESSAGE(Contains(example, command), command);
    CHECK_MESSAGE(Contains(page, example), example);
  }
}

TEST_CASE_FIXTURE(Installed, "bash completes commands, options, their values, specs and checks") {
  Write("linux-7.3-mine.tramp", "");
  Write("try", R"(
    . "$1/share/bash-completion/completions/trampc"; shift
    COMP_WORDS=(trampc "$@") COMP_CWORD=$#
    _trampc trampc "${!#}"; echo "${COMPREPLY[*]}")");
  const auto complete = [&](const std::string& words) { return Use("bash try \"$P\" " + words); };
  CHECK(complete("e") == "emit explain\n");
  CHECK(complete("emit x --signa") == "--signature --signatures\n");
  CHECK(complete("emit x --format h") == "hex header\n");
  CHECK(complete("emit x --format = h") == "hex header\n");
  CHECK(complete("diff x linux-7.3") == "linux-7.3 linux-7.3.6 linux-7.3-mine.tramp\n");
  CHECK(complete("explain bit_") == "bit_overlap bit_overflow\n");
  CHECK(complete("emit x -o ''") == "\n");
  CHECK(complete("run a.c -- ls --p") == "\n");
}

TEST_CASE_FIXTURE(Installed, "the list of installed files removes them all") {
  CHECK(Use(R"(cd "$P"; xargs rm <share/trampc/installed-files; find . ! -type d)").empty());
}

TEST_CASE("the Debian package holds a working tree, and names the libraries that it needs") {
  const Scratch scratch;
  scratch.Output(
      R"sh(cp "$("$ROOT"/tools/install/deb "$ROOT" .)" p.deb; dpkg-deb -x p.deb root)sh");
  CHECK(Contains(scratch.Output("dpkg-deb -f p.deb Depends"), "libzydis"));
  CHECK(Contains(scratch.Output(R"("$ROOT"/tests/install/use_installed "$PWD/root/usr")"), kDemo));
  CHECK(
      scratch.Output("dpkg-deb -c p.deb | awk '$2 != \"root/root\" || $1 ~ /^[-d].{7}w/'").empty());
}

}  // namespace
}  // namespace trampc::testing
