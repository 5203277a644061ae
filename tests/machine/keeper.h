// Code that keeps values across calls, in any of the ways that real stubs do.
#pragma once

#include <map>
#include <span>

#include "tests/machine/writer.h"

namespace trampc::testing {

// It saves the values and frees their registers; when it goes out of scope, it restores them.
class Keeper {
 public:
  Keeper(Writer& writer, std::span<const Passed> values);
  ~Keeper();
  Keeper(const Keeper&) = delete;
  Keeper& operator=(const Keeper&) = delete;

  // The offsets of the locals that hold all 8 bytes of a general register.
  const std::map<Register, int>& whole_words() const { return whole_words_; }

 private:
  void KeepGeneral(const Passed& value);
  bool KeepInCalleeSaved(const Passed& value);
  void KeepInPieces(const Passed& value, int piece_width);
  void KeepVector(const Passed& value);
  void KeepScalar(const Passed& value);
  void KeepX87();
  bool KeepInStateArea(std::span<const Passed> values);
  void KeepFlags();
  void KeepControlWords();

  Writer& w_;
  bool had_busy_upper_half_;
  std::vector<std::function<void()>> restores_;
  std::map<Register, int> whole_words_;
};

}  // namespace trampc::testing
