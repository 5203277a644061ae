#include "runtime/launch/launch.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>

#include "compiler/source/diagnostic.h"
#include "compiler/source/programs.h"
#include "runtime/base/handover.h"
#include "runtime/base/system_call.h"
#include "runtime/launch/compile_hooks.h"
#include "runtime/modules/preloadable.h"

// From //runtime:embedded.
extern "C" const char trampc_libtrampc_so_0[], trampc_libtrampc_so_0_end[];

namespace trampc::runtime {
namespace {
namespace fs = std::filesystem;

[[noreturn]] void Fail(const std::string& what) {
  throw UsageError(fmt::format("{}: {}", what, std::strerror(errno)));
}

int MoveOutOfTheWay(int file) {
  int moved = fcntl(file, F_DUPFD, kOutOfTheWay);
  if (moved < 0) moved = fcntl(file, F_DUPFD, STDERR_FILENO + 1);
  if (moved < 0) Fail("cannot hand a file to the program");
  close(file);
  return moved;
}

// A file with no name, which the program inherits.
int MemoryFile(const char* name, std::string_view content) {
  const int file = memfd_create(name, 0);
  if (file < 0) Fail("cannot make a file in memory");
  while (!content.empty()) {
    const ssize_t written = write(file, content.data(), content.size());
    if (written < 0) Fail("cannot make a file in memory");
    content.remove_prefix(written);
  }
  return MoveOutOfTheWay(file);
}

// Not /proc/self, which gdb would take for itself.
std::string PathOf(int descriptor) {
  return fmt::format("/proc/{}/fd/{}", fs::read_symlink("/proc/self").string(), descriptor);
}

// A pipe has no path but through this process.
std::string DescribeErrorStream() {
  struct stat status {};
  fstat(STDERR_FILENO, &status);
  std::error_code ignored;
  const fs::path target = fs::read_symlink(PathOf(STDERR_FILENO), ignored);
  return fmt::format("{} {} {}", status.st_dev, status.st_ino,
                     target.is_absolute() ? target.string() : PathOf(STDERR_FILENO));
}

// In an archive of trampc, the runtime finds its libraries from where it lies. Else empty.
fs::path RuntimeOfArchive() {
  std::error_code ignored;
  const fs::path folder =
      fs::read_symlink("/proc/self/exe", ignored).parent_path().parent_path() / "lib";
  return fs::exists(folder / "trampc/libraries.so", ignored) ? folder / "libtrampc.so.0"
                                                             : fs::path();
}

class HandoverWriter {
 public:
  HandoverWriter(const LaunchOptions& options, const Cache* cache)
      : follows_(options.follows), cache_(cache) {
    if (follows_ && cache == nullptr)
      throw UsageError("--follow needs a folder that only you can write; set XDG_CACHE_HOME");
  }

  void Add(HandoverItem item, const std::string& value) {
    text += static_cast<char>(item) + value + kHandoverSeparator;
  }

  // A path to the library. A descriptor stays open in the program, so that gdb can read it; but
  // followed programs may outlive that one, and need a real file.
  std::string Place(const char* name, std::string_view library) {
    return follows_ ? cache_->Keep(library, ".so").string() : Inherit(MemoryFile(name, library));
  }

  // The same for an installed library, whose own path LD_PRELOAD may not be able to hold.
  std::string PlaceInstalled(const fs::path& library) {
    if (!follows_) return Inherit(MoveOutOfTheWay(open(library.c_str(), O_RDONLY)));
    const fs::path link = cache_->PathOf(Cache::NameFor(library.string(), ".link.so"));
    if (symlink(library.c_str(), link.c_str()) != 0 && errno != EEXIST)
      Fail("cannot make " + link.string());
    return link;
  }

  std::string text{kHandoverVariable};

 private:
  std::string Inherit(int descriptor) {
    Add(kInheritedDescriptor, std::to_string(descriptor));
    return PathOf(descriptor);
  }

  bool follows_;
  const Cache* cache_;
};

}  // namespace

int Launch(const LaunchOptions& options) {
  const bool is_built_in = !options.built_hooks.empty();
  if (!is_built_in && access(options.hooks.c_str(), R_OK) != 0)
    Fail("cannot read " + options.hooks);
  if (!is_built_in && fs::is_directory(options.hooks))
    throw UsageError(options.hooks + " is a directory");
  if (options.hook_argument.find(kHandoverSeparator) != std::string::npos)
    throw UsageError("--hook-argument cannot hold the character 0x1e");
  const fs::path program = FindProgram(options.command.at(0));
  if (const char* obstacle = WhyNotPreloadable(program))
    throw UsageError(fmt::format("cannot hook {}: {}", program.string(), obstacle));

  const bool is_compiled = is_built_in || options.hooks.ends_with(".so");
  const std::optional<Cache> cache =
      options.follows || (options.uses_cache && !is_compiled) ? Cache::Open() : std::nullopt;
  HandoverWriter handover(options, cache ? &*cache : nullptr);
  handover.Add(kProcess, std::to_string(getpid()));
  // Past a limit on the size of files, a write then fails with a message.
  const auto on_large_file = std::signal(SIGXFSZ, SIG_IGN);
  if (is_built_in) {
    handover.Add(kHookLibrary, handover.Place("hooks", options.built_hooks));
  } else if (is_compiled) {
    handover.Add(kHookLibrary, fs::absolute(options.hooks));
  } else {
    const std::optional<std::string> hooks =
        CompileHooks(options, cache && options.uses_cache ? &*cache : nullptr);
    if (!hooks) return 1;
    handover.Add(kHookLibrary, handover.Place("hooks", *hooks));
  }
  const fs::path installed = RuntimeOfArchive();
  const std::string library =
      installed.empty()
          ? handover.Place("libtrampc", {trampc_libtrampc_so_0, trampc_libtrampc_so_0_end})
          : handover.PlaceInstalled(installed);
  handover.Add(kRuntimeLibrary, library);
  handover.Add(kErrorStream, DescribeErrorStream());
  handover.Add(kSourceName, options.hooks);
  for (const std::string& prototype : options.prototypes) handover.Add(kPrototype, prototype);
  handover.Add(kHookArgument, options.hook_argument);
  if (options.perf_map) handover.Add(kPerfMap, "");
  if (!options.jitdump_directory.empty())
    handover.Add(kJitdumpDirectory, fs::absolute(options.jitdump_directory));
  if (options.follows)
    handover.Add(kFollow, PathOf(MemoryFile(SharedNotes::kFileName,
                                            std::string(sizeof(SharedNotes), '\0'))));

  const char* others = std::getenv("LD_PRELOAD");
  std::string preload = fmt::format("{}{}", kPreloadVariable, library);
  if (others != nullptr) preload += fmt::format(":{}", others);
  putenv(preload.data());
  putenv(handover.text.data());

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
