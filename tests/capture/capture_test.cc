// Every test reads a fake kernel under a scratch root, never the kernel that it runs on.
#include "capture/capture.h"

#include <doctest/doctest.h>
#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "compiler/source/diagnostic.h"
#include "compiler/source/text.h"
#include "tests/capture/fake_kernel.h"

namespace trampc::testing {
namespace {

namespace fs = std::filesystem;
using capture::Snapshot;
using Json = FakeKernel::Json;

std::vector<Json> ParseLines(const std::string& text) {
  std::vector<Json> items;
  for (const std::string_view line : Split(text, '\n')) {
    if (!line.empty()) items.push_back(Json::parse(line));
  }
  return items;
}

// Read from real kernels by a program that shares no code with this one.
std::vector<Json> KernelCases() { return ParseLines(ReadText("tests/capture/kernel_cases.jsonl")); }

Json KernelCase(std::string_view boot) {
  for (const Json& item : KernelCases()) {
    if (item["id"].get<std::string>().starts_with(boot)) return item;
  }
  throw std::logic_error("no such case");
}

// A fake kernel that holds one case.
struct Rig {
  explicit Rig(Json sample = KernelCase("7.3.8/"), unsigned seed = 1)
      : item(std::move(sample)), kernel(item, seed), object(kernel.Add(item)) {}

  Snapshot Capture() {
    kernel.Save(root);
    return capture::Capture(root.path(), "test");
  }

  Json CaptureOne() {
    const Snapshot snapshot = Capture();
    REQUIRE_MESSAGE(snapshot.skipped.empty(), snapshot.skipped.front());
    REQUIRE(snapshot.count == 1);
    return Json::parse(snapshot.cases);
  }

  std::string WhySkipped() {
    const Snapshot snapshot = Capture();
    CHECK(snapshot.cases.empty());
    REQUIRE(snapshot.skipped.size() == 1);
    return snapshot.skipped.front();
  }

  // Of the files as they are now.
  std::string Refusal() const {
    try {
      capture::Capture(root.path(), "test");
    } catch (const UsageError& error) {
      return error.what();
    }
    return "captured";
  }

