#include "backend_x86/emitter/emitter.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "backend_x86/emitter/c_sources.h"
#include "backend_x86/emitter/c_text.h"
#include "backend_x86/emitter/code_writer.h"
#include "backend_x86/emitter/frame_writer.h"
#include "backend_x86/emitter/refusals.h"

namespace trampc {
namespace emitter {
namespace {

constexpr const char* kIncludes = R"(#ifndef JIT_EMITTER_H_
#define JIT_EMITTER_H_

#ifdef __KERNEL__
#include <linux/stddef.h>
#include <linux/types.h>
#else
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#endif
)";

constexpr const char* kEntryPoints = R"(
/* Judges the inputs, and lays out the frame. */
static inline bool jit_start(struct jit_state *j, const struct jit_inputs *in,
			     struct jit_result *result)
{{
	j->in = in;
	j->result = result;
	result->status = JIT_OK;
	result->size = result->entry = 0;
	result->message = "";
	{validating};
	if (result->status != JIT_OK)
		return false;
{starts}	{requiring}	if (result->status != JIT_OK)
		return false;
	{laying_out}	return result->status == JIT_OK;
}}

static inline enum jit_status jit_lay_out(const struct jit_inputs *in, struct jit_frame *frame,
					  struct jit_result *result)
{{
	struct jit_state state;
	if (jit_start(&state, in, result))
		*frame = state.frame;
	return result->status;
}}

static inline enum jit_status jit_emit(const struct jit_inputs *in, void *buffer, size_t capacity,
				       struct jit_result *result)
{{
	struct jit_state state, *j = &state;
	if (!jit_start(j, in, result))
		return result->status;
	j->buffer = (unsigned char *)buffer;
	j->capacity = buffer ? capacity : 0;
{writing}	if (result->status != JIT_OK)
		return result->status;
{limiting}	result->size = j->size;
	if (buffer && j->size > capacity)
		jit_refuse(j, JIT_TOO_SMALL, "the buffer is too small");
	return result->status;
}}

/* What the functions below give for a slot that is absent, and for inputs that have no frame. */
#define JIT_ABSENT 0x7fffffffffffffffLL

static inline int64_t jit_offset_in_(const struct jit_inputs *in, struct jit_frame *frame,
				     const struct jit_slot *slot)
{{
	struct jit_result result;
	return jit_lay_out(in, frame, &result) == JIT_OK && slot->present ? slot->offset : JIT_ABSENT;
}}
)";

// A member of the state that only some emitters need.
struct StateMember {
  enum class Lifetime : uint8_t { kCall, kPass };

  std::string name;
  std::string declaration;
  Lifetime lifetime;
  std::string start;  // Statements.
};

class HeaderWriter {
 public:
  HeaderWriter(const NamedSpec& named, std::map<StatementId, PossibleBases>& heads)
      : spec_(named.spec),
        text_(spec_),
        types_(spec_, text_, definitions_),
        values_(named, text_, types_, definitions_),
        bases_(spec_, text_, definitions_, values_, heads),
        refusals_(WriteRefusals(spec_, text_, definitions_, values_)),
        frame_(WriteFrame(spec_, text_, definitions_, values_)),
        main_(CodeWriter(named, text_, definitions_, values_, bases_).WriteMain()) {}

  std::string Write(const std::string& frame_comment) {
    validating_ = definitions_.Define(
        {.name = "validate", .parameters = Scope().variables, .body = types_.Validation()});
    const auto setting = [&](Setting key) {
      return values_
          .Write(spec_.setting(key).value,
                 Scope(std::string(KeyOf(key).name), spec_.setting(key).span))
          .text;
    };
    settings_ = fmt::format("j->origin = {};\n", types_.origin_member().empty()
                                                     ? setting(Setting::kOrigin)
                                                     : "in->" + types_.origin_member());
    settings_ += fmt::format("j->max_distance = {};\n", setting(Setting::kMaxDistance));

    // The state has only the members that the rest of the code names.
    std::string used = EntryPoints({});
    for (const auto& [part, text] : definitions_.NeededBy(used)) used += text;
    std::vector<StateMember> members = OptionalMembers();
    std::erase_if(members, [&](const StateMember& member) {
      return used.find("j->" + member.name) == used.npos;
    });
    const std::string state = DeclareState(members);
    const std::string entry_points = EntryPoints(members);
    std::map<Part, std::string> parts = definitions_.NeededBy(state + entry_points);
    const auto section = [](const char* title, const std::string& text) {
      return text.empty() ? "" : fmt::format("\n/* ---- {} ---- */\n{}", title, text);
    };
    return Banner() + kIncludes + section("The inputs", "\n" + types_.Declarations()) +
           section("The frame", "\n" + frame_comment + (frame_comment.empty() ? "" : "\n") +
                                    frame_.declarations) +
           section("The refusals", "\n" + refusals_.declarations) +
           section("The interface", "\n" + std::string(InterfaceSource())) +
           section("Registers: the width in bytes, and then a number. All from here on is private",
                   parts[Part::kRegisters].empty() ? "" : "\n" + parts[Part::kRegisters]) +
           section("What every emitter is made of",
                   parts[Part::kTypes] + state + parts[Part::kSupport]) +
           section("Encodings, as xbyak gave them", parts[Part::kEncodings]) +
           section("The spec's values", parts[Part::kValues]) +
           section("The spec's requirements, frame and blocks", parts[Part::kCode]) +
           section("The interface, defined", entry_points + frame_.offset_functions) + "\n#endif\n";
  }

