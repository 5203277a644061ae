// The engine in this very process, where --config=asan sees its every step.
#include <dlfcn.h>
#include <doctest/doctest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <random>
#include <thread>

#include "runtime/front/start.h"
#include "tests/support/shell.h"

extern "C" __attribute__((noinline, weak)) long engine_test_mix(long a, long b) {
  return 3 * a + b;
}

namespace trampc::runtime {

StartEngine* LoadEngine(Front& described, const char*& /*why*/) {
  described.call_on_private_stack = [](void* argument, void (*function)(void*)) {
    function(argument);
  };
  return trampc_start_engine;
}

namespace {

// A hook that ran after its detach would use one of these after it was freed.
int Count(uint64_t* ctx) { return ++*At<std::atomic<int>>(tramp_attach_cookie(ctx)), 0; }

struct Counter {
  Counter(tramp_kind kind, const char* function, const char* prototype) {
    const tramp_request request{.kind = kind,
                                .flags = TRAMP_OPTIONAL,
                                .function = function,
                                .hook = Count,
                                .cookie = AddressOf(calls.get()),
                                .prototype = prototype};
    REQUIRE_MESSAGE(tramp_attach(&request, 1, &link) == TRAMP_OK, std::string(tramp_error()));
  }
  ~Counter() { CHECK(tramp_detach(&link, 1, -1) == TRAMP_OK); }
  Counter(const Counter&) = delete;
  Counter& operator=(const Counter&) = delete;

  std::unique_ptr<std::atomic<int>> calls = std::make_unique<std::atomic<int>>(0);
  tramp_link* link = nullptr;
};

TEST_CASE("hooks come and go in any order, while threads call") {
  std::atomic<bool> is_wrong = false;
  const auto call = [&](const std::stop_token& stop) {
    for (long i = 0; !stop.stop_requested(); ++i)
      is_wrong = is_wrong || engine_test_mix(i, 1) != 3 * i + 1;
  };
  const std::jthread callers[] = {std::jthread(call), std::jthread(call)};
  std::mt19937 random(18);
  std::unique_ptr<Counter> counters[3];
  for (int round = 0; round < 300; ++round) {
    std::unique_ptr<Counter>& counter = counters[random() % std::size(counters)];
    counter.reset();
    counter = std::make_unique<Counter>(
        std::array{TRAMP_FENTRY, TRAMP_FEXIT, TRAMP_FSESSION}[random() % 3], "engine_test_mix",
        "long f(long, long)");
    engine_test_mix(1, 2);
    CHECK(*counter->calls > 0);
  }
  CHECK_FALSE(is_wrong);
}

TEST_CASE("a library with DWARF is hooked each time that it is loaded, and in a forked child") {
  const testing::Scratch scratch;
  scratch.Write("a.c", "#include <unistd.h>\nint plug_step(int n) { return n + (getppid() > 0); }");
  scratch.Output("cc -O2 -g -shared -fPIC -fpatchable-function-entry=5 a.c -o a.so");
  const Counter steps(TRAMP_FEXIT, "plug_*", nullptr);
  const Counter imports(TRAMP_FENTRY, "getppid", nullptr);
  const auto use = [&] {
    void* const library = dlopen((scratch.path() / "a.so").c_str(), RTLD_LAZY);
    reinterpret_cast<int (*)(int)>(dlsym(library, "plug_step"))(1);
    dlclose(library);
  };
  for (int i = 0; i < 10; ++i) use();
  CHECK(*steps.calls == 10);
  CHECK(*imports.calls == 10);
  if (fork() == 0) _exit((use(), *steps.calls));
  int status = 0;
  wait(&status);
  CHECK(WEXITSTATUS(status) == 11);
}

TEST_CASE("a batch that fails leaves nothing behind") {
  const size_t images = tramp_image_count();
  const tramp_request requests[] = {{.kind = TRAMP_FMOD_RET,
                                     .function = "engine_test_mix",
                                     .hook = Count,
                                     .prototype = "long f(long, long)"},
                                    {.function = "no_such_function", .hook = Count}};
  tramp_link* links[2];
  CHECK(tramp_attach(requests, 2, links) == TRAMP_NOT_FOUND);
  CHECK(tramp_image_count() == images);
  CHECK(engine_test_mix(1, 2) == 5);
}

}  // namespace
}  // namespace trampc::runtime
