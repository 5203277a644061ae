// One thread, in this order: messages; syntax and names of what changed; one check at a time, in
// the background. So a burst of edits is analysed once, and a check never delays an answer.
#include "cli/lsp/server.h"

#include <poll.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <deque>
#include <nlohmann/json.hpp>

#include "cli/lsp/analysis.h"
#include "cli/lsp/background_job.h"
#include "cli/lsp/requests.h"
#include "cli/lsp/transport.h"

namespace trampc::lsp {
namespace {

constexpr int kParseError = -32700;
constexpr int kInvalidRequest = -32600;
constexpr int kMethodNotFound = -32601;
constexpr int kInvalidParams = -32602;
constexpr int kInternalError = -32603;
constexpr int kNotInitialized = -32002;
constexpr int kMessageDepth = 64;

constexpr const char* kInitializeResult = R"({
  "capabilities": {
    "positionEncoding": "utf-16",
    "textDocumentSync": {"openClose": true, "change": 2, "save": true},
    "hoverProvider": true,
    "definitionProvider": true,
    "completionProvider": {"triggerCharacters": [".", "\""]},
    "documentFormattingProvider": true
  },
  "serverInfo": {"name": "trampc"}
})";

struct ProtocolError : std::runtime_error {
  ProtocolError(int error_code, const std::string& message)
      : std::runtime_error(message), code(error_code) {}
  int code;
};

Json ParseMessage(const std::string& text) {
  // Copying a value recurses, so depth is bounded as it is read.
  Json message = Json::parse(
      text,
      [](int depth, Json::parse_event_t, const Json&) {
        if (depth > kMessageDepth) throw ProtocolError(kParseError, "the message nests too deeply");
        return true;
      },
      false);
  if (message.is_discarded()) throw ProtocolError(kParseError, "the message is not JSON");
  if (!message.is_object()) throw ProtocolError(kInvalidRequest, "a message is a JSON object");
  return message;
}

