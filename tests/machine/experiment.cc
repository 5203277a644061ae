#include "tests/machine/experiment.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace trampc::testing {
namespace {

using enum isa::Operation;
using isa::Operand;

class Designer {
 public:
  Designer(Disclosure disclosure, const Processor& processor, Random& random)
      : processor_(processor), random_(random) {
    made_.state = processor.RandomState(random);
    made_.state.rip = processor.code_address();
    for (uint64_t& value : made_.state.general) value = random.EdgyBits();
    // As after a call.
    made_.stack_start = AddressOf(processor.stack().data()) + 8 + 16 * random.Below(16);
    for (int at = 0; at < Experiment::kStackBytes; at += 8) Put(at, random.EdgyBits());
    for (int depth = random.Below(kX87Registers); depth > 0; --depth) PushX87();
    if (disclosure == Disclosure::kSome) Conceal();
    PointAt(kRsp, Experiment::kRspAt);
  }

  void Add(Sample sample) {
    // rsp stays an address in the stack, which the machine demands.
    for (Operand& operand : sample.operands) {
      if (operand.is_register() && operand.reg == kRsp) operand.reg = kRbp;
    }
    const auto memory = std::ranges::find_if(sample.operands, &Operand::is_memory);
    if (memory != sample.operands.end() && sample.row->operation != kAddress) Aim(sample, *memory);
    if (memory != sample.operands.end() && memory->reg == kRsp && memory->width == 0 &&
        sample.row->operation == kAddress) {
      memory->number %= 1024;
    }
    Prepare(sample);
    Append(sample);
  }

  void Append(const Sample& sample) {
    const Bytes bytes = EncodeByZydis(sample);
    if (bytes.empty()) return;
    made_.code.insert(made_.code.end(), bytes.begin(), bytes.end());
    made_.samples.push_back(sample);
  }

  // Often the operands are equal, or one is an address.
  void Relate(Register a, Register b) {
    if (a == kRsp || !IsGeneral(a)) return;
    if (random_.OneIn(3)) PointAt(a, random_.Between(512, 575));
    if (b != kRsp && IsGeneral(b) && random_.OneIn(3)) {
      made_.state.general[b] = made_.state.general[a];
      made_.generals[b] = made_.generals[a].kind == Told::Kind::kName ? Told() : made_.generals[a];
    }
  }

  const Experiment& made() const { return made_; }

 private:
  Told RandomTold() {
    if (random_.OneIn(3)) return {Told::Kind::kName};
    return {.unknown =
                random_.Pick<uint64_t>({0, 0, ~uint64_t{0}, random_.EdgyBits(), random_.Bits()})};
  }

  void Conceal() {
    for (Told& told : made_.generals) told = RandomTold();
    for (Told& told : made_.stack_words) told = RandomTold();
    made_.unknown_flags = random_.Bits() & isa::kStatusFlags;
    made_.names_others = random_.OneIn(2);
  }

  void PushX87() {
    X87Bytes value;
    random_.Fill(value);
    made_.state.PushX87(value);
  }

  void Put(int at, uint64_t value, int width = 8) {
    std::memcpy(&made_.stack[at], &value, width);
    made_.stack_words[at / 8] = made_.stack_words[(at + width - 1) / 8] = {};
  }

  void Set(Register id, uint64_t value) {
    made_.state.general[id] = value;
    made_.generals[id] = {};
  }

  void PointAt(Register id, int at) {
    made_.state.general[id] = made_.stack_start + at;
    made_.generals[id] = {Told::Kind::kStackAddress};
  }

  // Sets registers so that the operand lies in the stack.
  void Aim(const Sample& sample, Operand& memory) {
    const isa::Row& row = *sample.row;
    const bool is_area = memory.width == 0;
    const int alignment = row.has(isa::kAligned) || row.has(isa::kLockable) ? 64 : 1;
    const int anywhere = 512 + random_.Below(64);
    memory_at_ = anywhere + static_cast<int>(-(made_.stack_start + anywhere) % alignment);
    const auto holds_mask = [&](Register id) { return is_area && (id == kRax || id == kRdx); };
    if (!IsGeneral(memory.reg) || holds_mask(memory.reg)) memory.reg = kRsp;
    if (memory.index == memory.reg || holds_mask(memory.index)) memory.index = kNoRegister;
    int from_base = memory_at_;
    if (memory.index == kNoRegister) {
      memory.scale = 1;
    } else {
      const int count = random_.Between(-4, 4);
      Set(memory.index, count);
      from_base -= count * memory.scale;
    }
    const int base_at =
        memory.reg == kRsp ? Experiment::kRspAt : from_base + random_.Between(-200, 200);
    PointAt(memory.reg, base_at);
    memory.number = from_base - base_at;
  }

  void SetOperand(const Operand& operand, uint64_t value) {
    operand.is_memory() ? Put(memory_at_, value, operand.width) : Set(operand.reg, value);
  }

  uint64_t SecondTrapAfter(const Sample& sample) const {
    return processor_.code_address() + made_.code.size() + EncodeByZydis(sample).size() + 1;
  }

  void PrepareArea(const Sample& sample) {
    const std::string name(sample.row->name());
    Set(kRax, random_.Below(8) | (processor_.has_avx512() && random_.OneIn(2) ? 0xe0 : 0));
    Set(kRdx, 0);
    for (int at = 512; at < 576; at += 8) Put(memory_at_ + at, 0);
    if (sample.row->first != isa::Use::kReads) return;
    const std::string saver = name.starts_with("fx") ? "fxsave" : "xsave";
    Append({isa::FindRow(saver + (name.ends_with("64") ? "64" : "")), sample.operands});
    Append({isa::FindRow(random_.Pick({"vzeroall", "vzeroupper"}))});
    if (made_.state.x87_in_use != 0) Append({isa::FindRow("fstp"), {Operand::Of(kSt0, kX87Width)}});
  }

