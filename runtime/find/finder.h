// Finds the functions that a request names, and the ways into each.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "runtime/find/imports.h"
#include "runtime/find/match.h"
#include "runtime/find/pattern.h"
#include "runtime/find/warnings.h"
#include "runtime/modules/module_table.h"
#include "runtime/patch/planner.h"

namespace trampc::runtime {

// Whether a request would reach a function that `module` defines.
bool DefinesMatch(const Pattern& pattern, Module& module);

class Finder {
 public:
  enum class Ways : uint8_t {
    kAny,
    kSlotsOnly,  // Calls within a file then go unseen, and no file's code is read.
  };

  Finder(const ModuleTable& modules, const SiteTable& sites, Imports& imports, Planner& planner,
         Warnings& warnings)
      : modules_(modules),
        sites_(sites),
        imports_(imports),
        planner_(planner),
        warnings_(warnings) {}

  // The functions that the modules of `where` define or import.
  std::vector<Match> Find(const Pattern& pattern, std::span<Module* const> where,
                          Ways ways = Ways::kAny);
  // For an exact name that Find does not know: a function of the system's that nothing imports.
  std::vector<Match> FindExported(const Pattern& pattern, std::span<Module* const> where);
  // Failing that too: one that the system's libraries keep to themselves, or that is left only as
  // copies.
  std::vector<Match> FindHidden(const Pattern& pattern);
  // The way into a match's `sole_copy`.
  Match EnterCopy(const Match& match);
  // Throws Failure.
  Match FindAt(uint64_t address);
  // If several exported names lead to the code that `entry` patches: the slots of each, in `where`.
  std::vector<Match> FindNamesOf(const Site& entry, std::span<Module* const> where);

 private:
  // One for each name and way in.
  class Matches {
   public:
    // Returns the one that was there, if any.
    Match& Add(Match match);

    std::vector<Match> all;

   private:
    std::map<std::tuple<uint64_t, std::string_view, bool>, size_t> places_;
  };

  Plan PlanOf(Module& module, uint64_t address);
  bool HasSeveralNames(const Module& module, uint64_t address);
  Match Judge(Module& module, const ElfFunction& function);
  bool LeadsTo(Module& module, uint64_t routine, const Match& usual);
  void AddDefined(const Pattern& pattern, Module& module, Matches& matches);
  void WarnOfUnbound(const Pattern& pattern, const Module& importer, const ElfImport& import);
  void AddImport(const Pattern& pattern, const Module& importer, const ElfImport& import,
                 const Spelling* spelling, Ways ways, Matches& matches);

  const ModuleTable& modules_;
  const SiteTable& sites_;
  Imports& imports_;
  Planner& planner_;
  Warnings& warnings_;
};

}  // namespace trampc::runtime
