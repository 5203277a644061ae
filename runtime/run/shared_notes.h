// Under --follow a name may match in any process, so they all note their matches in one file, and
// also the warnings that they have given.
#pragma once

#include <span>

#include "runtime/engine/runtime.h"
#include "runtime/run/environment.h"
#include "runtime/run/hook_file.h"

namespace trampc::runtime {

void OpenSharedNotes(const Handover& handover);

// Whether no process has given this warning yet.
bool IsNewWarning(std::string_view message);

// `links` are those of the file's hooks, or null. As it ends, the first process warns of each hook
// that no process has attached. `handover` and `file` must last. Throws Failure.
void ShareMatches(Runtime& runtime, const Handover& handover, const HookFile& file,
                  std::span<tramp_link* const> links);

}  // namespace trampc::runtime
