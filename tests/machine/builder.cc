#include "tests/machine/builder.h"

#include <algorithm>

#include "compiler/isa/conventions.h"
#include "tests/machine/frame.h"
#include "tests/machine/keeper.h"
#include "tests/machine/noise.h"

namespace trampc::testing {
namespace {

class Builder {
 public:
  Builder(const Runnable& runnable, Random& random) : random_(random), w_{random, runnable} {}

  Trampoline Build(int locals_size) {
    const Function& function = made_.function = RandomFunction(random_);
    made_.patch_site = random_.OneIn(4);
    made_.has_red_zone = w_.has_red_zone = random_.OneIn(3);
    made_.passes_r10 = random_.OneIn(8);
    made_.knows_addresses = random_.OneIn(2);
    const bool calls_body = !made_.patch_site && !random_.OneIn(3);
    std::vector<Passed> arguments = function.arguments;
    if (made_.passes_r10) arguments.push_back({kR10});
    for (const Register id : kCalleeSavedRegisters) w_.busy[id] = true;
    w_.busy[kRsp] = true;
    SetBusy(arguments, true);

    SprinkleNoise(w_);
    RandomFrame frame(w_, made_.patch_site ? 16 : 8, locals_size, 8 * function.stack_words);
    made_.frame = frame.AsNamed();
    SprinkleNoise(w_);
    const bool returns_word = function.results.size() == 1 && function.results[0].reg == kRax;
    if (calls_body && returns_word && random_.OneIn(4)) verdict_ = w_.Allocate(8);
    if (verdict_ || !random_.OneIn(6)) RunHooks(arguments, Promise::Kind::kArgument);
    if (calls_body) {
      CallBody(frame);
      SetBusy(arguments, false);
      SetBusy(function.results, true);
      SprinkleNoise(w_);
      if (!random_.OneIn(4)) RunHooks(function.results, Promise::Kind::kResult);
    }
    frame.WriteEpilogue();
    SprinkleNoise(w_);
    if (calls_body || made_.patch_site) {
      w_.Emit("ret");
    } else {
      GoTo("jmp", kBodyName);
    }
    made_.lines = std::move(w_.lines);
    return made_;
  }

  int locals_size() const { return w_.allocated; }

 private:
  void SetBusy(std::span<const Passed> values, bool is_busy) {
    w_.has_busy_upper_half = false;
    for (const Passed& value : values) {
      if (value.reg != kNoRegister) w_.busy[value.reg] = is_busy;
      w_.has_busy_upper_half |= is_busy && value.bytes > 16;
    }
  }

  void GoTo(std::string_view instruction, std::string_view routine) {
    if (!random_.OneIn(3)) return w_.EmitTo(instruction, routine);
    Operand place = Reg(random_.Pick({kRax, kR11}));
    w_.LoadAddress(place.reg, routine);
    if (w_.has_locals && random_.OneIn(3)) {
      const Operand reg = std::exchange(place, w_.Local(w_.Allocate(8)));
      w_.Emit("mov", {place, reg});
    }
    w_.Emit(instruction, {place});
  }

  // What a hook can be promised of the values that lie in whole words, and where they lie.
  std::vector<std::pair<Promise, int>> Offers(const Keeper& keeper, Promise::Kind kind) const {
    const bool is_result = kind == Promise::Kind::kResult;
    const std::vector<Passed>& values =
        is_result ? made_.function.results : made_.function.arguments;
    std::vector<std::pair<Promise, int>> offers;
    for (int i = 0; i < std::ssize(values) && (i == 0 || !is_result); ++i) {
      const auto word = keeper.whole_words().find(values[i].reg);
      if (word == keeper.whole_words().end()) continue;
      offers.emplace_back(Promise{.view_word = word->second / 8, .kind = kind, .number = i},
                          word->second);
    }
    return offers;
  }

  void CallHook(const std::vector<std::pair<Promise, int>>& offers, Hook::Effect effect) {
    Hook hook = {.effect = effect};
    const int padding = w_.pushed % 16;
    w_.MoveRsp(-padding);
    const bool has_view = made_.frame && !offers.empty() && !random_.OneIn(3);
    if (has_view) {
      for (const auto& offer : offers) hook.promises.push_back(offer.first);
      w_.Emit("lea", {Reg(kRdi), w_.Local(0, 0)});
    }
    for (const Register id : {kRdi, kRsi, kRdx}) {
      if ((id == kRdi && has_view) || random_.OneIn(2)) continue;
      Promise promise = {.number = static_cast<int32_t>(random_.EdgyBits())};
      if (offers.empty() || random_.OneIn(3)) {
        w_.LoadNumber(id, promise.number);
      } else {
        const auto [offered, offset] = random_.Pick(offers);
        promise = offered;
        w_.Emit("mov", {Reg(id), w_.Local(offset)});
      }
      promise.reg = id;
      hook.promises.push_back(promise);
    }
    GoTo("call", HookName(made_.hooks.size()));
    made_.hooks.push_back(hook);
    w_.MoveRsp(padding);
  }

