#include "cli/shared_library.h"

#include <fmt/format.h>

#include <algorithm>

#include "cli/header_source.h"
#include "compiler/abi/header.h"
#include "compiler/source/source_file.h"
#include "compiler/source/text.h"
#include "runtime/launch/headers.h"

namespace trampc::cli {

std::string LinkSharedLibrary(const std::string& object, const std::string& version_script,
                              const Arguments& arguments) {
  const CompilerDirectory directory(UsualCompiler(arguments));
  runtime::WriteHeaders(directory);
  directory.Write("interposer.o", object);
  directory.Write("versions", version_script);
  const std::string flags = fmt::format("-O2 -fPIC -I {}{}", directory.Quoted(""),
                                        QuoteEachWord(CompilerFlags(arguments)));
  const auto as_word = [](const std::string& path) {
    return " " + ShellQuote(path.find_first_of("-@") == 0 ? "./" + path : path);
  };
  std::string files;
  for (const std::string& path : arguments.All("--with")) {
    files += as_word(path);
    if (!arguments.Has("--depfile") ||
        std::ranges::count(Split(".c .cc .cpp .cxx .C .S", ' '),
                           std::filesystem::path(path).extension().string()) == 0)
      continue;
    for (std::string& file : FilesIncludedBy(as_word(path) + " " + flags, directory)) {
      if (!file.starts_with(directory.path().string()))
        arguments.included_files->push_back(std::move(file));
    }
  }
  // With -z defs, a hook that is missing is an error now, not when some program starts. A library
  // among the files is kept, though nothing here may name its symbols.
  if (!directory.Compile(fmt::format("-shared -pthread -fvisibility=hidden -o {} {} "
                                     "-Wl,--push-state,--no-as-needed{} -Wl,--pop-state {} "
                                     "-Wl,-z,defs -Xlinker --version-script={}",
                                     directory.Quoted("library.so"),
                                     directory.Quoted("interposer.o"), files, flags,
                                     directory.Quoted("versions"))))
    throw InputError({"link",
                      {},
                      "the C compiler cannot make the library; give its hooks with --with, and "
                      "flags with --cflags"});
  const std::filesystem::path library = directory.path() / "library.so";
  return ReadFileUpTo(library, std::filesystem::file_size(library));
}

}  // namespace trampc::cli
