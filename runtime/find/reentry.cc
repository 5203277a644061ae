#include "runtime/find/reentry.h"

#include <algorithm>

#include "compiler/source/text.h"
#include "runtime/survey/ways_out.h"

namespace trampc::runtime {
namespace {

constexpr struct {
  std::string_view inner;
  std::string_view outer;
} kHazards[] = {{"mmap mmap64 munmap mremap mprotect madvise brk sbrk",
                 "malloc calloc realloc free strdup asprintf fopen backtrace_symbols _Znwm _Znam "
                 "_ZdlPv _ZdlPvm"},
                {"write", "printf __printf_chk vprintf puts putchar fflush"},
                {"fopen fopen64 fclose open open64 close read fstat stat malloc free",
                 "localtime localtime_r ctime ctime_r mktime tzset syslog"}};

bool IsAmong(std::string_view names, std::string_view name) {
  return std::ranges::count(Split(names, ' '), name) != 0;
}

// Those that the routine calls, and the routines of its file that it calls.
std::vector<uint64_t> SlotsCalledFrom(const Survey& survey, uint64_t address) {
  constexpr size_t kMostRoutines = 64;
  std::vector<uint64_t> slots;
  std::vector<const Routine*> reached = {survey.RoutineAround(address)};
  for (size_t i = 0; i < std::min(reached.size(), kMostRoutines); ++i) {
    if (reached[i] == nullptr) continue;
    for (const WayOut& way : WaysOutOf(survey, *reached[i])) {
      const Routine* next = way.is_slot ? nullptr : survey.RoutineAround(way.address);
      if (way.is_slot) slots.push_back(way.address);
      if (std::ranges::count(reached, next) == 0) reached.push_back(next);
    }
  }
  return slots;
}

}  // namespace

std::string_view FindReentry(std::string_view function, Module& home, uint64_t hook) {
  for (const auto& [inner, outer] : kHazards) {
    if (home.file == nullptr || !IsAmong(inner, function)) continue;
    const std::vector<uint64_t> slots = SlotsCalledFrom(SurveyOf(home), hook - home.base);
    for (const ElfImport& import : home.file->Imports()) {
      if (std::ranges::count(slots, import.slot) != 0 && IsAmong(outer, import.name))
        return import.name;
    }
  }
  return {};
}

}  // namespace trampc::runtime