  // Sets the zero flag by rax.
  void TestRax() {
    const bool compares = random_.OneIn(3);
    w_.Emit(compares ? "cmp" : "test", {Reg(kRax), compares ? Imm(0) : Reg(kRax)});
    if (!random_.OneIn(6)) return;
    w_.Emit("pushf");
    w_.pushed += 8;
    SprinkleNoise(w_);
    w_.Emit("popf");
    w_.pushed -= 8;
  }

  void RunHooks(std::span<const Passed> values, Promise::Kind kind) {
    const Keeper keeper(w_, values);
    const auto offers = Offers(keeper, kind);
    using enum Hook::Effect;
    const Hook::Effect effect = random_.Pick({kNone, kNone, kNone, kGatesNext, kOwesNext});
    CallHook(offers, effect);
    const std::string past = w_.NewLabel();
    if (effect == kGatesNext) {
      TestRax();
      w_.EmitTo("je", past);
    }
    SprinkleNoise(w_);
    if (effect != kNone) CallHook(offers, kNone);
    if (effect == kGatesNext) w_.Place(past);
    if (verdict_ && kind == Promise::Kind::kArgument) {
      CallHook(offers, kVerdict);
      w_.Emit("mov", {w_.Local(*verdict_), Reg(kRax)});
    }
  }

  void CopyStackArguments(RandomFrame& frame) {
    const int words = made_.function.stack_words;
    const int way = random_.Below(5);
    if (way == 0) {
      w_.MoveRsp(-8 * (words % 2));
      for (int i = words - 1; i >= 0; --i) w_.Push(Within(frame.Incoming(kR11), 8 * i, 8));
    } else if (way == 1) {
      Loan loan(w_);
      for (const Register id : {kRcx, kRsi, kRdi}) loan.Take(id);
      w_.Emit("lea", {Reg(kRsi), Within(frame.Incoming(kR11), 0, 0)});
      w_.Emit("lea", {Reg(kRdi), w_.Local(0, 0)});
      const bool by_bytes = random_.OneIn(3);
      w_.LoadNumber(kRcx, by_bytes ? 8 * words : words);
      w_.Emit({.row = isa::FindRow(by_bytes ? "movsb" : "movsq"), .repeats = true});
    } else if (way == 2) {
      const auto counted = [](Operand first) {
        first.index = kRax;
        first.scale = 8;
        return Within(first, -8, 8);
      };
      w_.CountDown(kRax, words, [&] {
        w_.Emit("mov", {Reg(kR11), counted(frame.Incoming(kR11))});
        w_.Emit("mov", {counted(w_.Local(0)), Reg(kR11)});
      });
    } else {
      const Operand incoming = frame.Incoming(kR11);
      for (int i = 0; i < words;) {
        const bool is_pair = i + 1 < words && random_.OneIn(3);
        const Operand between = is_pair ? Reg(VectorRegister(15), 16) : Reg(kRax);
        const char* const move = is_pair ? "movups" : "mov";
        w_.Emit(move, {between, Within(incoming, 8 * i, between.width)});
        w_.Emit(move, {w_.Local(8 * i, between.width), between});
        i += between.width / 8;
      }
    }
  }

  void CallBody(RandomFrame& frame) {
    const std::string past = w_.NewLabel();
    if (verdict_) {
      w_.Emit("mov", {Reg(kRax), w_.Local(*verdict_)});
      w_.Emit("test", {Reg(kRax), Reg(kRax)});
      w_.EmitTo("jne", past);
    }
    if (made_.function.stack_words > 0) CopyStackArguments(frame);
    SprinkleNoise(w_);
    GoTo("call", kBodyName);
    w_.MoveRsp(w_.pushed);
    if (verdict_) w_.Place(past);
  }

  Random& random_;
  Writer w_;
  Trampoline made_;
  std::optional<int> verdict_;  // The local that holds it.
};

}  // namespace

Trampoline BuildRightTrampoline(const Runnable& runnable, Random& random) {
  // A rehearsal measures the locals, so that the frame has no slack to hide a mistake in.
  Random same = random;
  Builder rehearsal(runnable, same);
  rehearsal.Build(1 << 14);
  return Builder(runnable, random).Build(std::max(rehearsal.locals_size(), 8));
}

}  // namespace trampc::testing
