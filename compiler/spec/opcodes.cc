#include "compiler/spec/opcodes.h"

#include <algorithm>
#include <array>

namespace trampc {

std::span<const InstructionShape> InstructionShapes() {
  using enum Opcode;
  using enum Form;
  constexpr std::string_view kArithmetic = "rr rm mr ri mi";
  static constexpr auto kShapes = std::to_array<InstructionShape>({
      {"mov", kMov, kShortest, "rr rm mr ri rw ra mi mw"},
      {"mov.disp32", kMov, kDisp32, "rm mr"},
      {"mov.imm32", kMov, kImm32, "ri"},
      {"mov.imm64", kMov, kImm64, "ri rw"},
      {"mov.got", kMov, kVia, "rw"},
      {"lea", kLea, kShortest, "rm"},
      {"lea.disp32", kLea, kDisp32, "rm"},
      {"push", kPush, kShortest, "r m"},
      {"pop", kPop, kShortest, "r"},
      {"add", kAdd, kShortest, kArithmetic},
      {"add.imm32", kAdd, kImm32, "ri"},
      {"sub", kSub, kShortest, kArithmetic},
      {"sub.imm32", kSub, kImm32, "ri"},
      {"and", kAnd, kShortest, kArithmetic},
      {"or", kOr, kShortest, kArithmetic},
      {"xor", kXor, kShortest, kArithmetic},
      {"shl", kShl, kShortest, "ri mi"},
      {"shr", kShr, kShortest, "ri mi"},
      {"sar", kSar, kShortest, "ri mi"},
      {"inc", kInc, kShortest, "r m"},
      {"dec", kDec, kShortest, "r m"},
      {"test", kTest, kShortest, "rr mr ri mi"},
      {"cmp", kCmp, kShortest, kArithmetic},
      {"je", kJe, kShortest, "l"},
      {"je.short", kJe, kShort, "l"},
      {"je.near", kJe, kNear, "l"},
      {"jne", kJne, kShortest, "l"},
      {"jne.short", kJne, kShort, "l"},
      {"jne.near", kJne, kNear, "l"},
      {"jmp", kJmp, kShortest, "l w r m"},
      {"jmp.short", kJmp, kShort, "l"},
      {"jmp.near", kJmp, kNear, "l"},
      {"call", kCall, kShortest, "w r m"},
      {"call.got", kCall, kVia, "w"},
      {"ret", kRet, kShortest, "-"},
      {"ret.via", kRet, kVia, "w"},
      {"leave", kLeave, kShortest, "-"},
      {"fld", kFld, kShortest, "m"},
      {"fstp", kFstp, kShortest, "m"},
      {"endbr64", kEndbr64, kShortest, "-"},
      {"int3", kInt3, kShortest, "-"},
      {"nop", kNop, kShortest, "i"},
      {"align", kAlign, kShortest, "i"},
      {"bytes", kBytes, kShortest, "t"},
      {"entry", kEntry, kShortest, "-"},
  });
  return kShapes;
}

std::string_view Mnemonic(Opcode opcode) {
  const auto shapes = InstructionShapes();
  const auto found = std::ranges::find(shapes, opcode, &InstructionShape::opcode);
  return found != shapes.end() ? found->mnemonic : "";
}

}  // namespace trampc
