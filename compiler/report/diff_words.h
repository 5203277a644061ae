// The phrases that all formats of a review share.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "compiler/diff/review.h"

namespace trampc {

// "breaking", with "(accepted)" or "(not exhaustive)" where they apply, and what was compared.
std::string VerdictLine(const Review& review);
// For one diff among several.
std::string DiffTitle(const Diff& diff);
// How many changes there are, and how much was compared.
std::string Tally(const Diff& diff);
// Whether there is anything to say beyond "identical".
bool IsWorthShowing(const Review& review, const Diff& diff);

std::string ClassOf(const Change& change);
// Its effects, each with its class if it is a break, then its details.
std::vector<std::string> Consequences(const Change& change);
// Labels and values: when, size, where, and why it is accepted.
std::vector<std::pair<std::string, std::string>> Facts(const Change& change);
std::string Describe(const FindingChange& finding);
std::string Describe(const AcceptedBreak& stale);

}  // namespace trampc
