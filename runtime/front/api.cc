// The functions of <trampc/runtime.h>, each of which goes on to the engine's.
#include <pthread.h>
#include <sys/single_threaded.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "runtime/front/guard.h"
#include "runtime/front/lookups.h"
#include "runtime/front/start.h"
#include "runtime/front/x87.h"

// What glibc runs the destructors of thread-local objects with.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" int __cxa_thread_atexit_impl(void (*)(void*), void*, void*);

namespace trampc::runtime {
namespace {

Front own;
const Engine* engine;
const char* failure;

void DescribeProgram(Front& described) {
  described.errno_offset =
      static_cast<int64_t>(AddressOf(&errno) - AddressOf(__builtin_thread_pointer()));
  described.environment = &environ;
  described.is_single_threaded = &__libc_single_threaded;
  described.output = &stdout;
  described.error = &stderr;
  described.open_stream = fdopen;
  described.descriptor_of = fileno;
  described.at_exit = [](void (*handler)()) { return std::atexit(handler); };
  described.before_exit_handlers = [](void (*handler)(void*)) {
    __cxa_thread_atexit_impl(handler, nullptr, &own);
  };
  described.at_fork = pthread_atfork;
}

// This may be the last moment with one thread, when gcc's split nops can still be joined.
__attribute__((constructor(101))) void StartEarly() { TheEngine(); }

template <auto kFunction, typename Result, typename... Arguments>
Result Forward(Result without_engine, Arguments... arguments) {
  return TheEngine() != nullptr ? (engine->*kFunction)(arguments...) : without_engine;
}

}  // namespace

const Engine* TheEngine(const char** why) {
  if (engine == nullptr && failure == nullptr) {
    const int saved = errno;
    failure = "the runtime was called while it was starting";
    DescribeGuard(own);
    DescribeLookups(own);
    DescribeX87(own);
    DescribeProgram(own);
    if (StartEngine* const start = LoadEngine(own, failure)) engine = start(&own);
    errno = saved;
  }
  if (why != nullptr) *why = failure;
  return engine;
}

extern "C" {

tramp_status tramp_attach(const tramp_request* requests, size_t count, tramp_link** links) {
  return Forward<&Engine::attach>(TRAMP_SYSTEM, requests, count, links);
}

tramp_status tramp_detach(tramp_link* const* links, size_t count, int timeout_ms) {
  return Forward<&Engine::detach>(TRAMP_SYSTEM, links, count, timeout_ms);
}

size_t tramp_link_functions(const tramp_link* link) {
  return Forward<&Engine::link_functions>(size_t{0}, link);
}

uint64_t tramp_link_misses(const tramp_link* link) {
  return Forward<&Engine::link_misses>(uint64_t{0}, link);
}

tramp_status tramp_declare(const char* prototype) {
  return Forward<&Engine::declare>(TRAMP_SYSTEM, prototype);
}

const char* tramp_error() { return TheEngine() != nullptr ? engine->error() : failure; }

void tramp_on_warning(void (*handler)(const char*, void*), void* user) {
  if (TheEngine() != nullptr) engine->on_warning(handler, user);
}

size_t tramp_image_count() { return Forward<&Engine::image_count>(size_t{0}); }

tramp_status tramp_image_info(size_t index, tramp_image* image) {
  return Forward<&Engine::image_info>(TRAMP_SYSTEM, index, image);
}

tramp_status tramp_image_read(size_t index, uint64_t offset, void* buffer, size_t size,
                              size_t* copied) {
  return Forward<&Engine::image_read>(TRAMP_SYSTEM, index, offset, buffer, size, copied);
}

tramp_status tramp_write_perf_map() { return Forward<&Engine::write_perf_map>(TRAMP_SYSTEM); }

tramp_status tramp_write_jitdump(const char* directory) {
  return Forward<&Engine::write_jitdump>(TRAMP_SYSTEM, directory);
}

}  // extern "C"
}  // namespace trampc::runtime
