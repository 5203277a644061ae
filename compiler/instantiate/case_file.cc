#include "compiler/instantiate/case_file.h"

#include <fmt/core.h>

#include <cerrno>
#include <cstring>
#include <iostream>
#include <nlohmann/json.hpp>

#include "compiler/source/limits.h"
#include "compiler/source/text.h"

namespace trampc {

CaseFile::CaseFile(const std::string& path)
    : stream_(path == "-" ? std::cin : file_),
      line_(limits::kCaseBytes + 1, '\0'),
      origin_{path == "-" ? "<stdin>" : path} {
  if (path != "-") file_.open(path, std::ios::binary);
  if (!stream_) FailToRead();
}

void CaseFile::FailToRead() const {
  throw UsageError(fmt::format("cannot read {}: {}", origin_.file, std::strerror(errno)));
}

bool CaseFile::Next(Json& object) {
  do {
    ++origin_.line;
    stream_.getline(line_.data(), std::ssize(line_));
    if (stream_.bad()) FailToRead();
    if (stream_.fail() && stream_.eof()) return false;
    if (stream_.fail()) {
      throw InputError({"limit",
                        {origin_.file, origin_.line, 1},
                        fmt::format("a case may take at most {} bytes", limits::kCaseBytes)});
    }
    origin_.text = WithoutByteOrderMark(
        std::string_view(line_).substr(0, stream_.gcount() - (stream_.eof() ? 0 : 1)));
  } while (Trim(origin_.text).empty());
  if (origin_.text.find('\0') != std::string_view::npos) {
    throw InputError({"encoding",
                      {origin_.file, origin_.line, 1},
                      "this is not UTF-8 text; save the file as UTF-8"});
  }
  object = ParseJson(origin_.text, origin_);
  return true;
}

}  // namespace trampc
