// examples/wrap and examples/audit, built from a copy by each of their build systems.
#include <doctest/doctest.h>

#include "tests/support/shell.h"

namespace trampc::testing {
namespace {

// A checkout in which trampc is already built.
constexpr const char* kInstall = R"(
  mkdir examples cli
  cp -rL "$ROOT/examples/wrap" "$ROOT/examples/audit" examples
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
cc_library(name = "count", srcs = ["count.S"])
trampoline_audit_test(name = "wide_test", binary = ":count", contract = "part_of_it.tramp", symbols = ["__fentry__"])
)");
  CHECK(scratch.Output(std::string(kInstall) + R"sh(
    touch ../../WORKSPACE ../../tools/bazel/BUILD
    cp ../../trampc ../../cli/built
    echo 'sh_binary(name = "trampc", srcs = ["built"], visibility = ["//visibility:public"])' > ../../cli/BUILD
    echo 'cc_library(name = "hooks_header", hdrs = ["include/trampc/hooks.h"], includes = ["include"],
                     visibility = ["//visibility:public"])' > ../../runtime/BUILD
    printf 'extends "userspace"\nimport "part"\n' > own.tramp; : > part.tramp
    echo 'int f(int)' > list; gcc -g -c geometry.c -o geometry.elf; cat ../../more >> BUILD
    cp ../audit/count.S .; echo 'extends "entry-stub"' > part_of_it.tramp
    sed -i '1i load("@trampc//tools/bazel:audit_test.bzl", "trampoline_audit_test")' BUILD
    case $(bazel --version) in 'bazel '[78].*) cp "$ROOT"/tools/bazel/workspace.bazelrc .bazelrc ;; esac
    HOME=$PWD/../../.. bazel --batch --output_user_root="$PWD/../../../bazel" build --nosandbox_debug :all >&2
    trampc emit own.tramp --signatures list --hooks fentry=on --set keep_errno=0 --format object | cmp - bazel-bin/own.o
    nm bazel-bin/described.o | grep -q 'T __wrap_scale'
    nm bazel-bin/stub.o | grep -q 'T switch_fiber'
    (cd bazel-bin/wide_test.sh.runfiles; cd "$(dirname */part_of_it.tramp)"
     ! "$OLDPWD/../wide_test.sh" > "$OLDPWD/said"; grep -q 'breaks: void f(double)' "$OLDPWD/said")
    bazel-bin/demo)sh") == kOutput);
}

}  // namespace
}  // namespace trampc::testing
