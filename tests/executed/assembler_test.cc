// Random instructions, written once as a spec and once for GNU as, must give the same bytes.
#include <doctest/doctest.h>

#include <random>
#include <vector>

#include "tests/support/shell.h"

namespace trampc::testing {
namespace {

// An operand or a line, in the two syntaxes.
struct Text {
  Text(std::string ours, std::string theirs) : spec(std::move(ours)), gas(std::move(theirs)) {}
  Text(const std::string& both) : Text(both, both) {}
  Text(const char* both) : Text(both, both) {}

  std::string spec;
  std::string gas;
};

Text operator+(const Text& a, const Text& b) { return {a.spec + b.spec, a.gas + b.gas}; }

class RandomCode {
 public:
  explicit RandomCode(unsigned seed) : random_(seed) {}

  // Nested forward jumps, of distances around the reach of a short one.
  Text Body(int lines, int depth) {
    Text text = "";
    while (lines-- > 0) {
      if (depth == 0 || random_() % 12 != 0) {
        text = text + Instruction() + "\n";
        continue;
      }
      const std::string label = "l" + std::to_string(++labels_);
      text = text + "test rax, rax\n" + Pick({"je ", "jne ", "jmp "}) + label + "\n";
      text = text + Body(static_cast<int>(random_() % 24), depth - 1) + label + ":\n";
    }
    return text;
  }

 private:
  Text Pick(const std::vector<Text>& choices) { return choices[random_() % choices.size()]; }

  Text Wide() {
    return Pick(
        {"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8", "r12", "r13", "r15"});
  }
  Text Narrow() { return Pick({"eax", "ecx", "esp", "ebp", "edi", "r8d", "r13d"}); }
  Text Number() {
    return Pick({"0", "1", "-1", "127", "128", "-128", "-129", "2147483647", "-2147483648"});
  }

  Text Address() {
    const Text segment = Pick({{"mem", ""}, {"mem", ""}, {"fs", "fs:"}, {"gs", "gs:"}});
    if (random_() % 8 == 0) return Text("fs", "fs:") + "[" + Number() + "]";
    return segment + "[" + Wide() + " + " + Number() + "]";
  }
  Text Memory() { return Text("", "qword ptr ") + Address(); }
  Text HalfMemory() { return Text("low(", "dword ptr ") + Address() + Text(")", ""); }

  Text Instruction() {
    const Text binary = Pick({"add ", "sub ", "and ", "or ", "xor ", "cmp ", "mov "});
    const Text combining = binary.spec == "mov " ? "test " : binary;
    const std::string vector = "mm" + std::to_string(random_() % 16);
    switch (random_() % 16) {
      case 0: return binary + Wide() + ", " + Wide();
      case 1: return binary + Wide() + ", " + Memory();
      case 2: return binary + Memory() + ", " + Wide();
      case 3: return binary + Pick({Memory(), HalfMemory(), Narrow()}) + ", " + Number();
      case 4: return binary + Narrow() + ", " + Pick({Narrow(), HalfMemory()});
      case 5: return combining + Pick({Wide(), Memory()}) + ", " + Number();
      case 6: return combining + HalfMemory() + ", " + Narrow();
      case 7:
        return "mov " + Wide() + Pick({", -1", ", -2147483648", ", -2147483649", ", 0x100000000"});
      case 8:
        return Pick({"shl ", "shr ", "sar "}) + Pick({Wide(), Narrow(), Memory()}) +
               Pick({", 1", ", 5", ", 31"});
      case 9: return Pick({"inc ", "dec "}) + Pick({Wide(), Narrow(), Memory()});
      case 10: return Pick({"push ", "call ", "jmp "}) + Pick({Wide(), Memory()});
      case 11: return "lea " + Wide() + Text(", mem[", ", [") + Wide() + " + " + Number() + "]";
      case 12: return Pick({"fld ", "fstp "}) + Text("", "tbyte ptr ") + Address();
      case 13:
        return Pick({{"mov x", "movups x"}, {"mov y", "vmovups y"}}) + vector + ", " + Address();
      case 14: return Text("mov ", "movups ") + Address() + ", x" + vector;
      default: return Pick({"pop " + Wide(), "leave", "ret", "int3", "endbr64"});
    }
  }

  std::mt19937 random_;
  int labels_ = 0;
};

TEST_CASE("the encoder agrees with GNU as") {
  for (unsigned seed = 1; seed <= 4; ++seed) {
    CAPTURE(seed);
    const Text code = RandomCode(seed).Body(300, 3);
    const Scratch scratch;
    scratch.Write("a.tramp", "block main {\n" + code.spec + "}\n");
    scratch.Write("a.s", ".intel_syntax noprefix\n" + code.gas);
    const Outcome outcome = scratch.Run(R"(set -e
      trampc emit a.tramp --format bin --unchecked -o ours
      as a.s -o a.o; objcopy -O binary -j .text a.o theirs
      for side in ours theirs; do
        objdump -D -b binary -m i386:x86-64 -M intel $side | tail -n +4 > $side.txt
      done
      diff ours.txt theirs.txt | sed -n '1,3p; /^---/{N;p;q}')");
    REQUIRE_MESSAGE(outcome.status == 0, outcome.err);
    const bool agree = scratch.Read("ours") == scratch.Read("theirs");
    CHECK_MESSAGE(agree, outcome.out);
    CHECK(scratch.Read("ours").size() > 3000);
  }
}

}  // namespace
}  // namespace trampc::testing
