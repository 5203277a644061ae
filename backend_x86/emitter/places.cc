// Operands. Each has a few possible shapes, known here, and numbers and registers that are not.
#include <fmt/format.h>

#include "backend_x86/emitter/value_writer.h"
#include "compiler/instantiate/evaluator.h"

namespace trampc::emitter {
namespace {

void AddIf(const CValue& condition, std::vector<Place> places, std::vector<Place>& all) {
  for (Place& place : places) {
    place.condition = Both(condition, place.condition);
    all.push_back(std::move(place));
  }
}

}  // namespace

std::optional<Value> Place::With(SizedRegister chosen_base, SizedRegister chosen_index) const {
  if (shape.is_register()) return Value::Of(chosen_base);
  Value value = shape;
  if (shape.is_in_frame()) {
    value.reg = chosen_base.id;
    if (!base.text.empty() && (!IsGeneral(chosen_base.id) || chosen_base.width != 8))
      return std::nullopt;
  } else if (shape.kind == Kind::kMemory) {
    const Value scaled = index.text.empty() ? Value() : Value::Of(chosen_index);
    if (!PointAt(value, shape.segment(), Value::Of(chosen_base), scaled, scale).empty())
      return std::nullopt;
  }
  return value;
}

CValue ValueWriter::Resized(const CValue& reg, uint8_t width) {
  CValue resized{fmt::format("jit_resize({}, {})", reg.text, width)};
  for (const SizedRegister each : reg.registers) {
    Value value = Value::Of(each);
    Resize(value, width);
    resized.registers.insert(value.sized_register());
  }
  if (resized.registers.size() == 1)
    resized.text = definitions_.RegisterText(*resized.registers.begin());
  return resized;
}

CValue ValueWriter::WriteDistance(const Expr& expr, const Scope& scope) {
  CValue distance =
      CValue::Read("jit_fail(j, \"the distance between two slots is not known\")", {0, 0});
  const std::vector<Place> highs = PlacesOf(expr.operands[0], scope);
  const std::vector<Place> lows = PlacesOf(expr.operands[1], scope);
  for (const Place& high : highs) {
    for (const Place& low : lows) {
      if (spec_.slots[high.shape.slot].anchor != spec_.slots[low.shape.slot].anchor) continue;
      const CValue condition = Both(high.condition, low.condition);
      const CValue bytes = Calculated(Op::kSubtract, high.number, low.number);
      distance = condition.text.empty() ? bytes : Chosen(condition, bytes, distance);
    }
  }
  return distance;
}

std::vector<Place> ValueWriter::PlacesIn(ExprId list, const CValue& index, const Scope& scope) {
  Spend(scope);
  const Expr& expr = At(list);
  std::vector<Place> places;
  switch (expr.op) {
    case Op::kFilter: return PlacesIn(expr.operands[0], index, scope);
    case Op::kReverse:
      return PlacesIn(expr.operands[0], Mirrored(expr.operands[0], index, scope), scope);
    case Op::kEarlier:
      return PlacesIn(scope.turns.at(expr.level).list, index, *scope.turns.at(expr.level).outer);
    case Op::kConditional: {
      const CValue condition = Write(expr.operands[0], scope);
      AddIf(condition, PlacesIn(expr.operands[1], index, scope), places);
      AddIf(Negated(condition), PlacesIn(expr.operands[2], index, scope), places);
      return places;
    }
    case Op::kConcatenate: {
      const CValue split = SpanOf(expr.operands[0], scope);
      AddIf(Compared(index, "<", split), PlacesIn(expr.operands[0], index, scope), places);
      AddIf(Compared(index, ">=", split),
            PlacesIn(expr.operands[1], Calculated(Op::kSubtract, index, split), scope), places);
      return places;
    }
    default:
      for (int64_t i = 0; i < std::ssize(expr.operands); ++i)
        AddIf(Compared(index, "==", CValue::Number(i)), PlacesOf(expr.operands[i], scope), places);
      return places;
  }
}

std::vector<Place> ValueWriter::PlacesInMemory(const Expr& expr, const Scope& scope) {
  Place place = PlacesOf(expr.operands[1], scope).at(0);
  if (place.shape.kind == Kind::kLabel) place.shape.symbol = Value::kLabelSymbol;
  place.shape.kind = Kind::kMemory;
  place.shape.segment_number = expr.number;
  place.base = Write(expr.operands[0], scope);
  if (expr.operands.size() == 2) return {place};
  place.index = Write(expr.operands[2], scope);
  const CValue scale = Write(expr.operands[3], scope);
  place.scale = scale.range.low;
  if (scale.is_constant()) return {place};
  std::vector<Place> places;
  for (place.scale = 1; place.scale <= 8; place.scale *= 2)
    AddIf(Compared(scale, "==", CValue::Number(place.scale)), {place}, places);
  return places;
}

std::vector<Place> ValueWriter::PlacesOf(ExprId id, const Scope& scope) {
  Spend(scope);
  const Expr& expr = At(id);
  const Kind kind = expr.type.kind;
  if (kind == Kind::kRegister) return {{.shape = {.kind = kind}, .base = Write(id, scope)}};
  if (IsNumeric(kind)) {
    // What takes the number converts it anyway.
    const bool converts = expr.op == Op::kToWord && !scope.parameters.contains(id);
    return {{.shape = {.kind = kind}, .number = Write(converts ? expr.operands[0] : id, scope)}};
  }
  std::vector<Place> places;
  const auto change_each = [&](size_t operand, const auto& change) {
    places = PlacesOf(expr.operands[operand], scope);
    for (Place& place : places) change(place);
  };
  switch (expr.op) {
    case Op::kConstant:
      return {{.shape = Value::Of(kind, expr.number), .number = {scope.labels.at(expr.number)}}};
    case Op::kSlot: {
      constexpr int64_t kReach = limits::kFrameBytes;
      places = {{.shape = {.kind = kind},
                 .number = CValue::Read(fmt::format("j->frame.{}.offset", slots_[expr.number]),
                                        {-kReach, kReach})}};
      places[0].shape.slot = expr.number;
      break;
    }
    case Op::kMemory: return PlacesInMemory(expr, scope);
    case Op::kVariable: {
      const Scope::Turn& turn = scope.turns.at(expr.level);
      places = PlacesIn(turn.list, turn.index, *turn.outer);
      break;
    }
    case Op::kElement:
      places = PlacesIn(expr.operands[0], IndexOfElement(expr, scope), scope);
      break;
    case Op::kConditional: {
      const CValue condition = Write(expr.operands[0], scope);
      AddIf(condition, PlacesOf(expr.operands[1], scope), places);
      AddIf(Negated(condition), PlacesOf(expr.operands[2], scope), places);
      break;
    }
    case Op::kDisplace: {
      const CValue bytes = Write(expr.operands[1], scope);
      change_each(0, [&](Place& place) {
        if (place.shape.is_at_label()) text_.Refuse(scope.span, "a distance from a label");
        place.number = Calculated(Op::kAdd, place.number, bytes);
      });
      break;
    }
    case Op::kResize:
      change_each(0, [&](Place& place) { Resize(place.shape, expr.number); });
      break;
    case Op::kAddressOf: change_each(0, [&](Place& place) { place.shape.kind = kind; }); break;
    case Op::kVia: {
      const CValue base = Write(expr.operands[0], scope);
      change_each(1, [&](Place& place) { place.base = base; });
      break;
    }
    default: text_.Refuse(scope.span, "an operand of this kind");
  }
  if (places.size() > limits::kEmitterChoices)
    text_.Refuse(scope.span, fmt::format("an operand that may be more than {} places",
                                         limits::kEmitterChoices));
  if (const auto passed = scope.parameters.find(id); passed != scope.parameters.end())
    places.at(0).number = passed->second;
  return places;
}

}  // namespace trampc::emitter
