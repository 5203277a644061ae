// Times spec-to-bytes beside a hand-written emitter, on each default-boot capture of Linux 7.0 in
// the file given. Fails if the two differ by a byte.
#include <fmt/format.h>

#include <algorithm>
#include <ctime>
#include <nlohmann/json.hpp>

#include "backend_x86/encoder.h"
#include "bench/emit/by_hand.h"
#include "compiler/cases/case_file.h"
#include "specs/bundled.h"

namespace trampc::bench {
namespace {

uint64_t Word(const Json& text) {
  return text.is_null() ? 0 : std::stoull(text.get<std::string>(), nullptr, 16);
}

std::vector<Program> ReadPrograms(const Json& list) {
  std::vector<Program> programs;
  for (const Json& p : list) {
    programs.push_back({Word(p["bpf_cookie"]), Word(p["prog"]), Word(p["bpf_func"]),
                        Word(p["enter"]), Word(p["exit"]), Word(p["insns"]), p["session"],
                        p["session_cookie"]});
  }
  return programs;
}

Trampoline ReadTrampoline(const Json& object) {
  const auto flag = [&](const std::string& name) {
    return std::ranges::count(object["flags"], Json("BPF_TRAMP_F_" + name)) > 0;
  };
  std::vector<Argument> arguments;
  for (const Json& argument : object["function"]["args"])
    arguments.push_back({argument["size"], argument["struct"]});
  const Json& addresses = object["addresses"];
  return {.arguments = arguments,
          .fentry = ReadPrograms(object["programs"]["fentry"]),
          .fmod_ret = ReadPrograms(object["programs"]["fmod_ret"]),
          .fexit = ReadPrograms(object["programs"]["fexit"]),
          .restore_regs = flag("RESTORE_REGS"),
          .call_orig = flag("CALL_ORIG"),
          .skip_frame = flag("SKIP_FRAME"),
          .ip_arg = flag("IP_ARG"),
          .ret_fentry_ret = flag("RET_FENTRY_RET"),
          .orig_stack = flag("ORIG_STACK"),
          .tail_call = flag("TAIL_CALL_CTX"),
          .indirect = flag("INDIRECT"),
          .endbr = object["function"]["endbr"],
          .origin = Word(addresses["image"]),
          .function = Word(addresses["func_addr"]),
          .image = Word(addresses["tramp_image"]),
          .image_enter = Word(addresses["tramp_enter"]),
          .image_exit = Word(addresses["tramp_exit"])};
}

// Nanoseconds of this thread's CPU time for one call, averaged over a batch.
double Time(const auto& work) {
  constexpr int kBatch = 200;
  const auto now = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * int64_t{1'000'000'000} + time.tv_nsec;
  };
  const int64_t start = now();
  for (int i = 0; i < kBatch; ++i) work();
  return static_cast<double>(now() - start) / kBatch;
}

struct Subject {
  std::string id;
  Case input;
  Trampoline trampoline;
  double theirs = 1e18;
  double ours = 1e18;
};

int Compare(const std::string& path) {
  const Spec spec = FindBundledSpec("linux-7.0").value_or(Spec());
  std::vector<Subject> subjects;
  CaseFile file(path);
  for (Json object; file.Next(object);) {
    const std::string id = object["id"];
    if (id.find("/default/") == std::string::npos) continue;
    subjects.push_back({id, BindCase(spec, object, file.origin()), ReadTrampoline(object)});
  }

  // Each round visits every case, so that a busy spell of the machine spoils no case's minimum.
  Compiler compiler(spec);
  HandEmitter by_hand;
  for (int round = 0; round < 50; ++round) {
    for (Subject& subject : subjects) {
      subject.theirs = std::min(subject.theirs, Time([&] { by_hand.Emit(subject.trampoline); }));
      subject.ours = std::min(subject.ours, Time([&] { compiler.Compile(subject.input); }));
    }
  }

  std::vector<double> ratios;
  fmt::print("bytes  by hand (ns)  trampc (ns)  ratio  case\n");
  for (const Subject& subject : subjects) {
    if (compiler.Compile(subject.input) ||
        !std::ranges::equal(compiler.code().bytes, by_hand.Emit(subject.trampoline))) {
      fmt::print(stderr, "{}: the two emitters disagree\n", subject.id);
      return 1;
    }
    fmt::print("{:5}  {:12.0f}  {:11.0f}  {:5.1f}  {}\n", compiler.code().bytes.size(),
               subject.theirs, subject.ours, ratios.emplace_back(subject.ours / subject.theirs),
               subject.id);
  }
  std::ranges::sort(ratios);
  fmt::print("{} cases; ratio: least {:.1f}, median {:.1f}, most {:.1f}\n", ratios.size(),
             ratios.at(0), ratios[ratios.size() / 2], ratios.back());
  return 0;
}

}  // namespace
}  // namespace trampc::bench

int main(int argc, char** argv) {
  try {
    return trampc::bench::Compare(argc > 1 ? argv[1] : "-");
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
}
