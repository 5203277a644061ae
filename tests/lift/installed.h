// Where Debian's packages have other people's stubs. None of their code is in this repository.
#pragma once

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <optional>
#include <string>
#include <vector>

#include "tests/support/shell.h"

namespace trampc::testing {

struct InstalledStub {
  std::string name;  // Of its contract, in tests/stubs/debian.
  std::string package;
  std::string file;  // A pattern for the shell, from /usr/lib.
  std::string symbol;
  std::string slot;  // One that `lift` must find.
  std::string member;
  bool follows_symbol = false;  // It has none of its own.
};

inline const std::string kLibc = "x86_64-linux-gnu/libc.so.6";
inline const std::string kLoader = "x86_64-linux-gnu/ld-linux-x86-64.so.2";
inline const std::string kUftrace = "x86_64-linux-gnu/uftrace/libmcount.so";
inline const std::string kXray = "llvm-*/lib/clang/*/lib/linux/libclang_rt.xray-x86_64.a";
inline const std::string kXrayMember = "xray_trampoline_x86_64.S.o";

inline const std::vector<InstalledStub> kInstalledStubs = {
    {"glibc-mcount", "libc6", kLibc, "_mcount", "saved_r9"},
    {"glibc-fentry", "libc6", kLibc, "__fentry__", "saved_r9"},
    {"glibc-resolve-fxsave", "libc6-dbg", kLoader, "_dl_runtime_resolve_fxsave", "state"},
    {"glibc-resolve-xsavec", "libc6-dbg", kLoader, "_dl_runtime_resolve_xsavec", "caller_word_1"},
    {"uftrace-fentry", "uftrace", kUftrace, "__fentry__", "saved_rsp"},
    {"uftrace-return", "uftrace", kUftrace, "mcount", "saved_xmm0", "", true},
    {"xray-entry", "libclang-rt-dev", kXray, "__xray_FunctionEntry", "saved_flags", kXrayMember},
    {"xray-exit", "libclang-rt-dev", kXray, "__xray_FunctionExit", "saved_xmm1", kXrayMember},
    {"libffi-closure", "libffi-dev", "x86_64-linux-gnu/libffi.a", "ffi_closure_unix64", "saved_rdi",
     "unix64.o"},
    {"boost-jump", "libboost-context-dev", "x86_64-linux-gnu/libboost_context.so", "jump_fcontext",
     "saved_mxcsr"},
    {"efi-call", "gnu-efi", "libefi.a", "efi_call6", "caller_word_0", "efi_stub.o"},
};

struct FoundStub {
  std::string file;
  std::string symbol;  // As --symbol takes it.
};

// Says so if the package is not installed.
inline std::optional<FoundStub> FindInstalled(const Scratch& scratch, const InstalledStub& stub) {
  const std::string query = "dpkg-query -W -f '${Status}' " + stub.package;
  if (!Contains(scratch.Run(query).out, "ok installed")) {
    MESSAGE(stub.name, " was skipped, as ", stub.package, " is not installed");
    return std::nullopt;
  }
  FoundStub found{
      scratch.Output(fmt::format("ls /usr/lib/{} | head -n 1 | tr -d '\\n'", stub.file)),
      stub.symbol};
  if (stub.follows_symbol) {
    found.symbol += scratch.Output(fmt::format(
        R"(nm -DS {} | awk '$4 == "{}" {{ printf "+0x%s", $2 }}')", found.file, stub.symbol));
  }
  return found;
}

}  // namespace trampc::testing
