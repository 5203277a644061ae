// The text is read back from the bytes, so it shows what xbyak really chose. Its syntax is AT&T's,
// in which a symbol can be called `rax` or `offset`. Comments are C's, so the file may be a .S.
#include "backend_x86/assembly.h"

#include <Zydis/Zydis.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "backend_x86/disassemble.h"
#include "compiler/instantiate/names.h"

namespace trampc {
namespace {

bool IsPlain(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '.'; }

std::string Quoted(const std::string& symbol) {
  const bool is_macro = symbol == "linux" || symbol == "unix";  // In a .S file.
  return !is_macro && std::ranges::all_of(symbol, IsPlain) ? symbol : fmt::format("\"{}\"", symbol);
}

std::string Named(ZydisRegister reg) { return fmt::format("%{}", ZydisRegisterGetString(reg)); }

std::string Number(int64_t number) {
  return number > -4096 && number < 4096 ? fmt::to_string(number) : fmt::format("{:#x}", number);
}

std::string Directive(const UnwindChange& change) {
  const std::string reg = "%" + RegisterName(change.reg);
  switch (change.rule) {
    case UnwindChange::Rule::kCfa: return fmt::format(".cfi_def_cfa {}, {}", reg, change.distance);
    case UnwindChange::Rule::kSaved:
      return fmt::format(".cfi_offset {}, -{}", reg, change.distance);
    case UnwindChange::Rule::kInPlace: return ".cfi_restore " + reg;
    case UnwindChange::Rule::kLost: break;
  }
  return ".cfi_undefined " + reg;
}

class AssemblyWriter {
 public:
  AssemblyWriter(const Routine& routine, const Instance& instance)
      : routine_(routine), code_(routine.code), instance_(instance) {
    ZydisDecoderInit(&decoder_, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  }

  std::string Write() && {
    const std::string symbol = Quoted(routine_.symbol);
    text_ = fmt::format("\t.text\n\t.balign {}, 0xcc\n\t.globl {}\n\t.type {}, @function\n",
                        routine_.alignment, symbol, symbol);
    if (code_.entry == 0) text_ += symbol + ":\n";
    text_ += "\t.cfi_startproc\n";
    std::vector<bool> is_used(instance_.labels);
    auto change = routine_.unwind.begin();
    bool is_entered = code_.entry == 0;
    for (size_t i = 0; i < instance_.code.size(); ++i) {
      const Instruction& instruction = instance_.code[i];
      if (!is_entered && code_.offsets[i] == code_.entry) text_ += symbol + ":\n";
      is_entered |= code_.offsets[i] == code_.entry;
      for (; change != routine_.unwind.end() && change->offset == code_.offsets[i]; ++change)
        text_ += fmt::format("\t{}\n", Directive(*change));
      if (instruction.action.is(DirectiveKind::kLabel)) {
        if (is_used[instruction.a.number]) text_ += fmt::format("{}:\n", instruction.a.number + 1);
      } else if (!code_.BytesOf(i).empty()) {
        if (instruction.a.kind == Kind::kLabel) is_used[instruction.a.number] = true;
        WriteInstruction(i);
      }
    }
    return fmt::format("{}\t.cfi_endproc\n\t.size {}, . - {}\n\n", text_, symbol, symbol);
  }

 private:
  void WriteInstruction(size_t index) {
    const Instruction& instruction = instance_.code[index];
    end_ = code_.offsets[index + 1];
    const bool is_relocated = next_relocation_ < code_.relocations.size() &&
                              code_.relocations[next_relocation_].offset < end_;
    relocation_ = is_relocated ? &code_.relocations[next_relocation_++] : nullptr;

    const std::span<const uint8_t> bytes = code_.BytesOf(index);
    if (CanBeSpelled(instruction)) return WriteLine(Spell(instruction, bytes), "", instruction);
    for (const Disassembled& part : Disassemble(bytes, code_.offsets[index])) {
      WriteLine(
          fmt::format(".byte {:#04x}", fmt::join(bytes.subspan(part.offset, part.length), ",")),
          part.text, instruction);
    }
  }

  // Otherwise an assembler would choose other bytes, or has no name for the target.
  bool CanBeSpelled(const Instruction& instruction) const {
    if (relocation_ != nullptr) return true;
    return !instruction.action.is(DirectiveKind::kPad) &&
           !instruction.action.is(DirectiveKind::kAlign) &&
           !instruction.action.is(DirectiveKind::kBytes) && instruction.a.kind != Kind::kWord &&
           instruction.action.form != Form::kDisp32 && instruction.action.form != Form::kImm32;
  }

  void WriteLine(const std::string& statement, std::string remark, const Instruction& instruction) {
    for (const Value& operand : {instruction.a, instruction.b}) {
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

  std::string Spell(const Instruction& instruction, std::span<const uint8_t> bytes) {
    if (instruction.a.kind == Kind::kLabel) {
      return fmt::format("{}{:7} {}f", bytes.size() > 2 ? "{disp32} " : "",
                         instruction.action.row().name(), instruction.a.number + 1);
    }
    std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;
    ZydisDecoderDecodeFull(&decoder_, bytes.data(), bytes.size(), &decoded_, operands.data());
    std::string mnemonic = ZydisMnemonicGetString(decoded_.mnemonic);
    std::vector<std::string> texts;
    bool has_memory = false;
    bool has_register = false;
    for (const ZydisDecodedOperand& operand :
         std::span(operands).first(decoded_.operand_count_visible)) {
      if (operand.encoding == ZYDIS_OPERAND_ENCODING_MASK) continue;
      has_memory |= operand.type == ZYDIS_OPERAND_TYPE_MEMORY;
      has_register |= operand.type == ZYDIS_OPERAND_TYPE_REGISTER;
      texts.insert(texts.begin(), Operand(operand));
    }
    if (instruction.action.is(isa::Operation::kLoadX87) ||
        instruction.action.is(isa::Operation::kStoreX87)) {
      return fmt::format("{:7} {}", mnemonic + "t",
                         Operand(*std::ranges::find(operands, ZYDIS_OPERAND_TYPE_MEMORY,
                                                    &ZydisDecodedOperand::type)));
    }
    if (instruction.action.is(isa::Operation::kCall) ||
        instruction.action.is(isa::Operation::kJump)) {
      if (has_memory || has_register) texts[0].insert(0, 1, '*');
    } else if (decoded_.raw.imm[0].size == 64) {
      mnemonic = "movabs";
    } else if (has_memory && !has_register) {
      mnemonic += decoded_.operand_width == 64 ? "q" : "l";
    }
    return fmt::format("{:7} {}", mnemonic, fmt::join(texts, ", "));
  }

  std::string Operand(const ZydisDecodedOperand& operand) const {
    if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) return Named(operand.reg.value);
    if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
      if (operand.imm.is_relative != 0) return Target();
      const bool is_symbol =
          relocation_ != nullptr && relocation_->kind == Relocation::Kind::kAbsolute64;
      return fmt::format("${}", is_symbol ? Target() : Number(operand.imm.value.s));
    }
    const ZydisRegister segment = operand.mem.segment;
    return fmt::format(
        "{}{}{}",
        segment == ZYDIS_REGISTER_FS || segment == ZYDIS_REGISTER_GS ? Named(segment) + ":" : "",
        relocation_ != nullptr ? Target() : Number(operand.mem.disp.value),
        operand.mem.base != ZYDIS_REGISTER_NONE ? fmt::format("({})", Named(operand.mem.base))
                                                : "");
  }

  std::string Target() const {
    const std::string& symbol = routine_.targets[next_relocation_ - 1];
    const int64_t addend =
        relocation_->addend + (relocation_->is_relative() ? end_ - relocation_->offset : 0);
    if (symbol.empty()) return Number(addend);
    if (relocation_->kind == Relocation::Kind::kGot32) return Quoted(symbol) + "@GOTPCREL";
    // A jump to a symbol of the same file stays long only if it goes through the PLT.
    return fmt::format("{}{}{}", Quoted(symbol),
                       relocation_->kind == Relocation::Kind::kBranch32 ? "@PLT" : "",
                       addend != 0 ? fmt::format("{:+}", addend) : "");
  }

  const Routine& routine_;
  const Code& code_;
  const Instance& instance_;
  ZydisDecoder decoder_;
  ZydisDecodedInstruction decoded_;
  std::string text_;
  size_t next_relocation_ = 0;
  const Relocation* relocation_ = nullptr;  // Of the instruction being written,
  uint32_t end_ = 0;                        // which ends here.
};

}  // namespace

std::string FormatAssembly(const Routine& routine, const Instance& instance) {
  return AssemblyWriter(routine, instance).Write();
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
