// Times spec-to-bytes and the generated emitter beside hand-written ones, on each default-boot
// capture of Linux 7.0 in the file given. Fails if any differs from the capture by a byte.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <deque>
#include <nlohmann/json.hpp>

#include "backend_x86/encoder.h"
#include "bench/emit/trampoline.h"
#include "compiler/cases/case_file.h"
#include "compiler/source/text.h"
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

enum Way : uint8_t { kXbyak, kAsmjit, kGenerated, kFromSpec, kWays };

struct Subject {
  std::string id;
  std::string bytes;
  Case input;
  Trampoline trampoline;
  std::array<Emitter, kWays> emitters;
  std::array<double, kWays> times = {1e18, 1e18, 1e18, 1e18};
};

void ReportRatio(const std::deque<Subject>& subjects, const char* what, Way ours, Way theirs,
                 double goal) {
  std::vector<double> ratios;
  ratios.reserve(subjects.size());
  for (const Subject& subject : subjects)
    ratios.push_back(subject.times[ours] / subject.times[theirs]);
  std::ranges::sort(ratios);
  fmt::print("{:32} least {:.2f}, median {:.2f}, most {:.2f}; goal {}\n", what, ratios.at(0),
             ratios[ratios.size() / 2], ratios.back(), goal);
}

int Compare(const std::string& path) {
  const Spec spec = FindBundledSpec("linux-7.0").value_or(Spec());
  Compiler compiler(spec);
  std::deque<Subject> subjects;
  CaseFile file(path);
  for (Json object; file.Next(object);) {
    const std::string id = object["id"];
    if (id.find("/default/") == std::string::npos) continue;
    Subject& subject = subjects.emplace_back(
        Subject{id, ParseHexBytes(object["bytes"].get<std::string>()).value_or(""),
                BindCase(spec, object, file.origin()), ReadTrampoline(object)});
    subject.emitters = {WithXbyak(subject.trampoline), WithAsmjit(subject.trampoline),
                        WithGeneratedEmitter(subject.trampoline), [&] {
                          compiler.Compile(subject.input);
                          return std::span<const uint8_t>(compiler.code().bytes);
                        }};
  }

  // Each round visits every case, so that a busy spell of the machine spoils no case's minimum.
  for (int round = 0; round < 50; ++round) {
    for (Subject& subject : subjects) {
      for (int way = 0; way < kWays; ++way)
        subject.times[way] = std::min(subject.times[way], Time(subject.emitters[way]));
    }
  }

  fmt::print("bytes   xbyak  asmjit  emitter  from spec  (ns)\n");
  for (const Subject& subject : subjects) {
    for (int way = 0; way < kWays; ++way) {
      const std::span<const uint8_t> code = subject.emitters[way]();
      if (std::string(code.begin(), code.end()) == subject.bytes) continue;
      fmt::print(stderr, "{}: the emitter of column {} differs from the kernel\n", subject.id,
                 way + 2);
      return 1;
    }
    const auto [xbyak, asmjit, generated, from_spec] = subject.times;
    fmt::print("{:5}  {:6.0f}  {:6.0f}  {:7.0f}  {:9.0f}  {}\n", subject.bytes.size(), xbyak,
               asmjit, generated, from_spec, subject.id);
  }
  ReportRatio(subjects, "generated emitter / xbyak:", kGenerated, kXbyak, 0.5);
  ReportRatio(subjects, "generated emitter / asmjit:", kGenerated, kAsmjit, 1);
  ReportRatio(subjects, "spec to bytes / xbyak:", kFromSpec, kXbyak, 3);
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
