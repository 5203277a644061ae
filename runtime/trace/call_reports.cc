#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "compiler/abi/symbols.h"
#include "compiler/source/text.h"
#include "runtime/trace/reports.h"
#include "runtime/trace/values.h"

namespace trampc::tracelog {
namespace {

using Object = nlohmann::ordered_json;

struct ShownCall {
  enum class Fate : uint8_t { kReturned, kUnderWay, kLeft, kNoExitHook };

  const Function* function = nullptr;
  const std::string* title = nullptr;
  uint64_t depth = 0;
  uint64_t start = 0;                // In nanoseconds.
  std::optional<uint64_t> duration;  // Of one that is under way, so far.
  Fate fate = Fate::kReturned;
  std::vector<std::pair<std::string_view, std::string>> arguments;  // Names and values.
  std::string result;
};

constexpr const char* kFates[] = {"returned", "under way", "did not return", "exit not traced"};

const char* FateOf(const ShownCall& call) { return kFates[static_cast<size_t>(call.fate)]; }

class CallReader {
 public:
  explicit CallReader(const Reader& log) : log_(log) {}

  void ForEachCall(const Thread& thread, const auto& visit) {
    std::unordered_set<uint64_t> under_way;
    log_.ForEach(thread.top, &Frame::outer,
                 [&](Ref<Frame>, const Frame& frame) { under_way.insert(frame.call.offset); });
    log_.ForEach(thread.first_call, &Call::next, [&](Ref<Call> ref, const Call& call) {
      const Function* function = log_.Find(call.function);
      if (function == nullptr) return;
      using enum ShownCall::Fate;
      ShownCall shown{function, &TitleOf(*function), call.depth, log_.SinceStart(call.start)};
      shown.fate = call.end != 0                    ? kReturned
                   : function->has_exit == 0        ? kNoExitHook
                   : under_way.contains(ref.offset) ? kUnderWay
                                                    : kLeft;
      // Both ends are rounded alike, so that a callee never outlasts its caller.
      if (shown.fate == kReturned || shown.fate == kUnderWay) {
        shown.duration = Between(
            shown.start, log_.SinceStart(shown.fate == kReturned ? call.end : log_.EndOf(thread)));
      }
      AddValues(ref, call.function, shown);
      visit(std::move(shown));
    });
  }

 private:
  const std::string& TitleOf(const Function& function) {
    const auto [known, is_new] = titles_.try_emplace(&function);
    if (!is_new) return known->second;
    // The arguments will stand where C++ has the parameters.
    const std::string name = SplitCxxName(log_.TextOf(function.name)).templated;
    return known->second = name.empty() ? log_.TitleOf(function) : PlainText(name);
  }

  void AddValues(Ref<Call> call, Ref<Function> function, ShownCall& shown) const {
    const uint32_t count = shown.function->typed_count;
    const std::span types = log_.Items<Typed>(function, count);
    const std::span values = log_.Items<Value>(call, count);
    if (types.empty() || values.empty()) return;
    if (types[0].size > 0 && shown.fate == ShownCall::Fate::kReturned)
      shown.result = FormatValue(log_, types[0], values[0]);
    for (size_t i = 1; i < count; ++i)
      shown.arguments.emplace_back(log_.TextOf(types[i].name),
                                   FormatValue(log_, types[i], values[i]));
  }

  const Reader& log_;
  std::unordered_map<const Function*, std::string> titles_;
};

// A call's line waits for the next call, which shows whether it has any inside it.
class TreeWriter {
 public:
  explicit TreeWriter(const Writer& write) : write_(write) {}

  void Add(ShownCall call) {
    CloseDownTo(call.depth);
    if (is_last_unwritten_) WriteLine(open_.back(), "", Opening(open_.back()) + " {");
    open_.push_back(std::move(call));
    is_last_unwritten_ = true;
  }

  void CloseDownTo(uint64_t depth) {
    for (; !open_.empty() && open_.back().depth >= depth; open_.pop_back()) {
      const ShownCall& call = open_.back();
      std::string text = std::exchange(is_last_unwritten_, false) ? Opening(call) : "}";
      if (!call.result.empty()) text += " = " + call.result;
      if (call.fate != ShownCall::Fate::kReturned) text += fmt::format("  /* {} */", FateOf(call));
      WriteLine(call, call.duration ? FormatDuration(*call.duration) : "", text);
    }
  }

