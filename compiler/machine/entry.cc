// The state at entry: what the caller's convention and the program's own claims give.
#include <algorithm>

#include "compiler/machine/memory.h"
#include "compiler/machine/operands.h"
#include "compiler/machine/questions/questions.h"

namespace trampc::machine {
namespace {

void GiveRegister(Run& run, const Claim& claim) {
  const Place& place = claim.place;
  const Word value = WordOf(run, claim.value);
  if (IsVector(place.reg) || IsMask(place.reg)) {
    std::ranges::copy(value, run.state().vectors.Edit(place.reg).begin());
  } else if (IsGeneral(place.reg) && place.reg != kRsp) {
    std::copy_n(value.begin(), place.width,
                run.state().generals[place.reg].begin() + place.is_high);
  } else {
    run.Fail(Check::kEvaluation, "this register cannot be given a value at entry");
  }
}

void GiveMemory(Run& run, const Claim& claim) {
  const Place& place = claim.place;
  if (!CheckSlotHasBase(run, place)) return;
  const std::optional<int64_t> offset = StackOffsetOf(run, place);
  const Word pointer = offset ? Word::Stack(*offset) : AddressOf(run, place);
  if (offset && (*offset < 0 || *offset + place.width > 8 * Stack::kMostWords)) {
    run.Fail(Check::kEvaluation, "at entry, only the caller's part of the stack can be given");
    return;
  }
  if (!offset) {
    const std::optional<Sum> start = run.sums.Split(pointer);
    if (!start) return run.Doubt("it is not known where this memory is");
    AddRegion(run, {.segment = place.segment,
                    .start = *start,
                    .size = place.width,
                    .is_writable = claim.kind == Claim::Kind::kWrites});
  }
  if (claim.kind != Claim::Kind::kHolds) return;
  const Word value = WordOf(run, claim.value);
  const auto bytes = std::span(value).first(std::min<size_t>(place.width, 8));
  if (offset) return run.state().stack.Write(*offset, bytes);
  WriteRegions(run, place.segment, pointer, bytes);
}

void AddRegionAt(Run& run, Region::Kind kind, const Word& pointer, int64_t size) {
  if (const std::optional<Sum> start = run.sums.Split(pointer))
    AddRegion(run, {.kind = kind, .start = *start, .size = size, .is_writable = true});
}

void AddRegionsOfSignature(Run& run) {
  const Contract& contract = run.contract;
  const std::span<const WordPlace> words = contract.arguments;
  for (size_t i = 0; i < words.size(); ++i) {
    const bool is_last = i + 1 == words.size() || words[i + 1].argument != words[i].argument;
    if (!words[i].by_reference || !is_last) continue;
    AddRegionAt(run, Region::Kind::kArgument,
                WordAtPlace(run.state(), words[i], contract.return_bytes()),
                8 * int64_t{words[i].part} + words[i].bytes);
  }
  if (!contract.result_in_memory || contract.body().result_in_memory) return;
  AddRegionAt(run, Region::Kind::kResult, run.state().General(contract.convention->arguments[0]),
              contract.other_body->result_size);
}

}  // namespace

void Enter(Run& run) {
  run.workspace.regions.clear();
  if (run.contract.is_after_body) ReceiveResult(run, run.contract.results);
  // Registers come first, as they say where memory is. A claim may use `entry(...)`.
  for (const bool of_registers : {true, false}) {
    for (const Claim& claim : run.claims.on_entry) {
      if (claim.place.is_register() != of_registers) continue;
      run.line = claim.line;
      *run.workspace.at_entry = run.state();
      run.Charge(run.state().words());
      of_registers ? GiveRegister(run, claim) : GiveMemory(run, claim);
    }
  }
  AddRegionsOfSignature(run);
  *run.workspace.at_entry = run.state();
}

}  // namespace trampc::machine
