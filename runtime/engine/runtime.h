// The state behind the C API: the links, and the modules that they reach.
#pragma once

#include <list>
#include <span>
#include <vector>

#include "runtime/engine/batch.h"
#include "runtime/engine/link.h"

namespace trampc::runtime {

// Reached only through WithRuntime. Its functions throw Failure.
class Runtime {
 public:
  // These two catch up with the loader. The first follows a change of its lists.
  void TakeUp(ModuleTable::Changes changes);
  void TakeUpRelocated();

  void Attach(std::span<const tramp_request> requests, tramp_link** links);
  // The two halves of a detach. Between them, with the lock released, the cells, which are sorted,
  // are drained.
  std::vector<const Cell*> SwitchOff(std::span<tramp_link* const> links);
  void Free(std::span<tramp_link* const> links);

  ModuleTable& modules() { return tables_.modules; }
  Signatures& signatures() { return tables_.signatures; }
  ImageStore& images() { return tables_.images; }
  Warnings& warnings() { return tables_.warnings; }

 private:
  std::vector<Match> FindFor(const tramp_link& link, std::span<Module* const> where);
  void AvoidReentry(tramp_link& link);
  void AddRequest(const tramp_request& request, tramp_link& link, Batch& batch);
  void TakeUpAll(std::span<Module* const> relocated);
  void HookNewModules(std::span<Module* const> added);
  void RemoveModule(const Module& module);

  Tables tables_;
  std::list<tramp_link> links_;
};

}  // namespace trampc::runtime
