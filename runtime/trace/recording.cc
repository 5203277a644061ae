#include "runtime/trace/recording.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <iostream>

#include "compiler/source/diagnostic.h"
#include "runtime/trace/reader.h"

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

bool Recording::HasTracedProcess() const {
  if (flock(descriptor_, LOCK_EX | LOCK_NB) != 0) return true;
  flock(descriptor_, LOCK_UN);
  return false;
}

// No hook runs as a thread is killed, and one that waits makes no call.
void Recording::LookAtThreads() {
  const Reader log(*this);
  for (const Thread* thread : log.threads()) {
    const Frame* top = log.Find(thread->top);
    if (top != nullptr && top->outer && tgkill(thread->process_id, thread->id, 0) == 0)
      last_seen[log.OffsetOf(thread)] = Now();
  }
}

int Recording::Pause(const sigset_t& awaited, bool passes_on) {
  constexpr timespec kPause{.tv_nsec = 20'000'000};
  siginfo_t sent{};
  if (sigtimedwait(&awaited, &sent, &kPause) < 0) LookAtThreads();
  if (sent.si_signo == 0 || sent.si_signo == SIGCHLD) return 0;
  // What the terminal sends, as for Ctrl-C, the program gets by itself.
  if (passes_on && sent.si_code <= SI_USER && sent.si_pid != process_id)
    kill(process_id, sent.si_signo);
  return sent.si_signo == SIGUSR1 || sent.si_signo == SIGUSR2 ? 0 : sent.si_signo;
}

int Recording::Run(runtime::LaunchOptions options) {
  options.hooks = "trampc";
  options.built_hooks = {trampc_tracer_so, trampc_tracer_so_end};
  options.hook_argument = fmt::format(
      "/proc/{}/fd/{}", std::filesystem::read_symlink("/proc/self").string(), descriptor_);
  sigset_t awaited;
  sigset_t blocked_before;
  sigemptyset(&awaited);
  for (const int number : {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGALRM, SIGCHLD})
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
  bool is_interrupted = false;
  while (waitpid(process_id, &status, WNOHANG) == 0) is_interrupted |= Pause(awaited, true) != 0;
  if (WIFSIGNALED(status)) kill_time = Now();
  // A followed program is not traced for a moment after each exec, so one look is not enough.
  const int looks_to_be_sure = options.follows ? 3 : 1;
  constexpr int kLooksBeforeNote = 25;
  for (int looks = 0, empty_looks = 0; !is_interrupted; ++looks) {
    empty_looks = HasTracedProcess() ? 0 : empty_looks + 1;
    if (empty_looks >= looks_to_be_sure) break;
    if (looks == kLooksBeforeNote)
      std::cerr << "trampc: the program has ended, but its children go on; Ctrl-C ends the trace\n";
    is_interrupted = Pause(awaited, false) != 0;
  }
  is_cut_short = HasTracedProcess();
  // One that ended the program must not end the report too. A later one may.
  constexpr timespec kAtOnce{};
  while (sigtimedwait(&awaited, nullptr, &kAtOnce) > 0) {
  }
  sigprocmask(SIG_SETMASK, &blocked_before, nullptr);
  return status;
}

}  // namespace trampc::tracelog
