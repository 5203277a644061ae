// Runs the user's C compiler, in a directory of its own. All of it throws UsageError.
#pragma once

#include <csignal>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace trampc {

// Signals that would end this process wait until the directory is gone.
class CompilerDirectory {
 public:
  // `usual` is the compiler to run unless $CC names one.
  explicit CompilerDirectory(std::string usual = "cc");
  ~CompilerDirectory();
  CompilerDirectory(const CompilerDirectory&) = delete;
  CompilerDirectory& operator=(const CompilerDirectory&) = delete;

  const std::filesystem::path& path() const { return path_; }
  // The path of a file here, as a word of a shell.
  std::string Quoted(const std::filesystem::path& name) const;
  void Write(const std::filesystem::path& name, std::string_view text) const;

  // `arguments` is for a shell, which starts in the current directory. What the compiler prints
  // goes to standard error, unless they redirect it.
  bool Compile(const std::string& arguments) const;

 private:
  std::string usual_;
  std::filesystem::path path_;
  sigset_t signals_before_;
};

// Splits `text` at blanks, quotes and backslashes as a shell does, but expands and runs nothing.
std::vector<std::string> SplitWords(std::string_view text);
// Those words, each quoted and with a blank before it.
std::string QuoteEachWord(std::string_view text);

}  // namespace trampc
