// Loads the engine, which this library carries, into a link namespace of its own.
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>

#include "runtime/base/system_call.h"
#include "runtime/front/start.h"

// From //runtime:embedded_engine.
extern "C" const char trampc_engine_so[], trampc_engine_so_end[];

extern "C" __attribute__((visibility("hidden"))) void tramp_call_on_stack(void* argument,
                                                                          void (*function)(void*),
                                                                          uint64_t top);

asm(R"(
  .pushsection .text
  .globl tramp_call_on_stack
  .hidden tramp_call_on_stack
  .type tramp_call_on_stack, @function
tramp_call_on_stack:
  .cfi_startproc
  push %rbp
  .cfi_adjust_cfa_offset 8
  .cfi_offset rbp, -16
  mov %rsp, %rbp
  .cfi_def_cfa_register rbp
  mov %rdx, %rsp
  call *%rsi
  leave
  .cfi_def_cfa rsp, 8
  ret
  .cfi_endproc
  .size tramp_call_on_stack, . - tramp_call_on_stack
  .popsection
)");

namespace trampc::runtime {
namespace {

constexpr uint64_t kStackSize = 4 << 20;
uint64_t stack_top;

// The program may have a snprintf or a strlen of its own, which must not get these calls.
class Text {
 public:
  Text& Add(const char* more) {
    while (*more != '\0' && size_ + 1 < sizeof letters_) letters_[size_++] = *more++;
    letters_[size_] = '\0';
    return *this;
  }
  Text& Add(long number) {
    if (number >= 10) Add(number / 10);
    const char digit[] = {static_cast<char>('0' + number % 10), '\0'};
    return Add(digit);
  }
  Text& AddTargetOf(const char* link) {
    const long size = SystemCall(SYS_readlink, link, letters_ + size_, sizeof letters_ - size_ - 1);
    size_ += size > 0 ? size : 0;
    return Add("");
  }
  Text& KeepFolder() {
    while (size_ > 0 && letters_[size_ - 1] != '/') --size_;
    return Add("");
  }
  Text& Clear() {
    size_ = 0;
    return Add("");
  }
  const char* get() const { return letters_; }

 private:
  char letters_[4096];
  size_t size_;
};

Text path;
Text other_path;
Text reason;

// Not /proc/self, which gdb would take for itself.
const char* PathOf(long descriptor) {
  return path.Clear().Add("/proc/").AddTargetOf("/proc/self").Add("/fd/").Add(descriptor).get();
}

// Empty for the program itself.
const char* FileAround(const void* address) {
  dl_find_object found;
  return _dl_find_object(const_cast<void*>(address), &found) == 0 ? found.dlfo_link_map->l_name
                                                                  : "";
}

// An archive of trampc has copies of the engine's libraries beside this one, and a library that
// needs them all. Null if this is no such installation.
const char* PathOfOwnLibraries() {
  const long own = SystemCall(SYS_open, FileAround(&stack_top), O_PATH | O_CLOEXEC);
  if (own < 0) return nullptr;
  other_path.Clear().AddTargetOf(PathOf(own)).KeepFolder().Add("trampc/libraries.so");
  SystemCall(SYS_close, own);
  return SystemCall(SYS_access, other_path.get(), R_OK) == 0 ? other_path.get() : nullptr;
}

// Returns its descriptor, or minus an errno.
long WriteEngineFile() {
  const char* next = trampc_engine_so;
  rlimit limit{};
  SystemCall(SYS_getrlimit, RLIMIT_FSIZE, &limit);
  if (limit.rlim_cur < static_cast<rlim_t>(trampc_engine_so_end - next)) return -EFBIG;
  const long file = SystemCall(SYS_memfd_create, "trampc-engine", MFD_CLOEXEC);
  if (file < 0) return file;
  long result = 0;
  while (next != trampc_engine_so_end &&
         (result = SystemCall(SYS_write, file, next, trampc_engine_so_end - next)) > 0)
    next += result;
  // gdb may open the path later, when a low number would be some pipe of the program's.
  if (result > 0) result = SystemCall(SYS_fcntl, file, F_DUPFD_CLOEXEC, kOutOfTheWay);
  if (result == -EINVAL || result == -EMFILE) return file;
  SystemCall(SYS_close, file);
  return result;
}

struct Loading {
  Front& described;
  StartEngine* start = nullptr;
};

void Load(void* argument) {
  Loading& loading = *static_cast<Loading*>(argument);
  reason.Clear().Add("the runtime cannot load its engine: ");
  const long file = WriteEngineFile();
  if (file < 0) {
    reason.Add(file == -EFBIG ? "File too large" : "no file can be made in memory");
    return;
  }
  // The C library must be the very one that goes with the running loader.
  void* library = dlmopen(LM_ID_NEWLM, FileAround(gnu_get_libc_version()), RTLD_NOW);
  Lmid_t space = 0;
  if (library != nullptr && dlinfo(library, RTLD_DI_LMID, &space) == 0) {
    dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&loading.described.private_modules));
    if (const char* const own = PathOfOwnLibraries()) library = dlmopen(space, own, RTLD_NOW);
    if (library != nullptr) library = dlmopen(space, PathOf(file), RTLD_NOW);
  }
  if (library != nullptr)
    loading.start = reinterpret_cast<StartEngine*>(dlsym(library, "trampc_start_engine"));
  if (loading.start == nullptr) reason.Add(dlerror());
  SystemCall(SYS_close, file);
}

}  // namespace

StartEngine* LoadEngine(Front& described, const char*& why) {
  const long stack = SystemCall(SYS_mmap, 0, kStackSize, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1);
  if (stack < 0) {
    why = "the runtime has no memory for its stack";
    return nullptr;
  }
  SystemCall(SYS_mprotect, stack, kPageSize, PROT_NONE);
  stack_top = stack + kStackSize;
  described.call_on_private_stack = [](void* argument, void (*function)(void*)) {
    tramp_call_on_stack(argument, function, stack_top);
  };
  Loading loading{described};
  const SignalsHeld held;
  described.call_on_private_stack(&loading, Load);
  if (loading.start == nullptr) why = reason.get();
  return loading.start;
}

}  // namespace trampc::runtime
