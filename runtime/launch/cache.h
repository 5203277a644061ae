// The files that `trampc run` keeps from one run to the next.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace trampc::runtime {

class Cache {
 public:
  // Nothing if the user has no folder that only they can write.
  static std::optional<Cache> Open();

  // A name that follows from `content`.
  static std::string NameFor(std::string_view content, std::string_view extension);
  std::filesystem::path PathOf(const std::string& name) const { return folder_ / name; }

  std::optional<std::string> Read(const std::string& name) const;
  // Other runs see the whole file or none of it. Returns whether it was written.
  bool Write(const std::string& name, std::string_view content) const;
  // Writes it under NameFor, unless it is there. Throws UsageError.
  std::filesystem::path Keep(std::string_view content, std::string_view extension) const;

 private:
  explicit Cache(std::filesystem::path folder) : folder_(std::move(folder)) {}
  void RemoveUnused() const;

  std::filesystem::path folder_;
};

}  // namespace trampc::runtime
