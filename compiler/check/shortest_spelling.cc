// A greedy search: it takes things out of the case, and keeps each change that shortens the options
// and still will do. So a value that equals its default goes, however the default comes about.
#include "compiler/check/shortest_spelling.h"

#include <algorithm>
#include <bit>
#include <nlohmann/json.hpp>
#include <set>

namespace trampc {
namespace {

// The trials of one search may spell this much in all. A huge case thus gets few of them.
constexpr size_t kSpellingBudget = 4 << 20;

using JsonPath = Json::json_pointer;

// Adds to `hooks` those of `list` that it lacks, keeping the order of both. A hook that is in two
// lists may differ there in its addresses, so twins are told by `identity`.
void MergeHooks(Json& hooks, const Json& list, const auto& identity) {
  auto next = hooks.begin();
  for (const Json& hook : list) {
    const auto twin = std::find_if(
        next, hooks.end(), [&](const Json& other) { return identity(other) == identity(hook); });
    next = std::next(twin != hooks.end() ? twin : hooks.insert(next, hook));
  }
}

// `void` is plainer than `int`, though a letter longer.
size_t LengthOf(const CaseSpelling& spelling) {
  const std::string prototype = spelling.prototype.value_or("");
  return spelling.Command("").size() - (prototype.starts_with("void ") ? 2 : 0) -
         (prototype.ends_with("(void)") ? 2 : 0);
}

class SpellingSearch {
 public:
  SpellingSearch(const Spec& spec,
                 const std::function<bool(const CaseSpelling&, const Case&)>& will_do)
      : spec_(spec), will_do_(will_do), hooks_(FindHooksInput(spec)) {
    for (uint32_t i = 0; hooks_ != kNoIndex && i < spec.inputs.size(); ++i) {
      const Field& list = spec.inputs[i];
      if (i != hooks_ && list.domain.type == spec.inputs[hooks_].domain.type &&
          list.fallback != kNoExpr)
        sorted_lists_.push_back(list.name);
    }
  }

  std::optional<CaseSpelling> Run(const Case& input) && {
    if (!Try(WithSigns(GivenInputs(spec_, input)))) return std::nullopt;
    for (Size before; before != size_ && spent_ < kSpellingBudget;) {
      before = size_;
      GiveHooksForSortedLists();
      DropInputs();
      for (const std::string& name : KeysOf(given_)) Simplify(JsonPath() / name);
      UsePlainTypes();
      GiveModifiersForFlags();
    }
    return std::move(best_);
  }

 private:
  // Of the options, and then of the JSON, so that what the options do not show goes too.
  using Size = std::pair<size_t, size_t>;

  static std::vector<std::string> KeysOf(const Json& object) {
    std::vector<std::string> keys;
    for (const auto& member : object.items()) keys.push_back(member.key());
    return keys;
  }

  std::vector<JsonPath> ArgumentsAndResult(const Json& given) const {
    if (spec_.signature.group.empty()) return {};
    std::vector<JsonPath> places;
    const std::string& arguments = spec_.inputs[spec_.signature.args].name;
    const std::string& result = spec_.inputs[spec_.signature.result].name;
    for (size_t i = 0; given.contains(arguments) && i < given[arguments].size(); ++i)
      places.push_back(JsonPath() / arguments / i);
    if (given.contains(result)) places.push_back(JsonPath() / result);
    return places;
  }

  // A case's integers are unsigned unless they say otherwise, and C's are signed.
  Json WithSigns(Json given) const {
    for (const JsonPath& place : ArgumentsAndResult(given)) {
      if (given[place].is_object()) given[place].emplace("signed", false);
    }
    return given;
  }

  bool WillDo(const CaseSpelling& spelling) const {
    try {
      return will_do_(spelling, spelling.Bind(spec_));
    } catch (const InputError&) {
      return false;
    } catch (const UsageError&) {
      return false;
    }
  }

  // Keeps `given` if it is better than the best so far.
  bool Try(Json given) {
    if (spent_ >= kSpellingBudget) return false;
    const size_t json_size = given.dump(-1, ' ', false, Json::error_handler_t::replace).size();
    spent_ += json_size;
    for (const SignatureForm form : {SignatureForm::kPrototype, SignatureForm::kJson}) {
      CaseSpelling spelling = SpellCase(spec_, given, form);
      const Size size = {LengthOf(spelling), json_size};
      const bool is_same = best_ && spelling.Command("") == best_->Command("");
      if ((!best_ || size < size_) && (is_same || WillDo(spelling))) {
        best_ = std::move(spelling);
        given_ = std::move(given);
        size_ = size;
        return true;
      }
      if (!spelling.prototype) break;
    }
    return false;
  }

  bool TryEdit(const JsonPath& place, const auto& edit) {
    if (spent_ >= kSpellingBudget) return false;
    Json edited = given_;
    edit(edited[place]);
    return edited != given_ && Try(std::move(edited));
  }

