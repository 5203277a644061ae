// Timing for a noisy machine: the minimum of rounds that take turns.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <functional>
#include <map>
#include <string>

namespace trampc::bench {

template <typename Action>
double Nanoseconds(const Action& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
}

// Each variant returns one measurement of itself.
inline std::map<std::string, double> Minima(
    int rounds, const std::map<std::string, std::function<double()>>& variants) {
  std::map<std::string, double> best;
  for (int round = 0; round < rounds; ++round) {
    for (const auto& [name, measure] : variants) {
      const double time = measure();
      best[name] = round == 0 ? time : std::min(best[name], time);
    }
  }
  return best;
}

inline void ReportGoal(const std::string& what, double value, double at_most) {
  std::printf("%-58s %7.3f  (goal %.2f%s)\n", what.c_str(), value, at_most,
              value <= at_most ? "" : ", MISSED");
}

}  // namespace trampc::bench
