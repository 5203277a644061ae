// What the callees of one instance are promised, in terms that two specs can share.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compiler/diff/translate.h"
#include "compiler/instantiate/instance.h"

namespace trampc::diff {

// Where a callee looks.
struct Position {
  enum class Base : uint8_t { kNone, kView, kRegister, kPointer, kSlot, kEntry, kMemory };

  Base base = Base::kNone;
  Register reg = kNoRegister;
  Segment segment = Segment::kNone;
  Register index = kNoRegister;
  uint8_t scale = 1;
  uint8_t shift = 0;
  uint8_t width = 0;  // In bits.
  int8_t index_sign = 0;
  uint32_t symbol = 0;
  int64_t offset = 0;
  std::string_view view;
  std::string_view index_field;

  bool operator==(const Position&) const = default;
};

// What it finds there.
struct Meaning {
  ClaimKind claim = ClaimKind::kReads;
  Kind kind = Kind::kNone;
  uint32_t symbol = 0;
  int64_t number = 0;
  std::string_view name;
  Position source;  // Of `entry(PLACE)`, or of an address in the stack that the caller knows.
  bool is_others = false;
  bool is_address = false;  // It is an address input.

  // The code relies on it, so a new one can break a callee.
  bool is_demand() const {
    return claim == ClaimKind::kAborts ||
           (claim == ClaimKind::kReturns && kind == Kind::kWord && !is_address);
  }

  bool operator==(const Meaning&) const = default;
};

struct Promise {
  std::string_view name;     // "ret" or "func_meta.count"; empty for a claim of an extern.
  std::string_view subject;  // The name, or else the extern's.
  Position position;
  Meaning meaning;
  Span span;
  uint32_t instruction = 0;  // The claim.
  // Its offset, if it is in the frame and known before the code runs.
  std::optional<int64_t> address;
  Origin origin;
  bool is_bit_field = false;
  int64_t size = 0;  // Of all that an extern `reads` or `writes` there.

  // `other` may speak of more bytes.
  bool SaysTheSame(const Promise& other) const {
    return position == other.position && meaning == other.meaning && name == other.name &&
           size <= other.size;
  }
};

// A call of an address that has a contract, or an instruction that offers it for a later call.
struct Call {
  const Callee* callee = nullptr;
  Value target;
  Span span;
  uint32_t begin = 0;  // Its promises.
  uint32_t end = 0;
  bool is_excused = false;  // It is made for one of the users of a new feature.
};

// Reuse one for many instances.
class Promises {
 public:
  // `other` is the spec that this one is compared with.
  Promises(const Spec& spec, const Spec& other);

  // The instance must have been made with its claims.
  void Read(const Instance& instance, const Users& users = {});

  const std::vector<Call>& calls() const { return calls_; }
  std::span<const Promise> Of(const Call& call) const {
    return std::span(promises_).subspan(call.begin, call.end - call.begin);
  }
  // The claims of `on entry`, `on body` or `on exit`.
  const std::vector<Promise>& Own(Moment moment) const { return own_[static_cast<size_t>(moment)]; }
  // "func_meta.count", for a row that is declared `as` a `bits`.
  const std::string& FieldName(uint32_t row, uint32_t field) const {
    return field_names_[row][field];
  }

 private:
  void ReadCall(const Instance& instance, uint32_t first_claim, uint32_t call);
  void ReadOwn(const Instance& instance, uint32_t index);
  void ReadRow(const Instance& instance, ViewRowId id, Promise promise);
  void AddField(uint32_t row, uint32_t field, Promise promise);
  Meaning MeaningOf(const Instance& instance, const Instruction& claim);

  const Spec& spec_;
  std::vector<std::vector<std::string>> field_names_;
  std::vector<bool> field_is_claimed_;  // A row gives its value.
  std::vector<bool> field_is_index_;
  std::vector<std::string_view> slot_names_;   // Empty for a name that only this spec has.
  std::vector<std::string_view> token_names_;  // The callee that returns each, or its own.
  std::vector<Call> calls_;
  std::vector<Promise> promises_;
  std::array<std::vector<Promise>, 4> own_;  // By Moment.
};

// "ctx[-1]", "bit 63 of ctx[-1]" or "rsi+8".
std::string Describe(const Position& position, bool is_bit_field);
std::string Describe(const Meaning& meaning, const Case& input);
// "the address of `ctx` in rdi"
std::string Describe(const Promise& promise, const Case& input);
std::string DescribeBits(uint8_t shift, uint8_t width);

}  // namespace trampc::diff
