#include "backend_x86/xbyak_calls.h"

#include <algorithm>
#include <string_view>
#include <vector>

#include "compiler/spec/action.h"

namespace trampc {
namespace {

using X86 = Xbyak::CodeGenerator;
using In = XbyakOperands;

// xbyak lacks some instructions with one operand in memory. `emit` is another with the same
// prefixes, and the opcode, whose first byte is `lead`, and the digit in ModRM are then replaced.
void Substitute(X86& x, const auto& emit, uint8_t lead, uint8_t opcode, uint8_t digit) {
  const uint8_t* start = x.getCurr();
  emit();
  const size_t at = std::find(start, x.getCurr(), lead) - x.getCode() + (lead == 0x0f ? 1 : 0);
  x.rewrite(at, opcode, 1);
  x.rewrite(at + 1, (x.getCode()[at + 1] & 0xc7) | digit << 3, 1);
}

template <uint8_t kOpcode, uint8_t kDigit, bool kIs64>
void SaveOrRestore(X86& x, const In& o) {
  const auto emit = [&] { kIs64 ? x.fxrstor64(o.address()) : x.fxrstor(o.address()); };
  Substitute(x, emit, 0x0f, kOpcode, kDigit);
}

template <bool kLoads>
void MoveX87(X86& x, const In& o) {
  if (!o[0].isMEM()) {
    const Xbyak::Fpu reg(o[0].getIdx());
    return kLoads ? x.fld(reg) : x.fstp(reg);
  }
  Xbyak::Address memory = o.address();
  memory.setBit(32);
  Substitute(
      x, [&] { x.fild(memory); }, 0xdb, 0xdb, kLoads ? 5 : 7);
}

// xbyak 6.68 gives these their 16-bit prefix twice, so it is put in front of the 32-bit form.
void CountBits(X86& x, const In& o, const auto& emit) {
  if (!o[0].isBit(16)) return emit(o.registers[0], o[1]);
  x.db(0x66);
  if (!o[1].isMEM()) return emit(o.dword(0), o.dword(1));
  Xbyak::Address memory = o.address();
  memory.setBit(32);
  emit(o.dword(0), memory);
}

void Return(X86& x, const In& o) {
  if (!o.has_number) return x.ret();
  x.ret(1);  // For 0, xbyak leaves the number out.
  x.rewrite(x.getSize() - 2, static_cast<uint16_t>(o.number), 2);
}

void MultiplySigned(X86& x, const In& o) {
  if (o.count == 1) return x.imul(o[0]);
  o.has_number ? x.imul(o.registers[0], o[1], int(o.number)) : x.imul(o.registers[0], o[1]);
}

// The releases of xbyak differ in the order of two registers. `test` has that of GNU as.
void Exchange(X86& x, const In& o) {
  if (o[0].isMEM() || o[1].isMEM()) return x.xchg(o[0], o[1]);
  const int accumulators = o[0].isBit(8) ? 0 : (o[0].getIdx() == 0) + (o[1].getIdx() == 0);
  if (accumulators == 2 && o[0].isBit(64)) return x.nop();
  if (accumulators > 0) return x.xchg(o[0], o[1]);
  x.test(o[0], o.registers[1]);
  x.rewrite(x.getSize() - 2, o[0].isBit(8) ? 0x86 : 0x87, 1);
}

void Call(X86& x, const In& o) {
  if (o.label != nullptr) return x.call(*o.label);
  o.has_number ? x.call(static_cast<const void*>(x.getCurr())) : x.call(o[0]);
}

void Jump(X86& x, const In& o) {
  if (o.label != nullptr) return x.jmp(*o.label, o.distance);
  o.has_number ? x.jmp(static_cast<const void*>(x.getCurr()), X86::T_NEAR) : x.jmp(o[0]);
}

struct NamedCall {
  std::string_view name;  // Of the row; xbyak adds `_` to a keyword of C++.
  XbyakCall call;
};

// The signatures of xbyak's methods vary between its releases, so their addresses cannot be taken.
// NOLINTBEGIN(bugprone-macro-parentheses)
// clang-format off
#define ROW(name, ...) NamedCall{#name, [](X86& x, [[maybe_unused]] const In& o) { __VA_ARGS__; }}
#define BARE(m) ROW(m, x.m())
#define UNARY(m) ROW(m, x.m(o[0]))
#define OF_MEMORY(m) ROW(m, x.m(o.address()))
#define BINARY(m) ROW(m, o.has_number ? x.m(o[0], uint32_t(o.number)) : x.m(o[0], o[1]))
#define SHIFT(m) ROW(m, o.has_number ? x.m(o[0], int(o.number)) : x.m(o[0], x.cl))
#define BIT(m) ROW(m, o.has_number ? x.m(o[0], uint8_t(o.number)) : x.m(o[0], o.registers[1]))
#define TO_REGISTER(m) ROW(m, x.m(o.registers[0], o[1]))
#define COUNT(m) ROW(m, CountBits(x, o, [&](const auto& to, const auto& from) { x.m(to, from); }))
#define FROM_REGISTER(m) ROW(m, x.m(o[0], o.registers[1]))
#define CONDITION(c) \
  ROW(j##c, o.label != nullptr ? x.j##c(*o.label, o.distance) \
                               : x.j##c(static_cast<const void*>(x.getCurr()))), \
  UNARY(set##c), TO_REGISTER(cmov##c)
#define STORE_OR(m, ...) ROW(m, o[0].isMEM() ? x.m(o.address(), o.vector(1)) : __VA_ARGS__)
#define LOAD_OR(m, ...) STORE_OR(m, o[1].isMEM() ? x.m(o.vector(0), o.address()) : __VA_ARGS__)
#define VECTOR_MOVE(m) STORE_OR(m, x.m(o.vector(0), o[1]))
#define SCALAR_MOVE(m) LOAD_OR(m, x.m(o.vector(0), o.vector(1), o[2]))
#define DWORD_MOVE(m) \
  LOAD_OR(m, o[0].isREG() ? x.m(o.dword(0), o.vector(1)) : x.m(o.vector(0), o.dword(1)))
#define QWORD_MOVE(m) \
  LOAD_OR(m, o[0].isREG()   ? x.m(o.qword(0), o.vector(1)) \
             : o[1].isREG() ? x.m(o.vector(0), o.qword(1)) \
                            : x.m(o.vector(0), o.vector(1)))
#define MASK_MOVE(m, general) \
  ROW(m, o[0].isMEM()   ? x.m(o.address(), o.mask(1)) \
         : o[0].isREG() ? x.m(o.general(0), o.mask(1)) \
         : o[1].isREG() ? x.m(o.mask(0), o.general(1)) \
                        : x.m(o.mask(0), o[1]))
#define SSE(m) ROW(m, x.m(o.vector(0), o[1]))
#define AVX(m) ROW(m, x.m(o.vector(0), o.vector(1), o[2]))
#define STATE(m, opcode, digit) \
  NamedCall{#m, SaveOrRestore<opcode, digit, false>}, \
  NamedCall{#m "64", SaveOrRestore<opcode, digit, true>}

constexpr auto kCalls = std::to_array<NamedCall>({
    ROW(mov, o.has_number ? x.mov(o[0], uint64_t(o.number)) : x.mov(o[0], o[1])),
    TO_REGISTER(movzx), TO_REGISTER(movsx), ROW(movsxd, x.movsxd(o.qword(0), o[1])),
    BARE(cbw), BARE(cwde), BARE(cdqe), BARE(cwd), BARE(cdq), BARE(cqo),
    ROW(lea, x.lea(o.registers[0], o.address())), ROW(bswap, x.bswap(o.general(0))),
    {"xchg", Exchange}, FROM_REGISTER(xadd), FROM_REGISTER(cmpxchg),
    BARE(movsb), BARE(movsq), BARE(stosb), BARE(stosq),

    ROW(push, o.has_number ? x.push(uint32_t(o.number)) : x.push(o[0])),
    UNARY(pop), BARE(pushf), BARE(popf), BARE(leave),

    BINARY(add), BINARY(adc), BINARY(sub), BINARY(sbb), BINARY(cmp), BINARY(and_), BINARY(or_),
    BINARY(xor_), UNARY(inc), UNARY(dec), UNARY(neg), UNARY(not_),
    ROW(test, o.has_number ? x.test(o[0], uint32_t(o.number)) : x.test(o[0], o.registers[1])),
    SHIFT(shl), SHIFT(shr), SHIFT(sar), SHIFT(rol), SHIFT(ror),
    UNARY(mul), {"imul", MultiplySigned}, UNARY(div), UNARY(idiv),
    BIT(bt), BIT(bts), BIT(btr), BIT(btc),
    COUNT(popcnt), COUNT(lzcnt), COUNT(tzcnt), TO_REGISTER(bsf), TO_REGISTER(bsr),
    BARE(clc), BARE(stc), BARE(cmc), BARE(cld), BARE(std), BARE(lahf), BARE(sahf),

    {"jmp", Jump}, {"call", Call}, {"ret", Return},
    CONDITION(o), CONDITION(no), CONDITION(b), CONDITION(ae), CONDITION(e), CONDITION(ne),
    CONDITION(be), CONDITION(a), CONDITION(s), CONDITION(ns), CONDITION(p), CONDITION(np),
    CONDITION(l), CONDITION(ge), CONDITION(le), CONDITION(g),
    BARE(int3), BARE(ud2), BARE(nop), BARE(endbr64), BARE(pause), BARE(lfence), BARE(sfence),
    BARE(mfence), BARE(rdtsc), BARE(rdtscp),

    VECTOR_MOVE(movups), VECTOR_MOVE(movupd), VECTOR_MOVE(movdqu), VECTOR_MOVE(movaps),
    VECTOR_MOVE(movapd), VECTOR_MOVE(movdqa), VECTOR_MOVE(vmovups), VECTOR_MOVE(vmovupd),
    VECTOR_MOVE(vmovdqu), VECTOR_MOVE(vmovdqu8), VECTOR_MOVE(vmovdqu16), VECTOR_MOVE(vmovdqu32),
    VECTOR_MOVE(vmovdqu64), VECTOR_MOVE(vmovaps), VECTOR_MOVE(vmovapd), VECTOR_MOVE(vmovdqa),
    VECTOR_MOVE(vmovdqa32), VECTOR_MOVE(vmovdqa64), VECTOR_MOVE(movss), VECTOR_MOVE(movsd),
    VECTOR_MOVE(movlps), VECTOR_MOVE(movlpd), VECTOR_MOVE(movhps), VECTOR_MOVE(movhpd),
    SCALAR_MOVE(vmovss), SCALAR_MOVE(vmovsd),
    DWORD_MOVE(movd), DWORD_MOVE(vmovd), QWORD_MOVE(movq), QWORD_MOVE(vmovq),
    SSE(xorps), SSE(xorpd), SSE(pxor), AVX(vxorps), AVX(vpxor), AVX(vpxord),
    BARE(vzeroupper), BARE(vzeroall),
    MASK_MOVE(kmovb, dword), MASK_MOVE(kmovw, dword), MASK_MOVE(kmovd, dword),
    MASK_MOVE(kmovq, qword),

    {"fld", MoveX87<true>}, {"fstp", MoveX87<false>},
    OF_MEMORY(ldmxcsr), OF_MEMORY(stmxcsr), OF_MEMORY(vldmxcsr), OF_MEMORY(vstmxcsr),
    OF_MEMORY(fldcw), OF_MEMORY(fnstcw),
    STATE(fxsave, 0xae, 0), STATE(fxrstor, 0xae, 1), STATE(xsave, 0xae, 4), STATE(xrstor, 0xae, 5),
    STATE(xsaveopt, 0xae, 6), STATE(xrstors, 0xc7, 3), STATE(xsavec, 0xc7, 4),
    STATE(xsaves, 0xc7, 5),
});
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)

void Unknown(X86&, const In&) { throw Xbyak::Error(Xbyak::ERR_NOT_SUPPORTED); }

}  // namespace

XbyakCall XbyakCallOf(isa::RowId row) {
  static const auto* const by_row = [] {
    auto* calls = new std::vector<XbyakCall>(isa::Rows().size(), Unknown);
    for (const auto& [name, call] : kCalls)
      (*calls)[static_cast<size_t>(Action::Of(name.substr(0, name.find('_'))).row_id)] = call;
    return calls;
  }();
  return (*by_row)[static_cast<size_t>(row)];
}

}  // namespace trampc
