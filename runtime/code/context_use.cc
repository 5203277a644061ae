#include "runtime/code/context_use.h"

#include <algorithm>
#include <array>
#include <map>
#include <vector>

#include "compiler/isa/registers.h"
#include "runtime/survey/frames.h"
#include "runtime/survey/instruction.h"

namespace trampc::runtime {
namespace {

constexpr size_t kMostVisits = 20'000;

// What a general register holds.
struct Content {
  enum Kind : uint8_t {
    kOther,
    kCount,       // A small number, such as the index of a session's cookie.
    kMinusCount,  // Such a number, negated.
    kBelow,       // ctx less such a number.
    kAt,          // ctx plus `offset`.
    kAnywhere,    // Something else that was made from ctx.
  };

  bool is_of_ctx() const { return kind >= kBelow; }
  bool leads_to_words() const { return kind >= kAt; }
  bool operator==(const Content&) const = default;

  Kind kind = kOther;
  int64_t offset = 0;
};

using Contents = std::array<Content, 16>;

Content Join(Content a, Content b) {
  if (a == b) return a;
  return {a.leads_to_words() || b.leads_to_words() ? Content::kAnywhere
          : a.is_of_ctx() || b.is_of_ctx()         ? Content::kBelow
                                                   : Content::kOther};
}

Content Plus(Content base, int64_t number) {
  if (base.kind == Content::kAt) return {Content::kAt, base.offset + number};
  if (number == 0 || (base.kind == Content::kBelow && number < 0)) return base;
  return {base.is_of_ctx() ? Content::kAnywhere : Content::kOther};
}

Content Plus(Content a, Content b) {
  if (b.is_of_ctx()) std::swap(a, b);
  if (!a.is_of_ctx()) return {};
  return {a.kind == Content::kAt && a.offset <= 0 && b.kind == Content::kMinusCount
              ? Content::kBelow
              : Content::kAnywhere};
}

Content Times(Content value, int64_t factor) {
  constexpr int64_t kLargestFactor = 8;
  if (factor == 1) return value;
  if (value.is_of_ctx()) return {Content::kAnywhere};
  if (value.kind == Content::kOther || std::abs(factor) > kLargestFactor) return {};
  return {(value.kind == Content::kCount) == (factor > 0) ? Content::kCount : Content::kMinusCount};
}

class ContextFollower {
 public:
  explicit ContextFollower(const Module* home) : home_(home) {
    if (home != nullptr && home->file != nullptr) frames_.emplace(*home->file);
  }

  ContextUse Run(uint64_t hook) {
    Contents first;
    first[kRdi] = {Content::kAt};
    Reach(hook, first);
    for (size_t visits = 0; !pending_.empty() && !has_escaped_; ++visits) {
      const uint64_t address = pending_.back();
      pending_.pop_back();
      now_ = known_[address];
      has_escaped_ = visits == kMostVisits || !instruction_.Decode(address);
      if (!has_escaped_) Visit(address + instruction_.info.length);
    }
    return has_escaped_ ? ContextUse{UINT32_MAX, true, use_.is_seen_to_write} : use_;
  }

 private:
  void Reach(uint64_t address, const Contents& contents) {
    if (std::ranges::none_of(contents, &Content::is_of_ctx)) return;
    const auto [known, is_new] = known_.try_emplace(address, contents);
    const Contents before = known->second;
    std::ranges::transform(before, contents, known->second.begin(), Join);
    if (is_new || known->second != before) pending_.push_back(address);
  }

  Content Of(ZydisRegister name) const {
    const std::optional<int> number = GeneralNumberOf(name);
    if (!number) return {};
    const Content whole = now_[*number];
    const bool is_intact =
        name == Whole(name) ||
        (whole.kind == Content::kCount && ZydisRegisterGetClass(name) == ZYDIS_REGCLASS_GPR32);
    return is_intact ? whole : Content{whole.is_of_ctx() ? Content::kAnywhere : Content::kOther};
  }

