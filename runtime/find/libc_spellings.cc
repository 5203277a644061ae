#include "runtime/find/libc_spellings.h"

#include <algorithm>

#include "compiler/source/text.h"

namespace trampc::runtime {
namespace {

// Every other checking function takes one more argument, last.
constexpr struct {
  uint8_t first_extra;
  uint8_t extras;
  std::string_view names;
} kChecked[] = {
    {0, 1, "printf vprintf wprintf vwprintf"},
    {1, 1,
     "fprintf vfprintf fwprintf vfwprintf dprintf vdprintf asprintf vasprintf obstack_printf "
     "obstack_vprintf syslog vsyslog fgets fgets_unlocked fgetws fgetws_unlocked fread "
     "fread_unlocked"},
    {1, 2, "sprintf vsprintf"},
    {2, 2, "snprintf vsnprintf swprintf vswprintf"},
    {3, 1, "recv recvfrom"},
};

constexpr std::pair<std::string_view, std::string_view> kRenamed[] = {
    {"_setjmp", "setjmp"},     {"__sigsetjmp", "sigsetjmp"}, {"__strdup", "strdup"},
    {"__strndup", "strndup"},  {"_IO_getc", "getc"},         {"_IO_putc", "putc"},
    {"preadv64v2", "preadv2"}, {"pwritev64v2", "pwritev2"}};

// Before glibc 2.33, these took the version of their struct first.
constexpr std::pair<std::string_view, std::string_view> kVersioned[] = {
    {"__xstat", "stat"}, {"__fxstat", "fstat"}, {"__lxstat", "lstat"}, {"__fxstatat", "fstatat"}};

// The 64 of strtof64 is the width of its result.
bool IsForLargeFiles(std::string_view name) {
  return name.find("64") != name.npos && name.find("tof64") == name.npos &&
         name.find("fromf64") == name.npos;
}

}  // namespace

std::vector<Spelling> ReadLibcSpellings(std::string_view symbol) {
  if (!symbol.starts_with('_') && !IsForLargeFiles(symbol)) return {};
  if (symbol == "__getdelim") return {{"getline", 2, 1}, {"getdelim"}};
  if (symbol == "__longjmp_chk") return {{"longjmp"}, {"_longjmp"}, {"siglongjmp"}};
  for (const auto& [other, usual] : kRenamed) {
    if (symbol == other) return {Spelling{std::string(usual)}};
  }
  Spelling spelling{std::string(symbol)};
  std::string& name = spelling.usual_name;
  if (IsForLargeFiles(name)) name.erase(name.find("64"), 2);
  for (const auto& [other, usual] : kVersioned) {
    if (name == other) return {Spelling{std::string(usual), 0, 1}};
  }
  for (const std::string_view prefix :
       {"__isoc99_", "__isoc23_", "__xpg_", "__sysv_", "__posix_"}) {
    if (name.starts_with(prefix)) name.erase(0, prefix.size());
  }
  if (name.starts_with("__") && name.ends_with("_2")) name = name.substr(2, name.size() - 4);
  if (name.starts_with("__") && name.ends_with("_chk")) {
    name = name.substr(2, name.size() - 6);
    spelling.extras = 1;
    for (const auto& [first_extra, extras, names] : kChecked) {
      if (std::ranges::count(Split(names, ' '), name) != 0)
        return {Spelling{name, first_extra, extras}};
    }
  }
  return name != symbol ? std::vector{spelling} : std::vector<Spelling>();
}

}  // namespace trampc::runtime
