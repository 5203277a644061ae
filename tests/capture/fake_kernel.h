// A made-up kernel whose structures hold the inputs of given cases. The seed decides its offsets,
// its constants, and for each structure that changed between releases, which form it has.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "tests/capture/fake_image.h"

namespace trampc::testing {

// An address as a case writes it; 0 for null.
uint64_t Number(const nlohmann::ordered_json& hex);

class FakeKernel : public FakeImage {
 public:
  using Json = nlohmann::ordered_json;

  // The release and the features are those of `sample`.
  FakeKernel(const Json& sample, unsigned seed);

  // Returns the address of the `struct bpf_trampoline`, or of the struct_ops map.
  uint64_t Add(const Json& item);
  void Save(const Scratch& root);

 private:
  void DefineTypes(const Json& sample);
  void AddMachine(const Json& sample);
  void AddVdso(bool sls);
  uint64_t AddKey(const Json& function);
  uint64_t AddProgram(const Json& program);
  uint64_t AddList(const Json& programs);
  uint64_t AddTrampoline(const Json& item);
  uint64_t AddStructOps(const Json& item);
  void SetModel(uint64_t model, const Json& function);
  uint64_t Register(const std::string& registry, uint64_t object);
  uint64_t AddNode(const std::map<uint64_t, uint64_t>& entries, uint64_t first, int shift);

  const bool has_nodes_ = Toss();
  const bool two_tables_ = Toss();
  const bool records_size_ = Toss();
  const bool sleepable_in_aux_ = Toss();
  const bool has_descriptor_ = Toss();
  const std::string link_count_ = Toss() ? "" : Toss() ? "links_cnt" : "funcs_cnt";
  const std::string table_node_ = two_tables_ ? "hlist_key" : "hlist";
  uint64_t vmlinux_ = 0;
  uint64_t vmlinux_id_ = 0;
  uint64_t bucket_ = 0;
  uint64_t first_in_bucket_ = 0;
  uint64_t last_id_ = 0;
  std::map<std::string, std::map<uint64_t, uint64_t>> registries_;
  std::string module_types_;
};

}  // namespace trampc::testing
