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

using StatementId = Id<struct StatementTable>;  // Spec::code
using CalleeId = Id<struct CalleeTable>;        // Spec::callees
using ViewRowId = Id<struct ViewRowTable>;      // Spec::rows
using BlockUseId = Id<struct BlockUseTable>;    // Spec::uses
using LabelId = Id<struct LabelTable>;          // Below Instance::labels.

}  // namespace trampc
