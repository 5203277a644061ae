#include "cli/linker_script.h"

#include <filesystem>
#include <iomanip>
#include <sstream>

#include "compiler/source/source_file.h"

namespace trampc::cli {
namespace {

constexpr size_t kLongestScript = 1 << 16;

// Without comments and commas, and with blanks around each parenthesis.
std::string SpaceOutScript(std::string_view script) {
  std::string spaced;
  for (size_t at = 0; at < script.size(); ++at) {
    const char letter = script[at];
    if (script.substr(at).starts_with("/*")) {
      at = std::min(script.find("*/", at + 2), script.size()) + 1;
      spaced += ' ';
    } else if (letter == '(' || letter == ')') {
      spaced += {' ', letter, ' '};
    } else {
      spaced += letter == ',' ? ' ' : letter;
    }
  }
  return spaced;
}

// A linker would search further, but scripts lie beside the files that they give no path for.
std::filesystem::path FindBesideScript(const std::filesystem::path& script,
                                       const std::string& name) {
  const std::filesystem::path folder = script.parent_path();
  if (!name.starts_with("-l")) return folder / name;
  const std::string stem = folder / ("lib" + name.substr(2));
  return stem + (std::filesystem::exists(stem + ".so") ? ".so" : ".a");
}

}  // namespace

std::vector<std::string> FilesOfLinkerScript(const std::string& path) {
  std::error_code ignored;
  if (std::filesystem::file_size(path, ignored) > kLongestScript) return {};
  const std::string script = ReadFileUpTo(path, kLongestScript);
  if (script.find('\0') != script.npos) return {};
  std::vector<std::string> files;
  std::istringstream words(SpaceOutScript(script));
  int depth = 0;
  bool lists_files = false;
  for (std::string word; words >> std::quoted(word);) {
    if (word == "(" || word == ")") {
      depth += word == "(" ? 1 : -1;
    } else if (depth == 0) {
      lists_files = word == "INPUT" || word == "GROUP";
    } else if (lists_files && word != "AS_NEEDED") {
      files.push_back(FindBesideScript(path, word));
    }
  }
  return files;
}

}  // namespace trampc::cli
