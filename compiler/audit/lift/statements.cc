#include "compiler/audit/lift/statements.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "backend_x86/disassemble.h"
#include "compiler/source/text.h"

namespace trampc::audit {
namespace {

std::string Disassembly(const Reading& reading, const Piece& piece) {
  if (!piece.is_instruction)
    return piece.goes_on ? "the start of an instruction that a branch enters" : "data";
  return WriteComment(DescribePiece(reading.stub.code, piece, [&](const Reference& reference) {
    const std::optional<uint32_t> inner = InnerTarget(reading.stub.code, reference);
    const auto label = reading.places.labels().find(inner.value_or(UINT32_MAX));
    return label != reading.places.labels().end()
               ? label->second
               : Clip(reading.stub.book.Describe(reference.target));
  }));
}

void RequireNoHole(const Reading& reading, const Piece& piece) {
  for (const Hole& hole : reading.stub.code.HolesIn(piece.offset, piece.end())) {
    throw InputError(
        {"lift",
         {OneLine(reading.stub.file)},
         fmt::format("a spec cannot make the {} relocation at offset {:#x}, in {}; lift the code "
                     "from a linked file",
                     hole.type, hole.offset,
                     piece.is_instruction ? "`" + Disassembly(reading, piece) + "`" : "data")});
  }
}

NumberNamer NamerFor(Reading& reading, const Piece& piece) {
  return [&reading, &piece](const isa::Operand& operand) -> std::optional<std::string> {
    const Reference* reference = ReferenceOf(piece, operand);
    if (reference == nullptr) {
      const bool may_be_address = operand.field_size >= 4 && operand.segment == Segment::kNone;
      return may_be_address ? reading.places.OutsideIfAddress(operand.number) : std::nullopt;
    }
    const std::optional<uint32_t> inner = InnerTarget(reading.stub.code, *reference);
    if (!inner) return reading.places.Outside(reference->target, reference->is_branch);
    const auto label = reading.places.labels().find(*inner);
    return label != reading.places.labels().end() ? label->second : "";
  };
}

class Worder {
 public:
  Worder(Reading& reading, const FramePlan& frame, const Piece& piece, const Spelling& spelling)
      : frame_(frame), spelling_(spelling), namer_(NamerFor(reading, piece)) {
    if (!spelling.lead.empty())
      lead_ = fmt::format("bytes \"{}\"  # a prefix, in {}\n", spelling.lead,
                          Disassembly(reading, piece));
  }

  // A jump first leaves its length to the compiler.
  std::vector<std::string> WordJump() const {
    Spelling bare = spelling_;
    bare.suffix.clear();
    return {lead_ + WriteInstruction(bare, namer_) + "\n", Line("", "")};
  }

  std::vector<std::string> Word(const StackUse& use) const {
    std::vector<std::string> wordings;
    const auto pushed = use.pushed ? frame_.Name(*use.pushed, 2) : std::nullopt;
    const std::string arrow = pushed ? " -> " + pushed->text : "";
    const auto memory = std::ranges::find_if(spelling_.operands, &isa::Operand::is_memory);
    const auto place = use.operand ? frame_.Name(*use.operand, memory->width) : std::nullopt;
    const auto base = use.operand ? frame_.Name(use.base_point, 0) : std::nullopt;
    const std::string holds =
        base ? fmt::format("{} holds &{}\n", RegisterName(use.base), base->text) : "";
    const std::string told = use.needs_telling ? holds : "";
    if (place) {
      const bool needs_width =
          place->width == 0 ? spelling_.is_sized : place->width != memory->width;
      const int64_t width = needs_width ? memory->width : 0;
      const std::string plain = WithWidth(place->text, width);
      const std::string via =
          WithWidth(fmt::format("via({}, {})", RegisterName(use.base), place->text), width);
      wordings = {Line(plain, arrow, told), Line(via, arrow, told)};
      if (told != holds)
        wordings.insert(wordings.end(), {Line(plain, arrow, holds), Line(via, arrow, holds)});
    }
    if (!arrow.empty() || !told.empty()) wordings.push_back(Line("", arrow, told));
    wordings.push_back(Line("", ""));
    return wordings;
  }

 private:
  std::string Line(const std::string& slot, const std::string& arrow,
                   const std::string& holds = "") const {
    return lead_ + holds + WriteInstruction(spelling_, namer_, slot) + arrow + "\n";
  }

  const FramePlan& frame_;
  const Spelling& spelling_;
  NumberNamer namer_;
  std::string lead_;
};

std::string WritePadding(uint32_t length) { return fmt::format("nop {}\n", length); }

}  // namespace

Reading::Reading(const Stub& read, const Language& language, Names& names)
    : stub(read),
      outline(MakeOutline(stub.code)),
      padding(language, stub.code, outline),
      places(stub, names) {
  Speller speller(language, stub.code);
  spellings.reserve(outline.pieces.size());
  for (const Piece& piece : outline.pieces) {
    const std::optional<Spelling>& spelling = spellings.emplace_back(
        padding.Emits(piece) && piece.length > 1 ? std::nullopt : speller.Spell(piece));
    if (!spelling) {
      RequireNoHole(*this, piece);
    } else {
      // Writing it declares its inputs, which get the first choice of names.
      WriteInstruction(*spelling, NamerFor(*this, piece));
    }
  }
  places.NameLabels(outline);
}

std::vector<DraftStatement> WriteStatements(Reading& reading, const StackTrace& trace,
                                            const FramePlan& frame) {
  std::vector<DraftStatement> statements;
  bool padding_may_grow = false;
  for (size_t i = 0; i < reading.outline.pieces.size(); ++i) {
    const Piece& piece = reading.outline.pieces[i];
    const std::optional<Spelling>& spelling = reading.spellings[i];
    const auto label = reading.places.labels().find(piece.offset);
    const bool has_label = label != reading.places.labels().end();
    const bool is_padding = reading.padding.Emits(piece);
    if (std::exchange(padding_may_grow, is_padding && piece.length == reading.padding.longest()) &&
        is_padding && !has_label) {
      statements.back().wordings = {WritePadding(statements.back().piece.length += piece.length)};
      continue;
    }
    DraftStatement& statement =
        statements.emplace_back(DraftStatement{piece, has_label ? label->second + ":\n" : ""});
    if (spelling) {
      const Worder worder(reading, frame, piece, *spelling);
      statement.is_jump_to_label = spelling->suffix == ".short" || spelling->suffix == ".near";
      statement.wordings =
          statement.is_jump_to_label ? worder.WordJump() : worder.Word(trace.uses[i]);
    } else if (is_padding) {
      statement.wordings = {WritePadding(piece.length)};
    }
    const bool leaves_unaided = std::ranges::any_of(
        piece.references, [&](const Reference& it) { return !InnerTarget(reading.stub.code, it); });
    statement.wordings.push_back(fmt::format(
        "bytes \"{}\"  # {}{}\n", Hex(piece.In(reading.stub.code)), Disassembly(reading, piece),
        leaves_unaided ? "; right only at its distance in the file" : ""));
  }
  return statements;
}

}  // namespace trampc::audit
