// A fork must not copy the engine halfway through its work. But to hold the lock from one fork
// handler to the other could deadlock: another library's handler may wait for a thread that needs
// it. So a fork only asks other threads to stay out, and they come in after all if it is stuck.
#include "runtime/engine/lock.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/base/front.h"
#include "runtime/base/system_call.h"

extern "C" void* __tls_get_addr(
    const size_t* module_and_offset);  // NOLINT(bugprone-reserved-identifier)

namespace trampc::runtime {
namespace {

constinit std::mutex engine_mutex;
// Threads are known by their thread pointers, which a forked child keeps.
constinit std::atomic<void*> holder = nullptr;
constinit void* unloader = nullptr;
constinit std::atomic<int> forks_begun = 0;
constinit std::atomic<pid_t> last_forker = 0;
constinit bool is_torn = false;

void (*on_child)(bool) = nullptr;
// The kernel clears it in a child, even one that ran no handlers.
constinit volatile bool* is_same_process = nullptr;
constinit const std::vector<size_t>* modules_with_tls = nullptr;

void* ThisThread() { return __builtin_thread_pointer(); }

void BeforeFork() {
  const SignalsHeld held;
  const std::lock_guard lock(engine_mutex);
  last_forker = gettid();
  ++forks_begun;
}

void InChild() {
  *is_same_process = true;
  new (&engine_mutex) std::mutex;
  forks_begun = 0;
  is_torn |= holder.exchange(nullptr) != nullptr;
  front->reset_threads();
  const bool was_unloading =
      unloader != ThisThread() && std::exchange(unloader, nullptr) != nullptr;
  if (!is_torn) on_child(was_unloading);
}

bool IsAsleep(pid_t thread) {
  char text[128];
  snprintf(text, sizeof text, "/proc/self/task/%d/stat", thread);
  const int file = open(text, O_RDONLY | O_CLOEXEC);
  const ssize_t size = read(file, text, sizeof text);
  close(file);
  return size > 0 && std::string_view(text, size).find(") S ") != std::string_view::npos;
}

// A thread's first use of a module's thread-local data takes a lock of the loader's, and the
// program's malloc.
void ReachThreadLocals() {
  for (const size_t module : *modules_with_tls) {
    const size_t place[] = {module, 0};
    __tls_get_addr(place);
  }
}

}  // namespace

void StartLock(void (*after_fork)(bool)) {
  auto* const modules = new std::vector<size_t>;
  for (const link_map* module = front->private_modules; module != nullptr;
       module = module->l_next) {
    size_t id = 0;
    if (dlinfo(const_cast<link_map*>(module), RTLD_DI_TLS_MODID, &id) == 0 && id != 0)
      modules->push_back(id);
  }
  modules_with_tls = modules;
  on_child = after_fork;
  static bool never_cleared;
  void* const page =
      mmap(nullptr, kPageSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  is_same_process =
      madvise(page, kPageSize, MADV_WIPEONFORK) == 0 ? static_cast<bool*>(page) : &never_cleared;
  *is_same_process = true;
  front->reset_threads();
  front->at_fork(
      BeforeFork, [] { --forks_begun; }, InChild);
}

const char* Locked(void (*work)(void*), void* argument) {
  constexpr useconds_t kPause = 100;
  constexpr int kPausesForSleeper = 100;
  constexpr int kMostPauses = 10'000;
  // By way of an IFUNC's resolver, say.
  if (holder == ThisThread()) return "the runtime was called from within itself";
  if (!*is_same_process) InChild();
  if (is_torn)
    return "this process was forked while the runtime was at work, so its hooks stay as they are";
  ReachThreadLocals();
  for (int pauses = 0;; ++pauses, usleep(kPause)) {
    const SignalsHeld held;
    const std::lock_guard lock(engine_mutex);
    if (unloader != nullptr && unloader != ThisThread()) continue;
    if (forks_begun > 0 && last_forker != gettid() && pauses < kMostPauses &&
        (pauses < kPausesForSleeper || !IsAsleep(last_forker)))
      continue;
    holder = ThisThread();
    front->call_on_private_stack(argument, work);
    holder = nullptr;
    return nullptr;
  }
}

void SetUnloading(bool is_unloading) { unloader = is_unloading ? ThisThread() : nullptr; }

bool IsUnloading() { return unloader != nullptr; }

}  // namespace trampc::runtime
