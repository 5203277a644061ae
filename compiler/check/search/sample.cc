#include "compiler/check/search/sample.h"

#include <algorithm>
#include <array>

#include "compiler/check/search/argument_types.h"
#include "compiler/instantiate/evaluator.h"

namespace trampc::search {
namespace {

// Near one another, so that calls reach.
constexpr int64_t kUsualAddress = 0x7f0000000000;
// Addresses of each size that has an encoding of its own.
constexpr auto kAddressRanges =
    std::to_array<int64_t>({0x400000, 0x90000000, kUsualAddress, -0x7f000000});

// With copies of its first `period` elements.
void Repeat(Draft& list, size_t period, size_t length) {
  list.items.resize(length);
  for (size_t i = period; i < length; ++i) list.items[i] = list.items[i - period];
}

size_t LongestThatFits(const Draft& list) {
  const size_t each = CountValues(list) / std::max<size_t>(list.items.size(), 1);
  return std::clamp<size_t>(kMostValues / each, 1, list.field->domain.max_length);
}

}  // namespace

Sampler::Sampler(const Clues& clues, Distance distance, uint64_t seed)
    : clues_(clues), spec_(clues.spec), distance_(std::move(distance)), random_(seed) {
  for (size_t i = 0; i < spec_.inputs.size(); ++i) {
    const Field& input = spec_.inputs[i];
    const Kind kind = input.domain.type.kind;
    const bool is_fixed = kind == Kind::kWord && input.domain.is_address && !HasDefault(input);
    if (is_fixed || input.is_offset || clues.unread.contains(&input)) continue;
    const size_t weight = input.fallback != kNoExpr ? 1 : kind == Kind::kList ? 8 : 3;
    inputs_.insert(inputs_.end(), weight, i);
  }
}

Sample Sampler::Vary(Sample sample, const Draft& donor) {
  nearby_ = {0};
  ForEachValue(sample.draft, [&](const Draft& part) {
    if (part.value.kind == Kind::kList) nearby_.push_back(std::ssize(part.items));
    if (part.value.is_constant()) nearby_.push_back(part.value.number);
  });
  if (sample.distance == SIZE_MAX) sample.distance = Measure(sample.draft);
  size_t edits = 1 + random_.Below(random_.OneIn(4) ? 10 : 3);
  for (size_t tries = 4 * edits; tries > 0 && edits > 0; --tries) {
    edited_ = sample.draft;
    // Some values are accepted only together.
    do EditCase(edited_, donor);
    while (random_.OneIn(6));
    const size_t distance = Measure(edited_);
    if (distance > sample.distance || distance == SIZE_MAX) continue;
    std::swap(sample.draft, edited_);
    sample.distance = distance;
    --edits;
  }
  return sample;
}

// A case past the compiler's own limits says nothing about the spec.
size_t Sampler::Measure(const Draft& whole) const {
  size_t words = 0;
  if (spec_.signature.args != kNoIndex) {
    for (const Draft& argument : whole.items[spec_.signature.args].items)
      words += (argument.items[argument_field::kSize].value.number + 7) / 8;
  }
  if (words > limits::kArgumentWords || CountValues(whole) > kMostValues) return SIZE_MAX;
  return distance_(MakeCase(spec_, whole));
}

void Sampler::EditCase(Draft& whole, const Draft& donor) {
  room_ = kMostValues;
  if (!clues_.compared_words.empty() && random_.OneIn(16)) return MakeWordsEqual(whole);
  if (clues_.tries_known_addresses && random_.OneIn(24)) return GiveAddresses(whole);
  if (inputs_.empty()) return;
  if (random_.OneIn(64)) {
    for (Draft& list : whole.items) {
      if (list.kind() == Kind::kList && !list.items.empty() && !HasDefault(*list.field))
        Stretch(whole, list);
    }
    return;
  }
  const size_t index = random_.Pick(inputs_);
  Draft& input = whole.items[index];
  if (random_.OneIn(6)) {
    input = donor.items[index];
    return;
  }
  if (input.kind() == Kind::kList && !input.items.empty() && random_.OneIn(32))
    return Stretch(whole, input);
  if (!input.is_given() && !input.field->in_set && input.kind() >= Kind::kRecord &&
      random_.OneIn(2))
    GiveDefault(whole, index);
  if (input.is_given() && HasDefault(*input.field) && random_.OneIn(3)) {
    input = {input.field};
  } else {
    Edit(input);
  }
}

bool Sampler::IsFree(const Draft& record, size_t field) const {
  const Field& declared = *record.items[field].field;
  const bool is_address = declared.domain.is_address && declared.domain.type.kind == Kind::kWord;
  return !clues_.unread.contains(&declared) && !(record.is_argument() && IsPartOfType(field)) &&
         (!is_address || HasDefault(declared));
}

void Sampler::Edit(Draft& draft) {
  if (draft.value.kind == Kind::kList) return EditList(draft);
  if (draft.value.kind == Kind::kRecord && !draft.items.empty()) {
    for (int tries = draft.is_argument() ? 1 : 4; tries > 0; --tries) {
      const size_t field = random_.Below(draft.items.size());
      if (!IsFree(draft, field)) continue;
      Draft& item = draft.items[field];
      if (!item.is_given() || !HasDefault(*item.field) || !random_.OneIn(3)) return Edit(item);
      item = {item.field};
      return;
    }
  }
  draft = Draw(*draft.field, draft.kind());
}

void Sampler::EditList(Draft& list) {
  std::vector<Draft>& items = list.items;
  const Domain& domain = list.field->domain;
  const auto place = [&](size_t count) {
    return items.begin() + static_cast<ptrdiff_t>(random_.Below(count));
  };
  const size_t length = items.size();
  switch (items.empty() ? random_.Below(2) : random_.Below(12)) {
    case 0: return Fill(list, random_.Below(random_.OneIn(2) ? 5 : 13));
    case 1:
    case 2: {
      Draft element = Draw(*list.field, domain.type.element);
      items.insert(place(length + 1), std::move(element));
      break;
    }
    case 3: {
      const Draft element = random_.Pick(items);
      const size_t copies = 1 + random_.Below(random_.OneIn(2) ? 1 : 6);
      items.insert(place(length + 1), copies, element);
      break;
    }
    case 4: items.erase(place(length)); break;
    case 5: items.resize(1 + random_.Below(length)); break;
    case 6: {
      const int64_t most = std::min<int64_t>(domain.max_length, random_.OneIn(8) ? 300 : 40);
      return Fill(list, DrawNumber(0, most));
    }
    case 7:
      if (random_.OneIn(2)) items = {Draft(random_.Pick(items))};
      return Repeat(
          list, items.size(),
          DrawNumber(1, static_cast<int64_t>(std::min<size_t>(LongestThatFits(list), 40))));
    case 8: {
      Draft element = random_.Pick(items);
      Edit(element);
      return items.assign(std::min(length, kMostValues / CountValues(element)), element);
    }
    default: Edit(random_.Pick(items));
  }
  if (items.size() > domain.max_length) items.resize(domain.max_length);
}

// From a few elements, so that many are alike.
void Sampler::Fill(Draft& list, size_t length) {
  const Domain& domain = list.field->domain;
  std::vector<Draft> palette;
  for (size_t count = 1 + random_.Below(3); count > 0; --count) {
    palette.push_back(list.items.empty() || random_.OneIn(2)
                          ? Draw(*list.field, domain.type.element)
                          : random_.Pick(list.items));
  }
  list.items.clear();
  while (list.items.size() < std::min<size_t>(length, domain.max_length) && room_ > 0)
    room_ -= static_cast<int64_t>(CountValues(list.items.emplace_back(random_.Pick(palette))));
}

// To the greatest length that is accepted. Thousands of elements cost too much to try often.
void Sampler::Stretch(Draft& whole, Draft& list) {
  if (random_.OneIn(2)) list.items = {Draft(random_.Pick(list.items))};
  const Draft start = list;
  const size_t most = std::min<size_t>(LongestThatFits(list), random_.OneIn(8) ? SIZE_MAX : 80);
  size_t good = start.items.size();
  for (size_t bad = most + 1; good + 1 < bad;) {
    const size_t length = bad > most ? std::min(4 * good, most) : (good + bad) / 2;
    Repeat(list, start.items.size(), length);
    (Measure(whole) == 0 ? good : bad) = length;
  }
  Repeat(list, start.items.size(), good);
}

// A list that is close to its default is far more often accepted than a new one.
void Sampler::GiveDefault(Draft& whole, size_t input) {
  if (spec_.inputs[input].fallback == kNoExpr) return;
  const Case current = MakeCase(spec_, whole);
  Evaluator evaluator(spec_);
  evaluator.Start(current);
  try {
    const Value value = evaluator.Input(input);
    if (value.kind != Kind::kList || value.size <= spec_.inputs[input].domain.max_length)
      whole.items[input] = DraftOf(spec_, spec_.inputs[input], value);
  } catch (const InputError&) {
    return;  // It stays left out.
  }
}

void Sampler::MakeWordsEqual(Draft& whole) {
  const auto& sides = random_.Pick(clues_.compared_words);
  const int64_t number =
      sides[0].empty() || sides[1].empty()
          ? random_.Pick(clues_.numbers)
          : kUsualAddress + 0x1000 * static_cast<int64_t>(0x1000 + random_.Below(0x1000));
  for (const std::set<std::string>& names : sides) {
    std::vector<Draft*> words;
    ForEachValue(whole, [&](Draft& part) {
      if (!names.contains(part.field->name)) return;
      if (part.kind() == Kind::kList && part.items.empty() &&
          part.field->domain.type.element == Kind::kWord) {
        part.value.kind = Kind::kList;
        part.items = {Draw(*part.field, Kind::kWord)};
      }
      if (part.kind() == Kind::kWord) words.push_back(&part);
    });
    if (!words.empty()) random_.Pick(words)->value = Value::Of(Kind::kWord, number);
  }
}

// All in one range, but perhaps for one.
void Sampler::GiveAddresses(Draft& whole) {
  int64_t next = random_.Pick(kAddressRanges);
  std::vector<Value*> addresses;
  ForEachValue(whole, [&](Draft& part) {
    if (part.value.kind != Kind::kWord || !part.field->domain.is_address) return;
    part.value = Value::Of(Kind::kWord, next += 0x1000);
    addresses.push_back(&part.value);
  });
  if (addresses.empty() || random_.OneIn(2)) return;
  const int64_t distance = DrawNumber(0, int64_t{1} << 33) / 0x1000 * 0x1000;
  random_.Pick(addresses)->number = next + 0x1000 + (next < 0 ? -distance - 0x1000000 : distance);
}

Draft Sampler::Draw(const Field& field, Kind kind) {
  const Domain& domain = field.domain;
  Draft draft = SimplestValue(spec_, field, kind);
  if ((room_ -= static_cast<int64_t>(CountValues(draft))) < 0) return draft;
  int64_t& number = draft.value.number;
  if (kind == Kind::kBool) number = random_.OneIn(2);
  // To give a constant default changes little.
  if (kind == Kind::kBool && HasDefault(field) && spec_.exprs[field.fallback].op == Op::kConstant &&
      !random_.OneIn(4))
    number = spec_.exprs[field.fallback].number == 0;
  if (kind == Kind::kInt) number = DrawNumber(domain.low, domain.high);
  if (kind == Kind::kWord && !domain.is_address) number = DrawNumber(INT64_MIN, INT64_MAX);
  if (kind == Kind::kEnum) number = random_.Pick(domain.members);
  if (kind == Kind::kText) draft.text = random_.Pick(clues_.texts);
  if (kind == Kind::kList)
    Fill(draft, random_.OneIn(8) ? domain.max_length % 64 : random_.Below(4));
  if (kind != Kind::kRecord) return draft;
  if (draft.is_argument()) SetType(draft, DrawArgumentType(random_, DrawNumber(0, INT32_MAX)));
  for (size_t i = 0; i < draft.items.size(); ++i) {
    Draft& item = draft.items[i];
    if (!IsFree(draft, i)) continue;
    const bool is_left_out = HasDefault(*item.field) && !random_.OneIn(3);
    item = is_left_out ? Draft{item.field} : Draw(*item.field, item.field->domain.type.kind);
  }
  return draft;
}

int64_t Sampler::DrawNumber(int64_t low, int64_t high) {
  // Unsigned, so that sums wrap.
  uint64_t number = 0;
  for (int tries = 0; tries < 4; ++tries) {
    const uint64_t constant = random_.Pick(clues_.numbers);
    switch (random_.Below(10)) {
      case 0: number = random_.OneIn(2) ? low : high; break;
      case 1: number = constant; break;
      case 2:
      case 3: number = random_.Pick(clues_.compared_numbers); break;
      case 4: number = uint64_t{1} << random_.Below(random_.OneIn(2) ? 17 : 64); break;
      case 5: number = random_.Below(17); break;
      case 6: number = random_.Pick(nearby_); break;
      case 7:
        number = random_.Pick(nearby_);
        number += random_.OneIn(2) ? constant : -constant;
        break;
      case 8:
        number = constant * (1 + random_.Below(8));
        number += random_.Pick(clues_.compared_numbers);
        break;
      default: number = random_.Bits();
    }
    if (random_.OneIn(3)) number += random_.OneIn(2) ? 1 : -1;
    if (low < 0 && random_.OneIn(8)) number = -number;
    if (static_cast<int64_t>(number) >= low && static_cast<int64_t>(number) <= high)
      return static_cast<int64_t>(number);
  }
  return static_cast<int64_t>(low + random_.Below(static_cast<uint64_t>(high) - low + 1));
}

}  // namespace trampc::search
