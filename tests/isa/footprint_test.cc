// The effects that Zydis hides or omits. tests/machine holds footprints against the processor.
#include <doctest/doctest.h>

#include <algorithm>
#include <map>

#include "compiler/isa/decode.h"
#include "tests/isa/operand_text.h"
#include "tests/isa/zydis_encoder.h"

namespace trampc::testing {
namespace {

isa::Footprint FootprintOfHex(std::string_view hex) { return isa::FootprintOf(FromHex(hex)); }

bool Lists(std::span<const isa::Operand> operands, std::string_view text) {
  return std::ranges::any_of(operands, [&](const auto& each) { return OperandText(each) == text; });
}

std::string Reach(const isa::Footprint& footprint) {
  return std::string(footprint.jumps ? " jumps" : "") +
         (footprint.has_loose_memory ? " memory" : "") + (footprint.changes_x87 ? " x87" : "") +
         (footprint.changes_mxcsr ? " mxcsr" : "") +
         (footprint.changes_segments ? " segments" : "");
}

struct Effects {
  std::string name;
  std::string hex;
  std::vector<std::string> writes;  // At least.
  std::string reach;
};

TEST_CASE("a footprint has the effects that are not written down") {
  const std::string anything = " jumps memory x87 mxcsr segments";
  const std::vector<Effects> all = {
      {"cpuid", "0fa2", {"rax", "rbx", "rcx", "rdx"}, ""},
      {"syscall", "0f05", {"rax", "rcx", "r11"}, " memory"},
      {"int 0x80", "cd80", {"rax", "r8"}, anything},
      {"vmcall", "0f01c1", {"rax"}, anything},
      {"vmmcall", "0f01d9", {"rax"}, anything},
      {"vmrun", "0f01d8", {"rbx"}, anything},
      {"vmload", "0f01da", {}, anything},
      {"tdcall", "660f01cc", {"r15"}, anything},
      {"seamcall", "660f01cf", {"r15"}, anything},
      {"getsec", "0f37", {"rbx"}, anything},
      {"wrmsr", "0f30", {}, " segments"},
      {"no instruction", "06", {"rsp", "zmm31"}, anything},
      {"vzeroupper", "c5f877", {"zmm0", "zmm15"}, ""},
      {"vaddps xmm", "c5f058c2", {"zmm0"}, ""},
      {"addps", "0f58c1", {"xmm0"}, ""},
      {"vpgatherdd", "c4e269900488", {"zmm0", "zmm2"}, " memory"},
      {"vpscatterdd", "62f27d49a00488", {"k1"}, " memory"},
      {"vp2intersectd", "62f27f4868d1", {"k2", "k3"}, ""},
      {"masked store", "62f17c491100", {"[rax+0]:64"}, ""},
      {"xlat", "d7", {"al"}, " memory"},
      {"enter", "c8100001", {"rbp", "rsp"}, " memory"},
      {"maskmovdqu", "660ff7c1", {"[rdi+0]:16"}, ""},
      {"clzero", "0f01fc", {}, " memory"},
      {"bts by a register", "480fab00", {}, " memory"},
      {"pause with REX.B", "f34190", {"rax", "r8"}, ""},
      {"scasb", "ae", {"rdi"}, ""},
      {"repe cmpsb", "f3a6", {"rsi", "rdi", "rcx"}, " memory"},
      {"pushf of 16 bits", "669c", {"rsp", "[rsp-2]:2"}, ""},
      {"push fs", "0fa0", {"rsp", "[rsp-8]:8"}, ""},
      {"pop to the stack", "8f0424", {"rsp", "[rsp+8]:8"}, ""},
      {"leave of 16 bits", "66c9", {"rsp", "bp"}, ""},
      {"loop", "e2fe", {"rcx"}, " jumps"},
      {"xend", "0f01d5", {}, " jumps"},
      {"ud1", "0fb9c0", {}, " jumps"},
      {"wrpkru", "0f01ef", {}, " jumps"},
      {"wrfsbase", "f3480faed0", {}, " segments"},
      {"swapgs", "0f01f8", {}, " segments"},
      {"mov gs", "8ee8", {}, " segments"},
      {"emms", "0f77", {}, " x87"},
      {"fninit", "dbe3", {}, " x87"},
      {"fisttp", "db08", {"[rax+0]:4"}, " x87"},
      {"cvtpi2ps", "0f2ac1", {"xmm0"}, " x87"},
      {"ldmxcsr", "0fae10", {}, " mxcsr"},
      {"xrstor", "0fae28", {"zmm31", "k7"}, " memory x87 mxcsr"},
      {"xsave", "0fae20", {}, " memory"},
  };
  for (const Effects& effects : all) {
    INFO(effects.name);
    const isa::Footprint footprint = FootprintOfHex(effects.hex);
    CHECK(Reach(footprint) == effects.reach);
    for (const std::string& place : effects.writes) {
      CHECK_MESSAGE(Lists(footprint.writes, place), place);
    }
  }
}

TEST_CASE("a plain instruction's footprint is no more than it does") {
  const isa::Footprint andn = FootprintOfHex("c4e2f0f24308");
  CHECK(andn.mnemonic == "andn");
  CHECK(OperandsText(andn.reads) == "rcx, [rbx+8]:8");
  CHECK(OperandsText(andn.writes) == "rax");
  CHECK(andn.flags.reads == 0);
  CHECK((andn.flags.writes | andn.flags.spoils) == isa::kStatusFlags);
  CHECK(OperandsText(FootprintOfHex("62f1744858c2").reads) == "zmm1, zmm2");
  CHECK(FootprintOfHex("0f1808").reads.empty());  // prefetcht0
}

}  // namespace
}  // namespace trampc::testing
