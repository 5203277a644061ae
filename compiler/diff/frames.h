// Compares two frames: which slots were added, removed, resized or reordered, and what moved as a
// result.
#pragma once

#include <string>
#include <vector>

#include "compiler/diff/difference.h"
#include "compiler/diff/promises.h"

namespace trampc::diff {

// The slot in which the byte at that offset of the frame lies, or kNoIndex.
uint32_t SlotAt(const Frame& frame, std::optional<int64_t> address);

// "rbp-40 (ctx-16)"
std::string DescribeOffset(const Spec& spec, const Frame& frame, uint32_t slot);

class FrameComparison {
 public:
  FrameComparison(const Spec& before, const Spec& after);

  // Pairs the slots of two frames, which must outlive the calls that follow.
  void Start(const Frame& before, const Frame& after);
  // For each old slot that takes room, the new one, or kNoIndex.
  const std::vector<uint32_t>& successors() const { return successors_; }
  // Whether both have slots of the same sizes at the same offsets, whatever their names.
  bool HaveSameShape() const;

  // Adds the causes, and leaves out the slots that merely follow them.
  void FindCauses(Differences& differences);
  // The cause that lies between an old promise's word and where its view points, or "".
  std::string CauseOfLoss(const Promise& promise) const;
  // The addition of the slot that has this address in the new frame, or "".
  std::string CauseAt(std::optional<int64_t> address) const;
  std::string FirstCause() const { return causes_.empty() ? "" : causes_[0].key; }
  // A line for each group of slots that move together, then one for those that stay.
  std::vector<std::string> DescribeMoves(std::string_view except) const;

 private:
  struct Cause {
    std::string key;
    int64_t offset;  // In the old frame.
  };

  void AddCause(Difference difference, int64_t offset, Differences& differences);
  void CompareSlot(uint32_t slot, Differences& differences);
  void CompareParts(uint32_t slot, Differences& differences) const;
  bool ChangedPlaces(uint32_t slot) const;
  int64_t DistanceMoved(uint32_t slot) const;
  std::string DescribeMove(uint32_t slot) const;

  const Spec& old_spec_;
  const Spec& new_spec_;
  std::vector<uint32_t> namesakes_;  // For each old slot.
  std::vector<bool> keeps_order_;    // For each old slot.
  std::vector<bool> is_new_name_;    // For each new slot.
  const Frame* old_ = nullptr;
  const Frame* new_ = nullptr;
  std::vector<uint32_t> successors_;
  std::vector<Cause> causes_;
};

}  // namespace trampc::diff