 private:
  std::string Banner() const {
    std::vector<std::string> lines = {
        fmt::format("The emitter of {}. Made by `trampc emit`; change the spec, not this file.",
                    spec_.name),
        ""};
    Span line{.line = 1};
    while (!text_.CommentsAbove({.line = line.line + 1}).empty()) ++line.line;
    for (std::string& comment : text_.CommentsAbove(line)) lines.push_back(std::move(comment));
    if (line.line > 1) lines.emplace_back();
    lines.insert(lines.end(),
                 {"Fill in a struct jit_inputs, and call jit_emit to measure or write the code. It "
                  "allocates",
                  "nothing, keeps nothing between calls, and needs no library but for memcpy."});
    return BlockComment(lines);
  }

  std::vector<StateMember> OptionalMembers() const {
    using enum StateMember::Lifetime;
    const std::string forgetting = fmt::format(
        "for (int i = 0; i < {}; i++)\n\tj->remembered[i] = JIT_UNKNOWN;\n", values_.remembered());
    std::string unreaching;
    for (size_t i = 0; i < bases_.kept_labels(); ++i)
      unreaching += fmt::format("j->kept_bases[{}].is_reached = false;\n", i);

    return {
        {"remembered", fmt::format("int64_t remembered[{}];\n", values_.remembered()), kCall,
         forgetting},
        {"cursors", fmt::format("struct jit_cursor cursors[{}];\n", values_.cursor_starts().size()),
         kCall, fmt::to_string(fmt::join(values_.cursor_starts(), ""))},

        {"has_entry", "bool has_entry;\n", kPass, "j->has_entry = false;\n"},
        {"labels", "uint32_t labels;\n", kPass, "j->labels = 0;\n"},
        {"slack", "int64_t slack; /* How much longer the padding so far could be. */\n", kPass,
         "j->slack = 0;\n"},
        {"needs_pass", "bool needs_pass; /* The code must be written again. */\n", kPass,
         "j->needs_pass = false;\n"},
        {"kept_bases",
         fmt::format("struct jit_bases kept_bases[{}];\nbool bases_changed;\n",
                     bases_.kept_labels()),
         kCall, unreaching + "j->bases_changed = false;\n"},
        {"is_near", "unsigned char is_near[JIT_MOST_JUMPS / 8];\nuint32_t jumps_seen;\n", kCall,
         "j->jumps_seen = 0;\n"},
        {"is_near", "struct jit_jump open_jumps[64];\nuint32_t jumps, short_jumps;\n", kPass,
         "j->jumps = j->short_jumps = 0;\n" +
             (bases_.kept_labels() == 0 ? ""
                                        : If("j->bases_changed", "j->jumps_seen = 0;\n") +
                                              "j->bases_changed = false;\n")},
        {"bases", "struct jit_bases bases;\n", kPass, "jit_enter(j);\n"},
    };
  }

  static std::string DeclareState(const std::vector<StateMember>& members) {
    std::string declarations;
    for (const StateMember& member : members) declarations += member.declaration;
    return fmt::format(R"(
struct jit_state {{
	const struct jit_inputs *in;
	struct jit_result *result;
	struct jit_frame frame;
	unsigned char *buffer;
	size_t capacity, size;
	uint64_t origin, far_target;
	int64_t max_distance;
	bool has_far_target;
	const char *trouble; /* A fault, unless another pass follows. */
{}}};
)",
                       Indented(declarations));
  }

  std::string EntryPoints(const std::vector<StateMember>& members) const {
    std::string starts;
    std::string pass =
        "j->size = j->far_target = 0;\nj->has_far_target = false;\nj->trouble = NULL;\n";
    for (const StateMember& member : members)
      (member.lifetime == StateMember::Lifetime::kCall ? starts : pass) += member.start;
    pass += main_ + ";\n";
    if (std::ranges::count(members, "needs_pass", &StateMember::name) > 0)
      pass = fmt::format("do {{\n{}}} while (j->needs_pass && result->status == JIT_OK);\n",
                         Indented(pass));
    return fmt::format(
        kEntryPoints, fmt::arg("validating", validating_), fmt::arg("starts", Indented(starts)),
        fmt::arg("requiring", refusals_.requiring), fmt::arg("laying_out", frame_.laying_out),
        fmt::arg("writing", Indented(settings_ + pass)),
        fmt::arg("limiting", Indented(refusals_.limiting)));
  }

  const Spec& spec_;
  const SpecText text_;
  Definitions definitions_ = NewDefinitions();
  InputTypes types_;
  ValueWriter values_;
  BaseTracker bases_;
  const RefusalCode refusals_;
  const FrameCode frame_;
  const std::string main_;
  std::string validating_;
  std::string settings_;
};

void RequireFreePrefix(const std::string& code, const std::string& prefix) {
  const std::vector<std::string_view> all = IdentifiersIn(code);
  const std::set<std::string_view> names(all.begin(), all.end());
  for (const std::string_view name : names) {
    const std::string renamed = WithPrefix(name, prefix);
    if (renamed != name && !Lowercase(renamed).starts_with("jit_") && names.contains(renamed))
      throw UsageError(
          fmt::format("with this --symbol, `{}` would name two things; choose another", renamed));
  }
}

}  // namespace
}  // namespace emitter

std::string FormatEmitter(const NamedSpec& named, const EmitterOptions& options) {
  // What may reach a loop or a label is known only once all the code has been seen.
  for (std::map<StatementId, emitter::PossibleBases> heads;;) {
    const auto before = heads;
    emitter::HeaderWriter writer(named, heads);
    if (heads != before && named.spec.hangs_on_entry) continue;
    const std::string code = writer.Write(options.frame_comment);
    emitter::RequireFreePrefix(code, options.prefix);
    return emitter::Wrapped(emitter::WithPrefix(code, options.prefix));
  }
}

}  // namespace trampc
