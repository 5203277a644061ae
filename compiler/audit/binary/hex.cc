#include "compiler/audit/binary/hex.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/source/diagnostic.h"
#include "compiler/source/limits.h"
#include "compiler/source/text.h"

namespace trampc::audit {
namespace {

// C has quotes, commas and braces.
constexpr std::string_view kSeparators = " \t,\"{};\\";

class DumpReader {
 public:
  DumpReader(const std::string& file, std::string_view text) : file_(file), text_(text) {}

  MachineCode Read() && {
    for (std::string_view line : SplitLines(text_)) {
      if (line.starts_with("(gdb)") || line.starts_with("(lldb)")) continue;
      line = WithoutLabel(Trim(line.substr(0, std::min(line.find('#'), line.find("//")))));
      line = line.substr(0, line.find(" \t"));  // objdump's instruction follows that.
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
    if (part.find("\u00a0") != std::string_view::npos) message = "this has a no-break space";
    if (part.find('\x1b') != std::string_view::npos) message = "this has a terminal's colour code";
    throw InputError({"hex",
                      LocateOffset(file_, text_, part.data() - text_.data(), CountCodePoints(part)),
                      std::move(message)});
  }

  // A label is such as "0xffffffffc04006c0 <name+8>:", od's "000010", or a log's words up to
  // "Code:".
  std::string_view WithoutLabel(std::string_view line) {
    if (const size_t code = line.find("Code:"); code != std::string_view::npos)
      return line.substr(code + 5);
    if (line.starts_with("=>")) line = Trim(line.substr(2));
    const std::string_view first = line.substr(0, line.find_first_of(" \t:"));
    std::string_view rest = Trim(line.substr(first.size()));
    if (const size_t name_end = rest.find(">:");
        rest.starts_with('<') && name_end != std::string_view::npos)
      rest.remove_prefix(name_end + 1);
    const bool precedes_bytes =
        rest.empty() ? has_bare_labels_ : std::min(rest.find(' '), rest.size()) == 2;
    const bool is_bare =
        first.size() >= 6 && precedes_bytes && (code_.bytes.empty() || has_bare_labels_);
    if (!rest.starts_with(':') && !is_bare) return line;
    has_bare_labels_ |= is_bare;
    ReadAddress(first);
    return rest.substr(rest.starts_with(':') ? 1 : 0);
  }

  void ReadAddress(std::string_view label) {
    const bool has_prefix = label.starts_with("0x") || label.starts_with("0X");
    const std::optional<uint64_t> address =
        ParseUnsigned("0x" + std::string(label.substr(has_prefix ? 2 : 0)));
    if (!address) Fail(label, fmt::format("`{}` is not an address in hex", Clip(OneLine(label))));
    if (code_.bytes.empty()) code_.origin = *address;
    if (const uint64_t due = code_.origin + code_.bytes.size(); *address != due)
      Fail(label, fmt::format("the bytes before this line end at {:#x}", due));
  }

  void ReadBytes(std::string_view word) {
    if (word.starts_with('<'))
      Fail(word,
           "an oops shows only the bytes around this one; an audit needs the code from its start "
           "to its end");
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
  bool has_bare_labels_ = false;
};

}  // namespace

MachineCode ParseHexDump(const std::string& file, std::string_view text) {
  return DumpReader(file, WithoutByteOrderMark(text)).Read();
}

}  // namespace trampc::audit