  // Gives it the inputs that it needs in order not to fault.
  void Prepare(Sample& sample) {
    switch (sample.row->operation) {
      case kJump:
      case kJumpIf:
      case kCall:
        if (sample.operands[0].kind == Operand::Kind::kTarget) {
          sample.operands[0].number = 1;
          return;
        }
        return SetOperand(sample.operands[0], SecondTrapAfter(sample));
      case kReturn:
        if (!sample.operands.empty()) sample.operands[0].number %= 1024;
        return Put(Experiment::kRspAt, SecondTrapAfter(sample));
      case kLeave: return PointAt(kRbp, random_.Between(300, 400));
      case kPopFlags:
        return Put(Experiment::kRspAt, 0x202 | (random_.Bits() & (isa::kAllFlags & ~isa::kSystem)));
      case kCopyString:
      case kFillString:
        PointAt(kRsi, random_.Between(600, 640));
        PointAt(kRdi, random_.Between(600, 640));
        Set(kRcx, random_.Below(6));
        [[fallthrough]];
      case kPushFlags:
      case kClearFlag: made_.state.flags |= random_.OneIn(2) ? isa::kDirection : 0; return;
      case kDivide:
      case kDivideSigned:
        if (made_.generals[kRdx].kind == Told::Kind::kStackAddress || random_.OneIn(2)) return;
        if (const Operand& by = sample.operands[0]; by.is_memory() && by.index == kRdx) return;
        return Set(kRdx, random_.Pick({0, 0, -1}));
      case kLoadMxcsr: return SetOperand(sample.operands[0], random_.Bits() & 0xffff);
      // The processor fixes the reserved bits, and an unmasked exception would be raised later.
      case kLoadX87Control: return SetOperand(sample.operands[0], 0x7f | random_.Below(16) << 8);
      case kLoadX87:
      case kStoreX87:
        if (made_.state.x87_in_use == 0) PushX87();
        if (Operand& place = sample.operands[0]; place.is_register()) {
          place.reg = X87Register(random_.Below(std::popcount(made_.state.x87_in_use)));
        }
        return;
      case kSaveLegacy:
      case kRestoreLegacy:
      case kSaveState:
      case kSaveChangedState:
      case kSaveCompactState:
      case kRestoreState: return PrepareArea(sample);
      default: return;
    }
  }

  const Processor& processor_;
  Random& random_;
  Experiment made_;
  int memory_at_ = 0;
};

// It needs nothing of its inputs but a valid rsp.
bool SuitsSequence(const isa::Row& row) {
  constexpr std::array kOthers = {kTrap,      kJump,           kJumpIf,           kCall,
                                  kReturn,    kLeave,          kCopyString,       kFillString,
                                  kLoadMxcsr, kLoadX87Control, kSaveLegacy,       kRestoreLegacy,
                                  kSaveState, kRestoreState,   kSaveChangedState, kSaveCompactState,
                                  kLoadX87,   kStoreX87,       kPopFlags};
  return std::ranges::count(kOthers, row.operation) == 0;
}

}  // namespace

Experiment OneInstruction(const Shape& shape, Disclosure disclosure, const Processor& processor,
                          Random& random) {
  for (;;) {
    Designer designer(disclosure, processor, random);
    Sample sample = RandomSample(shape, random, processor.has_avx512());
    if (sample.operands.size() >= 2) {
      Operand& first = sample.operands[0];
      if (first.is_register() && shape.operands[0].letter == shape.operands[1].letter &&
          random.OneIn(6)) {
        first.reg = sample.operands[1].reg;
        first.is_high = sample.operands[1].is_high && first.width == 1;
      }
      if (disclosure == Disclosure::kSome) designer.Relate(first.reg, sample.operands[1].reg);
    }
    designer.Add(sample);
    const std::vector<Sample>& added = designer.made().samples;
    if (!added.empty() && added.back().row == shape.row) return designer.made();
  }
}

Experiment ShortSequence(const Runnable& runnable, const Processor& processor, Random& random) {
  constexpr std::array kFew = {kRax, kRcx, kRdx};
  // These are the rows from which the machine derives new names and partly known numbers.
  constexpr std::array kFavourites = {"mov", "add", "sub", "lea", "cmp",   "test",  "and",   "or",
                                      "xor", "sar", "shl", "shr", "movsx", "movzx", "movsxd"};
  Designer designer(Disclosure::kSome, processor, random);
  designer.Relate(kRax, kRcx);
  for (const size_t count = random.Between(2, 6); designer.made().samples.size() < count;) {
    const isa::Row& row =
        *(random.OneIn(2) ? isa::FindRow(random.Pick(kFavourites)) : random.Pick(runnable.rows()));
    if (!SuitsSequence(row)) continue;
    Sample sample = RandomSample(random.Pick(runnable.shapes_of(row)), random);
    sample.is_locked = false;
    for (Operand& operand : sample.operands) {
      if (operand.is_memory() && row.operation != kAddress) {
        // `xchg` locks, and a lock across two cache lines stalls every core.
        const bool is_aligned = row.has(isa::kAligned) || row.operation == kExchange;
        operand = Operand::At(kRsp, is_aligned ? 24 : random.Between(20, 28), operand.width);
      } else if (IsGeneral(operand.reg)) {
        operand.reg = random.Pick(kFew);
        if (operand.index != kNoRegister) operand.index = random.Pick(kFew);
      } else if (IsVector(operand.reg)) {
        operand.reg = VectorRegister(random.Below(3));
      }
    }
    designer.Append(sample);
  }
  return designer.made();
}

}  // namespace trampc::testing
