// Turns the types of debug information into spellings, layouts and System V classes.
#pragma once

#include <string>
#include <unordered_map>

#include "compiler/abi/debug_info.h"
#include "compiler/abi/type_file.h"

namespace trampc::c_abi {

// Methods throw Refusal.
class DebugTypes {
 public:
  explicit DebugTypes(DebugInfo& info) : info_(info) {}

  Signature SignatureOf(const DebugFunction& function);
  // Nothing unless `id` leads to a complete struct or union.
  std::optional<RecordLayout> LayoutOf(TypeId id);
  const DebugType& Node(TypeId id);
  // Null unless the type is passed as its layout says.
  const CType* PlainType(TypeId id);

 private:
  struct Converted {
    const CType* type = nullptr;
    bool by_reference = false;
    bool has_holes = false;             // Holes that alignment does not explain.
    bool has_misplaced_record = false;  // Either it or the record around it is packed.
    std::string reference_doubt;
    std::string doubt;
  };

  AbiValue Value(TypeId id, const DebugFunction& function, bool is_result);
  const Converted& Convert(TypeId id, int depth);
  Converted ConvertScalar(const DebugType& node);
  Converted ConvertSequence(const DebugType& node, int depth);
  Converted ConvertRecord(const DebugType& node, int depth);
  void FillHole(CType& record, uint64_t from_bit, uint64_t to_bit, Converted& converted);
  Spelling Spell(TypeId id, int depth);
  const DebugType& Underlying(TypeId id);
  void Flatten(const DebugType& record, uint64_t bit_offset, int depth, size_t& visited,
               std::vector<RecordMember>& members);

  DebugInfo& info_;
  TypePool pool_;
  std::unordered_map<TypeId, DebugType> nodes_;
  std::unordered_map<TypeId, Converted> converted_;
};

}  // namespace trampc::c_abi
