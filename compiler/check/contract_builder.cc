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
    contract_.slots.push_back({.name = slot.name,
                               .span = slot.span,
                               .is_callers = slot.area == Slot::Area::kCaller,
                               .anchor = machine::SlotId{slot.anchor},
                               .alignment = slot.is_pad() ? 1 : slot.alignment});
  }
  contract_.hangs_on_entry = spec.hangs_on_entry;
  contract_.convention = &spec.conventions[spec.ConventionOf(Setting::kConvention)];
  for (const Callee& callee : spec.callees) {
    contract_.callees.push_back(
        {.name = callee.name,
         .span = callee.span,
         .convention = callee.convention != 0 ? &spec.conventions[callee.convention] : nullptr});
    contract_.names_body |= callee.is_original();
  }
  for (const Statement& statement : spec.code) {
    if (statement.action.is(ClaimKind::kOwes) || statement.action.is(ClaimKind::kGates))
      contract_.callees[statement.callee.index].waits = true;
  }
}

void ContractBuilder::Build(Instantiator& instantiator) {
  ReadCaller(instantiator.evaluator());
  ReadAlignments(instantiator.evaluator());
  ReadBody(instantiator.evaluator());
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
  contract_.has_return_address = setting(Setting::kHasReturnAddress).number != 0;
  contract_.pushed_words =
      std::clamp<int64_t>(setting(Setting::kPushes).number, 0, limits::kPushedWords);
  contract_.is_after_body = setting(Setting::kAfterBody).number != 0;
  RejectContradictions(evaluator);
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

void ContractBuilder::RejectContradictions(Evaluator& evaluator) const {
  const auto reject = [&](bool holds, Setting key, const char* message) {
    evaluator.span = &spec_.setting(key).span;
    if (holds) evaluator.Fail(Check::kEvaluation, message);
  };
  const bool has_other_body =
      spec_.ConventionOf(Setting::kBody) != spec_.ConventionOf(Setting::kConvention);
  reject(contract_.patch_site && !contract_.has_return_address, Setting::kHasReturnAddress,
         "a patch site's call pushes a return address");
  reject(contract_.is_after_body && (contract_.patch_site || !contract_.has_body),
         Setting::kAfterBody, "`after_body` needs a body, and no `patch_site`");
  reject(has_other_body && (contract_.patch_site || contract_.is_after_body || !contract_.has_body),
         Setting::kBody,
         "only a body that the code itself calls, or jumps to, has a convention of its own");
}

// With no convention named, `stack_alignment` speaks for the caller and the body too.
void ContractBuilder::ReadAlignments(Evaluator& evaluator) {
  const auto alignment_at = [&](Setting key) {
    const uint32_t convention = spec_.ConventionOf(key);
    const int64_t of_arguments = evaluator.placement(convention).end.stack_align;
    if (of_arguments > 16) return of_arguments;
    return convention != 0 ? spec_.conventions[convention].stack_alignment
                           : contract_.call_alignment;
  };
  contract_.body_alignment = alignment_at(Setting::kBody);
  const int64_t of_caller = alignment_at(Setting::kConvention);
  const bool is_named = spec_.ConventionOf(Setting::kConvention) != 0;
  // Where calls keep less than the ABI's alignment, so did the one that led here.
  contract_.entry_alignment =
      of_caller < 16 ? 8
                     : static_cast<int64_t>(std::bit_floor<uint64_t>(
                           is_named ? of_caller : evaluator.placement().end.stack_align));
}

void ContractBuilder::ReadBody(Evaluator& evaluator) {
  const uint32_t convention = spec_.ConventionOf(Setting::kBody);
  if (convention == spec_.ConventionOf(Setting::kConvention)) return;
  const Placement& placement = evaluator.placement(convention);
  contract_.other_body = {&spec_.conventions[convention], placement.words, placement.result_words,
                          placement.result_in_memory};
  if (spec_.signature.group.empty()) return;
  const Value* const result = evaluator.Input(spec_.signature.result).items;
  contract_.other_body->result_size = result[argument_field::kSize].number;
  contract_.other_body->result_alignment =
      std::max<int64_t>(result[argument_field::kAlign].number, 1);
}

void ContractBuilder::ReadSignature(Evaluator& evaluator, const Case& input) {
  const Placement& placement = evaluator.placement();
  contract_.arguments = placement.words;
  contract_.results = placement.result_words;
  contract_.result_in_memory = placement.result_in_memory;
  contract_.stack_words = placement.end.stack_words;
  contract_.unnamed.reset();
  if (placement.variadic)
    contract_.unnamed = {placement.end.general, placement.end.vector, placement.end.stack_words};

  contract_.narrow_arguments.clear();
  contract_.pointers.assign(placement.result_in_memory ? 1 : 0, contract_.convention->arguments[0]);
  const machine::Contract::Body body = contract_.body();
  const auto is_general = [](const WordPlace& word) {
    return word.in_register && IsGeneral(word.reg) && !word.by_reference;
  };
  for (uint32_t i = 0; i < placement.words.size(); ++i) {
    const WordPlace& word = placement.words[i];
    const Value* const fields = input.inputs[spec_.signature.args].items[word.argument].items;
    if (fields[argument_field::kStruct].number != 0) continue;
    if (fields[argument_field::kSize].number < 4 && is_general(body.arguments[i]) &&
        body.convention->extends_narrow)
      contract_.narrow_arguments.push_back({i, fields[argument_field::kSigned].number != 0});
    const Value& type = fields[argument_field::kType];
    if (is_general(word) && type.kind == Kind::kText && type.text->ends_with('*'))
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
    const int64_t words = (place.end() + OriginInStack(spec_) - contract_.return_bytes()) / 8;
    contract_.unnamed->stack_words =
        std::max<int64_t>(std::min(words, kMostWords), contract_.unnamed->stack_words);
  }
}

}  // namespace trampc
