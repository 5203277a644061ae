#include "runtime/find/exits.h"

#include "compiler/abi/odd_callees.h"
#include "runtime/survey/ways_out.h"

namespace trampc::runtime {

const char* WhyNoExitByName(std::string_view name) {
  return ReturnsTwice(name)      ? "it returns twice"
         : ActsOnItsCaller(name) ? "it acts on who called it"
                                 : nullptr;
}

const char* WhyNoExit(Module& module, std::string_view name, uint64_t address) {
  if (const char* const reason = WhyNoExitByName(name)) return reason;
  if (module.file == nullptr) return nullptr;
  const Survey& survey = SurveyOf(module);
  const Routine* routine = survey.RoutineAround(address - module.base);
  return routine != nullptr && ReadsReturnAddress(survey, *routine) ? "it reads its return address"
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
