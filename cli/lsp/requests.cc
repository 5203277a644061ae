#include "cli/lsp/requests.h"

#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "cli/lsp/analysis.h"
#include "cli/lsp/hover.h"
#include "cli/lsp/symbols.h"
#include "compiler/check/warnings.h"
#include "compiler/syntax/format.h"

namespace trampc::lsp {
namespace {

constexpr int kErrorSeverity = 1;
constexpr int kWarningSeverity = 2;
constexpr int kInformationSeverity = 3;

int SeverityOf(const Diagnostic& diagnostic) {
  if (diagnostic.code == kBoundedCode) return kInformationSeverity;
  return IsWarningCode(diagnostic.code) ? kWarningSeverity : kErrorSeverity;
}

Json ToJson(Position position) {
  return {{"line", position.line}, {"character", position.character}};
}
Json ToJson(Range range) { return {{"start", ToJson(range.start)}, {"end", ToJson(range.end)}}; }

Json ToJson(const Workspace& workspace, const Location& location) {
  return {{"uri", workspace.UriOf(location.file)}, {"range", ToJson(RangeOf(location))}};
}

// Null if there is nothing for the editor to open, as when the cache directory is read-only.
Json Link(const Workspace& workspace, const Location& location) {
  try {
    return location.line != 0 ? ToJson(workspace, location) : Json();
  } catch (const std::runtime_error&) {
    return nullptr;
  }
}

Cursor CursorAt(const Outline& outline, Position position) {
  return {outline.document().text, OffsetOf(outline.document().text, position)};
}

bool NamesImport(const Cursor& cursor) {
  return cursor.in_string &&
         (cursor.item.starts_with("import") || cursor.item.starts_with("extends"));
}

// The protocol's CompletionItemKind.
int ItemKind(const std::string& kind) {
  static const std::map<std::string, int> kKinds = {
      {"block", 3},   {"function", 3}, {"field", 5},    {"slot", 5},         {"extern", 8},
      {"view", 8},    {"setting", 10}, {"keyword", 14}, {"instruction", 14}, {"file", 17},
      {"enum", 20},   {"check", 20},   {"let", 21},     {"bits", 22},        {"record", 22},
      {"struct", 22}, {"suffix", 14}};
  constexpr int kVariable = 6;
  const auto found = kKinds.find(kind);
  return found != kKinds.end() ? found->second : kVariable;
}

}  // namespace

Position ToPosition(const Json& position) {
  const auto number = [&](const char* key) {
    return static_cast<uint32_t>(
        std::clamp<int64_t>(position.at(key).get<int64_t>(), 0, INT32_MAX));
  };
  return {number("line"), number("character")};
}

Json Hover(const Workspace& workspace, const std::string& path, Position position,
           bool as_markdown) {
  const Outline outline(workspace, path);
  const Cursor cursor = CursorAt(outline, position);
  const std::optional<Symbol> symbol = FindSymbol(outline, cursor);
  const std::string text = symbol ? DescribeSymbol(outline, *symbol) : "";
  if (text.empty()) return nullptr;
  return {{"contents",
           {{"kind", as_markdown ? "markdown" : "plaintext"},
            {"value", as_markdown ? Fenced(text) : text}}},
          {"range", ToJson(RangeOf(cursor.location))}};
}

Json FindDefinition(const Workspace& workspace, const std::string& path, Position position) {
  const Outline outline(workspace, path);
  const Cursor cursor = CursorAt(outline, position);
  if (NamesImport(cursor)) {
    const std::optional<SourceFile> file = workspace.FindImport(path, cursor.word);
    return file ? ToJson(workspace, {file->path}) : Json();
  }
  const std::optional<Span> span = FindDefinition(outline, cursor);
  return span ? ToJson(workspace, Locate(outline.files, *span)) : Json();
}

Json Completion(const Workspace& workspace, const std::string& path, Position position) {
  const Outline outline(workspace, path);
  const Cursor cursor = CursorAt(outline, position);
  std::vector<Symbol> symbols = SymbolsAt(outline, cursor);
  if (NamesImport(cursor)) {
    for (const std::string& name : workspace.ImportableNames(path))
      symbols.push_back({name, "file"});
  }
  Json items = Json::array();
  std::set<std::string> seen;
  for (const Symbol& symbol : symbols) {
    if (!seen.insert(symbol.name).second) continue;
    items.push_back(
        {{"label", symbol.name}, {"kind", ItemKind(symbol.kind)}, {"detail", symbol.kind}});
    // Editors would take the `-` of a file's name for the end of a word.
    if (symbol.kind == "file")
      items.back()["textEdit"] = {{"range", ToJson(RangeOf(cursor.location))},
                                  {"newText", symbol.name}};
  }
  return items;
}

Json Formatting(const Workspace& workspace, const std::string& path) {
  const std::string& text = workspace.open.at(path).text;
  try {
    const std::string formatted = syntax::Format({path, text});
    Json edits = Json::array();
    // The editor owns the line ends.
    if (formatted != WithPlainLines(text))
      edits.push_back({{"range", ToJson(Range{{}, EndOf(text)})}, {"newText", formatted}});
    return edits;
  } catch (const InputError&) {
    return nullptr;  // It is already shown as a diagnostic.
  }
}

Json Diagnostics(const Workspace& workspace, const std::string& path,
                 const std::vector<Diagnostic>& diagnostics) {
  const Workspace::Document& document = workspace.open.at(path);
  Json list = Json::array();
  for (const Diagnostic& found : diagnostics) {
    Diagnostic diagnostic = MoveInto({path, WithPlainLines(document.text)}, found);
    Json related = Json::array();
    for (const Note& note : diagnostic.notes) {
      if (const Json place = Link(workspace, note.location); !place.is_null()) {
        related.push_back({{"location", place}, {"message", note.message}});
      } else {
        diagnostic.message += "\n" + note.message;
      }
    }
    list.push_back({{"range", ToJson(RangeOf(diagnostic.location))},
                    {"severity", SeverityOf(diagnostic)},
                    {"code", diagnostic.code},
                    {"source", "trampc"},
                    {"message", diagnostic.message},
                    {"relatedInformation", related}});
  }
  return {{"uri", document.uri}, {"version", document.version}, {"diagnostics", list}};
}

}  // namespace trampc::lsp
