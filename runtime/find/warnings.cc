#include "runtime/find/warnings.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "compiler/abi/symbols.h"

namespace trampc::runtime {
namespace {

constexpr size_t kMostMessages = 12;
constexpr size_t kMostNames = 4;

std::string ListOthers(const std::vector<std::string>& symbols) {
  const size_t shown = std::min(symbols.size(), kMostNames);
  std::string list;
  for (size_t i = 1; i < shown; ++i) {
    list += i == 1 ? ". The same goes for " : i + 1 == symbols.size() ? " and " : ", ";
    list += QuoteSymbol(symbols[i]);
  }
  return shown < symbols.size() ? fmt::format("{} and {} more", list, symbols.size() - shown)
                                : list;
}

}  // namespace

std::string QuoteSymbol(std::string_view symbol) {
  constexpr size_t kLongest = 120;
  const std::string name = Demangle(symbol);
  return fmt::format("`{}{}`", name.substr(0, kLongest), name.size() > kLongest ? "..." : "");
}

void Warnings::Add(std::string message) { Add(std::move(message), "", ""); }

void Warnings::Add(std::string before, std::string_view symbol, std::string after) {
  // Past the first few reasons only the count is told, so they need not be told apart.
  auto group = std::ranges::find_if(
      groups_, [&](const Group& it) { return it.after == after && it.before == before; });
  if (group == groups_.end() && groups_.size() > kMostMessages) --group;
  if (group == groups_.end()) group = groups_.insert(group, {std::move(before), std::move(after)});
  group->symbols.emplace_back(symbol);
}

std::vector<std::string> Warnings::TakeMessages() {
  std::vector<std::string> messages;
  for (auto& [before, after, symbols] : std::exchange(groups_, {})) {
    if (messages.size() == kMostMessages) {
      messages.push_back(fmt::format(
          "and {} more, for other reasons; name fewer functions to see them", symbols.size()));
      break;
    }
    std::unordered_set<std::string> seen;
    std::erase_if(symbols, [&](const std::string& symbol) { return !seen.insert(symbol).second; });
    messages.push_back(symbols[0].empty() ? before
                                          : fmt::format("{}{}{}{}", before, QuoteSymbol(symbols[0]),
                                                        after, ListOthers(symbols)));
  }
  return messages;
}

}  // namespace trampc::runtime