std::string Serialize(Json message) {
  message["jsonrpc"] = "2.0";
  return message.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string PathIn(const Json& params) {
  return PathOfUri(params.at("textDocument").at("uri").get<std::string>());
}

void ApplyChange(std::string& text, const Json& change) {
  const bool is_partial = change.contains("range") && !change["range"].is_null();
  const size_t start = is_partial ? OffsetOf(text, ToPosition(change["range"].at("start"))) : 0;
  const size_t end =
      is_partial ? OffsetOf(text, ToPosition(change["range"].at("end"))) : text.size();
  text.replace(start, std::max(start, end) - start, change.at("text").get<std::string>());
}

class Server {
 public:
  Server(int input, int output) : transport_(input, output) {}

  bool Run() {
    while (!has_exited_) {
      if (const std::optional<std::string> message = transport_.Next()) {
        Handle(*message);
        continue;
      }
      if (stale_.empty() && !check_ && !unchecked_.empty()) StartCheck();
      std::array<pollfd, 2> waits = {
          {{transport_.input(), POLLIN}, {check_ ? check_->descriptor() : -1, POLLIN}}};
      poll(waits.data(), waits.size(), stale_.empty() ? -1 : 0);
      if (waits[0].revents != 0) {
        has_exited_ = !transport_.Receive();
      } else if (!stale_.empty()) {
        AnalyzeNext();
      } else if (waits[1].revents != 0) {
        FinishCheck();
      }
    }
    return state_ == State::kShutDown;
  }

 private:
  enum class State : uint8_t { kNew, kRunning, kShutDown };

  void Handle(const std::string& text) {
    std::optional<Json> id = Json();
    const auto fail = [&](int code, const char* reason) {
      transport_.Send(
          Serialize(id ? Json{{"id", *id}, {"error", {{"code", code}, {"message", reason}}}}
                       : Json{{"method", "window/logMessage"},
                              {"params", {{"type", 1}, {"message", reason}}}}));
    };
    try {
      const Json message = ParseMessage(text);
      id =
          message.contains("id") ? std::optional<Json>(std::in_place, message["id"]) : std::nullopt;
      if (!message.contains("method") || !message["method"].is_string())
        throw ProtocolError(kInvalidRequest, "the message has no method");
      const Json params = message.value("params", Json::object());
      if (!id) return Notice(message["method"], params);
      transport_.Send(Serialize({{"id", *id}, {"result", Answer(message["method"], params)}}));
    } catch (const ProtocolError& error) {
      fail(error.code, error.what());
    } catch (const Json::exception& error) {
      fail(kInvalidParams, error.what());
    } catch (const std::exception& error) {
      fail(kInternalError, error.what());
    }
  }

  Json Initialize(const Json& params) {
    const Json::json_pointer formats("/capabilities/textDocument/hover/contentFormat");
    shows_markdown_ = params.contains(formats) &&
                      std::count(params[formats].begin(), params[formats].end(), "markdown") > 0;
    state_ = State::kRunning;
    return Json::parse(kInitializeResult);
  }

  std::string OpenPathIn(const Json& params) const {
    std::string path = PathIn(params);
    if (!workspace_.open.contains(path)) throw ProtocolError(kInvalidParams, path + " is not open");
    return path;
  }

  Json Answer(const std::string& method, const Json& params) {
    if (state_ == State::kNew && method == "initialize") return Initialize(params);
    if (state_ == State::kNew) throw ProtocolError(kNotInitialized, "`initialize` comes first");
    if (state_ == State::kShutDown || method == "initialize")
      throw ProtocolError(kInvalidRequest, "it is too late for " + method);
    const auto position = [&] { return ToPosition(params.at("position")); };
    if (method == "textDocument/hover")
      return Hover(workspace_, OpenPathIn(params), position(), shows_markdown_);
    if (method == "textDocument/definition")
      return FindDefinition(workspace_, OpenPathIn(params), position());
    if (method == "textDocument/completion")
      return Completion(workspace_, OpenPathIn(params), position());
    if (method == "textDocument/formatting") return Formatting(workspace_, OpenPathIn(params));
    if (method != "shutdown") throw ProtocolError(kMethodNotFound, "there is no method " + method);
    state_ = State::kShutDown;
    // A script that sends everything at once still learns of errors in syntax and names.
    while (!stale_.empty()) AnalyzeNext();
    unchecked_.clear();
    check_.reset();
    return nullptr;
  }

  void Notice(const std::string& method, const Json& params) {
    if (method == "exit") has_exited_ = true;
    if (state_ != State::kRunning) return;
    if (method == "textDocument/didOpen") {
      const Json& document = params.at("textDocument");
      workspace_.open[PathIn(params)] = {document.at("uri"), document.at("text"),
                                         document.value("version", int64_t{0})};
      Touch(PathIn(params));
    } else if (method == "textDocument/didChange") {
      Workspace::Document& document = workspace_.open.at(OpenPathIn(params));
      Touch(PathIn(params));
      document.version = params["textDocument"].value("version", int64_t{0});
      for (const Json& change : params.at("contentChanges")) ApplyChange(document.text, change);
    } else if (method == "textDocument/didClose") {
      const std::string path = OpenPathIn(params);
      Touch(path);
      transport_.Send(Publication(path, {}));
      workspace_.open.erase(path);
      analyses_.erase(path);
      std::erase(stale_, path);
    } else if (method == "textDocument/didSave" || method == "workspace/didChangeWatchedFiles") {
      // Files that are not open may have changed too.
      for (const auto& [path, document] : workspace_.open) MarkStale(path);
    }
  }

  void MarkStale(const std::string& path) {
    if (!unchecked_.empty() && unchecked_.front() == path) check_.reset();
    std::erase(unchecked_, path);
    std::erase(stale_, path);
    stale_.push_front(path);
  }

  // The document itself is analysed first, then those that depend on it.
  void Touch(const std::string& path) {
    for (const auto& [other, analysis] : analyses_) {
      if (analysis.paths.contains(path)) MarkStale(other);
    }
    MarkStale(path);
    // Its check goes first too.
    last_touched_ = path;
    check_.reset();
  }

  std::string Publication(const std::string& path,
                          const std::vector<Diagnostic>& diagnostics) const {
    return Serialize({{"method", "textDocument/publishDiagnostics"},
                      {"params", Diagnostics(workspace_, path, diagnostics)}});
  }

  void AnalyzeNext() {
    const std::string path = stale_.front();
    stale_.pop_front();
    const Analysis& analysis = analyses_[path] = Analyze(workspace_, path);
    transport_.Send(Publication(
        path, analysis.error ? std::vector{*analysis.error} : std::vector<Diagnostic>{}));
    if (analysis.spec)
      unchecked_.insert(path == last_touched_ ? unchecked_.begin() : unchecked_.end(), path);
  }

  void StartCheck() {
    const std::string& path = unchecked_.front();
    check_.emplace([&] { return Publication(path, FindFaults(*analyses_.at(path).spec, path)); });
  }

  void FinishCheck() {
    const std::string& path = unchecked_.front();
    if (const std::optional<std::string> publication = check_->Finish()) {
      transport_.Send(*publication);
    } else {
      transport_.Send(Publication(
          path, {{"check", {path}, "the check did not finish; `trampc check` says why"}}));
    }
    check_.reset();
    unchecked_.pop_front();
  }

  Transport transport_;
  State state_ = State::kNew;
  bool has_exited_ = false;
  bool shows_markdown_ = false;
  Workspace workspace_;
  std::map<std::string, Analysis> analyses_;
  std::string last_touched_;
  std::deque<std::string> stale_;
  std::deque<std::string> unchecked_;
  std::optional<BackgroundJob> check_;  // Of unchecked_.front().
};

}  // namespace

bool Serve(int input, int output) {
  std::signal(SIGPIPE, SIG_IGN);
  return Server(input, output).Run();
}

}  // namespace trampc::lsp
