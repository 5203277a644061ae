// Attaches the tracer's hooks as a program starts. It is a hook file like any other: the argument
// is the path of the log, which has the patterns.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "runtime/include/trampc/runtime.h"
#include "runtime/tracer/hooks.h"
#include "runtime/tracer/threads.h"

namespace trampc::tracelog {
namespace {

constexpr size_t kFunctionBuckets = 16381;
Ref<Function> functions_by_address[kFunctionBuckets];

const char* BytesOf(Ref<Text> text) { return text ? ItemsAfter<char>(&Get(text)) : ""; }

// Where the function is given a `char *`, it is more often to write than to read.
bool IsString(const tramp_typed& typed, bool is_result) {
  const char* type = typed.type;
  const bool is_const = std::strncmp(type, "const ", 6) == 0;
  if (is_const) type += 6;
  return (is_const || is_result) && std::strncmp(type, "char *", 6) == 0 &&
         std::strpbrk(type + 6, "*(") == nullptr;
}

Ref<Function> AddFunction(const tramp_function& found) {
  const size_t count = found.result != nullptr ? 1 + found.argument_count : 0;
  const Ref<Function> ref{Take(*shared_log, sizeof(Function) + count * sizeof(Typed))};
  if (!ref) return ref;
  Function& function = Get(ref);
  function.name = AddText(*shared_log, found.name);
  function.file = AddText(*shared_log, found.file);
  function.address = found.address;
  function.typed_count = count;
  function.is_variadic = found.is_variadic;
  function.has_exit = found.why_no_exit == nullptr;
  for (size_t i = 0; i < count; ++i) {
    const tramp_typed& typed = i == 0 ? *found.result : found.arguments[i - 1];
    ItemsAfter<Typed>(&function)[i] = {AddText(*shared_log, typed.name),
                                       typed.ctx_index,
                                       typed.stack_index,
                                       typed.size,
                                       static_cast<uint16_t>(typed.type_class),
                                       IsString(typed, i == 0)};
  }
  return function.name && function.file ? ref : Ref<Function>();
}

// The runtime asks this for each function that a pattern matches, in later libraries too.
void ChooseHook(const tramp_function* found, tramp_choice* choice) {
  const Ref<Pattern> pattern{choice->cookie};
  __atomic_fetch_add(&Get(pattern).matches, 1, __ATOMIC_RELAXED);
  Ref<Function>& bucket = functions_by_address[found->address % kFunctionBuckets];
  const bool is_entry = std::strcmp(found->method, "got") != 0;
  Ref<Function> function{};
  for (Ref<Function> it = bucket; it; it = Get(it).next_in_bucket) {
    const Function& known = Get(it);
    if (known.address != found->address || std::strcmp(BytesOf(known.file), found->file) != 0)
      continue;
    const bool has_name = std::strcmp(BytesOf(known.name), found->name) == 0;
    // An earlier pattern has these calls, perhaps under another name of the same code.
    if (known.pattern.offset != pattern.offset &&
        (is_entry ? known.is_hooked_at_entry != 0 : has_name))
      return;
    if (has_name) function = it;
  }
  if (!function && (function = AddFunction(*found))) {
    Get(function).pattern = pattern;
    Get(function).next_in_bucket = bucket;
    bucket = function;
  }
  if (function && is_entry) Get(function).is_hooked_at_entry = 1;
  choice->kind = found->why_no_exit == nullptr ? TRAMP_FSESSION : TRAMP_FENTRY;
  choice->hook = shared_log->is_summary != 0 ? AddToTotals : LogCall;
  choice->cookie = function.offset;
  choice->misses = &shared_log->misses;
}

void AttachPattern(Ref<Pattern> ref) {
  Pattern& pattern = Get(ref);
  tramp_request request{.flags = TRAMP_RAW | TRAMP_CHOOSE,
                        .function = BytesOf(pattern.text),
                        .choose = ChooseHook,
                        .cookie = ref.offset};
  if (shared_log->is_summary == 0) request.flags |= TRAMP_WITH_TYPES;
  tramp_link* link = nullptr;
  // It may yet match in a library or a program that comes later. If not, the user is told why.
  if (pattern.matches == 0 && !pattern.complaint) {
    if (tramp_attach(&request, 1, &link) == TRAMP_OK) return;
    pattern.complaint = AddText(*shared_log, tramp_error());
    tramp_on_warning([](const char*, void*) {}, nullptr);  // They have just been given.
  }
  request.flags |= TRAMP_OPTIONAL;
  if (tramp_attach(&request, 1, &link) != TRAMP_OK &&
      std::strcmp(tramp_error(), BytesOf(pattern.complaint)) != 0)
    dprintf(STDERR_FILENO, "trampc: warning: %s\n", tramp_error());
  tramp_on_warning(nullptr, nullptr);
}

bool OpenLog(const char* path) {
  const int file = open(path, O_RDWR | O_CLOEXEC);
  struct stat status {};
  if (file < 0 || fstat(file, &status) != 0) return false;
  // The lock lasts as long as the mapping, and so tells that some process is still traced.
  flock(file, LOCK_SH);
  void* const start = mmap(nullptr, status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  if (start == MAP_FAILED) return false;
  madvise(start, status.st_size, MADV_DONTDUMP);
  shared_log = static_cast<Header*>(start);
  return true;
}

bool is_tracing = false;

// Or a call that an exception has left would seem to have run until now.
__attribute__((destructor)) void EndTracing() {
  Thread* const thread = is_tracing ? OwnThread() : nullptr;
  if (thread == nullptr) return;
  DropEndedFrames(*thread);
  thread->last_time = Now();
}

}  // namespace

// Exported, or the linker would drop it.
__attribute__((visibility("default")))
SEC("perfhook:record_start") void StartTracing(tramp_record* record) {
  if (!OpenLog(record->argument) || !StartThreads(program_invocation_short_name)) {
    dprintf(STDERR_FILENO, "trampc: warning: %s is not traced: cannot map %s: %s\n",
            program_invocation_short_name, record->argument, std::strerror(errno));
    return;
  }
  is_tracing = true;
  for (Ref<Pattern> it = shared_log->first_pattern; it; it = Get(it).next) AttachPattern(it);
}

}  // namespace trampc::tracelog
