// examples/wrap, examples/profile and examples/audit, built from a copy by each of their build
// systems.
#include <doctest/doctest.h>

#include "tests/support/shell.h"

namespace trampc::testing {
namespace {

// A checkout in which trampc is already built.
constexpr const char* kInstall = R"(
  mkdir examples cli
  cp -rL "$ROOT/examples/wrap" "$ROOT/examples/profile" "$ROOT/examples/audit" examples
  cp -rL "$ROOT/tools" "$ROOT/runtime" "$ROOT/cli/trampc" .
  cd examples/wrap
)";

constexpr const char* kOutput = "scale x = 1.5 by 3\nscale returns x = 4.5\nmain got (4.5, 6)\n";

TEST_CASE("Make") {
  CHECK(Scratch().Output(std::string(kInstall) + "make >&2; make -q; ./demo") == kOutput);
}

TEST_CASE("CMake, which also rebuilds when an import of the spec changes") {
  const Scratch scratch;
  CHECK(scratch.Output(std::string(kInstall) +
                       "cmake -B 'a build' >&2; cmake --build 'a build' >&2; './a build/demo'") ==
        kOutput);
  CHECK(scratch.Output(R"(
    cd examples/wrap
    printf 'extends "userspace"\nimport "part"\n' > own.tramp; : > part.tramp
    sed -i 's/SIGNATURES .*/SPEC own.tramp FUNCTIONS scale TYPES described SET keep_errno=false/
            s/^trampc_add/add_library(described SHARED geometry.c)\n&/' CMakeLists.txt
    cmake -B 'a build' -DCMAKE_BUILD_TYPE=Debug >&2; cmake --build 'a build' >&2; './a build/demo'
    echo 'replace block run(h, is_return) { if is_return { super } }' > part.tramp
    cmake --build 'a build' >&2; './a build/demo')") ==
        std::string(kOutput) + "scale returns x = 4.5\nmain got (4.5, 6)\n");
}

TEST_CASE("the profiler, linked and preloaded, by Make and by CMake with either compiler") {
  const std::string once = "crc32: 1 calls\ncrc32: 1 calls\n";
  CHECK(Scratch().Output(std::string(kInstall) + R"sh(
    cd ../profile; cc main.c -lz -o plain; ./plain > expected
    both() {
      $1/demo 2> linked | cmp - expected; LD_PRELOAD=$PWD/$1/libprofile.so ./plain 2> preloaded | cmp - expected
      grep -ho '^crc32: [0-9]* calls' linked preloaded; grep -q ^deflate: preloaded
    }
    make >&2; make -q; both .
    CC=clang cmake -G Ninja -B build >&2; ninja -C build >&2; ninja -C build | grep -q 'no work'; both build)sh") ==
        once + once);
}

TEST_CASE("CMake takes types from any kind of library, and a header's flags from its target") {
  const Scratch scratch;
  scratch.Write("project/include/parts.h",
                "#if WANTED\nlong add(long a, long b), twice(long n), absent(void);\n#endif\n");
  scratch.Write("project/add.c", "long add(long a, long b) { return a + b; }");
  scratch.Write("project/twice.c",
                "long add(long, long); long twice(long n) { return add(n, n); }");
  scratch.Write("project/main.c", R"(
    #include <stdio.h>
    #include <trampc/hooks.h>
    long twice(long);
    int seen(uint64_t *ctx) { printf("%s ", tramp_func_name(ctx)); return 0; }
    int main(void) { printf("%ld\n", twice(21)); })");
  scratch.Write("project/CMakeLists.txt", R"cmake(
    cmake_minimum_required(VERSION 3.20)
    project(p C)
    find_package(trampc REQUIRED HINTS ../tools/cmake)
    foreach(kind STATIC OBJECT)
      add_library(${kind}_parts ${kind} add.c twice.c)
      target_include_directories(${kind}_parts PUBLIC include)
      target_compile_definitions(${kind}_parts PUBLIC WANTED=1 "TEXT=\"a b\"")
      trampc_add_library(${kind}_types FUNCTIONS add twice TYPES ${kind}_parts HOOKS fexit=seen)
      trampc_add_library(${kind}_library HEADER parts.h LIBRARY ${kind}_parts HOOKS fexit=seen)
      trampc_add_library(${kind}_header HEADER include/parts.h CFLAGS "-DWANTED=(1 + 0)" HOOKS fexit=seen)
      foreach(way types library header)
        add_executable(run_${kind}_${way} main.c)
        target_link_libraries(run_${kind}_${way} PRIVATE ${kind}_${way} ${kind}_parts)
      endforeach()
    endforeach())cmake");
  CHECK(scratch.Output(std::string(kInstall) + R"sh(
    cd ../../project; cmake -B 'a build' -DCMAKE_BUILD_TYPE=Debug >&2; cmake --build 'a build' >&2
    for program in 'a build'/run_*; do "./$program"; done | uniq -c | tr -s ' ')sh") ==
        " 6 add twice 42\n");
}

TEST_CASE("CMake reads a header with the flags of its users, and an unused wrapper still links") {
  const Scratch scratch;
  scratch.Write("project/parts.h", R"(
    #if defined NDEBUG && OF_DIRECTORY && OF_LANGUAGE && OF_INTERFACE
    double twice(double), unused(void);
    #else
    long twice(long), unused(void);
    #endif)");
  scratch.Write("project/twice.c", "double twice(double n) { return 2 * n; }");
  scratch.Write("project/unused.c",
                "double absent(void); double unused(void) { return absent(); }");
  scratch.Write("project/main.c", R"(
    #include <stdio.h>
    #include <trampc/hooks.h>
    #include "parts.h"
    int seen(uint64_t *ctx) { return printf("%g ", 0.5); }
    int main(void) { printf("%g\n", twice(21)); })");
  scratch.Write("project/CMakeLists.txt", R"cmake(
    cmake_minimum_required(VERSION 3.20)
    project(p C CXX)
    find_package(trampc REQUIRED HINTS ../tools/cmake)
    add_compile_options(-DOF_LANGUAGE=$<COMPILE_LANGUAGE:C> "SHELL:-include stddef.h")
    add_library(options INTERFACE)
    target_compile_options(options INTERFACE -DOF_INTERFACE)
    add_library(parts STATIC twice.c unused.c)
    trampc_add_library(wrappers HEADER parts.h LIBRARY parts options HOOKS fentry=seen)
    add_compile_definitions(OF_DIRECTORY)
    add_executable(run main.c)
    target_link_libraries(run PRIVATE wrappers parts options))cmake");
  CHECK(scratch.Output(std::string(kInstall) + R"sh(
    cd ../../project
    cmake -B 'a build' -DCMAKE_BUILD_TYPE=Release >&2; cmake --build 'a build' >&2; 'a build/run'
    cmake -B many -G 'Ninja Multi-Config' >&2; cmake --build many --config Release >&2; many/Release/run)sh") ==
        "0.5 42\n0.5 42\n");
}

constexpr const char* kJit = R"(
  echo '{"function": {"args": [], "ret": {"size": 0}}, "target": "0x2000", "context": "0x3000"}
        {"function": {"args": [], "ret": {"size": 0}, "variadic": true}}' > cases
  echo '#include "closure.h"
        int main(void) { struct my_inputs in = {0}; struct my_result result; return my_emit(&in, 0, 0, &result); }' > jit.c
)";

TEST_CASE("CMake makes an emitter, and a test of it that can fail") {
  Scratch().Output(std::string(kInstall) + kJit + R"sh(
    echo 'enable_testing()
          trampc_add_emitter(closure SPEC stub-closure SYMBOL my CASES cases ORIGIN 0x1000)
          add_executable(jit jit.c)
          target_link_libraries(jit PRIVATE closure)' >> CMakeLists.txt
    cmake -B build >&2; cmake --build build >&2; build/jit; (cd build; ctest --no-tests=error >&2)
    sed -i s/0x2000/0x2100/ cases; cd build; ! ctest >&2)sh");
}

TEST_CASE("CMake names a stub that wraps no function") {
  CHECK(Contains(Scratch().Output(std::string(kInstall) + R"sh(
    echo 'trampc_add_library(stub SPEC stub-fiber SYMBOL switch_fiber NO_WRAP)' >> CMakeLists.txt
    cmake -B build >&2; cmake --build build --target stub_generated >&2; nm build/stub.trampc/stub.o)sh"),
                 "T switch_fiber"));
}

TEST_CASE("CMake's audit test passes for a right stub, and fails for a prototype that it breaks") {
  const std::string output = Scratch().Output(std::string(kInstall) + R"sh(
    cd ../audit
    echo 'trampc_add_audit_test(wide CONTRACT entry-stub BINARY count SYMBOLS __fentry__ NO_UNWIND
          SET static_chain=false SIGNATURES "void f(int)" "void g(struct { double a; })")' >> CMakeLists.txt
    cmake -B 'a build' >&2; cmake --build 'a build' >&2; cd 'a build'
    ctest -R count --no-tests=error >&2; ! ctest -R wide --output-on-failure)sh");
  CHECK(Contains(output, "xmm0 should hold argument word 0"));
  CHECK(Contains(output, "1 kept, 1 broken"));
}

