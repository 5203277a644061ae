#pragma once

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <vector>

namespace trampc {

// Runs `work(next)` on several threads. Each calls next() for a task until it gets `tasks` or more.
void ShareTasks(size_t tasks, const auto& work) {
  constexpr size_t kMostThreads = 8;
  const auto threads = std::min<size_t>({std::thread::hardware_concurrency(), kMostThreads, tasks});
  std::atomic<size_t> taken = 0;
  const auto run = [&] { work([&] { return taken++; }); };
  std::vector<std::future<void>> helpers;
  while (helpers.size() + 1 < threads) helpers.push_back(std::async(std::launch::async, run));
  run();
  for (std::future<void>& helper : helpers) helper.get();
}

}  // namespace trampc
