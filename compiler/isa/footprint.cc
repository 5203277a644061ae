// FootprintOf: what Zydis lists of an instruction, and what it leaves out.
#include <algorithm>
#include <initializer_list>

#include "compiler/isa/decode.h"
#include "compiler/isa/zydis_view.h"

namespace trampc::isa {
namespace {

constexpr uint16_t kWholeVector = 64;

template <typename Enum>
bool IsAmong(Enum value, std::initializer_list<Enum> list) {
  return std::ranges::find(list, value) != list.end();
}

void AddWhole(std::initializer_list<Register> registers, std::vector<Operand>& list) {
  for (const Register id : registers) list.push_back(Operand::Of(id));
}

void AddVectors(int count, std::vector<Operand>& list) {
  for (int i = 0; i < count; ++i) list.push_back(Operand::Of(VectorRegister(i), kWholeVector));
}

void AddVectorsAndMasks(std::vector<Operand>& list) {
  AddVectors(kVectorRegisters, list);
  for (int i = 0; i < kMaskRegisters; ++i) list.push_back(Operand::Of(MaskRegister(i)));
}

FlagSet FlagsAmong(ZydisAccessedFlagsMask mask) {
  constexpr ZydisAccessedFlagsMask kNamed = kStatusFlags | kDirection;
  return (mask & kNamed) | ((mask & ~kNamed) != 0 ? kSystem : 0);
}

FlagEffect ListedFlags(const ZydisView& view) {
  const ZydisAccessedFlags* flags = view->cpu_flags;
  if (flags == nullptr) return {};
  return {.reads = FlagsAmong(flags->tested),
          .writes = FlagsAmong(flags->modified | flags->set_0 | flags->set_1),
          .spoils = FlagsAmong(flags->undefined)};
}

void AddListedRegister(const ZydisView& view, const ZydisDecodedOperand& operand,
                       Footprint& footprint) {
  const ZydisRegister name = operand.reg.value;
  const bool is_written = (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
  std::optional<Operand> reg = TranslateRegister(name);
  if (!reg) {
    footprint.changes_x87 |= ZydisRegisterGetClass(name) == ZYDIS_REGCLASS_MMX;
    if (!is_written) return;
    footprint.jumps |= ZydisRegisterGetClass(name) == ZYDIS_REGCLASS_IP;
    footprint.changes_mxcsr |= name == ZYDIS_REGISTER_MXCSR;
    footprint.changes_segments |= name == ZYDIS_REGISTER_FS || name == ZYDIS_REGISTER_GS;
    return;
  }
  if (operand.encoding == ZYDIS_OPERAND_ENCODING_MASK && reg->reg == kK0) return;
  if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0) footprint.reads.push_back(*reg);
  if ((operand.attributes & ZYDIS_OATTRIB_IS_MULTISOURCE4) != 0) {
    const int first = NumberOf(reg->reg) & ~3;
    for (int i = first; i < first + 4; ++i) {
      footprint.reads.push_back(Operand::Of(VectorRegister(i), reg->width));
    }
  }
  if (!is_written) return;
  // These writes also clear the rest of the register.
  if (IsGeneral(reg->reg) && reg->width == 4) reg->width = 8;
  if (IsVector(reg->reg) && view->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY) {
    reg->width = kWholeVector;
  }
  footprint.writes.push_back(*reg);
  if (IsMask(reg->reg) && view->meta.category == ZYDIS_CATEGORY_AVX512_VP2INTERSECT) {
    AddWhole({MaskRegister(NumberOf(reg->reg) ^ 1)}, footprint.writes);
  }
}

void AddListedMemory(const ZydisView& view, const ZydisDecodedOperand& operand,
                     Footprint& footprint) {
  std::optional<Operand> memory = view.Translate(operand);
  if (!memory || memory->width == 0) {
    for (const ZydisRegister part : {operand.mem.base, operand.mem.index}) {
      if (const auto reg = TranslateRegister(part)) footprint.reads.push_back(*reg);
    }
    footprint.has_loose_memory |= operand.mem.type != ZYDIS_MEMOP_TYPE_AGEN;
    return;
  }
  if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0) footprint.reads.push_back(*memory);
  if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) == 0) return;
  // Zydis gives these by the rsp that the instruction leaves.
  if (memory->reg == kRsp && operand.visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN) {
    memory->number -= memory->width;
  } else if (memory->reg == kRsp && view->mnemonic == ZYDIS_MNEMONIC_POP) {
    memory->number += memory->width;
  }
  footprint.writes.push_back(*memory);
}

