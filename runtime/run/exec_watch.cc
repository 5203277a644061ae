#include "runtime/run/exec_watch.h"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <deque>

#include "compiler/source/diagnostic.h"
#include "compiler/source/programs.h"
#include "compiler/source/text.h"
#include "runtime/base/failure.h"
#include "runtime/base/front.h"
#include "runtime/base/handover.h"
#include "runtime/engine/process.h"
#include "runtime/modules/preloadable.h"

namespace trampc::runtime {
namespace {

constexpr int kNone = -1;     // For the environment: it is `environ`.
constexpr int kUnnamed = -2;  // It is among the variadic arguments.

// The numbers are those of arguments.
struct Starter {
  const char* function;
  int path;
  bool searches;  // The PATH.
  int environment;
  bool is_exec = true;  // Else it starts a new process.
};

constexpr Starter kStarters[] = {
    {"libc.so*:execve", 0, false, 2},
    {"libc.so*:execvpe", 0, true, 2},
    {"libc.so*:execv", 0, false, kNone},
    {"libc.so*:execvp", 0, true, kNone},
    {"libc.so*:execl", 0, false, kNone},
    {"libc.so*:execlp", 0, true, kNone},
    {"libc.so*:execle", 0, false, kUnnamed},
    {"libc.so*:fexecve", kNone, false, 2},
    {"libc.so*:execveat", kNone, false, 3},
    {"libc.so*:posix_spawn", 1, false, 5, false},
    {"libc.so*:posix_spawnp", 1, true, 5, false},
    {"libc.so*:system", kNone, false, kNone, false},
    {"libc.so*:popen", kNone, false, kNone, false},
};

constinit const Handover* handed = nullptr;
constinit bool* has_mentioned = nullptr;  // Shared with forked children.

// Empty if the call does not name it. Nothing if the call is bound to fail, as when a shell tries
// each folder of the PATH.
std::optional<std::string> ProgramOf(const Starter& starter, const uint64_t* ctx) {
  if (starter.path == kNone) return "";
  if (ctx[starter.path] == 0) return std::nullopt;
  const std::string name = At<const char>(ctx[starter.path]);
  char* const* const path = FindVariable(*front->environment, "PATH=");
  setenv("PATH", path != nullptr ? *path + sizeof "PATH" : "/bin:/usr/bin", 1);
  try {
    return FindProgram(starter.searches || name.find('/') != name.npos ? name : "./" + name);
  } catch (const UsageError&) {
    return std::nullopt;
  }
}

struct Environment {
  std::string preload;
  std::vector<char*> entries;
};

// A copy of `given` with the handover, and with this list for LD_PRELOAD.
char** WithPreload(char* const* given, std::string_view libraries, bool must_last) {
  // No hook runs after an exec, and the child of a vfork shares this heap. So the oldest are freed.
  constexpr size_t kMostAtOnce = 256;
  static auto& recent = *new std::deque<Environment>;
  if (recent.size() == kMostAtOnce) recent.pop_front();
  Environment& made = must_last ? *new Environment : recent.emplace_back();
  made.preload = fmt::format("{}{}", kPreloadVariable, libraries);
  char* const* const preload = FindVariable(given, kPreloadVariable);
  for (char* const* entry = given; entry != nullptr && *entry != nullptr; ++entry) {
    if (entry != preload) made.entries.push_back(*entry);
  }
  made.entries.push_back(made.preload.data());
  if (FindVariable(given, kHandoverVariable) == nullptr)
    made.entries.push_back(const_cast<char*>(handed->variable.c_str()));
  made.entries.push_back(nullptr);
  return made.entries.data();
}

// With the runtime in LD_PRELOAD, or without. Null if `given` will do as it is.
char** MendEnvironment(char* const* given, bool wants_runtime, bool must_last) {
  char* const* const variable = FindVariable(given, kHandoverVariable);
  // Another `trampc run` may have put its own there.
  if (variable != nullptr && *variable != handed->variable) return nullptr;
  char* const* const preload = FindVariable(given, kPreloadVariable);
  std::string libraries = preload != nullptr ? *preload + kPreloadVariable.size() : "";
  const std::string& runtime = handed->runtime_library;
  const size_t at = libraries.find(runtime);
  const bool has_runtime = at != libraries.npos;
  if (wants_runtime ? has_runtime && variable != nullptr : !has_runtime) return nullptr;
  if (!wants_runtime) libraries.erase(at, runtime.size() + 1);
  if (!has_runtime) libraries.insert(0, libraries.empty() ? runtime : runtime + ":");
  return WithPreload(given, libraries, must_last);
}

void Follow(const Starter& starter, const std::string& program, uint64_t* ctx, Warnings& warnings) {
  // The loader would complain of a library that it cannot read, as after a change of user.
  const bool can_read = access(handed->runtime_library.c_str(), R_OK) == 0;
  const char* obstacle =
      program.empty() || IsLoader(program) ? nullptr : WhyNotPreloadable(program);
  if (obstacle != nullptr) {
    warnings.Add(fmt::format("the hooks cannot follow into {}: {}", program, obstacle));
    return;
  }
  if (!can_read) {
    warnings.Add(fmt::format("the hooks cannot follow into {}: it cannot read {}",
                             program.empty() ? "another program" : program,
                             handed->runtime_library));
  }
  if (starter.environment == kUnnamed) {
    warnings.Add(
        fmt::format("the hooks follow into {} only if execle passes on the environment", program));
  } else if (starter.environment == kNone) {
    if (char** const mended = MendEnvironment(*front->environment, can_read, true))
      *front->environment = mended;
  } else if (char** const mended =
                 MendEnvironment(At<char*>(ctx[starter.environment]), can_read, false)) {
    ctx[starter.environment] = AddressOf(mended);
  }
}

int BeforeStart(uint64_t* ctx) {
  const Starter& starter = kStarters[tramp_attach_cookie(ctx)];
  if (!handed->follows() && *has_mentioned) return 0;
  WithRuntime([&](Runtime& runtime) {
    const std::optional<std::string> program = ProgramOf(starter, ctx);
    if (!program) return;
    if (handed->follows()) return Follow(starter, *program, ctx, runtime.warnings());
    if (__atomic_exchange_n(has_mentioned, true, __ATOMIC_RELAXED)) return;
    runtime.warnings().Add(fmt::format("the hooks end at the exec of {}; --follow keeps them",
                                       program->empty() ? "another program" : OneLine(*program)));
  });
  return 0;
}

}  // namespace

void WatchExec(Runtime& runtime, const Handover& handover) {
  handed = &handover;
  void* const shared =
      mmap(nullptr, sizeof(bool), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) FailWithErrno("cannot share memory with children");
  has_mentioned = static_cast<bool*>(shared);
  std::vector<tramp_request> requests;
  for (const Starter& starter : kStarters) {
    if (!starter.is_exec && !handover.follows()) continue;
    requests.push_back({.kind = TRAMP_FENTRY,
                        .flags = TRAMP_OPTIONAL | TRAMP_GOT,
                        .function = starter.function,
                        .hook = BeforeStart,
                        .cookie = static_cast<uint64_t>(&starter - kStarters)});
  }
  // A child of vfork runs hooks only if its parent's thread has run one.
  requests.push_back({.kind = TRAMP_FENTRY,
                      .flags = TRAMP_OPTIONAL | TRAMP_GOT,
                      .function = "libc.so*:vfork",
                      .hook = [](uint64_t*) { return 0; }});
  std::vector<tramp_link*> links(requests.size());
  runtime.Attach(requests, links.data());
}

}  // namespace trampc::runtime
