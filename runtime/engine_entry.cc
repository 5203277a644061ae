// The one function that the engine exports.
#include <malloc.h>
#include <unistd.h>

#include <cstring>
#include <vector>

#include "compiler/isa/decode.h"
#include "runtime/base/handover.h"
#include "runtime/engine/api.h"
#include "runtime/engine/process.h"
#include "runtime/run/session.h"

namespace trampc::runtime {
namespace {

void SetUpOwnLibc() {
  // Its `environ` began as the program's array, which the program may free.
  auto& copy = *new std::vector<char*>;
  for (char** entry = *front->environment; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!text.starts_with(kHandoverVariable) && !text.starts_with(kPreloadVariable))
      copy.push_back(strdup(*entry));
  }
  copy.push_back(nullptr);
  environ = copy.data();
  // It never learns that a thread has ended, and so would never reuse a thread's own arena.
  mallopt(M_ARENA_MAX, 1);
}

}  // namespace

const Engine* trampc_start_engine(const Front* given) {
  front = given;
  if (front->private_modules != nullptr) SetUpOwnLibc();
  // To register a thread's destructor takes a lock of the loader's, which a thread in dlopen holds
  // while it waits for the engine's.
  isa::ShareDecodeCache();
  StartProcess();
  static Engine engine = ApiFunctions();
  engine.start_run = StartRun;
  return &engine;
}

}  // namespace trampc::runtime
