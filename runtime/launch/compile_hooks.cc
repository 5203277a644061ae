// An entry of the cache has three parts, with a NUL after the first two:
//   - its key, which says all that went into the command;
//   - a line with the library's hash, and one for each file that the compiler read or might have;
//   - the library.
#include "runtime/launch/compile_hooks.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <set>
#include <sstream>

#include "compiler/source/diagnostic.h"
#include "compiler/source/programs.h"
#include "compiler/source/text.h"
#include "runtime/launch/headers.h"
#include "runtime/modules/elf_file.h"

namespace trampc::runtime {
namespace {
namespace fs = std::filesystem;

// Hidden, so that the hooks' own names never bind to the program's, and are reached directly. Types
// that only a TRAMP_PROTOTYPE names stay in the DWARF.
constexpr std::string_view kFlags =
    "-O2 -g -fPIC -shared -pthread -fvisibility=hidden -fno-eliminate-unused-debug-types";

std::string TextOf(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return std::move(text).str();
}

// It changes whenever the file does, or comes to exist.
std::string StampOf(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return "-";
  return fmt::format("{}/{}/{}.{}", status.st_ino, status.st_size, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

// Its clock is coarse, so a file that has just changed could change again and keep its stamp.
bool HasSettled(const std::string& path, time_t started) {
  struct stat status {};
  return stat(path.c_str(), &status) != 0 || status.st_ctim.tv_sec + 1 < started;
}

// The folders that the flags add to the search for headers. Nothing if they may bring in a file
// that is no header, or mean something else another time.
std::optional<std::vector<std::string>> FoldersOfPlainFlags(const std::string& flags) {
  if (flags.find_first_of("$`*?[~;&|<>(){}#\n") != flags.npos) return std::nullopt;
  std::vector<std::string> folders;
  const std::vector<std::string> words = SplitWords(flags);
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    const auto starts = [&](std::initializer_list<const char*> prefixes) {
      return std::ranges::any_of(prefixes, [&](const char* it) { return word.starts_with(it); });
    };
    if (starts({"-Wl,", "-Wa,", "-Wp,", "-fplugin", "-fprofile", "-fauto-profile"}) ||
        !starts({"-D", "-U", "-I", "-O", "-g", "-W", "-w", "-f", "-m", "-std=", "-pthread"}))
      return std::nullopt;
    const bool has_operand = (word == "-D" || word == "-U" || word == "-I") && i + 1 < words.size();
    if (word.starts_with("-I")) folders.push_back(has_operand ? words[i + 1] : word.substr(2));
    i += has_operand ? 1 : 0;
  }
  return folders;
}

bool MayChangeByItself(std::string_view text) {
  return std::ranges::any_of(std::array{"__DATE__", "__TIME", "__has_include", "incbin", "#embed"},
                             [&](const char* word) { return text.find(word) != text.npos; });
}

// Nothing if the result may depend on more than a key can say.
std::optional<std::string> KeyOf(const LaunchOptions& options) {
  const char* const compiler = std::getenv("CC");
  std::error_code ignored;
  if (!fs::is_regular_file(options.hooks, ignored) || !FoldersOfPlainFlags(options.compiler_flags))
    return std::nullopt;
  const std::string source = TextOf(options.hooks);
  if (MayChangeByItself(source) || MayChangeByItself(options.compiler_flags)) return std::nullopt;
  std::string key;
  try {
    // With flags or a wrapper in $CC, there is no such program.
    const std::string program =
        FindProgram(compiler != nullptr && *compiler != '\0' ? compiler : "cc");
    key = fmt::format("{} {}\n", program, StampOf(program));
  } catch (const UsageError&) {
    return std::nullopt;
  }
  for (const char* name :
       {"CPATH", "C_INCLUDE_PATH", "LIBRARY_PATH", "COMPILER_PATH", "GCC_EXEC_PREFIX"}) {
    if (std::getenv(name) != nullptr) key += fmt::format("{}={}\n", name, std::getenv(name));
  }
  key += fmt::format("{}\n{}\n{} {}\n{} {}\n", fs::current_path(ignored).string(), options.hooks,
                     kFlags, options.compiler_flags, Cache::NameFor(HooksHeader(), ""),
                     Cache::NameFor(RuntimeHeader(), ""));
  return source.find('\0') == source.npos ? std::optional(key + source) : std::nullopt;
}

std::optional<std::string> FindCached(const Cache& cache, const std::string& key) {
  const std::optional<std::string> entry = cache.Read(Cache::NameFor(key, ".hooks"));
  if (!entry || !entry->starts_with(key + '\0')) return std::nullopt;
  const std::string_view rest = std::string_view(*entry).substr(key.size() + 1);
  const size_t end = rest.find('\0');
  if (end == rest.npos) return std::nullopt;
  const std::string_view library = rest.substr(end + 1);
  const std::string hash = Cache::NameFor(library, "\n");
  if (!rest.starts_with(hash)) return std::nullopt;
  for (const std::string_view line : Split(rest.substr(hash.size(), end - hash.size()), '\n')) {
    const size_t blank = line.find(' ');
    if (!line.empty() && StampOf(std::string(line.substr(blank + 1))) != line.substr(0, blank))
      return std::nullopt;
  }
  return std::string(library);
}

// A header may have been named by any end of its path. For each, this adds the file that `folder`
// would then offer, or the first folder on the way that does not exist.
void AddRivals(const fs::path& folder, const fs::path& header, std::set<std::string>& paths) {
  const fs::path parts = header.relative_path();
  for (auto first = parts.begin(); first != parts.end(); ++first) {
    fs::path rival = folder;
    std::error_code ignored;
    for (auto part = first;
         part != parts.end() && (part == first || fs::is_directory(rival, ignored)); ++part)
      rival /= *part;
    if (!fs::is_directory(rival, ignored)) paths.insert(rival);
  }
}

// The lines for the files that a depfile names, and for those that would hide them. Nothing if one
// has a name that the depfile must escape, or has only just changed.
std::optional<std::string> ListFiles(const LaunchOptions& options,
                                     const CompilerDirectory& directory, time_t started) {
  std::string rule = TextOf(directory.path() / "hooks.d");
  for (size_t at = 0; (at = rule.find("\\\n", at)) != rule.npos;) rule.replace(at, 2, " ");
  if (!rule.starts_with("hooks:") || rule.find_first_of("\\$") != rule.npos) return std::nullopt;
  std::vector<std::string> folders = *FoldersOfPlainFlags(options.compiler_flags);
  folders.push_back(fs::path(options.hooks).parent_path());
  for (const char* variable : {"CPATH", "C_INCLUDE_PATH"}) {
    if (const char* const list = std::getenv(variable)) {
      const std::vector<std::string_view> more = Split(list, ':');
      folders.insert(folders.end(), more.begin(), more.end());
    }
  }
  std::vector<fs::path> headers;
  std::istringstream words(rule.substr(sizeof "hooks:"));
  for (std::string word; words >> word;) {
    std::error_code ignored;
    if (word.starts_with(directory.path().string()) || fs::equivalent(word, options.hooks, ignored))
      continue;
    headers.emplace_back(word);
    // The system's headers ask only after one another.
    if (word.starts_with("/usr/")) continue;
    if (MayChangeByItself(TextOf(word))) return std::nullopt;
    folders.push_back(headers.back().parent_path());
  }
  std::set<std::string> paths(headers.begin(), headers.end());
  for (const std::string& folder : std::set(folders.begin(), folders.end())) {
    for (const fs::path& header : headers) AddRivals(folder, header, paths);
  }
  std::string lines;
  for (const std::string& path : paths) {
    if (!HasSettled(path, started)) return std::nullopt;
    lines += fmt::format("{} {}\n", StampOf(path), path);
  }
  return lines;
}

}  // namespace

std::optional<std::string> CompileHooks(const LaunchOptions& options, const Cache* cache) {
  const std::optional<std::string> key = cache != nullptr ? KeyOf(options) : std::nullopt;
  if (std::optional<std::string> library = key ? FindCached(*cache, *key) : std::nullopt)
    return library;

  const time_t started = time(nullptr);
  const CompilerDirectory directory;
  WriteHeaders(directory);
  std::string source =
      ShellQuote(options.hooks.starts_with('-') ? "./" + options.hooks : options.hooks);
  // Only where needed: clang warns of a -x that no file follows.
  if (!options.hooks.ends_with(".c")) source = "-x c " + source + " -x none";
  const std::string depfile = key ? "-MD -MT hooks -MF " + directory.Quoted("hooks.d") : "";
  if (!directory.Compile(fmt::format("{} {} -I {} -o {} {} {} -lm", kFlags, depfile,
                                     directory.Quoted(""), directory.Quoted("hooks.so"), source,
                                     options.compiler_flags)))
    return std::nullopt;
  const auto compiled = ElfFile::Open(directory.path() / "hooks.so");
  if (compiled == nullptr) throw UsageError("the C compiler did not make an x86-64 library");
  std::string library(compiled->bytes().begin(), compiled->bytes().end());
  // The source may have been saved again meanwhile.
  if (const auto files =
          key && key == KeyOf(options) ? ListFiles(options, directory, started) : std::nullopt)
    cache->Write(Cache::NameFor(*key, ".hooks"),
                 *key + '\0' + Cache::NameFor(library, "\n") + *files + '\0' + library);
  return library;
}

}  // namespace trampc::runtime
