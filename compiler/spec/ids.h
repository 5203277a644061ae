// A distinct type for the indices of each table, so that one cannot stand in for another.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>

namespace trampc {

inline constexpr uint32_t kNoIndex = UINT32_MAX;

// False if it names nothing.
template <typename Table>
struct Id {
  constexpr Id() = default;
  constexpr explicit Id(size_t position) : index(static_cast<uint32_t>(position)) {}

  constexpr explicit operator bool() const { return index != kNoIndex; }
  auto operator<=>(const Id&) const = default;
  void serialize(auto& archive) { archive(index); }

  uint32_t index = kNoIndex;
};

using StatementId = Id<struct Statement>;  // Spec::code
using CalleeId = Id<struct Callee>;        // Spec::callees
using ViewRowId = Id<struct ViewRow>;      // Spec::rows
using BlockUseId = Id<struct BlockUse>;    // Spec::uses
using LabelId = Id<struct InstanceLabel>;  // Below Instance::labels.

}  // namespace trampc
