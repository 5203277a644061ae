// Making the code of one trampoline, beside asmjit with FuncFrame making a slightly shorter one.
#include <asmjit/x86.h>

#include <cstdlib>
#include <vector>

#include "bench/runtime/timing.h"
#include "compiler/abi/prototype.h"
#include "runtime/base/front.h"
#include "runtime/code/shape.h"

namespace trampc::bench {
namespace {
using runtime::AddressOf;

size_t WithAsmjit(asmjit::CodeHolder& code, const runtime::Image& image) {
  using namespace asmjit;       // NOLINT
  using namespace asmjit::x86;  // NOLINT
  code.reset();
  code.init(Environment::host(), image.address);
  Assembler a(&code);
  FuncDetail function;
  function.init(FuncSignatureT<long, long, long, long>(), code.environment());
  FuncFrame frame;
  frame.init(function);
  frame.setPreservedFP();
  frame.setFuncCalls();
  frame.setLocalStackSize(64);
  frame.finalize();

  const auto slot = [](int word) { return qword_ptr(rbp, -32 + 8 * word); };
  Mem guard = qword_ptr(runtime::front->guard_offset);
  guard.setSegment(fs);
  guard.setAddrType(Mem::AddrType::kAbs);
  const auto run_hook = [&](const runtime::Cell* cell) {
    const Label skip = a.newLabel();
    a.mov(r11, AddressOf(cell));
    a.mov(slot(-3), r11);
    a.lea(rdi, slot(0));
    a.mov(guard, rdi);
    a.cmp(qword_ptr(r11, 16), 0);
    a.je(skip);
    a.call(cell->hook);
    a.bind(skip);
    a.mov(guard, 0);
  };
  const Gp arguments[] = {rdi, rsi, rdx};
  a.emitProlog(frame);
  for (int i = 0; i < 3; ++i) a.mov(slot(i), arguments[i]);
  a.mov(slot(-1), 3);
  a.mov(rax, image.function);
  a.mov(slot(-2), rax);
  run_hook(image.cells[0]);
  for (int i = 0; i < 3; ++i) a.mov(arguments[i], slot(i));
  a.call(image.body);
  a.mov(slot(3), rax);
  run_hook(image.cells[1]);
  a.mov(rax, slot(3));
  if (a.emitEpilog(frame) != kErrorOk) std::abort();
  return code.codeSize();
}

void Run() {
  constexpr int kCount = 1000;
  // The code is never run.
  static const runtime::Front front{
      .guard_offset = -32, .errno_offset = -40, .admit = [] {}, .admit_exit = [] {}};
  runtime::front = &front;
  const runtime::Passing passing{ParsePrototype("long f(long, long, long)", "benchmark")};
  runtime::Cell entry{.hook = 0x500000, .kind = TRAMP_FENTRY};
  runtime::Cell exit{.hook = 0x500100, .kind = TRAMP_FEXIT};
  runtime::Cell* cells[] = {&entry, &exit};
  const runtime::Image image{
      .address = 0x100000, .function = 0x400000, .body = 0x400002, .cells = cells, .cell_count = 2};
  const runtime::ShapeRequest request{&passing,
                                      {{TRAMP_FENTRY, false, {}}, {TRAMP_FEXIT, false, {}}}};
  runtime::ShapeCache shapes;
  asmjit::CodeHolder holder;
  std::vector<uint8_t> out(4096);

  const auto repeated = [](auto action) {
    return [=] {
      return Nanoseconds([&] {
               for (int i = 0; i < kCount; ++i) action();
             }) /
             kCount;
    };
  };
  auto ns = Minima(
      50, {{"a new shape", repeated([&] { runtime::CompileShape(request); })},
           {"a shape seen before", repeated([&] { shapes.Get(request).Stamp(image, out.data()); })},
           {"asmjit with FuncFrame", repeated([&] { WithAsmjit(holder, image); })}});
  for (const auto& [name, time] : ns) std::printf("%-24s %9.0f ns\n", name.c_str(), time);
  ReportGoal("a shape seen before / asmjit",
             ns["a shape seen before"] / ns["asmjit with FuncFrame"], 1);
}

}  // namespace
}  // namespace trampc::bench

int main() { trampc::bench::Run(); }
