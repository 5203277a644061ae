#include "backend_x86/view_header.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/access/accessors.h"

namespace trampc {
namespace {

constexpr std::string_view kKeywords =
    " alignas alignof asm auto bool break case char const constexpr continue default do double"
    " else enum extern false float for goto if inline int long nullptr register restrict return"
    " short signed sizeof static static_assert struct switch thread_local true typedef typeof"
    " union unsigned void volatile while"
    // C++'s own.
    " and and_eq bitand bitor catch char8_t char16_t char32_t class compl concept const_cast"
    " consteval constinit co_await co_return co_yield decltype delete dynamic_cast explicit export"
    " friend mutable namespace new noexcept not not_eq operator or or_eq private protected public"
    " reinterpret_cast requires static_cast template this throw try typeid typename using virtual"
    " wchar_t xor xor_eq"
    // Macros of gcc and clang.
    " linux unix ";

constexpr const char* kOpening =
    R"(/* Made by `trampc emit`. Change its inputs, not this file. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define TRAMP_VIEW_ASSERT(condition) static_assert(condition, #condition)
extern "C" {
#else
#define TRAMP_VIEW_ASSERT(condition) _Static_assert(condition, #condition)
#endif
)";

constexpr const char* kClosing = R"(
#ifdef __cplusplus
}
#endif
#undef TRAMP_VIEW_ASSERT
)";

void RequireCName(const Spec& spec, const std::string& name, Span span) {
  if (kKeywords.find(fmt::format(" {} ", name)) == std::string_view::npos) return;
  throw InputError({"symbol", spec.Locate(span),
                    fmt::format("`{}` is a keyword of C, so a header cannot declare it", name)});
}

// With the blank, if any, that comes before a name.
std::string ScalarType(const Spec& spec, uint32_t pointee, int64_t size) {
  return pointee != kNoIndex ? fmt::format("const struct {} *", spec.structs[pointee].name)
                             : fmt::format("uint{}_t ", 8 * size);
}

std::string DeclareMember(const Spec& spec, const Struct& owner, const StructMember& member) {
  RequireCName(spec, member.name, member.span);
  const std::string type = member.is_struct()
                               ? fmt::format("struct {} ", spec.structs[member.type.detail].name)
                               : ScalarType(spec, member.pointee, member.element_size);
  if (member.counted_by != kNoIndex) {
    return fmt::format("  {}{}[]; /* {} of them */\n", type, member.name,
                       owner.members[member.counted_by].name);
  }
  if (!member.type.is_array) return fmt::format("  {}{};\n", type, member.name);
  return fmt::format("  {}{}[{}];\n", type, member.name,
                     member.size / std::max(1U, member.element_size));
}

std::string DefineStruct(const Spec& spec, const Struct& layout) {
  std::string members;
  std::string assertions;
  uint32_t end = 0;
  for (const StructMember& member : layout.members) {
    if (member.element_size == 0) continue;  // C has no empty struct.
    if (member.offset > end)
      members += fmt::format("  uint8_t tramp_padding_{}[{}];\n", end, member.offset - end);
    members += DeclareMember(spec, layout, member);
    assertions += fmt::format("TRAMP_VIEW_ASSERT(offsetof(struct {}, {}) == {});\n", layout.name,
                              member.name, member.offset);
    end = member.offset + member.size;
  }
  return fmt::format("\nstruct {0} {{\n{1}}};\nTRAMP_VIEW_ASSERT(sizeof(struct {0}) == {2});\n{3}",
                     layout.name, members, layout.size, assertions);
}

std::string DeclareAccessor(const Spec& spec, const Accessor& accessor) {
  const AcceptedAccess& accepted = accessor.accepted;
  const std::string type = ScalarType(
      spec, accepted.yields_pointer() ? accepted.cell->pointee : kNoIndex, accepted.access.size);
  return accepted.access.is_write
             ? fmt::format("void {}(void *context, {}value);\n", accessor.name, type)
             : fmt::format("{}{}(const void *context);\n", type, accessor.name);
}

}  // namespace

std::string FormatViewHeader(const FlatView& view) {
  const Spec& spec = view.spec();
  const std::vector<uint32_t> shown = view.ShownStructs();
  std::string text = fmt::format("{}\n", kOpening);
  for (const uint32_t index : shown) {
    RequireCName(spec, spec.structs[index].name, spec.structs[index].span);
    text += fmt::format("struct {};\n", spec.structs[index].name);
  }
  for (const uint32_t index : shown) {
    const Struct& layout = spec.structs[index];
    if (!layout.is_opaque && layout.size > 0) text += DefineStruct(spec, layout);
  }
  text += fmt::format(
      "\n/* No struct {} exists in memory: `context` is a struct {}.\n"
      "   _uN_atB takes N bits at byte B of the field. */\n",
      view.view().name, spec.structs[view.view().context].name);
  for (const Accessor& accessor : ListAccessors(view)) text += DeclareAccessor(spec, accessor);
  return text + kClosing;
}

}  // namespace trampc
