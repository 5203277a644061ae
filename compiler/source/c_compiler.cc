#include "compiler/source/c_compiler.h"

#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <optional>

#include "compiler/source/diagnostic.h"
#include "compiler/source/text.h"

namespace trampc {
namespace {

[[noreturn]] void FailWithErrno(const std::string& what) {
  throw UsageError(fmt::format("{}: {}", what, std::strerror(errno)));
}

// The exit status of a shell command.
int RunShell(const std::string& command, const sigset_t& blocked) {
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  // A parent that ignores SIGCHLD would otherwise lose us the status. A program that is started
  // later inherits its wish.
  const auto inherited = std::signal(SIGCHLD, SIG_DFL);
  const char* argv[] = {"sh", "-c", command.c_str(), nullptr};
  pid_t child = 0;
  int status = 0;
  errno = posix_spawn(&child, "/bin/sh", nullptr, &attributes, const_cast<char**>(argv), environ);
  posix_spawnattr_destroy(&attributes);
  if (errno != 0 || waitpid(child, &status, 0) < 0) FailWithErrno("cannot run the C compiler");
  std::signal(SIGCHLD, inherited);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}

}  // namespace

CompilerDirectory::CompilerDirectory(std::string usual) : usual_(std::move(usual)) {
  std::error_code unusable;
  const std::filesystem::path parent = std::filesystem::temp_directory_path(unusable);
  std::string name = (unusable ? "/tmp" : parent) / "trampc-XXXXXX";
  sigset_t deferred;
  sigemptyset(&deferred);
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM}) sigaddset(&deferred, signal);
  sigprocmask(SIG_BLOCK, &deferred, &signals_before_);
  if (mkdtemp(name.data()) == nullptr) FailWithErrno("cannot make " + name);
  path_ = name;
}

CompilerDirectory::~CompilerDirectory() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
  sigprocmask(SIG_SETMASK, &signals_before_, nullptr);
}

std::string CompilerDirectory::Quoted(const std::filesystem::path& name) const {
  return ShellQuote((path_ / name).string());
}

void CompilerDirectory::Write(const std::filesystem::path& name, std::string_view text) const {
  std::filesystem::create_directories((path_ / name).parent_path());
  if (!(std::ofstream(path_ / name) << text << std::flush))
    FailWithErrno("cannot write in " + path_.string());
}

bool CompilerDirectory::Compile(const std::string& arguments) const {
  constexpr int kCommandNotFound = 127;
  const int status =
      RunShell(fmt::format("${{CC:-{}}} </dev/null >&2 {}", usual_, arguments), signals_before_);
  if (status == kCommandNotFound)
    throw UsageError("there is no C compiler: install one, or set CC");
  return status == 0;
}

std::vector<std::string> SplitWords(std::string_view text) {
  std::vector<std::string> words;
  std::optional<std::string> word;
  char quote = 0;
  for (size_t i = 0; i <= text.size(); ++i) {
    const char c = i < text.size() ? text[i] : ' ';
    if (quote == 0 && std::isspace(static_cast<unsigned char>(c)) != 0) {
      if (word) words.push_back(*word);
      word.reset();
      continue;
    }
    if (!word) word.emplace();
    const bool escapes =
        c == '\\' && i + 1 < text.size() &&
        (quote == 0 || (quote == '"' && std::strchr("\"\\$`", text[i + 1]) != nullptr));
    if (quote == 0 ? c == '\'' || c == '"' : c == quote) {
      quote = quote == 0 ? c : '\0';
    } else {
      *word += escapes ? text[++i] : c;
    }
  }
  if (quote != 0) throw UsageError(fmt::format("a quote is never closed in `{}`", Clip(text)));
  return words;
}

std::string QuoteEachWord(std::string_view text) {
  std::string quoted;
  for (const std::string& word : SplitWords(text)) quoted.append(" ").append(ShellQuote(word));
  return quoted;
}

}  // namespace trampc