TEST_CASE("Bazel, whose rule declares a spec's imports and gives one output everywhere") {
  const Scratch scratch;
  scratch.Write("more", R"(
trampoline_library(name = "own", spec = "own.tramp", imports = ["part.tramp"], wrap = False,
                   signature_files = ["list"], hooks = ["fentry=on"], settings = {"keep_errno": "0"})
trampoline_library(name = "stub", spec = "stub-fiber", symbol = "switch_fiber", wrap = False)
trampoline_library(name = "described", functions = ["scale"], types = "geometry.elf", hooks = ["fexit=on"])
trampoline_library(name = "archived", functions = ["scale"], types = ":debug", hooks = ["fexit=on"])
cc_library(name = "debug", srcs = ["geometry.c", "geometry.h"], copts = ["-g"])
trampoline_library(name = "whole", header = "geometry.h", hooks = ["fsession=profile"], deps = [":geometry"])
cc_binary(name = "whole_demo", srcs = ["main.c", "profile.c"], deps = [":whole", ":geometry"])
trampoline_library(name = "zlib", system_header = "zlib.h", exclude = ["gz*"], cflags = ["-DZ_SOLO"],
                   hooks = ["fsession=profile"], interpose = True, srcs = ["profile.c"])
trampoline_library(name = "moded", header = "modes.h", hooks = ["fentry=on"])
trampoline_emitter(name = "closure", spec = "stub-closure", symbol = "my", cases = ["cases"], origin = "0x1000")
cc_binary(name = "jit", srcs = ["jit.c"], deps = [":closure"])
cc_library(name = "count", srcs = ["count.S"])
trampoline_audit_test(name = "wide_test", binary = ":count", contract = "part_of_it.tramp", symbols = ["__fentry__"])
)");
  CHECK(scratch.Output(std::string(kInstall) + kJit + R"sh(
    cp ../profile/profile.c .; sed -i '1i load("@trampc//tools/bazel:emitter.bzl", "trampoline_emitter")' BUILD
    touch ../../WORKSPACE ../../tools/bazel/BUILD
    cp ../../trampc ../../cli/built
    echo 'sh_binary(name = "trampc", srcs = ["built"], visibility = ["//visibility:public"])' > ../../cli/BUILD
    echo 'cc_library(name = "hooks_header", hdrs = ["include/trampc/hooks.h"], includes = ["include"],
                     visibility = ["//visibility:public"])' > ../../runtime/BUILD
    printf 'extends "userspace"\nimport "part"\n' > own.tramp; : > part.tramp
    echo 'int f(int)' > list; gcc -g -c geometry.c -o geometry.elf; cat ../../more >> BUILD
    printf '#if defined NDEBUG && MORE\nint released(void);\n#endif\nint always(void);\n' > modes.h
    cp ../audit/count.S .; echo 'extends "entry-stub"' > part_of_it.tramp
    sed -i '1i load("@trampc//tools/bazel:audit_test.bzl", "trampoline_audit_test")' BUILD
    case $(bazel --version) in 'bazel '[78].*) cp "$ROOT"/tools/bazel/workspace.bazelrc .bazelrc ;; esac
    HOME=$PWD/../../.. bazel --batch --output_user_root="$PWD/../../../bazel" build --nosandbox_debug -c opt --copt=-DMORE :all >&2
    trampc emit own.tramp --signatures list --hooks fentry=on --set keep_errno=0 --format object | cmp - bazel-bin/own.o
    nm bazel-bin/described.o | grep -q 'T __wrap_scale'
    grep -q tramp_released_ bazel-bin/moded.h
    nm bazel-bin/archived.o | grep -q 'T __wrap_scale'
    bazel-bin/whole_demo 2>&1 | grep -q '^scale: 1 calls'
    cc ../profile/main.c -lz -o plain; LD_PRELOAD=$PWD/bazel-bin/libzlib.so ./plain 2>&1 | grep -q '^crc32: 1 calls'
    bazel-bin/jit; (cd bazel-bin/closure_test.sh.runfiles; cd "$(dirname */closure_program)"; "$OLDPWD/../closure_test.sh")
    nm bazel-bin/stub.o | grep -q 'T switch_fiber'
    (cd bazel-bin/wide_test.sh.runfiles; cd "$(dirname */part_of_it.tramp)"
     ! "$OLDPWD/../wide_test.sh" > "$OLDPWD/said"; grep -q 'breaks: void f(double)' "$OLDPWD/said")
    bazel-bin/demo)sh") == kOutput);
}

}  // namespace
}  // namespace trampc::testing
