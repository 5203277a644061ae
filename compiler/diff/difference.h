// One way in which two specs differ on one case. Those of many cases are gathered into Changes.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "compiler/diff/diff.h"

namespace trampc::diff {

struct Difference {
  std::string topic;  // With the subject, it tells whether two cases show the same change.
  std::string subject;
  Impact impact = Impact::kCompatible;
  std::string summary;
  Span span;
  bool in_old_spec = false;
  std::string cause;  // The key of the difference that this one follows from.

  std::string key() const { return topic + " " + subject; }
};

class Differences {
 public:
  // Keeps the first of each key.
  void Add(Difference difference) {
    if (!Has(difference.topic, difference.subject)) all.push_back(std::move(difference));
  }
  bool Has(std::string_view topic, std::string_view subject) const {
    return std::ranges::any_of(
        all, [&](const Difference& it) { return it.subject == subject && it.topic == topic; });
  }
  const Difference* Find(const std::string& key) const {
    const auto found = std::ranges::find_if(all, [&](const Difference& it) {
      return key.size() == it.topic.size() + 1 + it.subject.size() && key.ends_with(it.subject) &&
             key.starts_with(it.topic);
    });
    return found != all.end() ? &*found : nullptr;
  }

  std::vector<Difference> all;
};

// The index of the item with this name, or kNoIndex.
uint32_t IndexOf(const auto& items, std::string_view name) {
  const auto found =
      std::ranges::find_if(items, [&](const auto& item) { return item.name == name; });
  return found != items.end() ? found - items.begin() : kNoIndex;
}

}  // namespace trampc::diff