  // A spec may sort its hooks into lists, which a case can also give outright. Which hooks lead to
  // given lists is a guess: those of all the lists or of one, attached in either order.
  void GiveHooksForSortedLists() {
    Json unsorted = given_;
    std::vector<Json> lists;
    for (const std::string& name : sorted_lists_) {
      if (unsorted.erase(name) > 0) lists.push_back(given_[name]);
    }
    if (lists.empty() || Try(unsorted)) return;
    const Field& input = spec_.inputs[hooks_];
    const auto identity = [&](const Json& hook) {
      Json spelled = Json::array();
      for (const Field& field : spec_.records[input.domain.type.detail].fields) {
        if (field.spelling == "KIND" || field.spelling.starts_with('+'))
          spelled.push_back(hook.value(field.name, Json(false)));
      }
      return spelled;
    };
    Json merged = Json::array();
    for (auto list = lists.rbegin(); list != lists.rend(); ++list)
      MergeHooks(merged, *list, identity);
    lists.insert(lists.begin(), merged);
    for (Json& hooks : lists) {
      for (int turn = 0; turn < 2; ++turn) {
        unsorted[input.name] = hooks;
        if (Try(unsorted)) return;
        std::reverse(hooks.begin(), hooks.end());
      }
    }
  }

  // Whole groups go first, as their members may only make sense together. The sorted lists never
  // go one by one: that would leave hooks which the other lists override.
  void DropInputs() {
    for (const bool by_group : {true, false}) {
      const auto part = [&](const std::string& name) {
        return by_group ? name.substr(0, name.find('.')) : name;
      };
      std::set<std::string> tried;
      const std::vector<std::string> names = KeysOf(given_);
      for (const std::string& dropped : names) {
        if (!tried.insert(part(dropped)).second) continue;
        TryEdit(JsonPath(), [&](Json& given) {
          for (const std::string& name : names) {
            if (part(name) == part(dropped) && std::ranges::count(sorted_lists_, name) == 0)
              given.erase(name);
          }
        });
      }
    }
  }

  void Simplify(const JsonPath& place) {
    if (given_[place].is_array()) {
      DropFieldsOfAll(place);
      DropElements(place);
      for (size_t i = 0; i < given_[place].size(); ++i) Simplify(place / i);
    } else if (given_[place].is_object()) {
      for (const std::string& key : KeysOf(given_[place])) {
        if (!TryEdit(place, [&](Json& record) { record.erase(key); })) Simplify(place / key);
      }
    } else if (given_[place].is_string() && given_[place].get<std::string>().starts_with("0x")) {
      TryEdit(place, [](Json& word) { word = "1"; });
    }
  }

  void DropFieldsOfAll(const JsonPath& list) {
    std::set<std::string> keys;
    for (const Json& element : given_[list]) {
      if (!element.is_object()) return;
      for (const std::string& key : KeysOf(element)) keys.insert(key);
    }
    for (const std::string& key : keys) {
      TryEdit(list, [&](Json& elements) {
        for (Json& element : elements) element.erase(key);
      });
    }
  }

  // In ever shorter runs. Runs of two are always tried, as a stack argument's parity may matter.
  void DropElements(const JsonPath& list) {
    for (size_t run = std::bit_floor(given_[list].size()); run > 0; run /= 2) {
      for (size_t first = 0; first + run <= given_[list].size();) {
        const bool is_dropped = TryEdit(list, [&](Json& elements) {
          const auto begin = elements.begin() + static_cast<ptrdiff_t>(first);
          elements.erase(begin, begin + static_cast<ptrdiff_t>(run));
        });
        if (!is_dropped) first += run;
      }
    }
  }

  void UsePlainTypes() {
    for (const JsonPath& place : ArgumentsAndResult(given_)) {
      const bool is_result = place.parent_pointer().empty();
      for (const int size : {is_result ? 0 : 8, 8, 16}) {
        if (TryEdit(place, [&](Json& value) { value = {{"size", size}}; })) break;
      }
    }
  }

  // A flag's default may follow from a modifier of a hook, which is far shorter than a --set.
  void GiveModifiersForFlags() {
    if (hooks_ == kNoIndex) return;
    const Field& input = spec_.inputs[hooks_];
    if (given_.value(input.name, Json::array()).empty()) return;
    std::vector<Field> modifiers = spec_.records[input.domain.type.detail].fields;
    std::erase_if(modifiers, [](const Field& field) { return !field.spelling.starts_with('+'); });
    std::ranges::sort(modifiers, {}, [](const Field& field) {
      return std::pair(field.spelling.size(), field.spelling);
    });
    for (const std::string& flag : KeysOf(given_)) {
      for (const Field& modifier : modifiers) {
        if (!given_.value(flag, Json()).is_boolean()) break;
        TryEdit(JsonPath(), [&](Json& given) {
          given.erase(flag);
          given[input.name][0][modifier.name] = true;
        });
      }
    }
  }

  const Spec& spec_;
  const std::function<bool(const CaseSpelling&, const Case&)>& will_do_;
  uint32_t hooks_;
  std::vector<std::string> sorted_lists_;
  Json given_;
  std::optional<CaseSpelling> best_;
  Size size_;
  size_t spent_ = 0;
};

}  // namespace

std::optional<CaseSpelling> ShortestSpelling(
    const Spec& spec, const Case& input,
    const std::function<bool(const CaseSpelling&, const Case&)>& will_do) {
  return SpellingSearch(spec, will_do).Run(input);
}

}  // namespace trampc
