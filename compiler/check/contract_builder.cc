#include "compiler/check/contract_builder.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <stdexcept>

#include "backend_x86/program.h"
#include "compiler/machine/stack.h"

namespace trampc {

ContractBuilder::ContractBuilder(const Spec& spec) : spec_(spec) {
  for (const Slot& slot : spec.slots) {
    contract_.slots.push_back(
        {.name = slot.name, .span = slot.span, .is_callers = slot.area == Slot::Area::kCaller});
  }
  for (const Callee& callee : spec.callees) {
    contract_.callees.push_back({callee.name, callee.span});
    contract_.names_body |= callee.is_original();
  }
  for (const Statement& statement : spec.code) {
    if (statement.action.is(ClaimKind::kOwes) || statement.action.is(ClaimKind::kGates))
      contract_.callees[statement.callee.index].waits = true;
  }
}

void ContractBuilder::Build(Instantiator& instantiator) {
  ReadCaller(instantiator.evaluator());
  ReadSignature(instantiator.evaluator(), *instantiator.instance().input);
  ReadFrame(instantiator.instance().frame);
}

void ContractBuilder::ReadCaller(Evaluator& evaluator) {
  const auto setting = [&](Setting key) {
    evaluator.span = &spec_.setting(key).span;
    return evaluator.Evaluate(spec_.setting(key).value);
  };
  contract_.patch_site = setting(Setting::kPatchSite).number != 0;
  contract_.has_body = setting(Setting::kHasBody).number != 0;
  contract_.call_alignment = std::max<int64_t>(setting(Setting::kStackAlignment).number, 1);
  contract_.red_zone =
      std::clamp<int64_t>(setting(Setting::kRedZone).number, 0, 8 * machine::Stack::kMostWords);
  contract_.passes.clear();
  for (const Value& passed : setting(Setting::kPasses).elements())
    contract_.passes.push_back(passed.sized_register());
  contract_.shares.clear();
  for (const Value& shared : setting(Setting::kShares).elements())
    contract_.shares.push_back(PlaceOf(shared));
}

void ContractBuilder::ReadSignature(Evaluator& evaluator, const Case& input) {
  const Placement& placement = evaluator.placement();
  const int64_t alignment = placement.end.stack_align;
  contract_.body_alignment = alignment > 16 ? alignment : contract_.call_alignment;
  // Where calls keep less than the ABI's alignment, so did the one that led here.
  contract_.entry_alignment =
      contract_.body_alignment < 16 ? 8 : static_cast<int64_t>(std::bit_floor<uint64_t>(alignment));
  contract_.arguments = placement.words;
  contract_.results = placement.result_words;
  contract_.result_in_memory = placement.result_in_memory;
  contract_.stack_words = placement.end.stack_words;
  contract_.unnamed.reset();
  if (placement.variadic)
    contract_.unnamed = {placement.end.general, placement.end.vector, placement.end.stack_words};

  contract_.narrow_arguments.clear();
  contract_.pointers.assign(placement.result_in_memory ? 1 : 0, kRdi);
  for (const WordPlace& word : placement.words) {
    if (!word.in_register || !IsGeneral(word.reg)) continue;
    const Value* const fields = input.inputs[spec_.signature.args].items[word.argument].items;
    if (fields[argument_field::kStruct].number != 0) continue;
    if (fields[argument_field::kSize].number < 4)
      contract_.narrow_arguments.push_back({word.reg, fields[argument_field::kSigned].number != 0});
    const Value& type = fields[argument_field::kType];
    if (type.kind == Kind::kText && type.text->ends_with('*'))
      contract_.pointers.push_back(word.reg);
  }
}

void ContractBuilder::ReadFrame(const Frame& frame) {
  constexpr int64_t kMostWords = machine::Stack::kMostWords;
  if (frame.size > 8 * kMostWords)
    throw std::length_error(fmt::format("stacks of more than {} words", kMostWords));
  for (size_t i = 0; i < frame.slots.size(); ++i) {
    const SlotPlace& place = frame.slots[i];
    machine::Slot& slot = contract_.slots[i];
    slot.offset = place.offset;
    slot.size = place.size;
    slot.is_present = place.present;
    if (!contract_.unnamed) continue;
    // The body must get as many stack words as the frame describes.
    const int64_t words = (place.end() - 8 - contract_.return_bytes()) / 8;
    contract_.unnamed->stack_words =
        std::max<int64_t>(std::min(words, kMostWords), contract_.unnamed->stack_words);
  }
}

}  // namespace trampc
