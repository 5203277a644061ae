#include "compiler/abi/header_names.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <span>

#include "compiler/source/text.h"

namespace trampc::c_abi {
namespace {

using Tokens = std::span<const std::string_view>;

bool IsWordLetter(unsigned char c) {
  return std::isalnum(c) != 0 || c == '_' || c == '$' || c == '\\' || c >= 0x80;
}
bool Opens(std::string_view token) { return token == "(" || token == "[" || token == "{"; }
bool Closes(std::string_view token) { return token == ")" || token == "]" || token == "}"; }

// What a keyword is to the search for a declared name.
enum class Keyword : uint8_t { kNone, kQualifier, kAnnotation, kType, kTypeOf, kTag };

Keyword KeywordOf(std::string_view token) {
  static const auto* const keywords = [] {
    auto* all = new std::map<std::string_view, Keyword>;
    const auto add = [&](Keyword kind, std::string_view words) {
      for (const std::string_view word : Split(words, ' ')) all->emplace(word, kind);
    };
    add(Keyword::kQualifier,
        "auto const extern inline register restrict static typedef volatile _Atomic _Noreturn "
        "_Thread_local "
        "_Nonnull _Nullable _Null_unspecified __cdecl __const __const__ __extension__ __inline "
        "__inline__ "
        "__restrict __restrict__ __seg_fs __seg_gs __thread __volatile __volatile__");
    add(Keyword::kAnnotation, "asm _Alignas __asm __asm__ __attribute __attribute__ __declspec");
    add(Keyword::kType,
        "char double float int long short signed unsigned void _BitInt _Bool _Complex _Float16 "
        "_Float32 _Float32x "
        "_Float64 _Float64x _Float128 __complex __complex__ __float80 __float128 __int128 __signed "
        "__signed__");
    add(Keyword::kTypeOf, "typeof typeof_unqual __typeof __typeof__ __typeof_unqual__");
    add(Keyword::kTag, "enum struct union");
    return all;
  }();
  const auto found = keywords->find(token);
  return found != keywords->end() ? found->second : Keyword::kNone;
}

// The position after the token at `at`, or after the group that it opens.
size_t Past(Tokens tokens, size_t at) {
  int depth = 0;
  do depth += Opens(tokens[at]) ? 1 : Closes(tokens[at]) ? -1 : 0;
  while (++at < tokens.size() && depth > 0);
  return at;
}

std::vector<Tokens> SplitAtCommas(Tokens tokens) {
  std::vector<Tokens> parts;
  for (size_t start = 0, at = 0; at <= tokens.size();
       at = at < tokens.size() ? Past(tokens, at) : at + 1) {
    if (at < tokens.size() && tokens[at] != ",") continue;
    parts.push_back(tokens.subspan(start, at - start));
    start = at + 1;
  }
  return parts;
}

// For a type of a function, the names of its parameters.
using Typedefs = std::map<std::string_view, std::optional<std::vector<std::string>>>;

struct Declarator {
  std::string_view name;
  std::optional<Tokens> parameters;  // If the name is that of a function.
  bool is_bare = false;              // It has the very type that the declaration begins with.
};

// The declared name is the first that follows a type. `type` gets the token that says most of that.
Declarator ReadDeclarator(Tokens tokens, const Typedefs& typedefs, std::string_view& type) {
  const auto is = [&](size_t at, std::string_view text) {
    return at < tokens.size() && tokens[at] == text;
  };
  std::vector<bool> has_star = {false};  // For each bracket that is open.
  Declarator found;
  size_t at = 0;
  while (at < tokens.size() && found.name.empty()) {
    const std::string_view token = tokens[at++];
    const Keyword keyword = KeywordOf(token);
    const bool takes_group = keyword == Keyword::kAnnotation || keyword == Keyword::kTypeOf ||
                             token == "_Atomic" || token == "_BitInt";
    if (keyword >= Keyword::kType || (token == "_Atomic" && is(at, "("))) type = token;
    if (takes_group && is(at, "(")) {
      at = Past(tokens, at);
    } else if (token == "{" || (token == "[" && is(at, "["))) {
      if (KeywordOf(type) == Keyword::kTag) type = token;
      at = Past(tokens, at - 1);
    } else if (token == "(") {
      has_star.push_back(false);
    } else if (token == "*" || token == "^") {
      has_star.back() = true;
    } else if (Closes(token) || token == "[" || token == "=") {
      return {};
    } else if (keyword == Keyword::kNone && IsWordLetter(token[0])) {
      // Old C may leave `int` out. The compiler's own typedefs begin with two underscores.
      const bool lacks_type = is(at, "(") && !typedefs.contains(token) && !token.starts_with("__");
      const bool is_type = KeywordOf(type) == Keyword::kTag || (type.empty() && !lacks_type);
      // In the parameter `int (size_t)`, it is the type of a parameter's parameter.
      if (!is_type && has_star.size() > 1 && !has_star.back() && typedefs.contains(token))
        return {};
      (is_type ? type : found.name) = token;
    }
  }
  for (; is(at, ")") && has_star.size() > 1 && !has_star.back(); ++at) has_star.pop_back();
  while (is(at, "[") && is(at + 1, "[")) at = Past(tokens, at);
  if (is(at, "("))
    found.parameters = tokens.subspan(at + 1, std::max(Past(tokens, at) - at, size_t{2}) - 2);
  found.is_bare = !found.parameters && !is(at, "[") && std::ranges::count(has_star, true) == 0;
  return found;
}

std::vector<std::string> ParameterNames(Tokens parameters, const Typedefs& typedefs) {
  std::vector<std::string> names;
  for (const Tokens parameter : SplitAtCommas(parameters)) {
    std::string_view type;
    const std::string_view name = ReadDeclarator(parameter, typedefs, type).name;
    if (!type.empty()) names.emplace_back(name);
  }
  return names;
}

class NameFinder {
 public:
  HeaderNames Find(std::string_view text) && {
    for (size_t at = 0; at < text.size();) {
      const std::string_view rest = text.substr(at);
      const bool is_directive = rest[0] == '#' && (at == 0 || text[at - 1] == '\n');
      const bool is_line = is_directive || rest.starts_with("//");
      const std::string_view token = is_line ? rest.substr(0, rest.find('\n')) : FirstToken(rest);
      at += token.size();
      if (is_directive) {
        ReadLineMarker(token);
      } else if (!is_line && !token.starts_with("/*") &&
                 std::isspace(static_cast<unsigned char>(token[0])) == 0) {
        Add(token);
      }
    }
    names_.is_understood = !main_file_.empty() && depth_ == 0;
    return std::move(names_);
  }

