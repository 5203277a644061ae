#include "compiler/audit/binary/hex.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/source/diagnostic.h"
#include "compiler/source/limits.h"
#include "compiler/source/text.h"

namespace trampc::audit {
namespace {

// An oops marks one byte as <c3>, and C has quotes, commas and braces.
constexpr std::string_view kSeparators = " \t,<>\"{};\\";

class DumpReader {
 public:
  DumpReader(const std::string& file, std::string_view text) : file_(file), text_(text) {}

  MachineCode Read() && {
    for (std::string_view line : SplitLines(text_)) {
      line = line.substr(0, std::min(line.find('#'), line.find("//")));
      if (const size_t colon = line.rfind(':'); colon != std::string_view::npos) {
        ReadLabel(Trim(line.substr(0, colon)));
        line.remove_prefix(colon + 1);
      }
      for (size_t at = 0; (at = line.find_first_not_of(kSeparators, at)) < line.size();) {
        const std::string_view word = line.substr(at, line.find_first_of(kSeparators, at) - at);
        ReadBytes(word);
        at += word.size();
      }
    }
    if (code_.bytes.empty()) throw InputError({"hex", {OneLine(file_)}, "there are no bytes"});
    return std::move(code_);
  }

 private:
  [[noreturn]] void Fail(std::string_view part, std::string message) const {
    throw InputError({"hex",
                      LocateOffset(file_, text_, part.data() - text_.data(), CountCodePoints(part)),
                      std::move(message)});
  }

  // Such as "0xffffffffc04006c0 <name+8>". Any other, such as "Code", says nothing.
  void ReadLabel(std::string_view label) {
    if (label.starts_with("=>")) label = Trim(label.substr(2));
    label = label.substr(0, label.find_first_of(" \t<"));
    const std::optional<uint64_t> address =
        ParseUnsigned(label.starts_with("0x") ? std::string(label) : "0x" + std::string(label));
    if (!address) return;
    if (code_.bytes.empty()) code_.origin = *address;
    if (const uint64_t due = code_.origin + code_.bytes.size(); *address != due)
      Fail(label, fmt::format("the bytes before this line end at {:#x}", due));
  }

  void ReadBytes(std::string_view word) {
    const size_t prefix = word.starts_with("0x") || word.starts_with("0X") ? 2
                          : word.starts_with('x')                          ? 1
                                                                           : 0;
    std::string digits(word.substr(prefix));
    if (prefix != 0 && digits.size() == 1) digits.insert(0, "0");
    const std::optional<std::string> bytes = ParseHexBytes(digits);
    if (!bytes || bytes->empty())
      Fail(word, fmt::format("`{}` is not bytes in hex", Clip(OneLine(word))));
    if (prefix != 0 && bytes->size() > 1)
      Fail(word, "this is a number of several bytes, whose order is in doubt; dump single bytes");
    code_.bytes.insert(code_.bytes.end(), bytes->begin(), bytes->end());
    if (code_.bytes.size() > limits::kCodeBytes)
      Fail(word, fmt::format("the code passes the limit of {} bytes", limits::kCodeBytes));
  }

  const std::string& file_;
  std::string_view text_;
  MachineCode code_;
};

}  // namespace

MachineCode ParseHexDump(const std::string& file, std::string_view text) {
  return DumpReader(file, WithoutByteOrderMark(text)).Read();
}

}  // namespace trampc::audit
