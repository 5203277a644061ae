// The syntax is AT&T's, in which a symbol can be called `rax` or `offset`. Comments are C's, so the
// file may be a .S.
#include "backend_x86/assembly.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>

#include "backend_x86/att_syntax.h"
#include "backend_x86/disassemble.h"
#include "backend_x86/listing.h"
#include "compiler/instantiate/names.h"

namespace trampc {
namespace {

bool IsPlain(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '.'; }

std::string Quoted(const std::string& symbol) {
  const bool is_macro = symbol == "linux" || symbol == "unix";  // In a .S file.
  return !is_macro && std::ranges::all_of(symbol, IsPlain) ? symbol : fmt::format("\"{}\"", symbol);
}

std::string ByteList(std::span<const uint8_t> bytes) {
  return fmt::format(".byte {:#04x}", fmt::join(bytes, ","));
}

std::string Directive(const UnwindChange& change) {
  const std::string reg = "%" + RegisterName(change.reg);
  switch (change.rule) {
    case UnwindChange::Rule::kCfa: return fmt::format(".cfi_def_cfa {}, {}", reg, change.distance);
    case UnwindChange::Rule::kSaved:
      return fmt::format(".cfi_offset {}, -{}", reg, change.distance);
    case UnwindChange::Rule::kCfaInMemory:
    case UnwindChange::Rule::kSavedNearRsp: {
      UnwindChange here = change;
      here.offset = 0;
      return fmt::format(".cfi_escape {:#04x}", fmt::join(CallFrameInstructions({&here, 1}), ","));
    }
    case UnwindChange::Rule::kInPlace: return ".cfi_restore " + reg;
    case UnwindChange::Rule::kLost: break;
  }
  return ".cfi_undefined " + reg;
}

class AssemblyWriter {
 public:
  AssemblyWriter(const Routine& routine, const Instance& instance)
      : routine_(routine), code_(routine.code), instance_(instance), is_placed_(instance.labels) {}

  std::string Write() && {
    const std::string symbol = Quoted(routine_.symbol);
    text_ = fmt::format("\t.balign {}, 0xcc\n\t.globl {}\n\t.type {}, @function\n",
                        routine_.alignment, symbol, symbol);
    if (code_.entry == 0) text_ += symbol + ":\n";
    text_ += "\t.cfi_startproc\n";
    const std::vector<bool> is_used = FindUsedLabels(instance_);

    bool is_entered = code_.entry == 0;
    for (size_t i = 0; i < instance_.code.size(); ++i) {
      const Instruction& instruction = instance_.code[i];
      if (!is_entered && code_.offsets[i] == code_.entry) text_ += symbol + ":\n";
      is_entered |= code_.offsets[i] == code_.entry;
      WriteUnwindUpTo(code_.offsets[i]);
      if (instruction.action.is(DirectiveKind::kLabel)) {
        if (is_used[instruction.a.number]) text_ += fmt::format("{}:\n", instruction.a.number + 1);
        is_placed_[instruction.a.number] = true;
      } else if (!code_.BytesOf(i).empty()) {
        WriteInstruction(i);
      }
    }
    text_ += fmt::format("\t.cfi_endproc\n\t.size {}, . - {}\n", symbol, symbol);
    for (const auto& [name, text] : routine_.strings) {
      text_ += fmt::format(
          "\t.pushsection .rodata\n\t.type {0}, @object\n{0}:\n\t{1}\n\t.size {0}, . - "
          "{0}\n\t.popsection\n",
          Quoted(name),
          ByteList({reinterpret_cast<const uint8_t*>(text.c_str()), text.size() + 1}));
    }
    return text_ + "\n";
  }

 private:
  void WriteUnwindUpTo(uint32_t offset) {
    for (; next_change_ < routine_.unwind.size() && routine_.unwind[next_change_].offset <= offset;
         ++next_change_)
      text_ += fmt::format("\t{}\n", Directive(routine_.unwind[next_change_]));
  }

  void WriteInstruction(size_t index) {
    const Instruction& instruction = instance_.code[index];
    end_ = code_.offsets[index + 1];
    const bool is_relocated = next_relocation_ < code_.relocations.size() &&
                              code_.relocations[next_relocation_].offset < end_;
    relocation_ = is_relocated ? &code_.relocations[next_relocation_++] : nullptr;

    const std::span<const uint8_t> bytes = code_.BytesOf(index);
    NamedField named;
    if (relocation_ != nullptr) named = {Target(), relocation_->offset - code_.offsets[index]};
    if (instruction.a.kind == Kind::kLabel)
      named.text = fmt::format("{}{}", instruction.a.number + 1,
                               is_placed_[instruction.a.number] ? 'b' : 'f');
    if (CanBeSpelled(instruction, bytes))
      return WriteLine(SpellInstruction(instruction, bytes, named), "", instruction);
    if (relocation_ != nullptr)
      return WriteLine(BytesAroundField(bytes, named), SpellInstruction(instruction, bytes, named),
                       instruction);
    for (const Disassembled& part : Disassemble(bytes, code_.offsets[index])) {
      WriteUnwindUpTo(code_.offsets[index] + part.offset);
      WriteLine(ByteList(bytes.subspan(part.offset, part.length)), part.text, instruction);
    }
  }

