// A spec with its imports merged, its blocks expanded and its names turned into indices.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/isa/conventions.h"
#include "compiler/machine/checks.h"
#include "compiler/source/source_file.h"
#include "compiler/spec/expression.h"
#include "compiler/spec/release.h"
#include "compiler/spec/settings.h"
#include "compiler/spec/statement.h"

namespace trampc {

inline constexpr int kLanguageVersion = 1;

// The values that an input or a field may take.
struct Domain {
  Type type;
  int64_t low = 0;  // Bounds of an integer, also as a list's element.
  int64_t high = 0;
  uint32_t max_length = 0;
  std::vector<uint32_t> members;  // An enum's words, as indices of Spec::names.
  bool is_address = false;        // May stay unknown, as a relocation.
  CalleeId callee;                // For code(...).

  Kind scalar_kind() const { return type.kind == Kind::kList ? type.element : type.kind; }
  void serialize(auto& archive) {
    archive(type, low, high, max_length, members, is_address, callee);
  }
};

// An input, named by its dotted path, or a field of a record.
struct Field {
  std::string name;
  Span span;
  Domain domain;
  ExprId fallback = kNoExpr;  // A record's defaults read the record as variable 0.
  std::string spelling;       // In --hooks for a field; in its set's list for an input.
  bool in_set = false;
  bool is_offset = false;  // Of a struct's member. No term reads it, and a case may leave it out.

  void serialize(auto& archive) {
    archive(name, span, domain, fallback, spelling, in_set, is_offset);
  }
};

struct Record {
  std::string name;
  std::vector<Field> fields;

  void serialize(auto& archive) { archive(name, fields); }
};

// The first two records are built in. A spec may add fields to Argument.
inline constexpr uint32_t kArgumentRecord = 0;
inline constexpr uint32_t kWordRecord = 1;
namespace argument_field {
enum : uint8_t { kSize, kStruct, kUnion, kSigned, kAlign, kClasses, kName, kType };
}
namespace word_field {
enum : uint8_t {
  kIndex,
  kArgument,
  kPart,
  kInRegister,
  kRegister,
  kLane,
  kStack,
  kByReference,
  kCount
};
}
// Spec::names begins with these, in the order of AbiClass.
inline constexpr auto kAbiClassNames = std::to_array<std::string_view>(
    {"no_class", "integer", "sse", "sseup", "x87", "x87up", "complex_x87", "memory"});

// The inputs that `input NAME: signature` declares.
struct SignatureInputs {
  std::string group;  // Empty if the spec has no signature.
  uint32_t name = kNoIndex;
  uint32_t args = kNoIndex;
  uint32_t result = kNoIndex;
  uint32_t variadic = kNoIndex;

  void serialize(auto& archive) { archive(group, name, args, result, variadic); }
};

// A `require`, or an `assume` if it has no error.
struct Requirement {
  std::string name;
  Span span;
  ExprId condition = kNoExpr;
  std::string error;
  std::string message;
  std::vector<ExprId> values;  // For the message's {}.

  void serialize(auto& archive) { archive(name, span, condition, error, message, values); }
};

struct Waiver {
  std::string name;
  Span span;
  std::vector<Check> checks;
  ExprId condition = kNoExpr;
  std::string reason;

  void serialize(auto& archive) { archive(name, span, checks, condition, reason); }
};

struct BitField {
  std::string name;
  Span span;
  uint32_t bits = 0;  // Indexes Spec::bits.
  uint8_t shift = 0;
  uint8_t width = 0;

  uint64_t mask() const { return (~uint64_t{0} >> (64 - width)) << shift; }
  void serialize(auto& archive) { archive(name, span, bits, shift, width); }
};

struct StructMember {
  std::string name;
  uint32_t offset = 0;
  uint32_t size = 0;  // 0 for a counted array.
  Type type;
  Span span;
  uint32_t element_size = 8;
  uint32_t pointee = kNoIndex;       // For a pointer: indexes Spec::structs.
  uint32_t counted_by = kNoIndex;    // For an array with no bound: the member that is its length.
  uint32_t offset_input = kNoIndex;  // If the case gives the offset: indexes Spec::inputs.

  bool is_pointer() const { return pointee != kNoIndex; }
  bool is_struct() const { return type.detail != kNoIndex; }
  void serialize(auto& archive) {
    archive(name, offset, size, type, span, element_size, pointee, counted_by, offset_input);
  }
};

struct Struct {
  std::string name;
  uint32_t size = 0;
  std::vector<StructMember> members;
  Span span;
  uint32_t alignment = 1;
  uint32_t depth = 1;       // Of the structs inside one another.
  bool is_opaque = false;   // The case gives offsets in it, so its size is not known.
  bool is_counted = false;  // It ends in a counted array, which `size` leaves out.

