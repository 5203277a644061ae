#include "runtime/trace/recording.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <iostream>

#include "compiler/source/diagnostic.h"

// From //runtime:embedded_tracer.
extern "C" const char trampc_tracer_so[], trampc_tracer_so_end[];

namespace trampc::tracelog {
namespace {

using Clock = std::chrono::steady_clock;

[[noreturn]] void FailToRecord(const char* what) {
  throw UsageError(fmt::format("{}: {}", what, std::strerror(errno)));
}

// The closest of a few tries, since the thread may lose the processor between the two readings.
std::pair<Clock::time_point, uint64_t> ReadBothClocks() {
  constexpr int kTries = 8;
  std::pair<Clock::time_point, uint64_t> best;
  uint64_t least_gap = UINT64_MAX;
  for (int i = 0; i < kTries; ++i) {
    const uint64_t before = Now();
    const Clock::time_point time = Clock::now();
    const uint64_t gap = Now() - before;
    if (gap < least_gap) best = {time, before + gap / 2};
    least_gap = std::min(gap, least_gap);
  }
  return best;
}

uint64_t MeasureTick() {
  const auto [first_time, first_tick] = ReadBothClocks();
  usleep(1000);
  const auto [time, tick] = ReadBothClocks();
  const __uint128_t nanoseconds = std::chrono::nanoseconds(time - first_time).count();
  return (nanoseconds << 32) / std::max<uint64_t>(Between(first_tick, tick), 1);
}

[[noreturn]] void BecomeProgram(const runtime::LaunchOptions& options) {
  try {
    _exit(runtime::Launch(options));
  } catch (const std::exception& error) {
    std::cerr << "trampc: " << error.what() << '\n';
  }
  _exit(2);
}

}  // namespace

Recording::Recording(const std::vector<std::string>& patterns, bool is_summary, uint64_t size)
    : scaled_ns_per_tick(MeasureTick()),
      descriptor_(memfd_create("trampc-trace", MFD_CLOEXEC)),
      size_(size) {
  const auto on_large_file = std::signal(SIGXFSZ, SIG_IGN);
  const bool has_size = descriptor_ >= 0 && ftruncate(descriptor_, static_cast<off_t>(size)) == 0;
  std::signal(SIGXFSZ, on_large_file);
  void* const start = has_size
                          ? mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_, 0)
                          : MAP_FAILED;
  if (start == MAP_FAILED) FailToRecord("cannot make a buffer of that size; see --buffer");
  log_ = new (start) Header{.size = size,
                            .is_summary = is_summary,
                            .scaled_ns_per_tick = scaled_ns_per_tick,
                            .used = sizeof(Header)};
  Ref<Pattern>* place = &log_->first_pattern;
  for (const std::string& text : patterns) {
    const Ref<Text> copy = AddText(*log_, text.c_str());
    *place = {Take(*log_, sizeof(Pattern))};
    if (!copy || !*place) throw UsageError("the patterns do not fit the buffer");
    In(*log_, *place)->text = copy;
    place = &In(*log_, *place)->next;
  }
}

Recording::~Recording() {
  munmap(log_, size_);
  close(descriptor_);
}

int Recording::Run(runtime::LaunchOptions options) {
  options.hooks = "trampc";
  options.built_hooks = {trampc_tracer_so, trampc_tracer_so_end};
  options.hook_argument = fmt::format(
      "/proc/{}/fd/{}", std::filesystem::read_symlink("/proc/self").string(), descriptor_);
  sigset_t awaited;
  sigset_t blocked_before;
  sigemptyset(&awaited);
  for (const int number : {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGCHLD})
    sigaddset(&awaited, number);
  sigprocmask(SIG_BLOCK, &awaited, &blocked_before);
  const auto on_child = std::signal(SIGCHLD, SIG_DFL);
  start_time = Now();
  process_id = fork();
  if (process_id < 0) FailToRecord("cannot start the program");
  if (process_id == 0) {
    std::signal(SIGCHLD, on_child);
    sigprocmask(SIG_SETMASK, &blocked_before, nullptr);
    BecomeProgram(options);
  }
  int status = 0;
  while (waitpid(process_id, &status, WNOHANG) == 0) {
    // What the terminal sends, as for Ctrl-C, the program gets by itself.
    siginfo_t sent{};
    if (sigwaitinfo(&awaited, &sent) > 0 && sent.si_code <= SI_USER && sent.si_pid != process_id)
      kill(process_id, sent.si_signo);
  }
  end_time = Now();
  // One that ended the program must not end the report too. A later one may.
  constexpr timespec kAtOnce{};
  while (sigtimedwait(&awaited, nullptr, &kAtOnce) > 0) {
  }
  sigprocmask(SIG_SETMASK, &blocked_before, nullptr);
  return status;
}

}  // namespace trampc::tracelog
