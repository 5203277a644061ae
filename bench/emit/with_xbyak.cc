#include <xbyak/xbyak.h>

#include <memory>

#include "bench/emit/by_hand.h"

namespace trampc::bench {
namespace {

struct XbyakLibrary {
  static constexpr Xbyak::Reg64 rax{0}, rcx{1}, rdx{2}, rbx{3}, rsp{4}, rbp{5}, rsi{6}, rdi{7},
      r8{8}, r9{9};

  // xbyak subtracts a number more quickly than it adds one.
  static Xbyak::Address Qword(int from_rbp) { return Xbyak::util::qword[rbp - -from_rbp]; }
  static Xbyak::Address Dword(int from_rbp) { return Xbyak::util::dword[rbp + from_rbp]; }

  void Begin(uint64_t address) {
    a.reset();
    origin = address;
  }
  std::span<const uint8_t> Code() const { return {a.getCode(), a.getSize()}; }

  void Load(const Xbyak::Reg64& target, uint64_t value) {
    value == 0 ? a.xor_(target.cvt32(), target.cvt32()) : a.mov(target, value);
  }
  void Call(uint64_t target) {
    a.call(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(a.getCode()) +
                                         (target - origin)));
  }
  void Nop(size_t length) { a.nop(length); }

  static Xbyak::Label NewLabel() { return {}; }
  void Place(Xbyak::Label& label) { a.L(label); }
  void ShortJe(const Xbyak::Label& label) { a.je(label, Xbyak::CodeGenerator::T_SHORT); }
  void NearJne(const Xbyak::Label& label) { a.jne(label, Xbyak::CodeGenerator::T_NEAR); }

  Xbyak::CodeGenerator a{4096, Xbyak::DontSetProtectRWE};
  uint64_t origin = 0;
};

}  // namespace

Emitter WithXbyak(const Trampoline& trampoline) {
  return [&trampoline, by_hand = std::make_shared<ByHand<XbyakLibrary>>()] {
    return by_hand->Emit(trampoline);
  };
}

}  // namespace trampc::bench
