#include "compiler/isa/instructions.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "compiler/source/text.h"

namespace trampc::isa {
namespace {

constexpr Widths kAny = 1 | 2 | 4 | 8;
constexpr Widths kWide = 2 | 4 | 8;
constexpr Widths kAvx = 16 | 32;
constexpr Widths kAvx512 = 16 | 32 | 64;

constexpr FlagEffect kArithmetic = {.writes = kStatusFlags};
constexpr FlagEffect kWithCarry = {.reads = kCarry, .writes = kStatusFlags};
constexpr FlagEffect kKeepsCarry = {.writes = kStatusFlags & ~kCarry};
constexpr FlagEffect Only(FlagSet writes, FlagSet keeps = 0) {
  return {.writes = writes, .spoils = static_cast<FlagSet>(kStatusFlags & ~writes & ~keeps)};
}
constexpr FlagEffect kLogic = Only(kStatusFlags & ~kAdjust);
constexpr FlagEffect kRotation = {.writes = kCarry | kOverflow};
constexpr FlagEffect kProduct = Only(kCarry | kOverflow);
constexpr FlagEffect kBitTest = Only(kCarry, kZero);
constexpr FlagSet kFlagsInAh = kStatusFlags & ~kOverflow;

constexpr std::string_view kBinary = "rm,r r,m rm,i";
constexpr std::string_view kShift = "rm,i1 rm,c1";
constexpr std::string_view kBit = "rm,i1 r,r";
constexpr std::string_view kVectorMove = "v,vm m,v";
constexpr uint8_t kEvex = kClearsUpper | kHighVectors;

std::vector<Row> PlainRows() {
  using enum Operation;
  using enum Use;
  // clang-format off
  return {
    {"mov",         kMove,             kWrites,  kBinary,            kAny},
    {"movzx",       kZeroExtend,       kWrites,  "r,rm1 r4,rm2 r8,rm2", kWide},
    {"movsx",       kSignExtend,       kWrites,  "r,rm1 r4,rm2 r8,rm2", kWide},
    {"movsxd",      kSignExtend,       kWrites,  "r,rm4",            8},
    {"cbw",         kWidenAccumulator, kNone,    "-",                2},
    {"cwde",        kWidenAccumulator, kNone,    "-",                4},
    {"cdqe",        kWidenAccumulator, kNone,    "-",                8},
    {"cwd",         kSpreadSign,       kNone,    "-",                2},
    {"cdq",         kSpreadSign,       kNone,    "-",                4},
    {"cqo",         kSpreadSign,       kNone,    "-",                8},
    {"lea",         kAddress,          kWrites,  "r,a",              kWide},
    {"bswap",       kSwapBytes,        kUpdates, "r",                4 | 8},
    {"xchg",        kExchange,         kUpdates, "rm,r r,m",         kAny, {}, kLockable},
    {"xadd",        kExchangeAdd,      kUpdates, "rm,r",             kAny, kArithmetic, kLockable},
    {"cmpxchg",     kCompareExchange,  kUpdates, "rm,r",             kAny, kArithmetic, kLockable},
    {"movsb",       kCopyString,       kNone,    "-",                1, {.reads = kDirection}, kRepeatable},
    {"movsq",       kCopyString,       kNone,    "-",                8, {.reads = kDirection}, kRepeatable},
    {"stosb",       kFillString,       kNone,    "-",                1, {.reads = kDirection}, kRepeatable},
    {"stosq",       kFillString,       kNone,    "-",                8, {.reads = kDirection}, kRepeatable},

    {"push",        kPush,             kReads,   "rm i8",            2 | 8},
    {"pop",         kPop,              kWrites,  "rm",               2 | 8},
    {"pushf pushfq", kPushFlags,       kNone,    "-",                8, {.reads = kAllFlags}},
    {"popf popfq",  kPopFlags,         kNone,    "-",                8, {.writes = kAllFlags}},
    {"leave",       kLeave,            kNone,    "-",                8},

    {"add",         kAdd,              kUpdates, kBinary,            kAny, kArithmetic, kLockable},
    {"adc",         kAdd,              kUpdates, kBinary,            kAny, kWithCarry,  kLockable},
    {"sub",         kSubtract,         kUpdates, kBinary,            kAny, kArithmetic, kLockable},
    {"sbb",         kSubtract,         kUpdates, kBinary,            kAny, kWithCarry,  kLockable},
    {"cmp",         kSubtract,         kReads,   kBinary,            kAny, kArithmetic},
    {"inc",         kIncrement,        kUpdates, "rm",               kAny, kKeepsCarry, kLockable},
    {"dec",         kDecrement,        kUpdates, "rm",               kAny, kKeepsCarry, kLockable},
    {"neg",         kNegate,           kUpdates, "rm",               kAny, kArithmetic, kLockable},
    {"and",         kAnd,              kUpdates, kBinary,            kAny, kLogic,      kLockable},
    {"test",        kAnd,              kReads,   "rm,r rm,i",        kAny, kLogic},
    {"or",          kOr,               kUpdates, kBinary,            kAny, kLogic,      kLockable},
    {"xor",         kXor,              kUpdates, kBinary,            kAny, kLogic,      kLockable},
    {"not",         kNot,              kUpdates, "rm",               kAny, {},          kLockable},
    {"shl sal",     kShiftLeft,        kUpdates, kShift,             kAny, kLogic},
    {"shr",         kShiftRight,       kUpdates, kShift,             kAny, kLogic},
    {"sar",         kShiftRightSigned, kUpdates, kShift,             kAny, kLogic},
    {"rol",         kRotateLeft,       kUpdates, kShift,             kAny, kRotation},
    {"ror",         kRotateRight,      kUpdates, kShift,             kAny, kRotation},
    {"mul",         kMultiply,         kReads,   "rm",               kAny, kProduct},
    // With one operand it only reads it, and with three it only writes the first.
    {"imul",        kMultiplySigned,   kUpdates, "rm1 rm r,rm r,rm,i", kWide, kProduct},
    {"div",         kDivide,           kReads,   "rm",               kAny, Only(0)},
    {"idiv",        kDivideSigned,     kReads,   "rm",               kAny, Only(0)},
    {"bt",          kTestBit,          kReads,   kBit,               kWide, kBitTest},
    {"bts",         kSetBit,           kUpdates, kBit,               kWide, kBitTest, kLockable},
    {"btr",         kClearBit,         kUpdates, kBit,               kWide, kBitTest, kLockable},
    {"btc",         kFlipBit,          kUpdates, kBit,               kWide, kBitTest, kLockable},
    {"popcnt",      kCountBits,        kWrites,  "r,rm",             kWide, kArithmetic},
    {"lzcnt",       kCountLeadingZeros,  kWrites, "r,rm",            kWide, Only(kCarry | kZero)},
    {"tzcnt",       kCountTrailingZeros, kWrites, "r,rm",            kWide, Only(kCarry | kZero)},
    {"bsf",         kLowestBit,        kWrites,  "r,rm",             kWide, Only(kZero)},
    {"bsr",         kHighestBit,       kWrites,  "r,rm",             kWide, Only(kZero)},

    {"clc",         kClearFlag,        kNone,    "-",                0, {.writes = kCarry}},
    {"stc",         kSetFlag,          kNone,    "-",                0, {.writes = kCarry}},
    {"cmc",         kFlipFlag,         kNone,    "-",                0, {.reads = kCarry, .writes = kCarry}},
    {"cld",         kClearFlag,        kNone,    "-",                0, {.writes = kDirection}},
    {"std",         kSetFlag,          kNone,    "-",                0, {.writes = kDirection}},
    {"lahf",        kFlagsToAh,        kNone,    "-",                0, {.reads = kFlagsInAh}},
    {"sahf",        kAhToFlags,        kNone,    "-",                0, {.writes = kFlagsInAh}},

    {"jmp",         kJump,             kReads,   "t rm",             8},
    {"call",        kCall,             kReads,   "t rm",             8},
    {"ret",         kReturn,           kReads,   "- i2",             8},
    {"int3",        kTrap,             kNone,    "-"},
    {"ud2",         kTrap,             kNone,    "-"},
    {"nop",         kNothing,          kNone,    "-"},
    {"endbr64",     kNothing,          kNone,    "-"},
    {"pause",       kNothing,          kNone,    "-"},
    {"lfence",      kNothing,          kNone,    "-"},
    {"sfence",      kNothing,          kNone,    "-"},
    {"mfence",      kNothing,          kNone,    "-"},
    {"rdtsc",       kReadClock,        kNone,    "-"},
    {"rdtscp",      kReadClockAndCore, kNone,    "-"},

    {"movups",      kMoveVector,       kWrites,  kVectorMove,        16},
    {"movupd",      kMoveVector,       kWrites,  kVectorMove,        16},
    {"movdqu",      kMoveVector,       kWrites,  kVectorMove,        16},
    {"movaps",      kMoveVector,       kWrites,  kVectorMove,        16, {}, kAligned},
    {"movapd",      kMoveVector,       kWrites,  kVectorMove,        16, {}, kAligned},
    {"movdqa",      kMoveVector,       kWrites,  kVectorMove,        16, {}, kAligned},
    {"vmovups",     kMoveVector,       kWrites,  kVectorMove,        kAvx512, {}, kEvex},
    {"vmovupd",     kMoveVector,       kWrites,  kVectorMove,        kAvx512, {}, kEvex},
    {"vmovdqu",     kMoveVector,       kWrites,  kVectorMove,        kAvx,    {}, kClearsUpper},
    {"vmovdqu8",    kMoveVector,       kWrites,  kVectorMove,        kAvx512, {}, kEvex},
    {"vmovdqu16",   kMoveVector,       kWrites,  kVectorMove,        kAvx512, {}, kEvex},
    {"vmovdqu32",   kMoveVector,       kWrites,  kVectorMove,        kAvx512, {}, kEvex},
    {"vmovdqu64",   kMoveVector,       kWrites,  kVectorMove,        kAvx512, {}, kEvex},
    {"vmovaps",     kMoveVector,       kWrites,  kVectorMove,        kAvx512, {}, kEvex | kAligned},
    {"vmovapd",     kMoveVector,       kWrites,  kVectorMove,        kAvx512, {}, kEvex | kAligned},
    {"vmovdqa",     kMoveVector,       kWrites,  kVectorMove,        kAvx,    {}, kClearsUpper | kAligned},
    {"vmovdqa32",   kMoveVector,       kWrites,  kVectorMove,        kAvx512, {}, kEvex | kAligned},
    {"vmovdqa64",   kMoveVector,       kWrites,  kVectorMove,        kAvx512, {}, kEvex | kAligned},
    {"movd",        kMoveZeroing,      kWrites,  "v16,rm rm,v16",    4},
    {"movq",        kMoveZeroing,      kWrites,  "v16,rm rm,v16 v16,v16", 8},
    {"vmovd",       kMoveZeroing,      kWrites,  "v16,rm rm,v16",    4, {}, kEvex},
    {"vmovq",       kMoveZeroing,      kWrites,  "v16,rm rm,v16 v16,v16", 8, {}, kEvex},
    {"movss",       kMoveScalar,       kWrites,  "v16,m m,v16 v16,v16", 4},
    {"movsd",       kMoveScalar,       kWrites,  "v16,m m,v16 v16,v16", 8},
    {"vmovss",      kMoveScalar,       kWrites,  "v16,m m,v16 v16,v16,v16", 4, {}, kEvex},
    {"vmovsd",      kMoveScalar,       kWrites,  "v16,m m,v16 v16,v16,v16", 8, {}, kEvex},
    {"movlps",      kMoveLow,          kWrites,  "v16,m m,v16",      8},
    {"movlpd",      kMoveLow,          kWrites,  "v16,m m,v16",      8},
    {"movhps",      kMoveHigh,         kWrites,  "v16,m m,v16",      8},
    {"movhpd",      kMoveHigh,         kWrites,  "v16,m m,v16",      8},
    {"xorps",       kXorVector,        kUpdates, "v,vm",             16, {}, kAligned},
    {"xorpd",       kXorVector,        kUpdates, "v,vm",             16, {}, kAligned},
    {"pxor",        kXorVector,        kUpdates, "v,vm",             16, {}, kAligned},
    {"vxorps",      kXorVector,        kWrites,  "v,v,vm",           kAvx512, {}, kEvex},
    {"vpxor",       kXorVector,        kWrites,  "v,v,vm",           kAvx,    {}, kClearsUpper},
    {"vpxord",      kXorVector,        kWrites,  "v,v,vm",           kAvx512, {}, kEvex},
    {"vzeroupper",  kZeroUpper,        kNone,    "-"},
    {"vzeroall",    kZeroVectors,      kNone,    "-"},
    {"kmovb",       kMoveZeroing,      kWrites,  "k,km m,k k,r4 r4,k", 1},
    {"kmovw",       kMoveZeroing,      kWrites,  "k,km m,k k,r4 r4,k", 2},
    {"kmovd",       kMoveZeroing,      kWrites,  "k,km m,k k,r4 r4,k", 4},
    {"kmovq",       kMoveZeroing,      kWrites,  "k,km m,k k,r8 r8,k", 8},

    {"fld",         kLoadX87,          kReads,   "m10 s10"},
    {"fstp",        kStoreX87,         kWrites,  "m10 s10"},
    {"ldmxcsr",     kLoadMxcsr,        kReads,   "m",                4},
    {"stmxcsr",     kStoreMxcsr,       kWrites,  "m",                4},
    {"vldmxcsr",    kLoadMxcsr,        kReads,   "m",                4},
    {"vstmxcsr",    kStoreMxcsr,       kWrites,  "m",                4},
    {"fldcw",       kLoadX87Control,   kReads,   "m",                2},
    {"fnstcw",      kStoreX87Control,  kWrites,  "m",                2},
    {"fxsave",      kSaveLegacy,       kWrites,  "a",                0, {}, kAligned},
    {"fxsave64",    kSaveLegacy,       kWrites,  "a",                0, {}, kAligned},
    {"fxrstor",     kRestoreLegacy,    kReads,   "a",                0, {}, kAligned},
    {"fxrstor64",   kRestoreLegacy,    kReads,   "a",                0, {}, kAligned},
    {"xsave",       kSaveState,        kWrites,  "a",                0, {}, kAligned},
    {"xsave64",     kSaveState,        kWrites,  "a",                0, {}, kAligned},
    {"xsaveopt",    kSaveChangedState, kWrites,  "a",                0, {}, kAligned},
    {"xsaveopt64",  kSaveChangedState, kWrites,  "a",                0, {}, kAligned},
    {"xsavec",      kSaveCompactState, kWrites,  "a",                0, {}, kAligned},
    {"xsavec64",    kSaveCompactState, kWrites,  "a",                0, {}, kAligned},
    {"xsaves",      kSaveCompactState, kWrites,  "a",                0, {}, kAligned | kPrivileged},
    {"xsaves64",    kSaveCompactState, kWrites,  "a",                0, {}, kAligned | kPrivileged},
    {"xrstor",      kRestoreState,     kReads,   "a",                0, {}, kAligned},
    {"xrstor64",    kRestoreState,     kReads,   "a",                0, {}, kAligned},
    {"xrstors",     kRestoreState,     kReads,   "a",                0, {}, kAligned | kPrivileged},
    {"xrstors64",   kRestoreState,     kReads,   "a",                0, {}, kAligned | kPrivileged},
  };
  // clang-format on
}

// Each gives a jump, a set and a move for itself, and three more for its negation.
struct ConditionRow {
  std::string_view suffixes;
  std::string_view negated_suffixes;
  Condition condition;
};
constexpr auto kConditions = std::to_array<ConditionRow>({
    {"o", "no", {kOverflow}},
    {"b c nae", "ae nb nc", {kCarry}},
    {"e z", "ne nz", {kZero}},
    {"be na", "a nbe", {kCarry | kZero}},
    {"s", "ns", {kSign}},
    {"p pe", "np po", {kParity}},
    {"l nge", "ge nl", {0, true}},
    {"le ng", "g nle", {kZero, true}},
});

void AddConditionalRows(std::string_view suffixes, Condition condition, std::vector<Row>& rows) {
  const auto add = [&](std::string_view stem, Operation operation, Use first,
                       std::string_view forms, Widths widths) {
    const std::string between = fmt::format(" {}", stem);
    rows.push_back({fmt::format("{}{}", stem, fmt::join(Split(suffixes, ' '), between)),
                    operation,
                    first,
                    forms,
                    widths,
                    {.reads = condition.reads()},
                    0,
                    condition});
  };
  add("j", Operation::kJumpIf, Use::kReads, "t", 8);
  add("set", Operation::kSetIf, Use::kWrites, "rm", 1);
  add("cmov", Operation::kMoveIf, Use::kUpdates, "r,rm", kWide);
}

}  // namespace

const std::vector<Row>& MakeRows() {
  std::vector<Row>& rows = *new std::vector<Row>(PlainRows());
  for (ConditionRow row : kConditions) {
    AddConditionalRows(row.suffixes, row.condition, rows);
    row.condition.is_negated = true;
    AddConditionalRows(row.negated_suffixes, row.condition, rows);
  }
  return rows;
}

const Row* FindRow(std::string_view name) {
  static const auto* const by_name = [] {
    auto* all = new std::map<std::string_view, const Row*>;
    for (const Row& row : Rows()) {
      for (const std::string_view spelling : Split(row.names, ' ')) all->emplace(spelling, &row);
    }
    return all;
  }();
  const auto found = by_name->find(name);
  return found != by_name->end() ? found->second : nullptr;
}

std::vector<std::vector<OperandForm>> FormsOf(const Row& row) {
  std::vector<std::vector<OperandForm>> forms;
  for (const std::string_view list : Split(row.forms, ' ')) {
    std::vector<OperandForm>& form = forms.emplace_back();
    if (list == "-") continue;
    for (const std::string_view operand : Split(list, ',')) {
      const size_t digits = std::min(operand.find_first_of("0123456789"), operand.size());
      form.push_back({operand.substr(0, digits),
                      static_cast<uint8_t>(ParseUnsigned(operand.substr(digits)).value_or(0))});
    }
  }
  return forms;
}

}  // namespace trampc::isa
