// What a spec's files say at a place, for comments.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compiler/spec/spec.h"

namespace trampc::emitter {

class SpecText {
 public:
  explicit SpecText(const Spec& spec);

  // "FILE:LINE", with no folder.
  std::string Where(Span span) const;
  std::string At(Span span) const;
  // The comments on the lines just above, and at the end of the span's own, without their `#`.
  std::vector<std::string> CommentsAbove(Span span) const;
  std::string CommentBeside(Span span) const;
  // Is it the first thing on its line? Is it the last, but for a comment and closing braces?
  bool BeginsLine(Span span) const;
  bool EndsLine(Span span) const;
  // The comments above a declaration, and where it is. Then its line, and with `is_whole` those
  // that continue it.
  std::vector<std::string> Quote(Span span, bool is_whole) const;

  // For what a spec may do but an emitter cannot. Throws InputError.
  [[noreturn]] void Refuse(Span span, const std::string& what) const;

 private:
  std::string_view Line(Span span, int offset = 0) const;

  const Spec& spec_;
  std::vector<std::vector<std::string_view>> lines_;  // By file.
};

}  // namespace trampc::emitter
