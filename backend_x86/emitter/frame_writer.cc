// It follows compiler/instantiate/frame.cc.
#include "backend_x86/emitter/frame_writer.h"

#include <fmt/format.h>

#include <algorithm>

#include "backend_x86/emitter/c_text.h"

namespace trampc::emitter {
namespace {

class FrameWriter {
 public:
  FrameWriter(const Spec& spec, const SpecText& text, Definitions& definitions, ValueWriter& values)
      : spec_(spec), text_(text), definitions_(definitions), values_(values) {}

  std::string Declarations() const {
    std::string text;
    for (size_t i = 0; i < spec_.bit_fields.size(); ++i) {
      const BitField& field = spec_.bit_fields[i];
      text += fmt::format("#define JIT_SHIFT_{0} {1}\n#define JIT_MASK_{0} {2:#x}ULL\n",
                          values_.NameOfField(i), field.shift, field.mask());
    }
    std::string members;
    for (size_t i = 0; i < spec_.slots.size(); ++i)
      members += BlockComment(text_.Quote(spec_.slots[i].span, true)) +
                 fmt::format("struct jit_slot {};\n", values_.NameOfSlot(i));
    return fmt::format(
        R"({}/* An absent slot has no size, and the offset at which it would have begun. */
struct jit_slot {{
	int64_t offset; /* Of its lowest byte, from {}. */
	int64_t size;
	bool present;
}};

struct jit_frame {{
{}	int64_t frame_size; /* What the prologue subtracts from rsp. */
}};
)",
        text.empty() ? "" : "/* The fields of the spec's `bits`. */\n" + text + "\n",
        spec_.hangs_on_entry ? "rsp at entry, as if no dynamic slot had any size" : "rbp",
        Indented(members));
  }

  std::string LayOut() {
    std::string body;
    for (size_t i = 0; i < spec_.slots.size(); ++i) body += Measure(i);
    const std::string stacking =
        Define("stack_slots", Stack(),
               {"The caller's slots go upward from the first line, and the others downward."});
    body += stacking;
    for (size_t i = 0; i < spec_.slots.size(); ++i) {
      const Slot& slot = spec_.slots[i];
      if (!slot.is_pad()) continue;
      const std::string multiple = Write(slot.pad_to, i).text;
      body += If(Member(i) + ".present", fmt::format("jit_size_pad(j, &{}, {}, {});\n", Member(i),
                                                     multiple, Write(slot.pad_plus, i).text) +
                                             stacking);
    }
    return Define("find_frame", body, {});
  }

  std::string OffsetFunctions() {
    std::string text;
    for (size_t i = 0; i < spec_.slots.size(); ++i) {
      if (spec_.slots[i].is_pad()) continue;
      text += fmt::format(R"(
static inline int64_t {}(const struct jit_inputs *in)
{{
	struct jit_frame frame;
	return jit_offset_in_(in, &frame, &frame.{});
}}
)",
                          definitions_.TakeName("jit_offset_of_" + spec_.slots[i].name),
                          values_.NameOfSlot(i));
    }
    return text;
  }

 private:
  std::string Member(size_t slot) const { return "j->frame." + values_.NameOfSlot(slot); }

  CValue Write(ExprId id, size_t slot) {
    return values_.Write(id, Scope(spec_.slots[slot].name, spec_.slots[slot].span));
  }

  std::string Define(const std::string& name, const std::string& body,
                     std::vector<std::string> comment) {
    return definitions_.Define({.part = Part::kCode,
                                .name = name,
                                .parameters = Scope().variables,
                                .body = body,
                                .comment = std::move(comment)}) +
           ";\n";
  }

  std::string Measure(size_t i) {
    const Slot& slot = spec_.slots[i];
    const CValue is_present = Write(slot.condition, i);
    CValue count = slot.is_pad() ? CValue::Number(0) : Write(slot.count, i);
    if (is_present.text != "true" && !count.range.IsIn({0, 1}))
      count = Chosen(is_present, count, CValue::Number(0));
    return fmt::format("jit_size_slot(j, &{}, {}, {}, {});\n", Member(i), is_present.text,
                       count.text, slot.element_size);
  }

  std::string Position(size_t i, const std::string& natural) {
    const Slot& slot = spec_.slots[i];
    std::string offset = natural;
    if (slot.offset != kNoExpr) {
      offset = fmt::format("{}.present ? {}jit_in_reach(j, {}) : {}", Member(i),
                           slot.anchor != kNoIndex ? Member(slot.anchor) + ".offset + " : "",
                           Write(slot.offset, i).text, natural);
    }
    return fmt::format("jit_place_slot(j, &{}, {});\n", Member(i), offset);
  }

  std::string Stack() {
    const std::vector<Slot>& slots = spec_.slots;
    const size_t first_below = std::ranges::count(slots, Slot::Area::kCaller, &Slot::area);
    std::string body;
    for (size_t i = first_below; i-- > 0;)
      body += Position(
          i, i + 1 == first_below ? "0" : fmt::format("{0}.offset + {0}.size", Member(i + 1)));
    body += "j->frame.frame_size = 0;\n";
    std::string top;
    for (size_t i = first_below; i < slots.size(); ++i) {
      body += Position(
          i, fmt::format("{}{}.size", i == first_below ? "-" : Member(i - 1) + ".offset - ",
                         Member(i)));
      if (i < spec_.slots_above_size) top = Member(i) + ".offset - ";
      // Only an `at` can put a slot above the one before it.
      const bool is_last = i + 1 == slots.size() || slots[i + 1].area != Slot::Area::kFrame ||
                           slots[i + 1].offset != kNoExpr;
      if (slots[i].area != Slot::Area::kFrame || i < spec_.slots_above_size || !is_last) continue;
      const std::string depth = fmt::format("{}{}.offset", top.empty() ? "-" : top, Member(i));
      body +=
          If(depth + " > j->frame.frame_size", fmt::format("j->frame.frame_size = {};\n", depth));
    }
    return body;
  }

  const Spec& spec_;
  const SpecText& text_;
  Definitions& definitions_;
  ValueWriter& values_;
};

}  // namespace

FrameCode WriteFrame(const Spec& spec, const SpecText& text, Definitions& definitions,
                     ValueWriter& values) {
  FrameWriter writer(spec, text, definitions, values);
  return {writer.Declarations(), writer.LayOut(), writer.OffsetFunctions()};
}

}  // namespace trampc::emitter