  Content Of(const ZydisDecodedOperand& operand) const {
    return operand.type == ZYDIS_OPERAND_TYPE_REGISTER ? Of(operand.reg.value) : Content{};
  }

  Content AddressIn(const ZydisDecodedOperand& operand) const {
    const auto& memory = operand.mem;
    if (memory.index == ZYDIS_REGISTER_NONE) return Plus(Of(memory.base), memory.disp.value);
    const Content index = Times(Of(memory.index), memory.scale);
    return memory.base == ZYDIS_REGISTER_NONE
               ? Plus(index, memory.disp.value)
               : Plus(Plus(Of(memory.base), memory.disp.value), index);
  }

  void NoteAccess(const ZydisDecodedOperand& operand) {
    constexpr int64_t kLastWord = 31;
    const Content address = AddressIn(operand);
    const int64_t size = std::max(operand.size / 8, 1);
    // Half of a cookie may be read by itself.
    const bool is_in_cookie = Of(operand.mem.base).kind == Content::kBelow &&
                              operand.mem.index == ZYDIS_REGISTER_NONE &&
                              operand.mem.disp.value + size <= 8;
    if (!address.is_of_ctx() || is_in_cookie || (address.kind == Content::kBelow && size <= 8) ||
        (address.kind == Content::kAt && address.offset + size <= 0))
      return;
    if (address.kind != Content::kAt) use_.words = UINT32_MAX;
    for (int64_t byte = std::max<int64_t>(address.offset, 0); byte < address.offset + size; ++byte)
      use_.words |= uint32_t{1} << std::min(byte / 8, kLastWord);
    if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0)
      use_.may_write = use_.is_seen_to_write = true;
  }

  // What the first operand gets, for the instructions that compilers reach a cookie with.
  std::optional<Content> Result() const {
    const ZydisDecodedOperand& to = instruction_.storage[0];
    const ZydisDecodedOperand& from = instruction_.storage[1];
    if (to.type != ZYDIS_OPERAND_TYPE_REGISTER || !GeneralNumberOf(to.reg.value) || to.size < 32)
      return std::nullopt;
    const bool is_number = from.type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    const int64_t number = from.imm.value.s;
    const bool is_twice = from.type == to.type && from.reg.value == to.reg.value;
    switch (instruction_.info.mnemonic) {
      case ZYDIS_MNEMONIC_MOV: return Of(from);
      case ZYDIS_MNEMONIC_LEA: return AddressIn(from);
      case ZYDIS_MNEMONIC_NEG: return Times(Of(to), -1);
      case ZYDIS_MNEMONIC_ADD: return is_number ? Plus(Of(to), number) : Plus(Of(to), Of(from));
      case ZYDIS_MNEMONIC_SUB:
        if (is_twice) return Content{};
        return is_number ? Plus(Of(to), -number) : Plus(Of(to), Times(Of(from), -1));
      case ZYDIS_MNEMONIC_XOR: return is_twice ? std::optional(Content{}) : std::nullopt;
      case ZYDIS_MNEMONIC_SHL:
        return is_number && number < 4 ? std::optional(Times(Of(to), 1 << number)) : std::nullopt;
      case ZYDIS_MNEMONIC_MOVZX:
        return Content{Of(from).is_of_ctx() ? Content::kAnywhere : Content::kCount};
      case ZYDIS_MNEMONIC_AND:
        if (!is_number || number < 0 || number > UINT16_MAX || Of(to).is_of_ctx()) break;
        return Content{Content::kCount};
      default: break;
    }
    return std::nullopt;
  }

