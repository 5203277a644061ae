// The environment is edited by hand, because some programs bring a setenv of their own.
#include "runtime/run/environment.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <cstring>

#include "compiler/source/text.h"
#include "runtime/base/front.h"
#include "runtime/base/handover.h"

namespace trampc::runtime {
namespace {

char** FindOwnVariable(std::string_view prefix) {
  return const_cast<char**>(FindVariable(*front->environment, prefix));
}

void EraseVariable(char** entry) {
  for (; *entry != nullptr; ++entry) entry[0] = entry[1];
}

// `trampc run` put this library in front of whatever was there.
void LeavePreloadList() {
  char** entry = FindOwnVariable(kPreloadVariable);
  if (entry == nullptr) return;
  char* value = *entry + kPreloadVariable.size();
  if (const char* colon = std::strchr(value, ':')) {
    std::memmove(value, colon + 1, std::strlen(colon + 1) + 1);
  } else {
    EraseVariable(entry);
  }
}

}  // namespace

char* const* FindVariable(char* const* entries, std::string_view prefix) {
  while (entries != nullptr && *entries != nullptr &&
         !std::string_view(*entries).starts_with(prefix))
    ++entries;
  return entries != nullptr && *entries != nullptr ? entries : nullptr;
}

std::optional<Handover> TakeHandover() {
  char** variable = FindOwnVariable(kHandoverVariable);
  if (variable == nullptr || getauxval(AT_SECURE) != 0) return std::nullopt;
  Handover handover;
  for (const std::string_view item :
       Split(*variable + kHandoverVariable.size(), kHandoverSeparator)) {
    if (item.empty()) continue;
    const std::string text(item.substr(1));
    switch (item[0]) {
      case kProcess:
        handover.is_first_program = text == std::to_string(getpid());
        *const_cast<char*>(item.data()) = kStartedProcess;
        [[fallthrough]];
      case kStartedProcess: handover.is_first_process = text == std::to_string(getpid()); break;
      case kInheritedDescriptor: fcntl(std::atoi(text.c_str()), F_SETFD, FD_CLOEXEC); break;
      case kSourceName: handover.source_name = text; break;
      case kHookLibrary: handover.hook_library = text; break;
      case kRuntimeLibrary: handover.runtime_library = text; break;
      case kPrototype: handover.prototypes.push_back(text); break;
      case kHookArgument: handover.hook_argument = text; break;
      case kPerfMap: handover.perf_map = true; break;
      case kJitdumpDirectory: handover.jitdump_directory = text; break;
      case kErrorStream: handover.error_stream = text; break;
      case kFollow: handover.notes_path = text; break;
      default: break;
    }
  }
  handover.variable = *variable;
  if (handover.follows()) return handover;
  EraseVariable(variable);
  LeavePreloadList();
  // A library's constructor can start another program before this one has cleaned the environment.
  return handover.is_first_program ? std::optional(handover) : std::nullopt;
}

}  // namespace trampc::runtime