  void serialize(auto& archive) {
    archive(name, size, members, span, alignment, depth, is_opaque, is_counted);
  }
};

struct Slot {
  // Above the `rbp` or `entry` line, between that and the `rsp` line, or below both.
  enum class Area : uint8_t { kCaller, kFrame, kPushed };

  std::string name;
  Span span;
  Area area = Area::kFrame;
  Type type;
  uint32_t bits = kNoIndex;  // Indexes Spec::bits.
  uint32_t element_size = 8;
  uint32_t alignment = 8;
  ExprId count = kNoExpr;
  ExprId condition = kNoExpr;
  ExprId offset = kNoExpr;  // `at`
  ExprId pad_to = kNoExpr;  // A pad makes the frame's size `pad_plus` more than a multiple of this.
  ExprId pad_plus = kNoExpr;
  // A dynamic slot has its size only at run time, so it begins a new *section* of the frame. It is
  // the *anchor* of itself and of the slots down to the next such. The first section has none.
  bool is_dynamic = false;
  uint32_t anchor = kNoIndex;

  bool is_pad() const { return pad_to != kNoExpr; }
  void serialize(auto& archive) {
    archive(name, span, area, type, bits, element_size, alignment, count, condition, offset, pad_to,
            pad_plus, is_dynamic, anchor);
  }
};

// A line such as `--- rbx ---`, below the `entry` line.
struct BaseLine {
  Register reg = kNoRegister;
  uint32_t slots_above = 0;
  Span span;

  void serialize(auto& archive) { archive(reg, slots_above, span); }
};

// A view is at a slot, or else at a struct: then hooks see a flat struct that does not exist.
struct View {
  std::string name;
  Span span;
  uint32_t base = kNoIndex;     // The slot that it points at.
  uint32_t context = kNoIndex;  // The struct that it points at.
  uint32_t layout = kNoIndex;   // The struct that hooks see, with a member for each row.
  std::string error;            // For an access that no row allows.
  bool is_claimed = false;      // Some extern's claim holds the code to its rows.

  bool is_at_struct() const { return context != kNoIndex; }
  void serialize(auto& archive) { archive(name, span, base, context, layout, error, is_claimed); }
};

// One member on the way from a view's context to the source of a row.
struct SourceStep {
  uint32_t owner = 0;  // Indexes Spec::structs.
  uint32_t member = 0;
  bool is_followed = false;  // It is a pointer, and the way goes on where it points.

  void serialize(auto& archive) { archive(owner, member, is_followed); }
};

// One thing that a view promises. What it holds, and when, is in the claims that name the row.
struct ViewRow {
  std::string name;
  Span span;
  uint32_t view = 0;
  uint32_t bits = kNoIndex;  // `as BITS`: other rows may name the fields of this word,
  int32_t word = 0;          // which is at this fixed index.
  // A row that names `other.field` is that field if `index_sign` is 0. Otherwise its index is the
  // field's value at run time, times the sign, plus what the claim adds.
  uint32_t other = kNoIndex;
  uint32_t field = kNoIndex;  // Indexes Spec::bit_fields.
  int8_t index_sign = 0;
  // The rest is for a view at a struct.
  uint32_t member = kNoIndex;  // Of View::layout: the row's offset, size and type.
  uint8_t reads = 0;           // The allowed sizes (1, 2, 4, 8), or-ed together.
  uint8_t writes = 0;
  std::vector<SourceStep> source;  // Empty if the row allows no access.

  bool is_bit_field() const { return field != kNoIndex && index_sign == 0; }
  void serialize(auto& archive) {
    archive(name, span, view, bits, word, other, field, index_sign, member, reads, writes, source);
  }
};

// An input or a field declared as code(CONTRACT).
struct Callee {
  std::string name;
  std::string contract;
  Span span;
  bool is_awaited = false;  // Some extern `owes` or `gates` it.
  uint32_t convention = 0;  // Indexes Spec::conventions.
  bool aborts = false;      // Its extern says so outside any `if`.

  bool is_original() const { return contract == "original"; }
  void serialize(auto& archive) { archive(name, contract, span, is_awaited, convention, aborts); }
};

// An extern as declared. Its claims are in the code, in front of each call.
struct Extern {
  std::string name;
  Span span;
  bool is_empty = false;