  // Whatever it writes may be made from whatever it reads.
  Contents AfterAnyOther() {
    bool reads_ctx = false;
    bool reads_words = false;
    for (const ZydisDecodedOperand& operand : instruction_.operands()) {
      const bool replaces_it = operand.actions == ZYDIS_OPERAND_ACTION_WRITE && operand.size >= 32;
      reads_ctx |= !replaces_it && Of(operand).is_of_ctx();
      reads_words |= !replaces_it && Of(operand).leads_to_words();
    }
    Contents after = now_;
    for (const ZydisDecodedOperand& operand : instruction_.operands()) {
      if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) == 0) continue;
      const bool is_register = operand.type == ZYDIS_OPERAND_TYPE_REGISTER;
      const std::optional<int> number =
          is_register ? GeneralNumberOf(operand.reg.value) : std::nullopt;
      if (number && *number != kRsp) {
        after[*number] = {reads_ctx ? Content::kAnywhere : Content::kOther};
      } else if (!is_register || ZydisRegisterGetClass(operand.reg.value) != ZYDIS_REGCLASS_FLAGS) {
        has_escaped_ |= reads_words;
      }
    }
    return after;
  }

  Contents After() {
    const std::optional<Content> result = Result();
    if (!result) return AfterAnyOther();
    const ZydisDecodedOperand& to = instruction_.storage[0];
    Contents after = now_;
    const bool is_intact = to.size == 64 || result->kind == Content::kCount;
    after[*GeneralNumberOf(to.reg.value)] =
        is_intact ? *result : Content{result->is_of_ctx() ? Content::kAnywhere : Content::kOther};
    return after;
  }

  // A compiler that knows the callee may keep ctx in any register, so none is taken to be spoiled.
  Contents AfterCall(std::initializer_list<Register> arguments) {
    for (const Register id : arguments) has_escaped_ |= now_[id].leads_to_words();
    Contents after = now_;
    for (Content& content : after) content = content.is_of_ctx() ? content : Content{};
    return after;
  }

  // A call that returns finds the frame as it left it. What follows one of abort is other code.
  bool MayReturnTo(uint64_t address) const {
    const auto at_call = frames_ ? frames_->RowAt(address - 1 - home_->base) : std::nullopt;
    if (!at_call) return true;
    const auto after = frames_->RowAt(address - home_->base);
    return after && after->base == at_call->base && after->distance == at_call->distance;
  }

  void Visit(uint64_t next) {
    if (instruction_.info.mnemonic == ZYDIS_MNEMONIC_NOP) return Reach(next, now_);
    for (const ZydisDecodedOperand& operand : instruction_.operands()) {
      if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.mem.type != ZYDIS_MEMOP_TYPE_AGEN)
        NoteAccess(operand);
    }
    const auto& distance = instruction_.info.raw.imm[0];
    switch (instruction_.info.meta.category) {
      case ZYDIS_CATEGORY_RET: return;
      case ZYDIS_CATEGORY_CALL: {
        const Contents after = AfterCall({kRdi, kRsi, kRdx, kRcx, kR8, kR9});
        if (MayReturnTo(next)) Reach(next, after);
        return;
      }
      case ZYDIS_CATEGORY_SYSCALL:
      case ZYDIS_CATEGORY_INTERRUPT:
        return Reach(next, AfterCall({kRdi, kRsi, kRdx, kR10, kR8, kR9}));
      case ZYDIS_CATEGORY_COND_BR: Reach(next, After()); [[fallthrough]];
      case ZYDIS_CATEGORY_UNCOND_BR:
        if (distance.is_relative != 0) return Reach(next + distance.value.s, After());
        has_escaped_ |= std::ranges::any_of(now_, &Content::leads_to_words);
        return;
      default:
        if (instruction_.info.mnemonic != ZYDIS_MNEMONIC_UD2) Reach(next, After());
    }
  }

  const Module* home_;
  std::optional<Frames> frames_;
  std::map<uint64_t, Contents> known_;  // What holds on every path to each instruction.
  std::vector<uint64_t> pending_;
  Instruction instruction_;
  Contents now_;
  ContextUse use_;
  bool has_escaped_ = false;
};

}  // namespace

ContextUse FindContextUse(uint64_t hook, const Module* home) {
  return ContextFollower(home).Run(hook);
}

}  // namespace trampc::runtime
