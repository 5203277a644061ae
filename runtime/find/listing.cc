#include "runtime/find/listing.h"

#include "runtime/find/exits.h"
#include "runtime/find/named.h"
#include "runtime/find/signatures.h"
#include "runtime/patch/planner.h"

namespace trampc::runtime {
namespace {

// What else a process will have mapped is not known. A program that is not position-independent has
// little below it.
uint64_t GuessLanding(Range window, const Module& module, uint64_t /*function*/) {
  constexpr uint64_t kLowest = 1 << 16;
  const bool is_in_file = window.start >= AlignDown(module.range.start, kPageSize) &&
                          window.end <= AlignUp(module.range.end, kPageSize);
  const bool is_too_low =
      !module.file->IsPositionIndependent() && window.end <= module.base + kLowest;
  return is_in_file || is_too_low ? 0 : window.start;
}

}  // namespace

std::vector<ListedFunction> ListFunctions(const std::string& path, const std::string& pattern,
                                          bool has_threads) {
  Module module(path);
  Planner planner(GuessLanding);
  Warnings ignored;
  Signatures signatures(ignored);
  Pattern wanted(pattern);
  if (!wanted.Covers(module)) return {};
  wanted.file = module.name;
  const bool may_have_nops = module.is_main || HasPatchableEntries(module);

  const bool is_static = !module.file->HasInterpreter() && module.file->Exports().empty() &&
                         module.file->DynamicStrings(DT_NEEDED).empty();

  std::vector<ListedFunction> listed;
  for (const ElfFunction& function : FunctionsNamed(wanted, module)) {
    if (!listed.empty() && listed.back().name == function.name &&
        listed.back().address == function.address)
      continue;  // In another version.
    Match match{.module = &module,
                .name = function.name,
                .address = module.base + function.address,
                .is_copy = IsCopy(function.name)};
    ListedFunction& it = listed.emplace_back(
        ListedFunction{.name = std::string(function.name), .address = function.address});
    if (function.is_indirect) {
      // Its address is that of its resolver, which only a process can ask.
      match.address = module.base;
      it.method = "ifunc";
    } else {
      if (may_have_nops) match.entry = FindEntry(module, match.address);
      if (!match.has_entry()) {
        Plan plan = planner.PlanFor(module, match.address, !has_threads);
        match.entry = std::move(plan.entry);
        it.reason = std::move(plan.refusal);
      }
      if (match.has_entry() || (function.is_exported && !module.is_main))
        it.method = MethodOf(match.entry);
      const char* const why_no_exit = WhyNoExit(module, function.name, match.address);
      if (why_no_exit != nullptr && !it.method.empty()) it.why_no_exit = why_no_exit;
    }
    if (is_static) it = {it.name, it.address, "", "its program is linked statically"};
    it.signature = signatures.Describe(match);
  }
  return listed;
}

}  // namespace trampc::runtime
