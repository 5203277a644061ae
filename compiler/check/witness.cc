#include "compiler/check/witness.h"

#include <map>
#include <utility>

#include "compiler/instantiate/instantiate.h"

namespace trampc {
namespace {

// Near one another, so that calls reach, and large, so that they take the longest encodings.
constexpr uint64_t kFirstAddress = 0x7f0000000000;

class Completer {
 public:
  Completer(const Spec& spec, const Case& input) : spec_(spec), whole_(input), evaluator_(spec) {
    evaluator_.Start(input);
  }

  Case Run() && {
    for (uint32_t i = 0; i < spec_.inputs.size(); ++i) {
      const bool has_value =
          whole_.inputs[i].kind != Kind::kNone || spec_.inputs[i].fallback != kNoExpr;
      if (has_value)
        whole_.inputs[i] = Fill(evaluator_.Input(i), spec_.inputs[i].domain.type.detail);
    }
    if (spec_.signature.name != kNoIndex && whole_.inputs[spec_.signature.name].text->empty())
      whole_.inputs[spec_.signature.name] = whole_.MakeText("f");
    DropUnusedHooks();
    return std::move(whole_);
  }

 private:
  Value Fill(const Value& value, uint32_t record) {
    if (value.kind == Kind::kWord && value.symbol != 0) {
      const uint64_t address =
          addresses_.emplace(value.symbol, kFirstAddress + 0x1000 * addresses_.size())
              .first->second;
      return Value::Of(Kind::kWord, static_cast<int64_t>(address + value.number));
    }
    if (value.kind != Kind::kList && value.kind != Kind::kRecord) return value;
    std::vector<Value> items;
    for (uint32_t i = 0; i < value.size; ++i) {
      const bool is_derived = value.kind == Kind::kRecord && record == kArgumentRecord &&
                              i >= argument_field::kAlign && i <= argument_field::kType;
      items.push_back(value.kind == Kind::kList ? Fill(value.items[i], record)
                      : is_derived              ? value.items[i]
                                                : Fill(evaluator_.FieldOf(value, record, i),
                                                       spec_.records[record].fields[i].domain.type.detail));
    }
    return value.kind == Kind::kList ? whole_.MakeList(std::move(items))
                                     : whole_.MakeRecord(std::move(items));
  }

  // Where the hooks only feed defaults, and those are now written out, an empty list would mislead.
  void DropUnusedHooks() {
    const uint32_t hooks = FindHooksInput(spec_);
    if (hooks == kNoIndex || whole_.inputs[hooks].size != 0) return;
    const Value empty = std::exchange(whole_.inputs[hooks], {});
    try {
      Instantiator(spec_).Instantiate(whole_);
    } catch (const MissingInput&) {
      whole_.inputs[hooks] = empty;
    } catch (const SpecFault&) {
      // That may be just what the case is a witness of.
    }
  }

  const Spec& spec_;
  Case whole_;
  Evaluator evaluator_;
  std::map<uint32_t, uint64_t> addresses_;
};

}  // namespace

Case Complete(const Spec& spec, const Case& input) { return Completer(spec, input).Run(); }

}  // namespace trampc
