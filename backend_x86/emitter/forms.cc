#include "backend_x86/emitter/forms.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <set>

namespace trampc::emitter {
namespace {

using Bytes = std::vector<uint8_t>;

Value& OperandOf(Instruction& instruction, size_t position) {
  return position == 0 ? instruction.a : position == 1 ? instruction.b : instruction.c;
}

// An encoding changes only where a number stops fitting a field, signed or not, scaled or not.
const std::vector<int64_t>& Probes() {
  static const auto* const probes = [] {
    std::set<int64_t> all;
    const auto add_around = [&](uint64_t edge) {
      for (const uint64_t number : {edge - 1, edge, edge + 1})
        all.insert({int64_t(number), int64_t(0 - number)});
    };
    for (const int bits : {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 15, 16, 31, 32, 63})
      add_around(uint64_t{1} << bits);
    for (int shift = 1; shift <= 6; ++shift) add_around(uint64_t{127} << shift);
    for (const int bits : {16, 32}) add_around((uint64_t{1} << bits) - 128);
    return new std::vector<int64_t>(all.begin(), all.end());
  }();
  return *probes;
}

Bytes Filled(Bytes bytes, const NumberField& field, int64_t number) {
  number >>= field.shift;
  std::memcpy(bytes.data() + field.offset, &number, field.width);
  return bytes;
}

// Every field that could hold `number` in these bytes.
std::vector<NumberField> FieldsHolding(const Bytes& bytes, int64_t number) {
  std::vector<NumberField> fields = {{.offset = bytes.size()}};
  for (size_t width = 1; width <= std::min<size_t>(8, bytes.size()); width *= 2) {
    for (size_t offset = 0; offset + width <= bytes.size(); ++offset) {
      for (int shift = 0; shift <= (width == 1 ? 6 : 0); ++shift) {
        const NumberField field{.offset = offset, .width = width, .shift = shift};
        if (field.Takes(number) && Filled(bytes, field, number) == bytes) fields.push_back(field);
      }
    }
  }
  return fields;
}

}  // namespace

FormLearner::FormLearner(const Spec& spec)
    : instance_{.spec = &spec, .encoding = {.max_size = INT64_MAX}, .labels = 1} {}

std::optional<Bytes> FormLearner::Encode(const Instruction& instruction) {
  instance_.code = {
      {Action::Of(DirectiveKind::kLabel), instruction.statement, Value::Of(LabelId(0))},
      instruction};
  try {
    encoder_.Encode(instance_);
  } catch (const SpecFault&) {
    return std::nullopt;
  }
  return encoder_.code().bytes;
}

// The shortest encoding that no form gives yet starts a form, which grows in both directions for as
// long as it gives the right bytes, or an earlier form does.
std::vector<EncodedForm> FormLearner::LearnNumber(Instruction instruction, size_t operand) {
  const std::vector<int64_t>& probes = Probes();
  std::vector<std::optional<Bytes>> encoded;
  std::vector<size_t> seeds;
  for (const int64_t number : probes) {
    OperandOf(instruction, operand).number = number;
    if (encoded.emplace_back(Encode(instruction))) seeds.push_back(encoded.size() - 1);
  }
  std::ranges::stable_sort(seeds, {}, [&](size_t i) { return encoded[i]->size(); });
  std::vector<bool> is_covered(probes.size());
  std::vector<EncodedForm> forms;
  for (const size_t seed : seeds) {
    if (is_covered[seed]) continue;
    const Bytes& bytes = *encoded[seed];
    NumberField best;
    std::vector<size_t> best_covers;
    for (NumberField field : FieldsHolding(bytes, probes[seed])) {
      std::vector<size_t> covers = {seed};
      for (const int step : {-1, 1}) {
        for (size_t i = seed + step; i < probes.size(); i += step) {
          if (is_covered[i] || !field.Takes(probes[i])) continue;
          if (encoded[i] != Filled(bytes, field, probes[i])) break;
          covers.push_back(i);
        }
      }
      if (covers.size() <= best_covers.size()) continue;
      field.operand = operand;
      field.range = {probes[std::ranges::min(covers)], probes[std::ranges::max(covers)]};
      best = field;
      best_covers = std::move(covers);
    }
    for (const size_t i : best_covers) is_covered[i] = true;
    forms.push_back({bytes, {best}});
  }
  return forms;
}

// With numbers between the probes, and with two numbers together.
bool FormLearner::Confirm(Instruction instruction, const std::vector<EncodedForm>& forms,
                          const std::vector<size_t>& operands) {
  const std::vector<int64_t>& probes = Probes();
  for (size_t trial = 0; trial + 1 < probes.size() && !operands.empty(); ++trial) {
    for (size_t i = 0; i < operands.size(); ++i) {
      const size_t gap = trial * (1 + 6 * i) % (probes.size() - 1);
      OperandOf(instruction, operands[i]).number = std::midpoint(probes[gap], probes[gap + 1]);
    }
    const auto form = std::ranges::find_if(forms, [&](const EncodedForm& it) {
      return std::ranges::all_of(it.fields, [&](const NumberField& field) {
        return field.Takes(instruction.operand(field.operand).number);
      });
    });
    std::optional<Bytes> expected;
    if (form != forms.end()) {
      expected = form->bytes;
      for (const NumberField& field : form->fields) {
        if (!field.is_relative)
          expected = Filled(*expected, field, instruction.operand(field.operand).number);
      }
    }
    if (Encode(instruction) != expected) return false;
  }
  return true;
}

std::optional<std::vector<EncodedForm>> FormLearner::Learn(Instruction instruction,
                                                           const std::vector<size_t>& open) {
  // Every instruction that takes a number takes 1.
  for (const size_t operand : open) OperandOf(instruction, operand).number = 1;
  const std::optional<Bytes> sample = Encode(instruction);
  if (!sample) return std::vector<EncodedForm>();
  std::vector<EncodedForm> forms = {{*sample}};

  // The code has no origin here, so a distance is left as a relocation.
  std::vector<size_t> probed = open;
  if (const std::vector<Relocation>& holes = encoder_.code().relocations; !holes.empty()) {
    const auto memory =
        std::ranges::find_if(open, [&](size_t i) { return instruction.operand(i).is_memory(); });
    const size_t relative = memory != open.end() ? *memory : open.at(0);
    forms[0].fields = {
        {.operand = relative, .offset = holes[0].offset, .width = 4, .is_relative = true}};
    std::erase(probed, relative);
  }
  // A displacement comes before an immediate, and stays where it is whatever that becomes.
  for (const size_t operand : probed) {
    std::vector<EncodedForm> refined;
    for (const EncodedForm& coarse : forms) {
      for (const NumberField& field : coarse.fields)
        OperandOf(instruction, field.operand).number = field.range.low;
      for (EncodedForm& form : LearnNumber(instruction, operand)) {
        form.fields.insert(form.fields.begin(), coarse.fields.begin(), coarse.fields.end());
        refined.push_back(std::move(form));
      }
    }
    forms = std::move(refined);
  }
  if (!Confirm(instruction, forms, probed)) return std::nullopt;
  return forms;
}

}  // namespace trampc::emitter
