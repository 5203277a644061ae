#include "tests/prove/random_terms.h"

#include <algorithm>

namespace trampc::testing {
namespace {

// Two such numbers multiply with no overflow.
constexpr int64_t kLargest = 1 << 24;

IntText Constant(int64_t number) {
  return {Fill(number < 0 ? "($)" : "$", {number}), number, number};
}

int64_t Magnitude(const IntText& number) { return std::max(-number.low, number.high); }

}  // namespace

void RandomTerms::Bind(const std::string& name, const ListText& list, bool has_position) {
  const auto add_int = [&](const char* pattern, int64_t low, int64_t high) {
    scope.ints.push_back({Fill(pattern, {name}), low, high});
  };
  const auto add_bool = [&](const char* pattern) { scope.bools.push_back(Fill(pattern, {name})); };
  switch (list.element) {
    case ListText::Of::kNumbers: add_int("$", list.low, list.high); break;
    case ListText::Of::kItems:
      add_int("$.weight", 0, 2);
      add_bool("$.on");
      break;
    case ListText::Of::kHooks: add_bool(dice_.OneIn(2) ? "($.kind == late)" : "$.cookie"); break;
    case ListText::Of::kArguments:
      add_int("$.size", 0, 48);
      add_int("count($.classes)", 0, 4);
      add_bool(dice_.OneIn(2) ? "$.struct" : "(sse in $.classes)");
      break;
    case ListText::Of::kWords:
      add_int(dice_.OneIn(2) ? "$.stack" : "$.index", 0, list.most + 4);
      add_int(dice_.OneIn(2) ? "$.part" : "$.lane", 0, 5);
      add_int("$.argument.size", 0, 48);
      add_bool(dice_.OneIn(2) ? "$.in_register" : "($1.in_register and $1.register == rsi)");
      break;
  }
  if (!has_position) return;
  add_int("index($)", 0, std::max<int64_t>(list.most - 1, 0));
  scope.lists.push_back(list);
  scope.lists.back().text = Fill("earlier($)", {name});
}

ListText RandomTerms::List(int depth) {
  switch (dice_.Below(depth > 0 ? 9 : 4)) {
    case 0:
      if (!scope.lists.empty() && !dice_.OneIn(3)) break;
      return {Fill("($..$)", {dice_.Word({"0", "1"}), depth > 0 ? Between(0, 3) : "2"}),
              ListText::Of::kNumbers, 4, 0, 3};
    case 4: {
      const IntText a = Int(depth - 1);
      const IntText b = Int(depth - 1);
      return {Fill("[$, $]", {a.text, b.text}), ListText::Of::kNumbers, 2, std::min(a.low, b.low),
              std::max(a.high, b.high)};
    }
    case 5: {
      ListText list = List(depth - 1);
      list.text = Fill("reverse($)", {list.text});
      return list;
    }
    case 6: {
      ListText list = List(depth - 1);
      const Scope outer = scope;
      if (dice_.OneIn(2)) scope = {};
      Bind("it", list, false);
      list.text = Fill("($ where $)", {list.text, Comparison(0, dice_.Word({"!=", "<=", ">"}))});
      scope = outer;
      return list;
    }
    case 7:
    case 8: {
      ListText a = List(depth - 1);
      const ListText b = List(depth - 1);
      if (a.element != b.element) return a;
      return {dice_.OneIn(2) ? Fill("($ + $)", {a.text, b.text})
                             : Fill("($ ? $ : $)", {Bool(0), a.text, b.text}),
              a.element, a.most + b.most, std::min(a.low, b.low), std::max(a.high, b.high)};
    }
    default: break;
  }
  if (scope.lists.empty()) return {"[1, 2]", ListText::Of::kNumbers, 2, 1, 2};
  return dice_.Pick(scope.lists);
}

IntText RandomTerms::Arithmetic(int depth) {
  const IntText a = Int(depth - 1);
  const IntText b = Int(depth - 1);
  const auto apply = [&](const char* name, const IntText& by, int64_t low, int64_t high) {
    return IntText{Fill("($ $ $)", {a.text, name, by.text}), low, high};
  };
  const int64_t size = Magnitude(a);
  const IntText divisor = b.low > 0 || b.high < 0 ? b : Constant(dice_.Of({2, 3, 8, -2, 5}));
  const IntText shift = b.low >= 0 && b.high <= 8 ? b : Constant(dice_.From(0, 4));
  switch (dice_.Below(10)) {
    case 0: return apply("-", b, a.low - b.high, a.high - b.low);
    case 1: {
      const auto [low, high] =
          std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
      return apply("*", b, low, high);
    }
    case 2: return apply("/", divisor, a.low >= 0 && divisor.low > 0 ? 0 : -size, size);
    case 3: return apply("%", divisor, a.low >= 0 ? 0 : -size, std::min(size, Magnitude(divisor)));
    case 4:
      return apply("<<", shift, std::min<int64_t>(a.low, 0) * (1 << shift.high),
                   size << shift.high);
    case 5: return apply(">>", shift, std::min<int64_t>(a.low, 0), size);
    case 6: return {Fill("(-$)", {a.text}), -a.high, -a.low};
    case 7:
      return {Fill("($ ? $ : $)", {Bool(depth - 1), a.text, b.text}), std::min(a.low, b.low),
              std::max(a.high, b.high)};
    default: return apply("+", b, a.low + b.low, a.high + b.high);
  }
}

IntText RandomTerms::IntOfList(int depth) {
  const ListText list = List(depth - 1);
  if (dice_.OneIn(3)) return {Fill("count($)", {list.text}), 0, list.most};
  if (list.element == ListText::Of::kNumbers && dice_.OneIn(2)) {
    return {Fill("($2 < count($1) ? $1[$2] : 0)", {list.text, Between(0, 2)}),
            std::min<int64_t>(list.low, 0), std::max<int64_t>(list.high, 0)};
  }
  const Scope outer = scope;
  const std::string name = NewName("x");
  Bind(name, list);
  const IntText value = Int(depth - 1);
  scope = outer;
  return {Fill("sum($ for $ in $)", {value.text, name, list.text}),
          std::min<int64_t>(value.low, 0) * list.most,
          std::max<int64_t>(value.high, 0) * list.most};
}

IntText RandomTerms::Int(int depth) {
  if (depth > 0 && !dice_.OneIn(4)) {
    IntText number = dice_.OneIn(4) ? IntOfList(depth) : Arithmetic(depth);
    if (Magnitude(number) <= kLargest) return number;
  }
  if (scope.ints.empty() || dice_.OneIn(5)) {
    if (scope.bools.empty() || dice_.OneIn(2)) return Constant(dice_.Of({0, 1, 2, 3, 8, -1, 100}));
    return {Fill("($ ? 2 : 1)", {dice_.Pick(scope.bools)}), 1, 2};
  }
  // The variable of the innermost loop comes last.
  return dice_.OneIn(3) ? scope.ints.back() : dice_.Pick(scope.ints);
}

std::string RandomTerms::Between(int64_t low, int64_t high) {
  const IntText number = Int(dice_.OneIn(3) ? 2 : 1);
  const int64_t values = high - low + 1;
  if (number.low >= low && number.high <= high) return number.text;
  if (number.high - number.low < values) return Fill("($ + $)", {number.text, low - number.low});
  if (dice_.OneIn(2)) return Fill("(($ + $) % $ + $)", {number.text, -number.low, values, low});
  return Fill("($1 < $2 ? $2 : $1 > $3 ? $3 : $1)", {number.text, low, high});
}

std::string RandomTerms::Comparison(int depth, const std::string& relation) {
  const IntText number = Int(depth);
  if (dice_.OneIn(4)) return Fill("($ $ $)", {number.text, relation, Int(depth).text});
  const int64_t low = std::max(number.low, std::min<int64_t>(number.high, 0) - 4);
  return Fill("($ $ $)", {number.text, relation, dice_.From(low, std::min(number.high, low + 8))});
}

std::string RandomTerms::BoolOfList(int depth) {
  const ListText list = List(depth - 1);
  if (list.element == ListText::Of::kNumbers && dice_.OneIn(2))
    return Fill("($ in $)", {Int(depth - 1).text, list.text});
  if (dice_.OneIn(4)) return Fill("any($)", {list.text});
  const Scope outer = scope;
  const std::string name = NewName("x");
  Bind(name, list);
  const std::string body = Bool(depth - 1);
  scope = outer;
  return Fill("$($ for $ in $)", {dice_.Word({"any", "all"}), body, name, list.text});
}

std::string RandomTerms::Bool(int depth) {
  switch (dice_.Below(depth > 0 ? 8 : 4)) {
    case 0:
    case 1:
      if (scope.bools.empty()) break;
      return dice_.OneIn(3) ? scope.bools.back() : dice_.Pick(scope.bools);
    case 4: return Fill("(not $)", {Bool(depth - 1)});
    case 5:
      return Fill("($ $ $)", {Bool(depth - 1), dice_.Word({"and", "or", "!="}), Bool(depth - 1)});
    case 6: return BoolOfList(depth);
    default: break;
  }
  return Comparison(std::max(depth - 1, 0), dice_.Word({"==", "!=", "<", "<=", ">", ">="}));
}

std::string RandomTerms::Rare() {
  // A compound term often never takes the value that is asked of it, so most of these are plain.
  const auto pin = [&]() -> std::string {
    const size_t names = scope.ints.size() + scope.bools.size() + scope.lists.size();
    if (names == 0 || dice_.OneIn(6)) return Comparison(1, "==");
    size_t at = dice_.Below(names);
    if (at < scope.bools.size()) return Fill(dice_.Word({"$", "(not $)"}), {scope.bools[at]});
    if ((at -= scope.bools.size()) < scope.lists.size())
      return Fill("(count($) == $)", {scope.lists[at].text, dice_.From(0, 2)});
    const IntText& number = scope.ints[at - scope.lists.size()];
    const int64_t low = std::clamp<int64_t>(0, number.low, number.high);
    return Fill("($ == $)", {number.text, dice_.From(low, std::min(number.high, low + 2))});
  };
  return dice_.OneIn(2) ? Fill("($ and $)", {pin(), pin()}) : pin();
}

}  // namespace trampc::testing
