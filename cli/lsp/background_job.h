// Work that runs in a child process, so that the next keystroke can end it at any point.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>

namespace trampc::lsp {

class BackgroundJob {
 public:
  // Throws std::system_error.
  explicit BackgroundJob(const std::function<std::string()>& work);
  ~BackgroundJob();
  BackgroundJob(const BackgroundJob&) = delete;
  BackgroundJob& operator=(const BackgroundJob&) = delete;

  // Becomes readable when the work is over.
  int descriptor() const { return descriptor_; }
  // What the work returned, or nothing if it died.
  std::optional<std::string> Finish();

 private:
  pid_t child_ = 0;
  int descriptor_ = -1;
};

}  // namespace trampc::lsp
