#include "compiler/audit/lift/lift.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "compiler/audit/lift/statements.h"
#include "compiler/audit/lift/trial.h"
#include "compiler/source/text.h"

namespace trampc::audit {
namespace {

// Longer code would seldom fit the limits of a spec.
constexpr size_t kLongestStub = 64 << 10;

[[noreturn]] void FailToLift(const Stub& stub, std::string code, const std::string& reason) {
  throw InputError({std::move(code),
                    {OneLine(stub.file)},
                    fmt::format("cannot lift `{}`: {}", Clip(OneLine(stub.name)), reason)});
}

std::string WriteHeader(const Stub& stub) {
  return fmt::format(
      "# {}, lifted from {}: {} bytes.\n"
      "# Nothing is promised yet. Next, say how it is entered, with `caller`, and what it calls, "
      "with `extern`.\n\n",
      WriteComment(stub.name), WriteComment(std::filesystem::path(stub.file).filename().string()),
      stub.code.bytes.size());
}

std::string WriteDeclarations(const Reading& reading, const std::string& origin,
                              const FramePlan& frame) {
  std::string inputs = reading.places.declarations();
  std::string encoding = reading.padding.Setting();
  if (reading.stub.is_linked) {
    inputs.insert(0, fmt::format("# These are the file's addresses. To make an object, remove them "
                                 "and `origin`.\ninput {}: address = {:#x}\n",
                                 origin, reading.stub.code.origin));
    encoding.insert(0, fmt::format("origin: {}\n", origin));
  }
  if (std::ranges::any_of(reading.spellings,
                          [](const auto& it) { return it && it->needs_prelude; }))
    inputs.insert(0, std::string(kImportOfPrelude) + "\n");
  return fmt::format("{}{}\n{}\n{}\n", WriteHeader(reading.stub), inputs,
                     encoding.empty() ? "" : "encoding {\n" + encoding + "}\n",
                     frame.Declaration());
}

}  // namespace

std::string Lift(const Stub& stub, const Language& language) {
  if (stub.code.bytes.size() > kLongestStub) {
    FailToLift(stub, "limit",
               fmt::format("it takes {} bytes, past the limit of {}; --size takes a part",
                           stub.code.bytes.size(), kLongestStub));
  }
  Names names(language);
  Reading reading(stub, language, names);
  const std::string origin = names.Take("own_address");
  const auto last_label = reading.places.labels().find(stub.code.bytes.size());
  const auto settle = [&](const StackTrace& trace) {
    const FramePlan frame(trace, names);
    return Settle(
        {WriteDeclarations(reading, origin, frame), WriteStatements(reading, trace, frame),
         last_label != reading.places.labels().end() ? last_label->second + ":\n" : ""},
        stub, language);
  };
  Settled settled = settle(TraceStack(stub.code, reading.outline, reading.spellings));
  std::string note;
  if (settled.text.empty()) {
    note = fmt::format("\n# It has no frame, because {}.\n", WriteComment(settled.failure));
    settled = settle({.uses = std::vector<StackUse>(reading.outline.pieces.size())});
  }
  if (settled.text.empty()) FailToLift(stub, "lift", settled.failure);

  // What is printed is the formatted text, so that is what must compile.
  std::string text = language.format(settled.text + note);
  const Trial printed = TryText(language, text);
  if (printed.error) FailToLift(stub, "lift", printed.error->message);
  if (printed.code.bytes != TryText(language, settled.text).code.bytes)
    FailToLift(stub, "lift", "formatting changed the code");
  return text;
}

}  // namespace trampc::audit