  Json item;
  Scratch root;
  FakeKernel kernel;
  uint64_t object;
};

TEST_CASE("a case comes back key for key, however the kernel lays out its structures") {
  unsigned seed = 0;
  for (const Json& item : KernelCases()) {
    for (int round = 0; round < 12; ++round) {
      INFO(item["id"].dump(), " seed ", ++seed);
      Json found = Rig(item, seed).CaptureOne();
      // These depend on the rest of the boot, and on type names that the fake does not have.
      found["id"] = item["id"];
      found["features"]["ftrace_jmp"] = item["features"]["ftrace_jmp"];
      found["function"]["prototype"] = item["function"]["prototype"];
      CHECK(found.dump() == item.dump());
    }
  }
}

TEST_CASE("the id, the prototype and ftrace_jmp describe what was found") {
  const Json jump = Rig().CaptureOne();
  CHECK(jump["id"] == "7.3.8/test/001-eth_type_trans-fentry+fexit+fsession");
  CHECK(jump["function"]["prototype"] == "long eth_type_trans(long, long)");
  CHECK(jump["features"]["ftrace_jmp"] == true);
  CHECK(Rig(KernelCase("6.12.117/default")).CaptureOne()["features"]["ftrace_jmp"] == false);
}

TEST_CASE("every trampoline of a bucket is found, and one with no image is passed over") {
  Rig rig;
  rig.item["function"]["name"] = "only_loaded";
  rig.kernel.Set(rig.kernel.Add(rig.item), "bpf_trampoline.cur_image", 0);
  rig.item["function"]["name"] = "second";
  rig.kernel.Add(rig.item);
  const Snapshot snapshot = rig.Capture();
  const std::vector<Json> found = ParseLines(snapshot.cases);
  REQUIRE(found.size() == 2);
  CHECK(found[1]["id"] == "7.3.8/test/002-second-fentry+fexit+fsession");
  CHECK(snapshot.skipped.empty());
}

TEST_CASE("no input follows the bytes, and a return inside a constant does not end them") {
  Json item = KernelCase("7.3.8/");
  item["bytes"] = "48bfc9c3ccc9c3ccc9c3c9c3cc";
  for (unsigned seed = 0; seed < 8; ++seed) {
    const Json found = Rig(item, seed).CaptureOne();
    for (const char* key : {"bytes", "flags", "programs", "addresses"})
      CHECK(found[key] == item[key]);
  }
}

TEST_CASE("without straight-line hardening the code ends at its ret") {
  Json item = KernelCase("7.3.8/");
  item["features"]["sls"] = false;
  item["bytes"] = "55c9c3";
  const Json found = Rig(item).CaptureOne();
  CHECK(found["features"]["sls"] == false);
  CHECK(found["bytes"] == "55c9c3");
}

TEST_CASE("a callee that accounts for its own call depth is listed") {
  Rig rig(KernelCase("7.0.13/call-depth"));
  const Json callee = rig.item["addresses"]["tramp_exit"];
  rig.kernel.Write(Number(callee) - 9, "\x65\x48\xc1\x3d....\x05");
  rig.kernel.WriteNumber(Number(callee) - 5,
                         Number(rig.item["addresses"]["call_depth_counter"]) - Number(callee), 4);
  CHECK(rig.CaptureOne()["addresses"]["call_thunked"] == Json::array({callee}));
}

TEST_CASE("a trampoline that cannot be described is left out, with the reason") {
  Rig rig;
  FakeKernel& kernel = rig.kernel;
  const auto expect = [&](const char* reason) {
    const std::string why = rig.WhySkipped();
    CHECK_MESSAGE(Contains(why, reason), why);
    CHECK(why.starts_with("bpf_trampoline_"));
  };
  SUBCASE("unknown flag") {
    kernel.Set(rig.object, "bpf_trampoline.flags", 0x202);
    expect("its flags, 0x202");
  }
  SUBCASE("arena pointer") {
    kernel.WriteNumber(rig.object + kernel.Offset("bpf_trampoline.func.model.arg_flags") + 1, 4, 1);
    expect("argument 2");
  }
  SUBCASE("unknown kind") {
    kernel.Set(Number(rig.item["programs"]["fentry"][0]["prog"]), "bpf_prog.expected_attach_type",
               kernel.Constant("BPF_TRACE_ITER"));
    expect("of kind BPF_TRACE_ITER");
  }
  SUBCASE("locked") {
    kernel.Set(rig.object, "bpf_trampoline.mutex.owner", 0x1000);
    expect("being changed");
  }
  SUBCASE("freed") {
    kernel.Set(rig.object, "bpf_trampoline.cur_image", 0xdead000000000100);
    expect("cannot read");
  }
  SUBCASE("wild count") {
    kernel.Set(rig.object, "bpf_trampoline.func.model.nr_args", 200);
    expect("200 arguments");
  }
  SUBCASE("circular list") {
    const uint64_t entry = kernel.Allocate(256) + 128;
    kernel.Set(entry, "hlist_node.next", entry);
    kernel.WriteNumber(rig.object + kernel.Offset("bpf_trampoline.progs_hlist"), entry);
    expect("circle");
  }
  SUBCASE("no return") {
    kernel.Write(Number(rig.item["addresses"]["image"]), std::string(4096, '\xcc'));
    expect("does not end in a return");
  }
}

TEST_CASE("under CFI, tracing is captured and struct_ops is left out") {
  const auto enable = [](Rig& rig) {
    rig.kernel.WriteNumber(rig.kernel.NewVariable("cfi_mode", 4),
                           rig.kernel.Constant("CFI_FINEIBT"), 4);
  };
  Rig tracing;
  enable(tracing);
  CHECK(tracing.CaptureOne()["features"]["cfi"] == "fineibt");
  Rig ops(KernelCase("6.12.117/call-depth"));
  enable(ops);
  CHECK(Contains(ops.WhySkipped(), "CFI type hash"));
}

TEST_CASE("each thing that stands in the way has its own message") {
  Rig rig;
  rig.kernel.Save(rig.root);
  const fs::path root = rig.root.path();
  const auto expect = [&](const char* cause) {
    const std::string message = rig.Refusal();
    CHECK_MESSAGE(Contains(message, cause), message);
  };
  SUBCASE("privilege") {
    fs::permissions(root / "proc/kcore", fs::perms::none);
    // With its capabilities, root would read the file all the same.
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3};
    __user_cap_data_struct held[2];
    REQUIRE(syscall(SYS_capget, &header, held) == 0);
    __user_cap_data_struct none[2] = {held[0], held[1]};
    none[0].effective = none[1].effective = 0;
    REQUIRE(syscall(SYS_capset, &header, none) == 0);
    expect("Permission denied; capture must run as root");
    REQUIRE(syscall(SYS_capset, &header, held) == 0);
  }
  SUBCASE("lockdown") {
    rig.root.Write("sys/kernel/security/lockdown", "none [integrity] confidentiality\n");
    expect("captured");
    rig.root.Write("sys/kernel/security/lockdown", "none integrity [confidentiality]\n");
    expect("the kernel is in lockdown");
  }
  SUBCASE("BTF") {
    rig.root.Write("sys/kernel/btf/vmlinux", "not BTF");
    expect("cannot read BTF");
    fs::remove(root / "sys/kernel/btf/vmlinux");
    expect("the kernel has no BTF");
  }
  SUBCASE("kcore") {
    rig.root.Write("proc/kcore", "");
    expect("a container may have masked it");
    fs::remove(root / "proc/kcore");
    expect("CONFIG_PROC_KCORE");
  }
  SUBCASE("kallsyms") {
    rig.root.Write("proc/kallsyms", "0000000000000000 T _stext\n0000000000000000 D init_uts_ns\n");
    expect("kptr_restrict");
    rig.root.Write("proc/kallsyms", "ffffffff81000000 T _stext\n");
    expect("CONFIG_KALLSYMS_ALL");
  }
  SUBCASE("a kernel too different") {
    rig.kernel.symbols.erase("__bpf_tramp_exit");
    rig.kernel.Save(rig.root);
    expect("no symbol `__bpf_tramp_exit`");
  }
}

TEST_CASE("the command writes cases that verify, and its status says what happened") {
  Rig rig(KernelCase("7.0.13/call-depth"));
  const auto run = [&] { return rig.root.Run("trampc capture --root . -o cases.jsonl"); };
  const auto verify = [&] { return rig.root.Run("trampc verify linux-7.0 --cases cases.jsonl"); };
  rig.kernel.Save(rig.root);
  const Outcome whole = run();
  CHECK(whole.status == 0);
  CHECK(whole.err == "captured 1 trampoline of Linux 7.0.13\n");
  CHECK(verify().out == "1 of 1 cases match linux-7.0\n");
  CHECK(rig.root.Run("trampc capture --root . --label mine")
            .out.starts_with(R"({"id":"7.0.13/mine/)"));

  rig.item["function"]["origin"] = "bpf";
  rig.kernel.Set(rig.kernel.Add(rig.item), "bpf_trampoline.key", 0);
  rig.kernel.Save(rig.root);
  const Outcome partial = run();
  CHECK(partial.status == 1);
  CHECK(Contains(partial.err, "left out bpf_trampoline_0: the module or program"));

  fs::remove(rig.root.path() / "sys/kernel/btf/vmlinux");
  const Outcome refused = run();
  CHECK(refused.status == 2);
  CHECK(Contains(refused.err, "has no BTF"));
  CHECK(verify().out == "1 of 1 cases match linux-7.0\n");
}

TEST_CASE("garbage in kernel memory gives cases or a message, and never a crash or a hang") {
  std::mt19937_64 random(8);
  size_t noticed = 0;
  for (const Json& item : KernelCases()) {
    Rig rig(item);
    const std::string intact = rig.Capture().cases;
    const std::string core = rig.root.Read("proc/kcore");
    std::vector<size_t> used;
    for (size_t at = 4096; at < core.size(); ++at) {
      if (core[at] != 0) used.push_back(at);
    }
    for (int round = 0; round < 40; ++round) {
      std::string damaged = core;
      for (int i = 0; i < 4; ++i) damaged[used[random() % used.size()]] = random();
      rig.root.Write("proc/kcore", damaged);
      try {
        noticed += capture::Capture(rig.root.path(), "test").cases != intact;
      } catch (const UsageError&) {
        ++noticed;
      }
    }
  }
  CHECK(noticed > 100);
}

}  // namespace
}  // namespace trampc::testing
