#include "runtime/launch/cache.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <fstream>
#include <sstream>
#include <vector>

#include "compiler/source/diagnostic.h"

namespace trampc::runtime {
namespace {
namespace fs = std::filesystem;

// Its libraries are run, and may be named in LD_PRELOAD, which has no way to quote.
bool IsFitForCache(const fs::path& folder) {
  if (!folder.is_absolute() || folder.string().find_first_of(" :") != std::string::npos)
    return false;
  mkdir(folder.parent_path().c_str(), S_IRWXU);
  mkdir(folder.c_str(), S_IRWXU);
  struct stat status {};
  struct statvfs mount {};
  return lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
         status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0 &&
         statvfs(folder.c_str(), &mount) == 0 && (mount.f_flag & (ST_NOEXEC | ST_RDONLY)) == 0;
}

bool Touch(const fs::path& path) { return utimensat(AT_FDCWD, path.c_str(), nullptr, 0) == 0; }

}  // namespace

std::optional<Cache> Cache::Open() {
  std::vector<fs::path> folders;
  if (const char* const given = std::getenv("XDG_CACHE_HOME"))
    folders.push_back(fs::path(given) / "trampc-run");
  if (const char* const home = std::getenv("HOME"))
    folders.push_back(fs::path(home) / ".cache/trampc-run");
  folders.emplace_back(fmt::format("/tmp/trampc-run-{}", geteuid()));
  for (const fs::path& folder : folders) {
    if (IsFitForCache(folder)) return Cache(folder);
  }
  return std::nullopt;
}

std::string Cache::NameFor(std::string_view content, std::string_view extension) {
  return fmt::format("{:016x}-{}{}", std::hash<std::string_view>()(content), content.size(),
                     extension);
}

std::optional<std::string> Cache::Read(const std::string& name) const {
  std::ostringstream content;
  if (!Touch(PathOf(name)) || !(content << std::ifstream(PathOf(name)).rdbuf()))
    return std::nullopt;
  return std::move(content).str();
}

bool Cache::Write(const std::string& name, std::string_view content) const {
  RemoveUnused();
  const fs::path unfinished = PathOf(fmt::format("{}.{}", name, getpid()));
  const bool is_written = (std::ofstream(unfinished) << content << std::flush) &&
                          rename(unfinished.c_str(), PathOf(name).c_str()) == 0;
  unlink(unfinished.c_str());
  return is_written;
}

fs::path Cache::Keep(std::string_view content, std::string_view extension) const {
  const std::string name = NameFor(content, extension);
  std::error_code ignored;
  if ((Touch(PathOf(name)) && fs::file_size(PathOf(name), ignored) == content.size()) ||
      Write(name, content))
    return PathOf(name);
  throw UsageError("cannot write in " + folder_.string());
}

void Cache::RemoveUnused() const {
  const auto oldest = fs::file_time_type::clock::now() - std::chrono::days(30);
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_, ignored)) {
    if (entry.last_write_time(ignored) < oldest) fs::remove(entry, ignored);
  }
}

}  // namespace trampc::runtime