 private:
  static std::string Opening(const ShownCall& call) {
    std::string text = *call.title + "(";
    const char* separator = "";
    for (const auto& [name, value] : call.arguments)
      text.append(std::exchange(separator, ", ")).append(value);
    if (call.function->typed_count == 0) text += "?";
    if (call.function->is_variadic != 0) text.append(separator).append("...");
    return text + ")";
  }

  // Or else a deep recursion would take space by the square of its depth.
  void WriteLine(const ShownCall& call, const std::string& duration,
                 const std::string& text) const {
    constexpr uint64_t kDeepest = 100;
    write_(fmt::format("{:>8}  {:{}}{}{}\n", duration, "", 2 * std::min(call.depth, kDeepest),
                       call.depth > kDeepest ? fmt::format("[{}] ", call.depth) : "", text));
  }

  const Writer& write_;
  std::vector<ShownCall> open_;
  bool is_last_unwritten_ = false;
};

std::string OnOneLine(const Object& object) {
  return object.dump(-1, ' ', false, Object::error_handler_t::replace);
}

}  // namespace

void WriteTree(const Reader& log, const Writer& write) {
  CallReader calls(log);
  for (const Thread* thread : log.threads()) {
    if (!thread->first_call) continue;
    write(fmt::format("# {}: process {}, thread {}\n", PlainText(log.TextOf(thread->program)),
                      thread->process_id, thread->id));
    TreeWriter tree(write);
    calls.ForEachCall(*thread, [&](ShownCall call) { tree.Add(std::move(call)); });
    tree.CloseDownTo(0);
  }
}

void WriteCallsAsJson(const Reader& log, const Writer& write) {
  CallReader calls(log);
  for (const Thread* thread : log.threads()) {
    calls.ForEachCall(*thread, [&](const ShownCall& call) {
      Object arguments = call.function->typed_count > 0 ? Object::array() : Object();
      for (const auto& [name, value] : call.arguments) arguments.push_back(value);
      write(OnOneLine({{"function", log.TextOf(call.function->name)},
                       {"file", log.TextOf(call.function->file)},
                       {"process", thread->process_id},
                       {"thread", thread->id},
                       {"depth", call.depth},
                       {"start_ns", call.start},
                       {"duration_ns", call.duration ? Object(*call.duration) : Object()},
                       {"fate", FateOf(call)},
                       {"arguments", arguments},
                       {"result", call.result.empty() ? Object() : Object(call.result)}}) +
            "\n");
    });
  }
}

void WriteTraceEvents(const Reader& log, const Writer& write) {
  const auto in_microseconds = [](uint64_t time) { return static_cast<double>(time) / 1000; };
  const char* separator = "\n";
  const auto add = [&](const Thread& thread, Object event) {
    event.update({{"pid", thread.process_id}, {"tid", thread.id}});
    write(std::exchange(separator, ",\n") + OnOneLine(event));
  };
  write(R"({"displayTimeUnit":"ns","traceEvents":[)");
  CallReader calls(log);
  for (const Thread* thread : log.threads()) {
    if (!thread->first_call) continue;
    add(*thread,
        {{"name", "process_name"}, {"ph", "M"}, {"args", {{"name", log.TextOf(thread->program)}}}});
    calls.ForEachCall(*thread, [&](const ShownCall& call) {
      Object values = Object::object();
      for (const auto& [name, value] : call.arguments)
        values[name.empty() ? fmt::format("arg{}", values.size()) : std::string(name)] = value;
      if (!call.result.empty()) values["(result)"] = call.result;
      if (call.fate != ShownCall::Fate::kReturned) values["(fate)"] = FateOf(call);
      add(*thread, {{"name", *call.title},
                    {"cat", log.TextOf(call.function->file)},
                    {"ph", "X"},
                    {"ts", in_microseconds(call.start)},
                    {"dur", in_microseconds(call.duration.value_or(0))},
                    {"args", values}});
    });
  }
  write("\n]}\n");
}

}  // namespace trampc::tracelog
