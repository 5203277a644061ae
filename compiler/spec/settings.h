// The keys of `encoding` and `caller`.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include "compiler/source/limits.h"
#include "compiler/spec/expression.h"

namespace trampc {

// clang-format off
enum class Setting : uint8_t {
  kOrigin, kZeroWithXor, kSignExtend, kMaxSize, kMaxDistance,
  kPatchSite, kHasBody, kPasses, kShares, kStackAlignment, kRedZone,
  kConvention, kBody, kHasReturnAddress, kPushes, kAfterBody, kCount
};
// clang-format on

struct SettingKey {
  Setting setting;
  std::string_view section;
  std::string_view name;
  Type type;
  int64_t fallback = 0;
  bool is_limit = false;  // It may name the error for code that passes it.

  bool is_of_caller() const { return section == "caller"; }
};

inline constexpr auto kSettingKeys = std::to_array<SettingKey>({
    {Setting::kOrigin, "encoding", "origin", {Kind::kWord}},
    {Setting::kZeroWithXor, "encoding", "zero_with_xor", {Kind::kBool}, 0},
    {Setting::kSignExtend, "encoding", "sign_extend", {Kind::kBool}, 1},
    {Setting::kMaxSize, "encoding", "max_size", {Kind::kInt}, limits::kCodeBytes, true},
    {Setting::kMaxDistance, "encoding", "max_distance", {Kind::kInt}, INT32_MAX, true},
    {Setting::kPatchSite, "caller", "patch_site", {Kind::kBool}, 0},
    {Setting::kHasBody, "caller", "has_body", {Kind::kBool}, 1},
    {Setting::kPasses, "caller", "passes", {Kind::kList, Kind::kRegister}},
    {Setting::kShares, "caller", "shares", {Kind::kList, Kind::kMemory}},
    {Setting::kStackAlignment, "caller", "stack_alignment", {Kind::kInt}, 16},
    {Setting::kRedZone, "caller", "red_zone", {Kind::kInt}, 0},
    {Setting::kConvention, "caller", "convention", {Kind::kConvention}, 0},
    {Setting::kBody, "caller", "body", {Kind::kConvention}, 0},
    {Setting::kHasReturnAddress, "caller", "has_return_address", {Kind::kBool}, 1},
    {Setting::kPushes, "caller", "pushes", {Kind::kInt}, 0},
    {Setting::kAfterBody, "caller", "after_body", {Kind::kBool}, 0},
});
static_assert(kSettingKeys.size() == static_cast<size_t>(Setting::kCount));

constexpr const SettingKey& KeyOf(Setting setting) {
  return *std::ranges::find(kSettingKeys, setting, &SettingKey::setting);
}

}  // namespace trampc
