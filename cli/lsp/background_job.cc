#include "cli/lsp/background_job.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>
#include <utility>

#include "cli/output.h"

namespace trampc::lsp {
namespace {

// An exception must not unwind into the parent's code.
// NOLINTNEXTLINE(bugprone-exception-escape)
[[noreturn]] void RunChild(const std::function<std::string()>& work, int result) noexcept {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  _exit(cli::WriteAll(result, work()) ? 0 : 1);
}

}  // namespace

BackgroundJob::BackgroundJob(const std::function<std::string()>& work) {
  std::array<int, 2> ends;
  if (pipe(ends.data()) != 0 ||
      (child_ = fork()) < 0)  // NOLINT(bugprone-assignment-in-if-condition)
    throw std::system_error(errno, std::generic_category(), "lsp: cannot start a check");
  if (child_ == 0) RunChild(work, ends[1]);
  close(ends[1]);
  descriptor_ = ends[0];
}

BackgroundJob::~BackgroundJob() {
  close(descriptor_);
  if (child_ == 0) return;
  kill(child_, SIGKILL);
  waitpid(child_, nullptr, 0);
}

std::optional<std::string> BackgroundJob::Finish() {
  std::string result;
  std::array<char, 1 << 16> buffer;
  for (ssize_t count = 0; (count = read(descriptor_, buffer.data(), buffer.size())) > 0;)
    result.append(buffer.data(), count);
  int status = 0;
  waitpid(std::exchange(child_, 0), &status, 0);
  if (status != 0) return std::nullopt;
  return result;
}

}  // namespace trampc::lsp