 private:
  static std::string_view FirstToken(std::string_view text) {
    if (IsWordLetter(text[0])) {
      const bool is_number = std::isdigit(static_cast<unsigned char>(text[0])) != 0;
      const auto goes_on = [&](char c) {
        return IsWordLetter(c) || (is_number && c == '\'');
      };  // As in 1'000.
      const std::string_view word(text.begin(), std::ranges::find_if_not(text, goes_on));
      const size_t open = text.find_first_of("( \n", word.size());
      if (!word.ends_with('R') || word.size() > 3 || !text.substr(word.size()).starts_with('"') ||
          open == text.npos)
        return word;
      // gcc's raw string, as in R"end(text)end".
      const std::string close =
          std::string(")").append(text, word.size() + 1, open - word.size() - 1).append("\"");
      return text.substr(0, std::min(text.find(close, open), text.size()) + close.size());
    }
    if (text.starts_with("/*"))
      return text.substr(0, std::min(text.find("*/", 2), text.size()) + 2);
    size_t end = 1;
    if (text[0] != '"' && text[0] != '\'') return text.substr(0, end);
    while (end < text.size() && text[end] != text[0] && text[end] != '\n')
      end += text[end] == '\\' ? 2 : 1;
    return text.substr(0, end + 1);
  }

  // `# LINE "FILE" FLAGS`, where the flag 1 enters a file and 2 returns to one.
  void ReadLineMarker(std::string_view line) {
    const size_t quote = line.find('"');
    if (quote == line.npos || line.find_first_not_of("# 0123456789") != quote) return;
    const std::string_view literal = FirstToken(line.substr(quote));
    const std::string_view flags = line.substr(quote + literal.size());
    std::string file;
    for (size_t i = 1; i + 1 < literal.size(); ++i) {
      if (literal[i] != '\\') {
        file += literal[i];
      } else if (const char next = literal[++i];
                 next >= '0' && next <= '3' && i + 3 < literal.size()) {
        file += static_cast<char>(std::stoi(std::string(literal.substr(i, 3)), nullptr, 8));
        i += 2;
      } else {
        file += next == 'n' ? '\n' : next == 't' ? '\t' : next;
      }
    }
    if (main_file_.empty()) main_file_ = file;
    if (flags.starts_with(" 1")) {
      if (!file.starts_with('<') && seen_files_.insert(file).second) names_.files.push_back(file);
      // What the command line includes comes in while the name is "<command-line>" or the like.
      is_header_.push_back(file_ == main_file_ && !file.starts_with('<'));
    } else if (flags.starts_with(" 2") && is_header_.size() > 1) {
      is_header_.pop_back();
    }
    file_ = std::move(file);
  }

