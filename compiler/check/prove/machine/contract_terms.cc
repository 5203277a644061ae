#include "compiler/check/prove/machine/contract_terms.h"

#include "compiler/check/prove/terms/division.h"
#include "compiler/machine/stack.h"

namespace trampc::prove {

ContractTerms::ContractTerms(TermEvaluator& evaluator, const FrameTerms& frame, Alarms& alarms)
    : arguments(evaluator.arguments()), result(evaluator.result()) {
  const Spec& spec = evaluator.spec;
  const auto setting = [&](Setting key) {
    Term value;
    alarms.Watch(evaluator, spec.setting(key).span, true,
                 [&] { value = evaluator.Evaluate(spec.setting(key).value); });
    return value;
  };
  const auto options = [&](Setting key) {
    std::vector<Option> all;
    for (const Item& item : evaluator.ListOf(setting(key)).items) {
      for (const Option& option : item.value.options)
        all.push_back({item.is_present & option.when, option.shape, option.number});
    }
    return all;
  };
  constexpr int64_t kMostBytes = 8 * machine::Stack::kMostWords;
  patch_site = setting(Setting::kPatchSite).truth();
  has_body = setting(Setting::kHasBody).truth();
  return_bytes = If(patch_site, 16, 8);
  call_alignment = Max(setting(Setting::kStackAlignment).number(), 1);
  body_alignment = If(arguments.stack_align > 16, arguments.stack_align, call_alignment);
  entry_alignment = If(body_alignment < 16, 8, arguments.stack_align);
  red_zone = Max(setting(Setting::kRedZone).number(), 0);
  passes = options(Setting::kPasses);
  shares = options(Setting::kShares);
  alarms.AddUnmodelled({}, "so large a frame", (frame.size > kMostBytes) | (red_zone > kMostBytes));

  passed_stack_words = arguments.stack_words;
  if (spec.signature.group.empty()) return;
  const List& given = evaluator.ListOf(evaluator.Input(spec.signature.args));
  for (const WordTerms& word : arguments.words) {
    auto& [is_narrow, is_signed] = narrow.emplace_back();
    for (size_t i = 0; i < given.items.size(); ++i) {
      const auto field = [&](uint32_t index) {
        return evaluator.FieldOf(given.items[i].value, index);
      };
      is_narrow |= Without(word.is_of[i] & (field(argument_field::kSize).number() < 4),
                           field(argument_field::kStruct).truth());
      is_signed |= word.is_of[i] & field(argument_field::kSigned).truth();
    }
  }
  is_variadic = evaluator.Input(spec.signature.variadic).truth();
  if (!evaluator.unknowns.solver.May(is_variadic)) {
    is_variadic = false;
    return;
  }
  // The body must get as many stack words as the frame describes.
  Number described = passed_stack_words;
  for (const SlotTerms& slot : frame.slots) {
    const Number bytes = slot.end() - 8 - return_bytes;
    if (bytes.high() > 0) described = Max(Divide(bytes, 8).quotient, described);
  }
  passed_stack_words = If(is_variadic, described, passed_stack_words);
}

}  // namespace trampc::prove
