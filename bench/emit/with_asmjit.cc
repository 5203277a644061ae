#include <asmjit/x86.h>

#include <memory>
#include <string_view>

#include "bench/emit/by_hand.h"

namespace trampc::bench {
namespace {

using namespace std::literals;

struct AsmjitLibrary {
  static constexpr asmjit::x86::Gpq rax{0}, rcx{1}, rdx{2}, rbx{3}, rsp{4}, rbp{5}, rsi{6}, rdi{7},
      r8{8}, r9{9};

  static auto Qword(int from_rbp) { return asmjit::x86::qword_ptr(rbp, from_rbp); }
  static auto Dword(int from_rbp) { return asmjit::x86::dword_ptr(rbp, from_rbp); }

  // The holder keeps its memory, and the code goes straight into a buffer of ours.
  void Begin(uint64_t address) {
    code.reset();
    code.init(asmjit::Environment::host(), address);
    asmjit::CodeBuffer& text = code.textSection()->buffer();
    text._data = buffer.data();
    text._capacity = buffer.size();
    text._flags = asmjit::CodeBufferFlags::kIsExternal | asmjit::CodeBufferFlags::kIsFixed;
    code.attach(&a);
  }
  std::span<const uint8_t> Code() const { return {a.bufferData(), a.offset()}; }

  void Load(const asmjit::x86::Gpq& target, uint64_t value) {
    if (value == 0) {
      a.xor_(target.r32(), target.r32());
    } else {
      value <= UINT32_MAX ? a.mov(target.r32(), value) : a.mov(target, value);
    }
  }
  void Call(uint64_t target) { a.call(asmjit::Imm(target)); }
  void Nop(size_t length) {
    static constexpr std::array kForms = {"\x90"sv,
                                          "\x66\x90"sv,
                                          "\x0f\x1f\0"sv,
                                          "\x0f\x1f\x40\0"sv,
                                          "\x0f\x1f\x44\0\0"sv,
                                          "\x66\x0f\x1f\x44\0\0"sv,
                                          "\x0f\x1f\x80\0\0\0\0"sv,
                                          "\x0f\x1f\x84\0\0\0\0\0"sv};
    a.embed(kForms[length - 1].data(), length);
  }

  asmjit::Label NewLabel() { return a.newLabel(); }
  void Place(const asmjit::Label& label) { a.bind(label); }
  void ShortJe(const asmjit::Label& label) { a.short_().je(label); }
  void NearJne(const asmjit::Label& label) { a.long_().jne(label); }

  std::array<uint8_t, 4096> buffer;
  asmjit::CodeHolder code;
  asmjit::x86::Assembler a;
};

}  // namespace

Emitter WithAsmjit(const Trampoline& trampoline) {
  return [&trampoline, by_hand = std::make_shared<ByHand<AsmjitLibrary>>()] {
    return by_hand->Emit(trampoline);
  };
}

}  // namespace trampc::bench