  // A declaration ends at a `;`, or with the body of a function.
  void Add(std::string_view token) {
    if (depth_ == 0 && token == "{") {
      std::string_view type;
      is_body_ = SplitAtCommas(tokens_).size() == 1 &&
                 ReadDeclarator(tokens_, typedefs_, type).parameters.has_value();
    }
    depth_ = std::max(0, depth_ + (Opens(token) ? 1 : Closes(token) ? -1 : 0));
    if (!is_body_) tokens_.push_back(token);
    if (depth_ > 0 || (token != ";" && !is_body_)) return;
    Declare();
    tokens_.clear();
    is_body_ = false;
  }

  void Declare() {
    const auto has = [&](std::string_view word) {
      for (size_t at = 0; at < tokens_.size(); at = Past(tokens_, at)) {
        if (tokens_[at] == word) return true;
      }
      return false;
    };
    if (has("_Static_assert") || has("static_assert")) return;
    std::string_view type;
    for (const Tokens part : SplitAtCommas(tokens_)) {
      const Declarator declarator = ReadDeclarator(part, typedefs_, type);
      if (declarator.name.empty()) continue;
      std::optional<std::vector<std::string>> parameters;
      if (declarator.parameters) {
        parameters = ParameterNames(*declarator.parameters, typedefs_);
      } else if (declarator.is_bare && KeywordOf(type) == Keyword::kTypeOf) {
        parameters.emplace();
      } else if (declarator.is_bare && typedefs_.contains(type)) {
        parameters = typedefs_.at(type);
      }
      if (has("typedef")) {
        typedefs_[declarator.name] = std::move(parameters);
      } else if (parameters) {
        AddFunction(declarator.name, std::move(*parameters), has("static"));
      }
    }
  }

  void AddFunction(std::string_view name, std::vector<std::string> parameters, bool is_static) {
    const auto [index, is_new] = indices_.emplace(name, names_.functions.size());
    if (is_new) names_.functions.push_back({std::string(name)});
    DeclaredFunction& function = names_.functions[index->second];
    const auto named = [](const std::vector<std::string>& it) {
      return std::ssize(it) - std::ranges::count(it, "");
    };
    if (named(parameters) > named(function.parameters)) function.parameters = std::move(parameters);
    const auto has_attribute = [&](const std::string& word) {
      return std::ranges::count(tokens_, word) + std::ranges::count(tokens_, "__" + word + "__") >
             0;
    };
    function.is_own |= is_header_.back();
    function.is_static |= is_static;
    function.returns_twice |= has_attribute("returns_twice");
    function.keeps_registers |= has_attribute("no_caller_saved_registers");
  }

  HeaderNames names_;
  std::string main_file_;
  std::string file_;
  std::set<std::string> seen_files_;
  std::vector<bool> is_header_ = {false};  // For each file that is open.
  std::vector<std::string_view> tokens_;   // Of the declaration so far.
  int depth_ = 0;
  bool is_body_ = false;
  std::map<std::string_view, size_t> indices_;
  Typedefs typedefs_;
};

}  // namespace

HeaderNames FindHeaderNames(std::string_view text) { return NameFinder().Find(text); }

}  // namespace trampc::c_abi
