#include "compiler/check/prove/terms/number.h"

#include <algorithm>
#include <deque>
#include <map>
#include <tuple>
#include <unordered_map>

namespace trampc::prove {

constexpr Integer kMostUnaryValues = 300;
constexpr Integer kMostUnaryGates = 400'000;  // To compare one sum with every constant.
constexpr Integer kMostFactors = 16;          // To multiply by each in turn.
constexpr size_t kMostForms = 2'000'000;

struct Range {
  Integer low = 0;
  Integer high = 0;
  Integer stride = 0;

  Integer count() const { return stride == 0 ? 1 : (high - low) / stride + 1; }
};

// It is a ladder if it has `values`, binary if it has only `bits`, and otherwise a choice.
struct Atom : Range {
  std::vector<Integer> values;
  std::vector<Bool> reaches;  // For each value: the atom is at least that.
  std::vector<Bool> bits;     // Signed. The others get theirs on demand.
  bool is_binary = false;
  Bool condition;
  Number then;
  Number otherwise;
};

using Parts = std::vector<std::pair<uint32_t, Integer>>;  // Atoms in order, each with a factor.

struct Form : Range {
  Integer constant = 0;
  Parts parts;
  // It is constant + scale * unit. All forms of one unit share their comparisons.
  std::optional<Number> unit;
  Integer scale = 0;
  std::map<Integer, Bool> at_least;
};

struct NumberTable::Contents {
  std::deque<Atom> atoms;
  std::deque<Form> forms;
  std::unordered_multimap<uint64_t, uint32_t> forms_by_hash;
  std::map<std::pair<std::vector<Integer>, std::vector<Bool>>, Number> by_gates;
  std::map<std::tuple<Bool, uint32_t, uint32_t, Integer, Integer>, Number> choices;
};

namespace {

thread_local NumberTable::Contents* table = nullptr;

Integer Gcd(Integer a, Integer b) { return b == 0 ? std::max(a, -a) : Gcd(b, a % b); }
Integer DivideDown(Integer a, Integer b) { return a / b - (a % b < 0 ? 1 : 0); }
Integer DivideUp(Integer a, Integer b) { return -DivideDown(-a, b); }

Form& FormOf(Number number) { return table->forms[number.id()]; }

Number MakeForm(Integer constant, Parts parts) {
  constexpr uint64_t kFormMixer = 0x9e3779b97f4a7c15;
  auto hash = static_cast<uint64_t>(constant);
  for (const auto& [atom, factor] : parts)
    hash = (hash * kFormMixer + atom) * kFormMixer + static_cast<uint64_t>(factor);
  for (auto [at, end] = table->forms_by_hash.equal_range(hash); at != end; ++at) {
    const Form& known = table->forms[at->second];
    if (known.constant == constant && known.parts == parts) return NumberTable::WithId(at->second);
  }
  if (table->forms.size() == kMostForms) throw OutOfEffort();
  Form form{{constant, constant}, constant, std::move(parts)};
  for (const auto& [index, factor] : form.parts) {
    const Atom& atom = table->atoms[index];
    form.low += factor * (factor > 0 ? atom.low : atom.high);
    form.high += factor * (factor > 0 ? atom.high : atom.low);
    form.stride = Gcd(form.stride, factor * atom.stride);
  }
  table->forms_by_hash.emplace(hash, table->forms.size());
  table->forms.push_back(std::move(form));
  return NumberTable::WithId(table->forms.size() - 1);
}

Number MakeAtom(Atom atom) {
  if (atom.low >= atom.high) return Number::Constant(atom.low);
  table->atoms.push_back(std::move(atom));
  return MakeForm(0, {{table->atoms.size() - 1, 1}});
}

// a + factor * b
Number AddMultiple(Number a, Integer factor, Number b) {
  const Parts& left = FormOf(a).parts;
  Parts parts;
  parts.reserve(left.size() + FormOf(b).parts.size());
  auto next = left.begin();
  for (auto [atom, times] : FormOf(b).parts) {
    for (; next != left.end() && next->first < atom; ++next) parts.push_back(*next);
    times *= factor;
    if (next != left.end() && next->first == atom) times += next++->second;
    if (times != 0) parts.emplace_back(atom, times);
  }
  parts.insert(parts.end(), next, left.end());
  return MakeForm(FormOf(a).constant + factor * FormOf(b).constant, std::move(parts));
}

Number MakeLadder(std::vector<Integer> values, std::vector<Bool> reaches) {
  const auto [known, is_new] = table->by_gates.try_emplace({values, reaches});
  if (!is_new) return known->second;
  Range range{values.front(), values.back()};
  for (const Integer value : values) range.stride = Gcd(range.stride, value - range.low);
  return known->second = MakeAtom({range, std::move(values), std::move(reaches)});
}

Number MakeChoice(Bool condition, Number then, Number otherwise, Range range) {
  const auto [known, is_new] =
      table->choices.try_emplace({condition, then.id(), otherwise.id(), range.low, range.high});
  if (is_new) known->second = MakeAtom({range, {}, {}, {}, false, condition, then, otherwise});
  return known->second;
}

// What its constant and all its factors are multiples of.
Integer ScaleOf(Number number) {
  Integer scale = Gcd(FormOf(number).constant, 0);
  for (const auto& [atom, factor] : FormOf(number).parts) scale = Gcd(scale, factor);
  return scale;
}

int WidthOfRange(const Range& range) {
  int width = 1;
  while (range.high >> (width - 1) > 0 || range.low >> (width - 1) < -1) ++width;
  return width;
}

const std::vector<Bool>& BitsOfAtom(Atom& atom) {
  if (!atom.bits.empty()) return atom.bits;
  const int width = WidthOfRange(atom);
  std::vector<Bool> bits(width);
  if (atom.values.empty()) {
    std::ranges::transform(BitsOf(atom.then, width), BitsOf(atom.otherwise, width), bits.begin(),
                           [&](Bool a, Bool b) { return If(atom.condition, a, b); });
  }
  for (size_t i = 0; i < atom.values.size(); ++i) {
    for (int bit = 0; bit < width; ++bit)
      bits[bit] = If(atom.reaches[i], (atom.values[i] >> bit & 1) != 0, bits[bit]);
  }
  if (atom.low >= 0) bits.back() = false;
  return atom.bits = std::move(bits);
}

bool IsUnary(const Form& form) {
  Integer values = 0;
  for (const auto& [atom, factor] : form.parts) {
    if (table->atoms[atom].count() > kMostUnaryValues) return false;
    values += table->atoms[atom].count();
  }
  return form.parts.size() <= 2 || form.count() <= kMostUnaryGates / values;
}

Bool BinaryAtLeast(const std::vector<Bool>& bits, Integer least) {
  Bool reaches = true;
  for (size_t i = 0; i < bits.size(); ++i) {
    const bool is_sign = i + 1 == bits.size();
    const Bool bit = is_sign ? !bits[i] : bits[i];
    reaches = ((least >> i & 1) != 0) != is_sign ? bit & reaches : bit | reaches;
  }
  return reaches;
}

Bool AtomAtLeast(const Atom& atom, Integer least) {
  if (atom.is_binary) return BinaryAtLeast(atom.bits, least);
  if (!atom.values.empty())
    return atom.reaches[std::ranges::lower_bound(atom.values, least) - atom.values.begin()];
  return If(atom.condition, AtLeast(atom.then, least), AtLeast(atom.otherwise, least));
}

// For some value of its smallest atom, that gives at least so much and the rest makes up for it.
Bool SumAtLeast(const Form& form, Integer least) {
  Parts others = form.parts;
  const auto smallest = std::ranges::min_element(
      others, {}, [](const auto& part) { return table->atoms[part.first].count(); });
  const Number one = MakeForm(0, {*smallest});
  others.erase(smallest);
  const Number rest = MakeForm(0, std::move(others));
  Bool reaches = false;
  for (Integer value = one.low(); value <= one.high(); value += one.stride()) {
    const Bool suffices = AtLeast(rest, least - value);
    if (!suffices.is_false()) reaches |= AtLeast(one, value) & suffices;
    if (suffices.is_true()) break;
  }
  return reaches;
}

// Adds or subtracts `addend`, moved up by `shift` and extended by its sign.
void AddBits(std::vector<Bool>& sum, const std::vector<Bool>& addend, size_t shift, bool negates) {
  Bool carry = negates;
  for (size_t i = shift; i < sum.size(); ++i) {
    const Bool bit = addend[std::min(i - shift, addend.size() - 1)] ^ negates;
    const Bool differ = sum[i] ^ bit;
    sum[i] = differ ^ carry;
    carry = If(differ, carry, bit);
  }
}

}  // namespace

NumberTable::NumberTable()
    : contents_(std::make_unique<Contents>()), outer_(std::exchange(table, contents_.get())) {
  MakeForm(0, {});
}

NumberTable::~NumberTable() { table = outer_; }

Number Number::Constant(Integer constant) { return MakeForm(constant, {}); }
Integer Number::low() const { return FormOf(*this).low; }
Integer Number::high() const { return FormOf(*this).high; }
Integer Number::stride() const { return FormOf(*this).stride; }

std::optional<int64_t> Number::constant() const {
  if (stride() != 0 || low() < INT64_MIN || low() > INT64_MAX) return std::nullopt;
  return static_cast<int64_t>(low());
}

Number Number::Of(Bool truth) {
  if (truth.is_negated()) return 1 - Of(!truth);
  return truth.is_false() ? Number() : MakeLadder({0, 1}, {true, truth});
}

Number Number::OneOf(std::vector<Integer> values) {
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  std::vector<Bool> reaches = {true};
  while (reaches.size() < values.size()) reaches.push_back(reaches.back() & Bool::Unknown());
  return MakeLadder(std::move(values), std::move(reaches));
}

Number Number::Unknown(Integer low, Integer high) {
  if (high - low < kMostUnaryValues) {
    std::vector<Integer> values;
    for (Integer value = low; value <= high; ++value) values.push_back(value);
    return OneOf(std::move(values));
  }
  // Bits that would be out of range give the value nearest to zero.
  const Integer usual = std::clamp<Integer>(0, low, high);
  std::vector<Bool> bits(WidthOfRange({low, high}));
  std::ranges::generate(bits, Bool::Unknown);
  if (low >= 0) bits.back() = false;
  const Bool fits = Between(FromBits(bits, true), low, high);
  for (size_t i = 0; i < bits.size(); ++i) bits[i] = If(fits, bits[i], (usual >> i & 1) != 0);
  return MakeAtom({{low, high, 1}, {}, {}, std::move(bits), true});
}

Number operator+(Number a, Number b) { return AddMultiple(a, 1, b); }
Number operator-(Number a, Number b) { return AddMultiple(a, -1, b); }

Number operator*(Number a, Number b) {
  if (a.count_of_values() < b.count_of_values()) std::swap(a, b);
  if (b.stride() == 0) return AddMultiple({}, b.low(), a);
  if (b.count_of_values() <= kMostFactors) {
    Number product = AddMultiple({}, b.low(), a);
    for (Integer value = b.low() + b.stride(); value <= b.high(); value += b.stride())
      product = If(AtLeast(b, value), AddMultiple({}, value, a), product);
    return product;
  }
  // Long multiplication: b is its least value plus some powers of two.
  const Number excess = b - Number::Constant(b.low());
  Number product = AddMultiple({}, b.low(), a);
  const std::vector<Bool> bits = BitsOf(excess, WidthOf(excess) - 1);
  for (size_t i = 0; i < bits.size(); ++i)
    product = AddMultiple(product, Integer{1} << i, If(bits[i], a, Number()));
  const std::initializer_list<Integer> corners = {a.low() * b.low(), a.low() * b.high(),
                                                  a.high() * b.low(), a.high() * b.high()};
  return Within(product, std::min(corners), std::max(corners));
}

std::optional<Number> DivideExactly(Number number, Integer divisor) {
  Parts parts = FormOf(number).parts;
  if (ScaleOf(number) % divisor != 0) return std::nullopt;
  for (auto& [atom, factor] : parts) factor /= divisor;
  return MakeForm(FormOf(number).constant / divisor, std::move(parts));
}

Number Total(std::span<const Number> numbers) {
  if (numbers.size() <= 1) return numbers.empty() ? Number() : numbers[0];
  return Total(numbers.first(numbers.size() / 2)) + Total(numbers.subspan(numbers.size() / 2));
}

Number If(Bool condition, Number then, Number otherwise) {
  if (condition.is_negated()) return If(!condition, otherwise, then);
  if (condition.is_false() || then == otherwise) return otherwise;
  const Number difference = then - otherwise;
  if (difference.stride() == 0) return otherwise + difference * Number::Of(condition);
  // What the two have in common stays outside, where it can cancel.
  Parts parts;
  std::ranges::set_intersection(FormOf(then).parts, FormOf(otherwise).parts,
                                std::back_inserter(parts));
  const Number common = MakeForm(0, std::move(parts));
  const Integer scale = Gcd(ScaleOf(then - common), ScaleOf(otherwise - common));
  const Number a = *DivideExactly(then - common, scale);
  const Number b = *DivideExactly(otherwise - common, scale);
  const Range range{std::min(a.low(), b.low()), std::max(a.high(), b.high()),
                    Gcd(Gcd(a.stride(), b.stride()), a.low() - b.low())};
  return AddMultiple(common, scale, MakeChoice(condition, a, b, range));
}

Number Counter(Number number) {
  return FormOf(number).parts.size() <= 1 ? number
                                          : MakeChoice(true, number, number, FormOf(number));
}

Number Within(Number number, Integer low, Integer high) {
  Range range = FormOf(number);
  if (range.stride == 0 || (low <= range.low && high >= range.high)) return Counter(number);
  range.low += std::max<Integer>(0, DivideUp(low - range.low, range.stride)) * range.stride;
  range.high -= std::max<Integer>(0, DivideUp(range.high - high, range.stride)) * range.stride;
  return MakeChoice(true, number, number, range);
}

Bool AtLeast(Number number, Integer least) {
  Form& form = FormOf(number);
  if (least <= form.low || least > form.high) return least <= form.low;
  if (!form.unit) {
    Parts parts = form.parts;
    for (const auto& [atom, factor] : parts) form.scale = Gcd(form.scale, factor);
    if (parts[0].second < 0) form.scale = -form.scale;
    for (auto& [atom, factor] : parts) factor /= form.scale;
    form.unit = MakeForm(0, std::move(parts));
  }
  if (form.scale < 0)
    return !AtLeast(*form.unit, DivideDown(form.constant - least, -form.scale) + 1);
  if (*form.unit != number) return AtLeast(*form.unit, DivideUp(least - form.constant, form.scale));

  least = form.low + DivideUp(least - form.low, form.stride) * form.stride;
  const auto [known, is_new] = form.at_least.try_emplace(least);
  if (!is_new) return known->second;
  if (form.parts.size() == 1)
    return known->second = AtomAtLeast(table->atoms[form.parts[0].first], least);
  return known->second = IsUnary(form) ? SumAtLeast(form, least)
                                       : BinaryAtLeast(BitsOf(number, WidthOf(number)), least);
}

Bool Equal(Number a, Number b) {
  const Number difference = a - b;
  const Form& form = FormOf(difference);
  if (form.parts.size() <= 1 || form.low > 0 || form.high < 0 || IsUnary(form))
    return Between(difference, 0, 0);
  const int width = std::max(WidthOf(a), WidthOf(b));
  const std::vector<Bool> left = BitsOf(a, width);
  const std::vector<Bool> right = BitsOf(b, width);
  Bool differ = false;
  for (int i = 0; i < width; ++i) differ |= left[i] ^ right[i];
  return !differ;
}

Valuation ValuesOf(Number number) {
  Valuation values;
  for (Integer i = 0; i < number.count_of_values(); ++i) {
    const Integer value = number.low() + i * number.stride();
    const Bool is_it = Between(number, value, value);
    if (!is_it.is_false()) values.emplace_back(is_it, value);
  }
  return values;
}

Number Tabulate(const Valuation& values) {
  std::map<Integer, Bool> by_value;
  for (const auto& [when, value] : values) {
    if (!when.is_false()) by_value[value] |= when;
  }
  if (by_value.empty()) return {};
  std::vector<Integer> sorted;
  std::vector<Bool> reaches;
  for (auto at = by_value.rbegin(); at != by_value.rend(); ++at) {
    sorted.push_back(at->first);
    reaches.push_back(at->second | (reaches.empty() ? Bool(false) : reaches.back()));
  }
  reaches.back() = true;
  return MakeLadder({sorted.rbegin(), sorted.rend()}, {reaches.rbegin(), reaches.rend()});
}

Number Rise(Number number, const std::function<Integer(Integer)>& rising) {
  std::vector<Integer> values;
  std::vector<Bool> reaches;
  for (Integer i = 0; i < number.count_of_values(); ++i) {
    const Integer value = number.low() + i * number.stride();
    if (i > 0 && rising(value) == values.back()) continue;
    values.push_back(rising(value));
    reaches.push_back(AtLeast(number, value));
  }
  return MakeLadder(std::move(values), std::move(reaches));
}

int WidthOf(Number number) { return WidthOfRange(FormOf(number)); }

std::vector<Bool> BitsOf(Number number, int count) {
  const Form& form = FormOf(number);
  std::vector<Bool> sum(std::min(count, WidthOf(number)));
  for (size_t i = 0; i < sum.size(); ++i) sum[i] = (form.constant >> i & 1) != 0;
  for (const auto& [atom, factor] : form.parts) {
    const Integer times = std::max(factor, -factor);
    for (size_t shift = 0; shift < sum.size(); ++shift) {
      if ((times >> shift & 1) != 0)
        AddBits(sum, BitsOfAtom(table->atoms[atom]), shift, factor < 0);
    }
  }
  if (form.low >= 0 && count >= WidthOf(number)) sum.back() = false;
  while (std::ssize(sum) < count) sum.push_back(sum.back());
  return sum;
}

Number FromBits(std::vector<Bool> bits, bool is_signed) {
  if (!is_signed) bits.emplace_back(false);
  const auto weight = [&](size_t i) { return (i + 1 == bits.size() ? -1 : 1) * (Integer{1} << i); };
  while (bits.size() > 1 && bits.back() == bits[bits.size() - 2]) bits.pop_back();
  Range range;
  std::vector<size_t> open;
  for (size_t i = 0; i < bits.size(); ++i) {
    if (bits[i].is_false()) continue;
    range.low += bits[i].is_true() ? weight(i) : std::min<Integer>(weight(i), 0);
    range.high += bits[i].is_true() ? weight(i) : std::max<Integer>(weight(i), 0);
    if (!bits[i].is_true()) open.push_back(i);
  }
  if (open.empty()) return Number::Constant(range.low);
  if (open.size() == 1) {
    return If(bits[open[0]] ^ (weight(open[0]) < 0), Number::Constant(range.high),
              Number::Constant(range.low));
  }
  range.stride = Integer{1} << open[0];
  const auto [known, is_new] = table->by_gates.try_emplace({{}, bits});
  if (is_new) known->second = MakeAtom({range, {}, {}, std::move(bits), true});
  return known->second;
}

}  // namespace trampc::prove
