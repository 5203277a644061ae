#include "runtime/launch.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <optional>

#include "compiler/source/diagnostic.h"
#include "compiler/source/programs.h"
#include "compiler/source/text.h"
#include "runtime/elf_file.h"
#include "runtime/handover.h"

// From //runtime:embedded.
extern "C" const char trampc_libtrampc_so_0[], trampc_libtrampc_so_0_end[];
extern "C" const char trampc_hooks_h[], trampc_hooks_h_end[];
extern "C" const char trampc_runtime_h[], trampc_runtime_h_end[];

namespace trampc::runtime {
namespace {
namespace fs = std::filesystem;

[[noreturn]] void Fail(const std::string& what) {
  throw UsageError(fmt::format("{}: {}", what, std::strerror(errno)));
}

// A file with no name, which the program inherits. It stays open there so that gdb can read it,
// at a number that keeps the program's own descriptors what they would have been.
int MemoryFile(const char* name, std::span<const char> content) {
  constexpr int kOutOfTheWay = 900;
  const int file = memfd_create(name, 0);
  if (file < 0) Fail("cannot make a file in memory");
  while (!content.empty()) {
    const ssize_t written = write(file, content.data(), content.size());
    if (written < 0) Fail("cannot make a file in memory");
    content = content.subspan(written);
  }
  int moved = fcntl(file, F_DUPFD, kOutOfTheWay);
  if (moved < 0) moved = fcntl(file, F_DUPFD, STDERR_FILENO + 1);
  if (moved < 0) Fail("cannot make a file in memory");
  close(file);
  return moved;
}

// Not /proc/self, which gdb would take for itself.
std::string PathOf(int descriptor) {
  return fmt::format("/proc/{}/fd/{}", fs::read_symlink("/proc/self").string(), descriptor);
}

// The descriptor of the shared library, or nothing if the compiler has reported errors.
std::optional<int> Compile(const LaunchOptions& options) {
  const CompilerDirectory directory;
  WriteHeaders(directory);
  const fs::path library = directory.path() / "hooks.so";
  std::string source =
      ShellQuote(options.hooks.starts_with('-') ? "./" + options.hooks : options.hooks);
  // Only where needed: clang warns of a -x that no file follows.
  if (!options.hooks.ends_with(".c")) source = "-x c " + source + " -x none";
  // Hidden, so that the hooks' own names never bind to the program's, and are reached directly.
  if (!directory.Compile(fmt::format(
          "-O2 -g -fPIC -shared -pthread -fvisibility=hidden -I {} -o {} {} {} -lm",
          directory.Quoted(""), ShellQuote(library.string()), source, options.compiler_flags)))
    return std::nullopt;
  const auto compiled = ElfFile::Open(library);
  if (compiled == nullptr) throw UsageError("the C compiler did not make an x86-64 library");
  return MemoryFile("hooks", compiled->bytes());
}

// The loader would ignore the runtime, and the program run with no hooks and no word of it.
void RequirePreloadable(fs::path program) {
  std::ifstream file(program);
  if (std::string interpreter; file.get() == '#' && file.get() == '!' && file >> interpreter) {
    program = interpreter;
  }
  const auto elf = ElfFile::Open(program);
  struct stat status {};
  const char* problem = nullptr;
  if (elf == nullptr || stat(program.c_str(), &status) != 0) {
    problem = "it is not a readable x86-64 program";
  } else if (!elf->HasInterpreter()) {
    problem = "it is linked statically; link it without -static";
  } else if (((status.st_mode & S_ISUID) != 0 && status.st_uid != getuid()) ||
             ((status.st_mode & S_ISGID) != 0 && status.st_gid != getgid())) {
    problem = "it is set-user-ID or set-group-ID; run a plain copy of it";
  } else if (getuid() != 0 && getxattr(program.c_str(), "security.capability", nullptr, 0) > 0) {
    problem = "it has file capabilities; run a plain copy of it";
  }
  if (problem != nullptr)
    throw UsageError(fmt::format("cannot hook {}: {}", program.string(), problem));
}

}  // namespace

void WriteHeaders(const CompilerDirectory& directory) {
  directory.Write("trampc/hooks.h", {trampc_hooks_h, trampc_hooks_h_end});
  directory.Write("trampc/runtime.h", {trampc_runtime_h, trampc_runtime_h_end});
}

int Launch(const LaunchOptions& options) {
  if (access(options.hooks.c_str(), R_OK) != 0) Fail("cannot read " + options.hooks);
  if (fs::is_directory(options.hooks)) throw UsageError(options.hooks + " is a directory");
  const fs::path program = FindProgram(options.command.at(0));
  RequirePreloadable(program);

  std::string handover;
  const auto hand_over = [&](HandoverItem item, const std::string& text) {
    handover += static_cast<char>(item) + text + kHandoverSeparator;
  };
  hand_over(kProcess, std::to_string(getpid()));
  // Past a limit on the size of files, a write then fails with a message.
  const auto on_large_file = std::signal(SIGXFSZ, SIG_IGN);
  if (options.hooks.ends_with(".so")) {
    hand_over(kHookLibrary, fs::absolute(options.hooks));
  } else {
    const std::optional<int> hooks = Compile(options);
    if (!hooks) return 1;
    hand_over(kInheritedDescriptor, std::to_string(*hooks));
    hand_over(kHookLibrary, PathOf(*hooks));
  }
  const int library = MemoryFile("libtrampc", {trampc_libtrampc_so_0, trampc_libtrampc_so_0_end});
  hand_over(kInheritedDescriptor, std::to_string(library));
  hand_over(kSourceName, options.hooks);
  for (const std::string& prototype : options.prototypes) hand_over(kPrototype, prototype);
  if (options.perf_map) hand_over(kPerfMap, "");
  if (!options.jitdump_directory.empty()) hand_over(kJitdumpDirectory, options.jitdump_directory);

  const char* others = std::getenv("LD_PRELOAD");
  std::string preload = fmt::format("{}{}", kPreloadVariable, PathOf(library));
  if (others != nullptr) preload += fmt::format(":{}", others);
  handover.insert(0, kHandoverVariable);
  putenv(preload.data());
  putenv(handover.data());

  std::vector<const char*> argv;
  argv.reserve(options.command.size() + 1);
  for (const std::string& argument : options.command) argv.push_back(argument.c_str());
  argv.push_back(nullptr);
  std::signal(SIGXFSZ, on_large_file);
  execv(program.c_str(), const_cast<char**>(argv.data()));
  const int error = errno;
  unsetenv("LD_PRELOAD");
  unsetenv("TRAMPC_RUN");
  errno = error;
  Fail("cannot run " + program.string());
}

}  // namespace trampc::runtime