  // Otherwise an assembler would choose other bytes, or has no name for the target.
  bool CanBeSpelled(const Instruction& instruction, std::span<const uint8_t> bytes) const {
    const Action action = instruction.action;
    if (!action.is_machine()) return false;
    // Some exchanges of a register with itself are read back as `nop`.
    if (action.is(isa::Operation::kExchange) && bytes.back() == 0x90 && bytes.size() <= 2)
      return false;
    // A segment means nothing to `lea`, and is not read back.
    if (action.is(isa::Operation::kAddress) && instruction.b.segment() != Segment::kNone)
      return false;
    switch (action.form) {
      case Form::kLoad:
      case Form::kStore:
      case Form::kEvex: return false;
      case Form::kDisp32: return relocation_ != nullptr;
      case Form::kImm32: return relocation_ != nullptr && relocation_->offset + 4 == end_;
      case Form::kShortest:
      case Form::kShort:
      case Form::kNear:
      case Form::kDisp64:
      case Form::kSignedImm32:
      case Form::kImm64:
      case Form::kGot:
      case Form::kVia: break;
    }
    const bool leaves = action.is_branch() || action.form == Form::kVia;
    return relocation_ != nullptr || !leaves || instruction.a.kind != Kind::kWord;
  }

  // For an encoding that has no spelling, with a 32-bit field for the linker.
  std::string BytesAroundField(std::span<const uint8_t> bytes, const NamedField& field) const {
    const std::string& symbol = routine_.targets[next_relocation_ - 1].symbol;
    return fmt::format("{}; .reloc .{:+}, {}, {}{:+}", ByteList(bytes),
                       int64_t{field.offset} - std::ssize(bytes),
                       relocation_->is_relative() ? "R_X86_64_PC32" : "R_X86_64_32S",
                       symbol.empty() ? "0" : Quoted(symbol), relocation_->addend);
  }

  void WriteLine(const std::string& statement, std::string remark, const Instruction& instruction) {
    for (const Value& operand : {instruction.a, instruction.b, instruction.c}) {
      if (operand.kind != Kind::kSlot && operand.kind != Kind::kSlotAddress) continue;
      remark += remark.empty() ? "" : "; ";
      remark += PlaceName(instance_, operand, instruction.action.is(isa::Operation::kAddress));
    }
    const Span span = instance_.SourceOf(instruction).span;
    std::string file = std::filesystem::path(instance_.spec->files[span.file].path).filename();
    std::ranges::replace_if(
        file, [](char c) { return !IsPlain(c) && c != '-'; }, '_');
    text_ += fmt::format("\t{:43} /* {:16} {}:{} */\n", statement, remark, file, span.line);
  }

  std::string Target() const {
    const std::string& symbol = routine_.targets[next_relocation_ - 1].symbol;
    const int64_t addend =
        relocation_->addend + (relocation_->is_relative() ? end_ - relocation_->offset : 0);
    if (symbol.empty()) return SpellNumber(addend);
    if (relocation_->kind == Relocation::Kind::kGot32) return Quoted(symbol) + "@GOTPCREL";
    // A jump to a symbol of the same file stays long only if it goes through the PLT.
    return fmt::format("{}{}{}", Quoted(symbol),
                       relocation_->kind == Relocation::Kind::kBranch32 ? "@PLT" : "",
                       addend != 0 ? fmt::format("{:+}", addend) : "");
  }

  const Routine& routine_;
  const Code& code_;
  const Instance& instance_;
  std::vector<bool> is_placed_;  // By label.
  std::string text_;
  size_t next_relocation_ = 0;
  size_t next_change_ = 0;
  const Relocation* relocation_ = nullptr;  // Of the instruction being written,
  uint32_t end_ = 0;                        // which ends here.
};

}  // namespace

std::string FormatAssembly(const Routine& routine, const Instance& instance) {
  return AssemblyWriter(routine, instance).Write();
}

std::string FormatAssemblySection(const Routine& routine) {
  return routine.section == ".text"
             ? "\t.text\n"
             : fmt::format("\t.section \"{}\", \"ax\", @progbits\n", routine.section);
}

std::string FormatAssemblyNotes(std::span<const Routine> routines) {
  return fmt::format(R"(	.section .note.gnu.property, "a", @note
	.balign 8
	.long 4, 16, 5
	.asciz "GNU"
	.long 0xc0000002, 4, {}, 0 /* 1: branch tracking, 2: shadow stack */
	.section .note.GNU-stack, "", @progbits
)",
                     CommonCetFeatures(routines));
}

}  // namespace trampc