  void serialize(auto& archive) { archive(name, span, is_empty); }
};

struct SettingValue {
  ExprId value = kNoExpr;
  Span span;
  std::string error;  // For a limit: code past it is refused with this error.

  void serialize(auto& archive) { archive(value, span, error); }
};

struct Spec {
  std::string name;
  std::vector<ReleaseRange> covers;
  std::vector<std::string> confirmed;
  std::vector<SourceFile> files;   // The spec's own comes first.
  std::vector<std::string> names;  // Enum words, tokens and text.
  std::vector<Expr> exprs;
  std::vector<Record> records;
  std::vector<Field> inputs;
  SignatureInputs signature;
  std::vector<Requirement> requirements;
  std::vector<Requirement> assumptions;
  std::vector<Waiver> waivers;
  std::vector<std::string> bits;
  std::vector<BitField> bit_fields;
  std::vector<Struct> structs;
  std::vector<Convention> conventions = {DefaultConvention()};
  std::vector<Slot> slots;  // From the highest address to the lowest.
  // With an `entry` line, offsets are from the entry rsp, and each instruction reaches a slot
  // through whichever register points near it. Without, they are from rbp, wherever that points.
  bool hangs_on_entry = false;
  std::vector<BaseLine> base_lines;
  Span rsp_line;                  // Its line is 0 if the frame has none.
  uint32_t slots_above_size = 0;  // `frame_size` counts the slots from here to the `rsp` line.
  std::vector<View> views;
  std::vector<ViewRow> rows;
  std::vector<Callee> callees;
  std::vector<Extern> externs;
  std::array<SettingValue, static_cast<size_t>(Setting::kCount)> settings;
  std::vector<std::string> nops;  // nops[i] is i + 1 bytes long; empty for Intel's forms.
  std::vector<Statement> code;    // The block `main`.
  std::vector<BlockUse> uses;
  uint32_t labels = 0;

  const Statement& operator[](StatementId id) const { return code[id.index]; }
  const Callee& operator[](CalleeId id) const { return callees[id.index]; }
  const ViewRow& operator[](ViewRowId id) const { return rows[id.index]; }
  const SettingValue& setting(Setting key) const { return settings[static_cast<size_t>(key)]; }
  // Indexes `conventions`. The key is kConvention or kBody, whose values are constants.
  uint32_t ConventionOf(Setting key) const {
    return setting(key).value != kNoExpr ? exprs[setting(key).value].number : 0;
  }
  // What the offsets of the first section are measured from.
  const char* frame_origin() const { return hangs_on_entry ? "entry" : "rbp"; }
  // Of the section in which a line lies, if that many slots are above it.
  uint32_t AnchorBelow(uint32_t count) const {
    return count > 0 ? slots[count - 1].anchor : kNoIndex;
  }
  const StructMember& MemberOf(const ViewRow& row) const {
    return structs[views[row.view].layout].members[row.member];
  }
  const StructMember& MemberOf(const SourceStep& step) const {
    return structs[step.owner].members[step.member];
  }
  // The one from whose pointer offsets are shown. Null if no view is at a slot.
  const View* frame_view() const {
    for (const View& view : views) {
      if (!view.is_at_struct()) return &view;
    }
    return nullptr;
  }
  Location Locate(Span span) const { return trampc::Locate(files, span); }
  void serialize(auto& archive) {
    archive(name, covers, confirmed, files, names, exprs, records, inputs, signature, requirements,
            assumptions, waivers, bits, bit_fields, structs, slots, views, rows, callees, externs,
            settings, nops, code, uses, labels, conventions, hangs_on_entry, base_lines, rsp_line,
            slots_above_size);
  }
};

// The lines through which `main` reaches the statement, innermost first. For a claim of an extern,
// the first is the instruction that offers the callee.
std::vector<Span> UsesOf(const Spec& spec, const Statement& statement);

// Of the callee that a call names. For any other call: System V, but it keeps only what each
// callee of the spec does.
Convention ConventionOfCall(const Spec& spec, CalleeId callee);

// The size of the struct, or of the array in a struct, that a place names. 0 for any other.
uint32_t SizeOfMember(const Spec& spec, const Expr& place);

// The form in which bundled specs are embedded. It is private to one build of trampc.
std::string PackSpec(const Spec& spec);
Spec UnpackSpec(std::string_view packed);

}  // namespace trampc
