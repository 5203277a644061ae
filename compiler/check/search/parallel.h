#pragma once

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <vector>

namespace trampc {

// Calls `work` with each number below `tasks`, on as many threads as there are cores.
void ShareTasks(size_t tasks, const auto& work) {
  static const size_t cores = std::thread::hardware_concurrency();
  std::atomic<size_t> taken = 0;
  const auto run = [&] {
    for (size_t task = taken++; task < tasks; task = taken++) work(task);
  };
  std::vector<std::future<void>> others;
  while (others.size() + 1 < std::min(cores, tasks))
    others.push_back(std::async(std::launch::async, run));
  run();
  for (std::future<void>& other : others) other.get();
}

}  // namespace trampc
