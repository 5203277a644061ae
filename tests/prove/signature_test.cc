// The terms of any signature, pinned to one, against the real placement. A fact that left a real
// signature out would leave it out of every proof.
#include "compiler/check/prove/cases/signature.h"

#include <doctest/doctest.h>

#include <bit>
#include <deque>

#include "compiler/cases/case_json.h"
#include "compiler/instantiate/placement.h"
#include "tests/prove/dice.h"
#include "tests/support/short_run.h"

namespace trampc::testing {
namespace {

using prove::Bool;
using prove::Number;

constexpr size_t kArguments = 10;
constexpr size_t kWords = 28;

struct RandomType {
  // Any list of classes is tried, so that this does not lean on the prover's own list of them.
  explicit RandomType(Dice& dice) {
    do {
      size = dice.OneIn(2) ? dice.From(0, 16) : dice.Of({8, 16, 16, 24, 32, 64, dice.From(17, 72)});
      classes.resize(dice.OneIn(4) ? 1 : (size + 7) / 8);
      const bool is_vector = dice.OneIn(2);
      for (Value& one : classes) {
        one = Value::Of(Kind::kEnum, is_vector && &one != classes.data()
                                         ? static_cast<int>(AbiClass::kSseUp)
                                         : dice.From(0, 7));
      }
    } while (!ClassesAreSound(size, classes));
    is_struct = dice.OneIn(2);
    align = dice.OneIn(2) || size == 0 ? 0 : std::bit_floor<uint64_t>(dice.From(1, size));
    fields[argument_field::kSize] = Value::Int(size);
    fields[argument_field::kStruct] = Value::Bool(is_struct);
    fields[argument_field::kAlign] = Value::Int(align);
    fields[argument_field::kClasses] = Value::Of(Kind::kList, classes);
  }

  Value record() const { return Value::Of(Kind::kRecord, fields); }

  Bool Is(const prove::ArgumentTerms& terms) const {
    std::vector<AbiClass> wanted;
    for (const Value& one : classes) wanted.push_back(static_cast<AbiClass>(one.number));
    const auto& lists = prove::ClassLists();
    return Equal(terms.size, size) & Equal(terms.align, align) & (terms.is_struct ^ !is_struct) &
           Equal(terms.class_list, std::ranges::find(lists, wanted) - lists.begin());
  }

  int64_t size = 0;
  int64_t align = 0;
  bool is_struct = false;
  std::vector<Value> classes;
  std::array<Value, argument_field::kType + 1> fields;
};

Bool AreAt(const std::vector<prove::WordTerms>& terms, const std::vector<WordPlace>& places) {
  Bool agree = places.size() <= terms.size();
  for (size_t i = 0; i < terms.size(); ++i) {
    const prove::WordTerms& word = terms[i];
    agree &= word.is_present ^ (i >= places.size());
    if (i >= places.size()) continue;
    const WordPlace& place = places[i];
    agree &= word.is_of[place.argument] & (word.in_register ^ !place.in_register) &
             Equal(word.part, place.part) & Equal(word.lane, place.lane) &
             Equal(word.bytes, place.bytes) & Equal(word.stack, place.stack);
    Bool has_register = false;
    for (const prove::Option& option : word.reg.options) {
      const bool is_it = option.shape.reg == place.reg && option.shape.width == place.width;
      (is_it ? has_register : agree) =
          is_it ? has_register | option.when : Without(agree, option.when);
    }
    agree &= has_register;
  }
  return agree;
}

TEST_CASE("the terms of a signature admit each real one, and place it as the ABI does") {
  const prove::Circuit circuit(4'000'000);
  const prove::NumberTable numbers;
  prove::Solver solver(10'000'000);
  const prove::ArgumentLimits limits{.words = 9};
  const prove::ArgumentTerms result(solver, limits);
  const Number count = Number::Unknown(0, kArguments);
  std::deque<prove::ArgumentTerms> arguments;
  std::vector<prove::GivenArgument> given;
  for (Number end; given.size() < kArguments;) {
    const Bool is_present = count > given.size();
    end += If(is_present, arguments.emplace_back(solver, limits).words, 0);
    solver.Assume(end <= kWords);
    end = Within(end, 0, kWords);
    given.push_back({is_present, &arguments.back(), end});
  }
  const prove::PlacementTerms returned = PlaceResult(result);
  const prove::PlacementTerms placed = PlaceArguments(solver, given, kWords, returned.is_in_memory);
  const prove::PlacementTerms packed = PlaceArgumentsBySize(solver, given, kWords);

  for (uint64_t seed = 0; seed < (IsShortRun() ? 6 : 60); ++seed) {
    INFO("seed ", seed);
    Dice dice(seed);
    const RandomType result_type(dice);
    Bool pins = result_type.Is(result);
    Placement real;
    PlaceResult(result_type.record(), real);
    ArgumentCursor by_size;
    std::vector<WordPlace> real_packed;
    for (int64_t left = dice.From(0, 2 * kArguments); left > 0 && by_size.arguments < kArguments;
         --left) {
      const RandomType type(dice);
      if (real.words.size() + (type.size + 7) / 8 > kWords) continue;
      pins &= type.Is(arguments[by_size.arguments]);
      real.end.Place(type.record(), real.words);
      by_size.PlaceBySize(type.record(), real_packed);
    }
    pins &= Equal(count, by_size.arguments);
    REQUIRE(solver.Find(pins).has_value());
    const auto follows = [&](Bool claim) { return !solver.Find(Without(pins, claim)).has_value(); };
    CHECK(follows(AreAt(returned.words, real.result_words) &
                  (returned.is_in_memory ^ !real.result_in_memory)));
    CHECK(follows(AreAt(placed.words, real.words)));
    CHECK(follows(AreAt(packed.words, real_packed)));
    CHECK(follows(Equal(placed.general, real.end.general) & Equal(placed.vector, real.end.vector) &
                  Equal(placed.stack_words, real.end.stack_words) &
                  Equal(placed.stack_align, real.end.stack_align)));
  }
}

}  // namespace
}  // namespace trampc::testing
