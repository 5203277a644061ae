#include "runtime/find/exits.h"

#include "compiler/abi/odd_callees.h"
#include "runtime/survey/habits.h"

namespace trampc::runtime {

const char* WhyNoExitByName(std::string_view name) {
  return ReturnsTwice(name)      ? "it returns twice"
         : ActsOnItsCaller(name) ? "it acts on who called it"
                                 : nullptr;
}

const char* WhyNoExit(Module& module, std::string_view name, uint64_t address, bool is_raw) {
  if (const char* const reason = WhyNoExitByName(name)) return reason;
  if (module.file == nullptr) return nullptr;
  const Survey& survey = SurveyOf(module);
  const Routine* routine = survey.RoutineAround(address - module.base);
  if (routine == nullptr) return nullptr;
  return ReadsReturnAddress(survey, *routine)    ? "it reads its return address"
         : routine->returns_flags                ? "it returns a result in the flags"
         : is_raw && SharesRbx(survey, *routine) ? "it takes or returns a value in rbx"
                                                 : nullptr;
}

bool HasStackScanner(const Module& module) {
  // Boehm's, Ruby's, Mono's, D's and JavaScriptCore's.
  constexpr std::string_view kExports[] = {"GC_malloc", "rb_gc_mark_locations", "mono_gc_collect",
                                           "thread_scanAll", "JSGarbageCollect"};
  return module.file != nullptr && std::ranges::any_of(kExports, [&](std::string_view name) {
           return module.file->DefaultExport(name) != nullptr;
         });
}

}  // namespace trampc::runtime
