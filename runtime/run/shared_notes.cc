#include "runtime/run/shared_notes.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <filesystem>

#include "runtime/base/front.h"
#include "runtime/base/handover.h"
#include "runtime/engine/process.h"

namespace trampc::runtime {
namespace {

constinit SharedNotes* notes = nullptr;
constinit const HookFile* matched_file = nullptr;
constinit const std::string* notes_path = nullptr;
constinit pid_t reporter = 0;

// The path names a descriptor of the first process, which may have closed it and opened another
// file.
bool IsFileOfNotes(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::read_symlink(path, ignored) ==
         fmt::format("/memfd:{} (deleted)", SharedNotes::kFileName);
}

void ReportUnmatched() {
  if (reporter != getpid()) return;
  reporter = 0;
  WithRuntime([](Runtime& runtime) {
    if (!IsFileOfNotes(*notes_path)) return;
    for (size_t i = 0; i < std::min(matched_file->hooks.size(), sizeof notes->has_matched); ++i) {
      const tramp_request& request = matched_file->hooks[i].request;
      if (notes->has_matched[i] == 0 && (request.flags & TRAMP_OPTIONAL) == 0)
        runtime.warnings().Add("no process has hooked a function that matches ", request.function,
                               "");
    }
  });
}

}  // namespace

void OpenSharedNotes(const Handover& handover) {
  if (!IsFileOfNotes(handover.notes_path)) return;
  const int descriptor = open(handover.notes_path.c_str(), O_RDWR | O_CLOEXEC);
  void* const shared =
      mmap(nullptr, sizeof(SharedNotes), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  close(descriptor);
  if (shared != MAP_FAILED) notes = static_cast<SharedNotes*>(shared);
}

bool IsNewWarning(std::string_view message) {
  if (notes == nullptr) return true;
  const uint64_t hash = std::hash<std::string_view>()(message);
  return __atomic_exchange_n(&notes->warnings[hash % std::size(notes->warnings)], hash,
                             __ATOMIC_RELAXED) != hash;
}

void ShareMatches(Runtime& runtime, const Handover& handover, const HookFile& file,
                  std::span<tramp_link* const> links) {
  if (notes == nullptr) return;
  for (size_t i = 0; i < std::min(links.size(), sizeof notes->has_matched); ++i) {
    if (links[i] == nullptr) continue;
    links[i]->has_matched = &notes->has_matched[i];
    if (!links[i]->cells.empty()) notes->has_matched[i] = 1;
  }
  if (!handover.is_first_process) return;
  matched_file = &file;
  notes_path = &handover.notes_path;
  reporter = getpid();
  front->at_exit(ReportUnmatched);
  // As some shells end.
  const tramp_request at_once{.kind = TRAMP_FENTRY,
                              .flags = TRAMP_OPTIONAL | TRAMP_GOT,
                              .function = "libc.so*:_[Ee]xit",
                              .hook = [](uint64_t*) { return ReportUnmatched(), 0; }};
  tramp_link* link = nullptr;
  runtime.Attach({&at_once, 1}, &link);
}

}  // namespace trampc::runtime
