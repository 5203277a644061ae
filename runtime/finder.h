// Finds the functions that a request names, and the way into each.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "runtime/imports.h"
#include "runtime/module_table.h"
#include "runtime/site.h"

namespace trampc::runtime {

// "FUNCTION" or "FILE:FUNCTION". Either may be a glob.
struct Pattern {
  Pattern() = default;
  explicit Pattern(std::string_view text);

  bool is_glob() const { return literal_size < function.size(); }

  std::string file;
  std::string function;
  size_t literal_size = 0;  // Of the part of `function` before the first wildcard.
};

struct Match {
  Module* module = nullptr;
  std::string_view name;
  uint64_t address = 0;
  Entry entry;
  std::vector<GotSlot> slots;
  std::string refusal;  // Empty if there is a way in.
};

class Finder {
 public:
  Finder(const ModuleTable& modules, const SiteTable& sites, Imports& imports,
         std::vector<std::string>& warnings)
      : modules_(modules), sites_(sites), imports_(imports), warnings_(warnings) {}

  // The functions that the modules of `where` define or import.
  std::vector<Match> Find(const Pattern& pattern, std::span<Module* const> where);
  // For an exact name that Find does not know: a function that nothing imports, or that is left
  // only as copies.
  std::vector<Match> FindUnreached(const Pattern& pattern);
  // Throws Failure.
  Match FindAt(uint64_t address);

  // What to say when nothing matches.
  std::string ExplainAbsence(const Pattern& pattern) const;

 private:
  Entry EntryOf(Module& module, uint64_t address) const;
  Match Judge(Module& module, const ElfFunction& function) const;
  void AddImports(const Pattern& pattern, const Module& importer, std::vector<Match>& matches);

  const ModuleTable& modules_;
  const SiteTable& sites_;
  Imports& imports_;
  std::vector<std::string>& warnings_;
};

}  // namespace trampc::runtime
