// The symbols that code is run on: what is known of each 8-byte word of the machine.
#pragma once

#include <cstdint>
#include <cstring>
#include <vector>

namespace trampc {

struct Word {
  enum class Tag : uint8_t {
    kUnwritten,
    kSpoiled,      // id: the statement that spoiled it.
    kReported,     // Came of a fault that has been reported, and so passes every check.
    kOpaque,       // Written, with nothing known of it. In rsp, it is value past a multiple of id.
    kConstant,     // value, except for the bits in `unknown`.
    kSymbol,       // The address numbered id, plus value.
    kEntry,        // What lane `value` of register id held on entry.
    kCallerStack,  // Word `value` of the caller's stack arguments, or of what lies above them.
    kReturnAddress,  // id 0 returns to the caller, id 1 to the function's patch site.
    kStackAddress,   // The entry rsp plus value; with an id, rsp rounded down to that, plus value.
    kToken,          // What instruction `value` returned, under the name id.
    kResult,         // Word id of the function's result.
    kVerdict,        // What the latest hook with a verdict returned, or zero.
    kOverride,       // A verdict known not to be zero.
    kOwned,          // Whatever owner `value` left there, or zero.
    kShared,         // The current value of shared thread-local word id.
  };

  Tag tag = Tag::kUnwritten;
  bool is_whole = true;    // Otherwise the tag speaks only of the low 4 bytes.
  bool is_certain = true;  // Otherwise, on some path it has not been written.
  bool unused = false;     // With no padding, two words compare as plain bytes.
  uint32_t id = 0;
  int64_t value = 0;
  uint64_t unknown = 0;

  static Word Constant(int64_t number) { return {.tag = Tag::kConstant, .value = number}; }
  bool is_known() const { return tag == Tag::kConstant && unknown == 0 && is_certain; }
  bool is_zero() const { return is_known() && value == 0; }
  bool is_undefined() const { return tag <= Tag::kSpoiled || !is_certain; }
  bool operator==(const Word& other) const { return std::memcmp(this, &other, sizeof other) == 0; }
};

// What is true of the word on both of two paths.
Word Join(const Word& a, const Word& b);

struct State {
  // How far the paths that reach this point have come: a bit for each possibility.
  enum Progress : uint8_t { kBeforeBody = 1, kOverridden = 2, kAfterBody = 4 };

  // Widens this state to cover `other` too. Returns whether that changed it.
  bool Absorb(const State& other);

  bool is_reachable = false;
  uint8_t progress = kBeforeBody;
  bool has_untested_verdict = false;
  uint8_t x87_depth = 0;
  uint64_t owed = 0;        // A bit for each of Spec::callees that must still be called,
  uint64_t forbidden = 0;   // and for each that must not be called now.
  std::vector<Word> words;  // Machine says which is which.
};

}  // namespace trampc
