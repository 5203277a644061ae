#include "runtime/modules/preloadable.h"

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <fstream>

#include "runtime/modules/elf_file.h"

namespace trampc::runtime {

bool IsLoader(const std::filesystem::path& program) {
  return program.filename() == "ld-linux-x86-64.so.2";
}

const char* WhyNotPreloadable(std::filesystem::path program) {
  std::ifstream file(program);
  if (std::string interpreter; file.get() == '#' && file.get() == '!' && file >> interpreter) {
    program = interpreter;
  }
  const auto elf = ElfFile::Open(program);
  struct stat status {};
  if (elf == nullptr || stat(program.c_str(), &status) != 0)
    return "it is not a readable x86-64 program";
  if (IsLoader(program)) return "it is the loader; name the program itself";
  if (!elf->HasInterpreter()) return "it is linked statically; link it without -static";
  if (((status.st_mode & S_ISUID) != 0 && status.st_uid != getuid()) ||
      ((status.st_mode & S_ISGID) != 0 && status.st_gid != getgid()))
    return "it is set-user-ID or set-group-ID; run a plain copy of it";
  if (getuid() != 0 && getxattr(program.c_str(), "security.capability", nullptr, 0) > 0)
    return "it has file capabilities; run a plain copy of it";
  return nullptr;
}

}  // namespace trampc::runtime
