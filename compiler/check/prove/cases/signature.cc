#include "compiler/check/prove/cases/signature.h"

#include <array>

#include "compiler/cases/case_json.h"
#include "compiler/check/prove/terms/division.h"
#include "compiler/instantiate/placement.h"
#include "compiler/spec/spec.h"

namespace trampc::prove {
namespace {

// The ABI's rules mention no other sizes.
constexpr auto kSizeSteps = std::to_array<int64_t>({0, 1, 9, 16, 17, 25, 32, 33, 57, 65});

struct Shape {
  size_t class_list = 0;
  int64_t least = 0;
  int64_t most = 0;
  ArgumentCursor needs;           // The registers that it takes,
  std::vector<WordPlace> places;  // and how it lies in them. Empty if it never does.
  std::array<uint32_t, 2> step;   // On the stack, in words, with no `align`; then as a struct.
  Placement result;
};

std::vector<Value> ClassValues(std::span<const AbiClass> classes) {
  std::vector<Value> values;
  for (const AbiClass one : classes)
    values.push_back(Value::Of(Kind::kEnum, static_cast<int>(one)));
  return values;
}

Shape ShapeOf(size_t class_list, int64_t size) {
  const std::vector<Value> classes = ClassValues(ClassLists()[class_list]);
  std::array<Value, argument_field::kType + 1> fields;
  fields[argument_field::kSize] = Value::Int(size);
  fields[argument_field::kClasses] = Value::Of(Kind::kList, classes);
  const Value argument = Value::Of(Kind::kRecord, fields);
  Shape shape{class_list, size};
  shape.needs.Place(argument, shape.places);
  if (shape.needs.stack_words > 0) shape.places.clear();
  trampc::PlaceResult(argument, shape.result);
  for (const bool is_struct : {false, true}) {
    fields[argument_field::kStruct] = Value::Bool(is_struct);
    ArgumentCursor full{0, kArgumentRegisters.size(), kVectorArgumentRegisters, 1};
    std::vector<WordPlace> places;
    full.Place(argument, places);
    shape.step[is_struct] = places.empty() ? 1 : std::max(places[0].stack, 1U);
  }
  return shape;
}

const std::vector<Shape>& Shapes() {
  static const std::vector<Shape> shapes = [] {
    std::vector<Shape> all;
    const auto is_memory = [](const Shape& it) { return it.result.result_in_memory; };
    for (size_t list = 0; list < ClassLists().size(); ++list) {
      for (size_t i = 0; i < kSizeSteps.size(); ++i) {
        if (!ClassesAreSound(kSizeSteps[i], ClassValues(ClassLists()[list]))) continue;
        const Shape shape = ShapeOf(list, kSizeSteps[i]);
        if (all.empty() || all.back().class_list != list || !is_memory(shape) ||
            !is_memory(all.back()))
          all.push_back(shape);
        all.back().most = i + 1 < kSizeSteps.size() ? kSizeSteps[i + 1] - 1 : INT32_MAX;
      }
    }
    return all;
  }();
  return shapes;
}

// Padding and x87 words have bytes of their own; any other is full unless it is the last.
Number BytesIn(const WordPlace& place, Number usual) {
  return IsX87(place.reg) || place.reg == kNoRegister ? Number(place.bytes) : usual;
}

void AddPlace(WordTerms& word, Bool when, Register id, const WordPlace& place) {
  word.reg.Add({when, Value::Of(SizedRegister{id, place.width})});
}

class Placer {
 public:
  Placer(Solver& solver, std::span<const GivenArgument> arguments, size_t count, bool by_size)
      : solver_(solver), arguments_(arguments), count_(count), by_size_(by_size), ends_(1) {
    for (const GivenArgument& argument : arguments) ends_.push_back(argument.end);
  }

  PlacementTerms Place(Number general) && {
    placed_.general = general;
    while (placed_.words.size() < count_) placed_.words.push_back(PlaceNextWord());
    return std::move(placed_);
  }

 private:
  Bool HasShape(const ArgumentTerms& argument, size_t index) const {
    const Shape& shape = Shapes()[index];
    if (!by_size_) return argument.has_shape[index];
    return shape.class_list == 0 ? Between(argument.size, shape.least, shape.most) : false;
  }

