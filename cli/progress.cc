#include "cli/progress.h"

#include <fmt/format.h>
#include <unistd.h>

#include <iostream>

namespace trampc::cli {
namespace {

constexpr std::string_view kClearLine = "\r\x1b[K";
constexpr std::chrono::milliseconds kQuietTime{500};

}  // namespace

ProgressLine::~ProgressLine() {
  if (is_shown_) std::cerr << kClearLine;
}

prove::Progress ProgressLine::Reporter() {
  if (isatty(STDERR_FILENO) == 0) return {};
  return [this](std::string_view what, size_t done, size_t all) {
    const std::scoped_lock lock(mutex_);
    if (std::chrono::steady_clock::now() - start_ < kQuietTime) return;
    std::cerr << fmt::format("{}{}: {}, {} of {}", kClearLine, subject_, what, done, all);
    is_shown_ = true;
  };
}

}  // namespace trampc::cli
