// Inputs, the fields of records and what the ABI makes of the signature, on terms.
#include <fmt/format.h>

#include "compiler/check/prove/cases/term_evaluator.h"

namespace trampc::prove {

Term TermEvaluator::NewRecord(RecordTerms record) {
  Value shape{.kind = Kind::kRecord};
  shape.size = records_.size();
  records_.push_back(std::move(record));
  return Term::Of(shape);
}

Term TermEvaluator::Classes(const ArgumentTerms& argument) {
  List list;
  for (size_t part = 0;; ++part) {
    Bool is_present = false;
    Valuation values;
    for (const auto& [when, index] : ValuesOf(argument.class_list)) {
      const std::vector<AbiClass>& classes = ClassLists()[index];
      if (part >= classes.size()) continue;
      is_present |= when;
      values.emplace_back(when, static_cast<int>(classes[part]));
    }
    if (is_present.is_false()) return Keep(std::move(list));
    list.items.push_back({is_present, Term::Of(Kind::kEnum, Tabulate(values)), part});
    list.count += Number::Of(is_present);
  }
}

Term TermEvaluator::GivenItem(const Domain& domain, const std::string& path) {
  if (domain.scalar_kind() != Kind::kRecord) return unknowns.Scalar(path);
  RecordTerms record{domain.type.detail, path};
  if (record.type == kArgumentRecord) {
    const ArgumentTerms& argument = unknowns.Argument(path);
    record.fields = {{argument_field::kSize, {Term::Of(Kind::kInt, argument.size)}},
                     {argument_field::kStruct, {Term::Of(argument.is_struct)}},
                     {argument_field::kAlign, {Term::Of(Kind::kInt, argument.align)}},
                     {argument_field::kClasses, {Classes(argument)}}};
  }
  return NewRecord(std::move(record));
}

Term TermEvaluator::GivenValue(const Field& field, const std::string& path) {
  if (field.domain.type.kind != Kind::kList) return GivenItem(field.domain, path);
  const auto unroll = [this, &field, path](List& list) {
    const Reach& reach = unknowns.reach;
    const bool is_arguments = field.domain.type.detail == kArgumentRecord;
    const size_t count =
        unknowns.Unroll(list.count, is_arguments ? reach.words : reach.items, path);
    list.has_more = (list.count > count) & reach.keeps_longer;
    for (size_t i = 0; i < count; ++i)
      list.items.push_back(
          {list.count > i, GivenItem(field.domain, fmt::format("{}[{}]", path, i)), i});
  };
  return Keep({.count = unknowns.Length(path), .unroll = unroll, .path = path});
}

// `record` is what the field belongs to, if it is no input.
Term TermEvaluator::Given(const Field& field, const std::string& path, const Term* record) {
  const Use use = field.fallback == kNoExpr ? Use::kNever
                  : policy_                 ? policy_(field, path)
                  : defaults.Matters(field) ? Use::kSometimes
                                            : Use::kNever;
  if (use == Use::kNever) return GivenValue(field, path);
  const Bool is_given = use == Use::kSometimes ? unknowns.IsGiven(path) : false;
  const Binding outer = loops_[0];
  if (record != nullptr) Bind(0, ListOf(Keep({1, {{true, *record}}})), 0);
  const Term fallback = EvaluateIf(!is_given, field.fallback);
  loops_[0] = outer;
  if (field.domain.type.kind == Kind::kInt)
    failures.evaluation |=
        !(is_given | Between(fallback.number(), field.domain.low, field.domain.high));
  Term value;
  if (!is_given.is_false()) value.Add(is_given, GivenValue(field, path));
  value.Add(!is_given, fallback);
  return value;
}

Term TermEvaluator::Input(uint32_t index) {
  const auto [known, is_new] = inputs_.try_emplace(index);
  Answer& answer = known->second;
  const Field& input = spec.inputs[index];
  if (is_new)
    answer.failures = FailuresOf([&] { answer.value = Given(input, input.name, nullptr); });
  failures.Add(true, answer.failures);
  return answer.value;
}

Term TermEvaluator::FieldOf(const Term& record, uint32_t field) {
  Term value;
  for (const Option& option : record.options) {
    RecordTerms& terms = records_[option.shape.size];
    const auto [known, is_new] = terms.fields.try_emplace(field);
    Answer& answer = known->second;
    const Field& declared = spec.records[terms.type].fields[field];
    const Term itself = Term::Of(option.shape);
    if (is_new) {
      answer.failures = FailuresOf(
          [&] { answer.value = Given(declared, terms.path + "." + declared.name, &itself); });
    }
    failures.Add(option.when, answer.failures);
    if (record.options.size() == 1) return answer.value;
    value.Add(option.when, answer.value);
  }
  return value;
}

const std::vector<GivenArgument>& TermEvaluator::GivenArguments() {
  if (given_arguments_) return *given_arguments_;
  const Integer most = unknowns.sizes.words.value_or(INT64_MAX);
  const Integer kept =
      unknowns.reach.keeps_longer ? INT64_MAX : std::min<Integer>(most, unknowns.reach.words);
  if (kept < most) unknowns.Cut(spec.inputs[spec.signature.args].name);
  std::vector<GivenArgument>& given = given_arguments_.emplace();
  for (const Item& item : ListOf(Input(spec.signature.args)).items) {
    const ArgumentTerms& terms = unknowns.Argument(records_[item.value.options[0].shape.size].path);
    const Number end = (given.empty() ? 0 : given.back().end) + If(item.is_present, terms.words, 0);
    unknowns.solver.Assume(!AtLeast(end, kept + 1));
    given.push_back({item.is_present, &terms, Within(end, 0, kept)});
  }
  return given;
}

Number TermEvaluator::CountWords() {
  if (words_) return *words_;
  const Bool has_more = ListOf(Input(spec.signature.args)).has_more;
  const Number words = GivenArguments().empty() ? 0 : GivenArguments().back().end;
  return words_.emplace(
      words + (has_more.is_false() ? 0 : If(has_more, Number::Unknown(0, Integer{1} << 36), 0)));
}

size_t TermEvaluator::WordsToPlace() {
  return std::min<Integer>(CountWords().high(), unknowns.reach.words);
}

const PlacementTerms& TermEvaluator::Place(AbiFact words) {
  const auto [known, is_new] = unknowns.placements.try_emplace({spec.signature.group, words});
  PlacementTerms& placed = known->second;
  if (!is_new || spec.signature.group.empty()) return placed;
  if (words == AbiFact::kResultWords)
    return placed = PlaceResult(unknowns.Argument(spec.inputs[spec.signature.result].name));
  const std::vector<GivenArgument>& given = GivenArguments();
  if (words == AbiFact::kPackedWords)
    return placed = PlaceArgumentsBySize(unknowns.solver, given, WordsToPlace());
  return placed = PlaceArguments(unknowns.solver, given, WordsToPlace(), result().is_in_memory);
}

void TermEvaluator::AddWords(List& list, const PlacementTerms& placed,
                             const std::vector<Term>& owners) {
  for (const WordTerms& word : placed.words) {
    const Number index = list.items.size();
    Term owner;
    for (size_t i = 0; i < owners.size(); ++i) owner.Add(word.is_of[i], owners[i]);
    using namespace word_field;
    list.items.push_back({word.is_present,
                          NewRecord({.type = kWordRecord,
                                     .fields = {{kIndex, {Term::Of(Kind::kInt, index)}},
                                                {kArgument, {owner}},
                                                {kPart, {Term::Of(Kind::kInt, word.part)}},
                                                {kInRegister, {Term::Of(word.in_register)}},
                                                {kRegister, {word.reg}},
                                                {kLane, {Term::Of(Kind::kInt, word.lane)}},
                                                {kStack, {Term::Of(Kind::kInt, word.stack)}}}}),
                          index});
  }
}

Term TermEvaluator::AbiValue(AbiFact fact) {
  if (fact == AbiFact::kResultInMemory) return Term::Of(result().is_in_memory);
  if (fact == AbiFact::kResultWords) {
    List list;
    AddWords(list, result(), {Input(spec.signature.result)});
    for (const Item& item : list.items) list.count += Number::Of(item.is_present);
    list.count = Counter(list.count);
    return Keep(std::move(list));
  }
  const List& given = ListOf(Input(spec.signature.args));
  const Bool has_more = given.has_more | (CountWords() > WordsToPlace());
  if (fact == AbiFact::kStackWords || fact == AbiFact::kStackAlign) {
    failures.too_long |= has_more;
    return Term::Of(Kind::kInt, fact == AbiFact::kStackWords ? arguments().stack_words
                                                             : arguments().stack_align);
  }
  const auto unroll = [this, fact, has_more, &given](List& list) {
    std::vector<Term> owners;
    for (const Item& item : given.items) owners.push_back(item.value);
    list.has_more = has_more;
    AddWords(list, Place(fact), owners);
  };
  return Keep({.count = CountWords(), .unroll = unroll});
}

}  // namespace trampc::prove
