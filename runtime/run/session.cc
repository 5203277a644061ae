#include "runtime/run/session.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "runtime/base/failure.h"
#include "runtime/base/front.h"
#include "runtime/engine/process.h"
#include "runtime/patch/drain.h"
#include "runtime/run/environment.h"
#include "runtime/run/exec_watch.h"
#include "runtime/run/hook_file.h"
#include "runtime/run/load_near.h"
#include "runtime/run/shared_notes.h"
#include "runtime/run/streams.h"

namespace trampc::runtime {
namespace {

struct Session {
  Handover handover;
  HookFile file;
  std::vector<tramp_link*> links;  // Null for a hook that a followed program has refused.
  std::vector<std::string> arguments;
  std::vector<char*> argv;
  std::vector<tramp_attachment> attachments;
  std::vector<const Cell*> stopped;
  tramp_record record{};
};

constinit Session* session = nullptr;

// Hooks that name a function of the program go beside it. Others are near the libraries anyway.
void* OpenHooks(const std::string& path) {
  Range beside;
  uint64_t size = 0;
  WithRuntime([&](Runtime& runtime) {
    const auto file = ElfFile::Open(path);
    if (file == nullptr) return;
    Module& program = *runtime.modules().all().front();
    size = file->SizeInMemory();
    if (std::ranges::any_of(PatternsOf(*file),
                            [&](const Pattern& it) { return DefinesMatch(it, program); }))
      beside = program.range;
  });
  return LoadBelow(beside, path, size);
}

void DeclarePrototypes(Runtime& runtime, const Module& hooks) {
  for (const auto& [text, expanded] : session->file.prototypes) {
    try {
      runtime.signatures().Declare(text, &hooks);
    } catch (const Failure&) {
      // Not at first, since the headers may have a macro for the function's own name.
      if (expanded == nullptr) throw;
      runtime.signatures().Declare(expanded, &hooks);
    }
  }
  for (const std::string& prototype : session->handover.prototypes)
    runtime.signatures().Declare(prototype, &hooks);
}

void ReadHooks(Runtime& runtime, void* handle) {
  RequireLoaderWatch();
  if (handle == nullptr) {
    std::string_view reason = dlerror();
    const std::string& path = session->handover.hook_library;
    if (reason.starts_with(path + ": ")) reason.remove_prefix(path.size() + 2);
    throw Failure(
        TRAMP_INVALID,
        fmt::format("{}{}", reason,
                    reason.starts_with("undefined symbol")
                        ? "; hooks see a program's symbols only if it is linked with -rdynamic"
                        : ""));
  }
  Module& module = *runtime.modules().Containing(AddressOf(static_cast<link_map*>(handle)->l_ld));
  module.role = Module::Role::kHooks;
  runtime.modules().AssignRoles();
  session->file = ReadHookFile(module);
  DeclarePrototypes(runtime, module);
}

void ListAttachments() {
  session->attachments.clear();
  for (size_t i = 0; i < session->links.size(); ++i) {
    if (session->links[i] == nullptr) continue;
    const HookFile::Hook& hook = session->file.hooks[i];
    for (const auto& [name, address, misses] : FunctionsOf(*session->links[i]))
      session->attachments.push_back({hook.section, hook.name, name, address, misses});
  }
  session->record.attachment_count = session->attachments.size();
  session->record.attachments = session->attachments.data();
}

void AttachHooks(Runtime& runtime) {
  const Handover& handover = session->handover;
  std::vector<tramp_request> requests;
  for (const HookFile::Hook& hook : session->file.hooks) {
    requests.push_back(hook.request);
    if (handover.follows()) requests.back().flags |= TRAMP_OPTIONAL;
  }
  session->links.resize(requests.size());
  try {
    runtime.Attach(requests, session->links.data());
  } catch (const Failure& failure) {
    // A script's tool may have a function of the same name, and must still run.
    if (!handover.follows() || failure.status() != TRAMP_REFUSED) throw;
    for (size_t i = 0; i < requests.size(); ++i) {
      try {
        runtime.Attach({&requests[i], 1}, &session->links[i]);
      } catch (const Failure& refusal) {
        runtime.warnings().Add(refusal.what());
      }
    }
  }
  ListAttachments();
  if (handover.follows()) ShareMatches(runtime, handover, session->file, session->links);
  WatchExec(runtime, handover);
  ImageStore& images = runtime.images();
  if (!handover.jitdump_directory.empty())
    images.perf().StartJitdump(handover.jitdump_directory, images.all());
  if (handover.perf_map) images.perf().StartMap(images.all());
}

void EndRecord() {
  constexpr int kPatienceMs = 1000;
  const InRuntime inside;
  if (session->record.pid != getpid()) return;
  ReopenStreams();
  // Other threads may still be running, and record_end must have the hooks' data to itself.
  tramp_status status = WithRuntime([&](Runtime& runtime) {
    std::vector<tramp_link*> links = session->links;
    std::erase(links, nullptr);
    session->stopped = runtime.SwitchOff(links);
    ListAttachments();
  });
  const Drained drained = Drain(session->stopped, kPatienceMs);
  if (status == TRAMP_OK)
    status = WithRuntime([&](Runtime&) { RequireDrained(drained, kPatienceMs); });
  if (status != TRAMP_OK)
    WithRuntime([](Runtime& runtime) { runtime.warnings().Add(LastError()); });
  for (const HookFile::RecordHook hook : session->file.record_end) hook(&session->record);
}

void StartRecord(int argc, char** argv) {
  WithRuntime([&](Runtime&) {
    session->arguments.assign(argv, argv + argc);  // The program may rewrite its own.
    for (std::string& argument : session->arguments) session->argv.push_back(argument.data());
    session->argv.push_back(nullptr);
  });
  session->record.pid = getpid();
  session->record.argc = argc;
  session->record.argument = session->handover.hook_argument.c_str();
  session->record.argv = session->argv.data();
  for (const HookFile::RecordHook hook : session->file.record_start) hook(&session->record);
  if (session->file.record_end.empty()) return;
  KeepStreamsForReport();
  front->at_exit(EndRecord);
}

// The first program stops. A later one goes on without hooks.
void ReportFailure(tramp_status status) {
  const Handover& handover = session->handover;
  if (!handover.is_first_program) {
    WithRuntime([&](Runtime& runtime) {
      runtime.warnings().Add(
          fmt::format("{} is not hooked: {}", program_invocation_short_name, LastError()));
      if (session->links.empty()) WatchExec(runtime, handover);
    });
    return;
  }
  dprintf(STDERR_FILENO, "%s: error: %s\n", handover.source_name.c_str(), LastError());
  if (status == TRAMP_NOT_FOUND) {
    dprintf(STDERR_FILENO,
            "note: for a function of a library that is loaded later, write SEC(\"?KIND/NAME\"); "
            "for one of another program that this one starts, give --follow\n");
  }
  _exit(status == TRAMP_SYSTEM ? 2 : 1);
}

}  // namespace

void StartRun(int argc, char** argv) {
  const InRuntime inside;
  std::optional<Handover> handover = TakeHandover();
  if (!handover) return;
  session = new Session{*std::move(handover)};
  NoteErrorStream(session->handover.error_stream);
  if (session->handover.follows()) OpenSharedNotes(session->handover);
  SetWarningWriter([](std::string_view message) {
    if (IsNewWarning(message)) WarnUser(message);
  });
  void* const handle = OpenHooks(session->handover.hook_library);
  const tramp_status status = WithRuntime([&](Runtime& runtime) {
    ReadHooks(runtime, handle);
    AttachHooks(runtime);
  });
  status == TRAMP_OK ? StartRecord(argc, argv) : ReportFailure(status);
}

}  // namespace trampc::runtime
