// What libtrampc.so.0 does when `trampc run` has preloaded it.
#include <unistd.h>

#include "runtime/base/handover.h"
#include "runtime/base/system_call.h"
#include "runtime/front/start.h"

namespace trampc::runtime {
namespace {

void Say(const char* text) {
  size_t size = 0;
  while (text[size] != '\0') ++size;
  SystemCall(SYS_write, STDERR_FILENO, text, size);
}

// Its first item, or null.
const char* FindHandover() {
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    size_t same = 0;
    while (same < kHandoverVariable.size() && (*entry)[same] == kHandoverVariable[same]) ++same;
    if (same == kHandoverVariable.size()) return *entry + same;
  }
  return nullptr;
}

__attribute__((constructor)) void StartRun(int argc, char** argv) {
  const char* const handover = FindHandover();
  if (handover == nullptr) return;
  const char* why = nullptr;
  if (const Engine* engine = TheEngine(&why)) return engine->start_run(argc, argv);
  // The first program stops. One that is followed goes on without hooks.
  Say(*handover == kProcess ? "trampc: error: " : "trampc: warning: ");
  Say(why);
  Say("\n");
  if (*handover == kProcess) SystemCall(SYS_exit_group, 2);
}

}  // namespace
}  // namespace trampc::runtime