// It hands over to a handler, a hypervisor or firmware, other than by a system call.
bool MayDoAnything(const ZydisView& view) {
  return view->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
         IsAmong(view->mnemonic, {ZYDIS_MNEMONIC_SYSENTER, ZYDIS_MNEMONIC_RSM}) ||
         IsAmong(view->meta.isa_ext, {ZYDIS_ISA_EXT_SMX, ZYDIS_ISA_EXT_SVM, ZYDIS_ISA_EXT_TDX}) ||
         IsAmong(view->meta.category, {ZYDIS_CATEGORY_SYSRET, ZYDIS_CATEGORY_INTERRUPT,
                                       ZYDIS_CATEGORY_UINTR, ZYDIS_CATEGORY_VTX, ZYDIS_CATEGORY_SGX,
                                       ZYDIS_CATEGORY_PCONFIG, ZYDIS_CATEGORY_PADLOCK});
}

void AddEverything(Footprint& footprint) {
  for (int i = 0; i < kGeneralRegisters; ++i) AddWhole({GeneralRegister(i)}, footprint.writes);
  AddVectorsAndMasks(footprint.writes);
  footprint.flags.spoils = kAllFlags & ~footprint.flags.writes;
  footprint.jumps = footprint.has_loose_memory = true;
  footprint.changes_x87 = footprint.changes_x87_control = true;
  footprint.changes_mxcsr = footprint.changes_segments = true;
}

void AddUnlistedRegisters(const ZydisView& view, Footprint& footprint) {
  const ZydisMnemonic mnemonic = view->mnemonic;
  const ZydisInstructionCategory category = view->meta.category;
  if (mnemonic == ZYDIS_MNEMONIC_VZEROUPPER || mnemonic == ZYDIS_MNEMONIC_VZEROALL) {
    AddVectors(16, footprint.writes);
  } else if (view.has(ZYDIS_ATTRIB_XMM_STATE_CW)) {
    AddVectorsAndMasks(footprint.writes);
    footprint.changes_mxcsr = true;
  }
  if (view.has(ZYDIS_ATTRIB_XMM_STATE_CR)) AddVectorsAndMasks(footprint.reads);
  if (category == ZYDIS_CATEGORY_KEYLOCKER || category == ZYDIS_CATEGORY_KEYLOCKER_WIDE) {
    AddVectors(8, footprint.writes);
  }
  if (mnemonic == ZYDIS_MNEMONIC_SYSCALL) {
    // The kernel comes back to the next instruction, with the flags as they were.
    footprint.jumps = false;
    footprint.flags = {};
    AddWhole({kRax}, footprint.reads);
    AddWhole({kRax}, footprint.writes);
  }
  if (IsAmong(mnemonic, {ZYDIS_MNEMONIC_VPTEST, ZYDIS_MNEMONIC_VTESTPS, ZYDIS_MNEMONIC_VTESTPD}) ||
      (category == ZYDIS_CATEGORY_KMASK && footprint.flags.writes != 0)) {
    footprint.flags.writes = kStatusFlags;
  }
  if (mnemonic == ZYDIS_MNEMONIC_XLAT) footprint.reads.push_back(Operand::Of(kRax, 1));
  if (view.IsExchangingPause()) AddWhole({kRax, kR8}, footprint.writes);
  // With 16 bits it still moves all of rsp.
  if (mnemonic == ZYDIS_MNEMONIC_LEAVE) AddWhole({kRsp}, footprint.writes);
  if (category == ZYDIS_CATEGORY_STRINGOP) {
    for (const ZydisDecodedOperand& operand : view.operands()) {
      if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY) continue;
      const auto pointer = TranslateRegister(operand.mem.base);
      if (pointer) AddWhole({pointer->reg}, footprint.writes);
    }
  }
}

