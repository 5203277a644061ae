#include "compiler/diff/truths.h"

#include <algorithm>
#include <stdexcept>

namespace trampc::diff {

Truth Truths::Make(Node node) {
  if (node[1] == node[2]) return node[1];
  const auto [found, is_new] = made_.try_emplace(node, nodes_.size());
  if (is_new) nodes_.push_back(node);
  return found->second;
}

// No test of `a` may come before `test`.
Truth Truths::Given(Truth a, uint32_t test, bool outcome) const {
  return nodes_[a][0] == test ? nodes_[a][outcome ? 1 : 2] : a;
}

Truth Truths::If(Truth condition, Truth then, Truth otherwise) {
  constexpr size_t kMostChoices = 1 << 20;
  if (condition <= kAlways || then == otherwise) return condition == kNever ? otherwise : then;
  if (const auto found = choices_.find({condition, then, otherwise}); found != choices_.end())
    return found->second;
  if (choices_.size() >= kMostChoices) throw std::length_error("code with so many run-time tests");
  const uint32_t test = std::min({nodes_[condition][0], nodes_[then][0], nodes_[otherwise][0]});
  const auto given = [&](bool is) {
    return If(Given(condition, test, is), Given(then, test, is), Given(otherwise, test, is));
  };
  return choices_[{condition, then, otherwise}] = Make({test, given(true), given(false)});
}

// In order, each comes after those that it is made of.
std::set<Truth> Truths::PartsOf(Truth a) const {
  std::set<Truth> parts;
  for (std::set<Truth> due = {a}; *due.rbegin() > kAlways; due.erase(*due.rbegin())) {
    parts.insert(*due.rbegin());
    due.insert({nodes_[*due.rbegin()][1], nodes_[*due.rbegin()][2]});
  }
  return parts;
}

Truth Truths::ForSome(const std::set<uint32_t>& tests, Truth a) {
  std::map<Truth, Truth> done = {{kNever, kNever}, {kAlways, kAlways}};
  for (const Truth part : PartsOf(a)) {
    const auto [test, if_true, if_false] = nodes_[part];
    done[part] = tests.contains(test) ? Or(done[if_true], done[if_false])
                                      : Make({test, done[if_true], done[if_false]});
  }
  return done[a];
}

std::set<uint32_t> Truths::TestsIn(Truth a) const {
  std::set<uint32_t> tests;
  for (const Truth part : PartsOf(a)) tests.insert(nodes_[part][0]);
  return tests;
}

}  // namespace trampc::diff