  // A word has unknowns of its own, which facts tie to those of its argument. Most questions can
  // then be settled from word to word, with no look at every argument.
  WordTerms PlaceNextWord() {
    const size_t index = placed_.words.size();
    WordTerms word{.is_present = ends_.back() > index};
    std::vector<Integer> shapes = {0};
    for (size_t s = 0; s < Shapes().size(); ++s) {
      if (!arguments_.empty() && !HasShape(*arguments_[0].terms, s).is_false()) shapes.push_back(s);
    }
    const Number shape = Number::OneOf(shapes);
    const Bool is_first = word.is_present & (index == 0 ? true : Bool::Unknown());
    std::vector<Bool> has_shape;
    for (size_t s = 0; s < Shapes().size(); ++s)
      has_shape.push_back(word.is_present & Equal(shape, s));
    Bool is_struct = false;
    Number align;
    word.bytes = 8;
    for (size_t i = 0; i < arguments_.size(); ++i) {
      const ArgumentTerms& argument = *arguments_[i].terms;
      const Bool is_its = word.is_of.emplace_back((ends_[i] <= index) & (ends_[i + 1] > index));
      Imply(is_its, is_first ^ (ends_[i] < index));
      for (const Integer s : shapes) Imply(is_its & HasShape(argument, s), has_shape[s]);
      is_struct |= is_its & argument.is_struct;
      word.bytes = If(is_its & (ends_[i + 1] <= index + 1), 8 - argument.spare_bytes, word.bytes);
      if (!by_size_) align = If(is_its, argument.align, align);
    }
    Imply(has_shape[0], false);
    if (index > 0) Continue(word, is_first, has_shape);
    last_shape_ = has_shape;
    word.in_register = If(is_first, Fits(has_shape), word.in_register);
    TakeRegister(word, has_shape);
    TakeStackWord(word, is_first, Step(has_shape, is_struct, align));
    for (size_t s = 0; index + 1 == count_ && s < has_shape.size(); ++s)
      Imply(has_shape[s] & (word.part + 1 < Shapes()[s].places.size()), ends_.back() > count_);
    return word;
  }

  void Continue(WordTerms& word, Bool is_first, const std::vector<Bool>& has_shape) {
    const WordTerms& last = placed_.words.back();
    word.part = If(is_first, 0, last.part + 1);
    word.in_register = last.in_register & word.is_present;
    Imply(word.is_present, last.is_present);
    for (size_t s = 0; s < has_shape.size(); ++s) {
      const Bool goes_on = last_shape_[s] & (last.part + 1 < Shapes()[s].places.size());
      Imply(goes_on, Without(has_shape[s], is_first));
      Imply(Without(has_shape[s], is_first), Shapes()[s].places.empty() ? last_shape_[s] : goes_on);
    }
  }

  void Imply(Bool condition, Bool consequence) { solver_.Assume((!condition) | consequence); }

  Bool Fits(const std::vector<Bool>& has_shape) const {
    Bool fits = false;
    for (size_t s = 0; s < has_shape.size(); ++s) {
      const Shape& shape = Shapes()[s];
      if (shape.places.empty()) continue;
      fits |= has_shape[s] & (placed_.general + shape.needs.general <= kArgumentRegisters.size()) &
              (placed_.vector + shape.needs.vector <= kVectorArgumentRegisters);
    }
    return fits;
  }

  Valuation Step(const std::vector<Bool>& has_shape, Bool is_struct, Number align) const {
    Valuation steps;
    for (Integer step = 2; !by_size_ && step <= std::max<Integer>(align.high() / 8, 8); step *= 2) {
      Bool is_natural = false;
      for (size_t s = 0; s < has_shape.size(); ++s) {
        const auto& natural = Shapes()[s].step;
        is_natural |= has_shape[s] & If(is_struct, natural[1] == step, natural[0] == step);
      }
      steps.emplace_back(If(align > 0, Between(align, 8 * step, 16 * step - 1), is_natural), step);
    }
    return steps;
  }

  void TakeRegister(WordTerms& word, const std::vector<Bool>& has_shape) {
    Bool takes_general = false;
    Bool takes_vector = false;
    Valuation lanes = {{!word.in_register, 0}};
    for (size_t s = 0; s < has_shape.size(); ++s) {
      for (const WordPlace& place : Shapes()[s].places) {
        const Bool when = word.in_register & has_shape[s] & Equal(word.part, place.part);
        lanes.emplace_back(when, place.lane);
        word.bytes = If(when, BytesIn(place, word.bytes), word.bytes);
        if (IsGeneral(place.reg)) takes_general |= when;
        if (place.reg == kNoRegister) AddPlace(word, when, kNoRegister, place);
        if (!IsVector(place.reg)) continue;
        if (place.lane == 0) takes_vector |= when;
        for (int number = 0; number < kVectorArgumentRegisters; ++number) {
          AddPlace(word, when & Equal(placed_.vector, number + (place.lane == 0 ? 0 : 1)),
                   VectorRegister(number), place);
        }
      }
    }
    for (size_t number = 0; number < kArgumentRegisters.size(); ++number)
      AddPlace(word, takes_general & Equal(placed_.general, number), kArgumentRegisters[number],
               {});
    AddPlace(word, !word.in_register, kNoRegister, {});
    word.lane = Tabulate(lanes);
    placed_.general =
        Within(placed_.general + Number::Of(takes_general), 0, kArgumentRegisters.size());
    placed_.vector = Within(placed_.vector + Number::Of(takes_vector), 0, kVectorArgumentRegisters);
  }