bool ReachesPastItsOperands(const ZydisView& view) {
  if (IsAmong(view->mnemonic,
              {ZYDIS_MNEMONIC_BT, ZYDIS_MNEMONIC_BTS, ZYDIS_MNEMONIC_BTR, ZYDIS_MNEMONIC_BTC})) {
    return view.operands()[0].type == ZYDIS_OPERAND_TYPE_MEMORY &&
           view.operands()[1].type == ZYDIS_OPERAND_TYPE_REGISTER;
  }
  if (IsAmong(view->meta.category, {ZYDIS_CATEGORY_XSAVE, ZYDIS_CATEGORY_XSAVEOPT})) {
    return view->mnemonic != ZYDIS_MNEMONIC_XGETBV;
  }
  return view.has(ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE) ||
         view.IsWordBranch() ||
         IsAmong(view->mnemonic,
                 {ZYDIS_MNEMONIC_SYSCALL, ZYDIS_MNEMONIC_XLAT, ZYDIS_MNEMONIC_ENTER,
                  ZYDIS_MNEMONIC_CLZERO, ZYDIS_MNEMONIC_ENQCMD, ZYDIS_MNEMONIC_MOVDIR64B,
                  ZYDIS_MNEMONIC_SAVEPREVSSP, ZYDIS_MNEMONIC_RSTORSSP, ZYDIS_MNEMONIC_LLWPCB,
                  ZYDIS_MNEMONIC_SLWPCB, ZYDIS_MNEMONIC_LWPINS, ZYDIS_MNEMONIC_LWPVAL});
}

bool MayNotGoOn(const ZydisView& view) {
  // After `wrpkru` any access may fault, and after `incssp` any return.
  return IsAmong(view->meta.category, {ZYDIS_CATEGORY_COND_BR, ZYDIS_CATEGORY_UNCOND_BR}) ||
         IsAmong(view->mnemonic,
                 {ZYDIS_MNEMONIC_UD0, ZYDIS_MNEMONIC_UD1, ZYDIS_MNEMONIC_UD2, ZYDIS_MNEMONIC_WRPKRU,
                  ZYDIS_MNEMONIC_INCSSPD, ZYDIS_MNEMONIC_INCSSPQ, ZYDIS_MNEMONIC_RSTORSSP});
}

bool ChangesX87(const ZydisView& view) {
  if (IsAmong(view->mnemonic,
              {ZYDIS_MNEMONIC_FNSTCW, ZYDIS_MNEMONIC_FNSTSW, ZYDIS_MNEMONIC_FWAIT})) {
    return false;
  }
  return view.has(ZYDIS_ATTRIB_FPU_STATE_CW) ||
         IsAmong(view->meta.category,
                 {ZYDIS_CATEGORY_X87_ALU, ZYDIS_CATEGORY_FCMOV, ZYDIS_CATEGORY_MMX});
}

}  // namespace

Footprint FootprintOf(std::span<const uint8_t> bytes) {
  Footprint footprint;
  const std::optional<ZydisView> found = ZydisView::Of(bytes);
  if (!found) {
    AddEverything(footprint);
    return footprint;
  }
  const ZydisView& view = *found;
  footprint.mnemonic = ZydisMnemonicGetString(view->mnemonic);
  // Their operands are not accessed.
  if (IsAmong(view->meta.category, {ZYDIS_CATEGORY_WIDENOP, ZYDIS_CATEGORY_PREFETCH})) {
    return footprint;
  }
  footprint.flags = ListedFlags(view);
  footprint.jumps = MayNotGoOn(view);
  footprint.has_loose_memory = ReachesPastItsOperands(view);
  footprint.changes_x87 = ChangesX87(view);
  footprint.changes_x87_control =
      view.has(ZYDIS_ATTRIB_XMM_STATE_CW) ||
      IsAmong(view->mnemonic,
              {ZYDIS_MNEMONIC_FLDCW, ZYDIS_MNEMONIC_FNINIT, ZYDIS_MNEMONIC_FLDENV,
               ZYDIS_MNEMONIC_FNSTENV, ZYDIS_MNEMONIC_FRSTOR, ZYDIS_MNEMONIC_FNSAVE});
  footprint.changes_segments =
      IsAmong(view->mnemonic, {ZYDIS_MNEMONIC_WRFSBASE, ZYDIS_MNEMONIC_WRGSBASE,
                               ZYDIS_MNEMONIC_SWAPGS, ZYDIS_MNEMONIC_WRMSR});
  for (const ZydisDecodedOperand& operand : view.operands()) {
    if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) AddListedRegister(view, operand, footprint);
    if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) AddListedMemory(view, operand, footprint);
  }
  AddUnlistedRegisters(view, footprint);
  if (MayDoAnything(view)) AddEverything(footprint);
  return footprint;
}

}  // namespace trampc::isa
