// Finds the functions that a request names, and the way into each.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "runtime/find/imports.h"
#include "runtime/find/pattern.h"
#include "runtime/find/warnings.h"
#include "runtime/modules/module_table.h"
#include "runtime/patch/site.h"

namespace trampc::runtime {

struct Match {
  Module* module = nullptr;
  std::string_view name;
  uint64_t address = 0;
  Entry entry;
  std::vector<GotSlot> slots;
  std::string refusal;  // Empty if there is a way in.
  // The copy that takes all of the function's calls, with arguments of its own. Null if there is
  // none.
  const ElfFunction* sole_copy = nullptr;
  bool is_literal = true;              // The pattern fits the symbol as it stands.
  const Spelling* spelling = nullptr;  // If the pattern fits only its usual name.
};

// Whether a request would reach a patchable function of `module`.
bool DefinesMatch(const Pattern& pattern, Module& module);

class Finder {
 public:
  Finder(const ModuleTable& modules, const SiteTable& sites, Imports& imports, Warnings& warnings)
      : modules_(modules), sites_(sites), imports_(imports), warnings_(warnings) {}

  // The functions that the modules of `where` define or import.
  std::vector<Match> Find(const Pattern& pattern, std::span<Module* const> where);
  // A library that comes late is mostly called through dlsym, which no offset table serves.
  void WarnOfPlugIns(const Pattern& pattern, std::span<Module* const> added);
  // For an exact name that Find does not know: a function that nothing imports, or that is left
  // only as copies.
  std::vector<Match> FindUnreached(const Pattern& pattern);
  // The way into a match's `sole_copy`.
  Match EnterCopy(const Match& match) const;
  // Throws Failure.
  Match FindAt(uint64_t address);

  // What to say when nothing matches.
  std::string ExplainAbsence(const Pattern& pattern) const;

 private:
  Entry EntryOf(Module& module, uint64_t address) const;
  Match Judge(Module& module, const ElfFunction& function) const;
  void AddDefined(const Pattern& pattern, Module& module, std::vector<Match>& matches);
  void AddImport(const Pattern& pattern, const Module& importer, const ElfImport& import,
                 const Spelling* spelling, std::vector<Match>& matches);
  void AddImports(const Pattern& pattern, const Module& importer, std::vector<Match>& matches);

  const ModuleTable& modules_;
  const SiteTable& sites_;
  Imports& imports_;
  Warnings& warnings_;
};

}  // namespace trampc::runtime