  void TakeStackWord(WordTerms& word, Bool is_first, const Valuation& steps) {
    const Bool on_stack = Without(word.is_present, word.in_register);
    Number at = placed_.stack_words;
    for (const auto& [has_step, wide_step] : steps) {
      const Bool rounds = on_stack & is_first & has_step;
      if (rounds.is_false()) continue;
      const Number step = Number::Constant(wide_step);
      const auto round_up = [&, by = wide_step](Integer words) {
        return (words + by - 1) / by * by;
      };
      at = If(rounds, Rise(placed_.stack_words, round_up), at);
      placed_.stack_align =
          If(rounds & (placed_.stack_align < 8 * step), 8 * step, placed_.stack_align);
    }
    // No value is aligned to more than its size, so no gap is longer than the value after it.
    at = Within(at, 0, 2 * count_);
    // Said outright, this follows in one step, whichever way it was rounded.
    for (int words = 1; words <= at.high(); ++words)
      Imply(placed_.stack_words >= words, at >= words);
    word.stack = If(on_stack, at, 0);
    placed_.stack_words = Within(at + Number::Of(on_stack), 0, 2 * count_);
  }

  Solver& solver_;
  std::span<const GivenArgument> arguments_;
  size_t count_;
  bool by_size_;
  std::vector<Number> ends_;  // 0, then the words up to the end of each argument.
  std::vector<Bool> last_shape_;
  PlacementTerms placed_;
};

}  // namespace

const std::vector<std::vector<AbiClass>>& ClassLists() {
  static const std::vector<std::vector<AbiClass>> lists = [] {
    // Past two words, a list repeats its second class.
    std::vector<std::vector<AbiClass>> all(1);
    for (size_t length = 1; length <= 8; ++length) {
      for (size_t pair = 0; pair < (length == 1 ? 8 : 64); ++pair) {
        std::vector classes(length, static_cast<AbiClass>(pair / 8));
        classes[0] = static_cast<AbiClass>(pair % 8);
        const auto is_sound = [&](int64_t size) {
          return ClassesAreSound(size, ClassValues(classes));
        };
        if (std::ranges::any_of(kSizeSteps, is_sound)) all.push_back(classes);
      }
    }
    return all;
  }();
  return lists;
}

ArgumentTerms::ArgumentTerms(Solver& solver, const ArgumentLimits& limits)
    : words(Number::Unknown(0, limits.words)),
      spare_bytes(Number::Unknown(0, 7)),
      size(Within(8 * words - spare_bytes, 0, INT32_MAX)) {
  const auto may_have = [&](size_t s) {
    return limits.lacks_shape.empty() || !limits.lacks_shape[s];
  };
  std::vector<Integer> lists;
  for (size_t s = 0; s < Shapes().size(); ++s) {
    if (s == 0 || may_have(s)) lists.push_back(Shapes()[s].class_list);
  }
  class_list = Number::OneOf(lists);
  Bool is_sound = false;
  for (size_t s = 0; s < Shapes().size(); ++s) {
    const Shape& shape = Shapes()[s];
    // The first shape, of no size, is there for an argument that is absent.
    is_sound |=
        has_shape.emplace_back(s == 0 || may_have(s) ? Equal(class_list, shape.class_list) &
                                                           Between(size, shape.least, shape.most)
                                                     : false);
  }
  std::vector<Integer> alignments = {0, 1};
  while (alignments.back() < size.high()) alignments.push_back(2 * alignments.back());
  align = Number::OneOf(alignments);
  for (const Integer bytes : alignments) {
    if (bytes > 1) is_sound &= (!AtLeast(align, bytes)) | AtLeast(size, bytes);
  }
  solver.Assume(is_sound & Between(8 * words - spare_bytes, 0, INT32_MAX));
}

PlacementTerms PlaceResult(const ArgumentTerms& result) {
  PlacementTerms placed;
  for (size_t s = 0; s < Shapes().size(); ++s) {
    const Bool when = result.has_shape[s];
    const Placement& model = Shapes()[s].result;
    if (when.is_false()) continue;
    placed.is_in_memory |= when & model.result_in_memory;
    for (const WordPlace& place : model.result_words) {
      if (place.part == placed.words.size())
        placed.words.push_back(
            {.is_of = {true}, .part = place.part, .in_register = true, .bytes = 8});
      WordTerms& word = placed.words[place.part];
      const bool is_last = !model.result_in_memory && &place == &model.result_words.back();
      word.is_present |= when;
      word.lane = If(when, place.lane, word.lane);
      word.bytes = If(when, BytesIn(place, is_last ? 8 - result.spare_bytes : 8), word.bytes);
      AddPlace(word, when, place.reg, place);
    }
  }
  return placed;
}

PlacementTerms PlaceArguments(Solver& solver, std::span<const GivenArgument> arguments,
                              size_t count, Bool has_hidden_pointer) {
  return Placer(solver, arguments, count, false).Place(Number::Of(has_hidden_pointer));
}

PlacementTerms PlaceArgumentsBySize(Solver& solver, std::span<const GivenArgument> arguments,
                                    size_t count) {
  return Placer(solver, arguments, count, true).Place(0);
}

}  // namespace trampc::prove
