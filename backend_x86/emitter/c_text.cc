#include "backend_x86/emitter/c_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "compiler/source/text.h"

namespace trampc::emitter {
namespace {

constexpr size_t kColumns = 100;
constexpr size_t kTabColumns = 8;

bool IsNameLetter(unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }

// A name, a number, a comment, a literal, or else one character.
std::string_view FirstToken(std::string_view code) {
  size_t end = 1;
  if (IsNameLetter(code[0])) {
    end = std::ranges::find_if_not(code, IsNameLetter) - code.begin();
  } else if (code.starts_with("/*")) {
    end = std::min(code.find("*/", 2), code.size()) + 2;
  } else if (code[0] == '"' || code[0] == '\'') {
    while (end < code.size() && code[end] != code[0]) end += code[end] == '\\' ? 2 : 1;
    ++end;
  }
  return code.substr(0, end);
}

void ForEachToken(std::string_view code, const auto& visit) {
  for (size_t at = 0; at < code.size();) {
    const std::string_view token = FirstToken(code.substr(at));
    visit(token, code.substr(0, at));
    at += token.size();
  }
}

bool IsReserved(std::string_view name) {
  static const std::vector<std::string_view> kWords = Split(
      "alignas alignof and and_eq asm assert auto bitand bitor bool break case catch char class "
      "co_await co_return co_yield compl complex concept const const_cast consteval constexpr "
      "constinit continue current "
      "decltype default delete do double dynamic_cast else enum errno explicit export extern false "
      "float for friend goto if inline int linux long memcpy mutable namespace new noexcept "
      "noinline "
      "noreturn not not_eq nullptr offsetof operator or or_eq private protected public register "
      "reinterpret_cast requires restrict return short signed sizeof static static_assert "
      "static_cast stderr stdin stdout struct switch template this thread_local throw true try "
      "typedef typeid typename typeof union unix unsigned using virtual void volatile while xor "
      "xor_eq",
      ' ');
  // Names in capitals are those of macros.
  const bool has_lowercase =
      std::ranges::any_of(name, [](unsigned char c) { return std::islower(c) != 0; });
  return !has_lowercase || name.ends_with("_t") || std::ranges::count(kWords, name) > 0;
}

size_t WidthOf(std::string_view line) {
  return line.size() + (kTabColumns - 1) * std::ranges::count(line, '\t');
}

// The length of the part before the outermost place to break that is in reach, or 0.
size_t FindBreak(std::string_view line) {
  size_t best = 0;
  int best_depth = INT32_MAX;
  int depth = 0;
  ForEachToken(line, [&](std::string_view token, std::string_view before) {
    depth += token == "(" ? 1 : token == ")" ? -1 : 0;
    const bool follows_operator = before.ends_with("&&") || before.ends_with(" |") ||
                                  before.ends_with("||") || before.ends_with(" ?") ||
                                  before.ends_with(" :") || before.ends_with(',') ||
                                  (before.ends_with(';') && depth > 0);
    if (token != " " || !follows_operator) return;
    if (WidthOf(before) <= kColumns ? depth <= best_depth : best == 0) {
      best = before.size();
      best_depth = depth;
    }
  });
  return best;
}

}  // namespace

std::vector<std::string_view> IdentifiersIn(std::string_view code) {
  std::vector<std::string_view> names;
  ForEachToken(code, [&](std::string_view token, std::string_view before) {
    if (IsNameLetter(token[0]) && !before.ends_with('.') && !before.ends_with("->"))
      names.push_back(token);
  });
  return names;
}

bool Mentions(std::string_view code, std::string_view name) {
  return code.find(name) != code.npos && std::ranges::count(IdentifiersIn(code), name) > 0;
}

std::string WithPrefix(std::string_view code, const std::string& prefix) {
  std::string renamed;
  ForEachToken(code, [&](std::string_view token, std::string_view) {
    if (token.starts_with("/*")) {
      // Comments name functions too, and may hold a lone quote.
      for (const std::string_view word : Split(token, ' ')) {
        if (word.data() != token.data()) renamed += ' ';
        renamed += word.starts_with("/*") ? std::string(word) : WithPrefix(word, prefix);
      }
    } else if (token.starts_with("jit_") || token.starts_with("JIT_")) {
      renamed.append(token[0] == 'j' ? prefix : Uppercase(prefix)).append(token.substr(3));
    } else {
      renamed += token;
    }
  });
  return renamed;
}

std::string UniqueNames::Take(std::string_view wanted) {
  std::string name = SafeName(wanted);
  for (int count = 2; !taken_.insert(name).second; ++count)
    name = SafeName(fmt::format("{}_{}", wanted, count));
  return name;
}

std::string SafeName(std::string_view name) {
  const std::string plain = AsIdentifier(name);
  if (plain.starts_with('_') || Lowercase(plain).starts_with("jit_")) return "v" + plain;
  return IsReserved(plain) ? plain + "_" : plain;
}

std::string AsIdentifier(std::string_view text) {
  std::string name(text);
  std::ranges::replace_if(name, std::not_fn(IsNameLetter), '_');
  return name;
}

std::string Uppercase(std::string_view name) {
  std::string text(name);
  for (char& c : text) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return text;
}

std::string Lowercase(std::string_view name) {
  std::string text(name);
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

std::string NumberLiteral(int64_t number) {
  if (number == INT64_MIN) return "(-0x7fffffffffffffffLL - 1)";
  if (number > -0xffff && number < 0xffff) return std::to_string(number);
  // Without the suffix, a number from 2^31 to 2^32 would be unsigned.
  return fmt::format("{:#x}{}", number, std::abs(number) > INT32_MAX ? "LL" : "");
}

std::string StringLiteral(std::string_view text) {
  std::string literal = "\"";
  for (const unsigned char c : text) {
    const bool would_be_trigraph = c == '?' && literal.back() == '?';
    if (c == '"' || c == '\\' || would_be_trigraph) literal += '\\';
    literal += c < ' ' || c > '~' ? fmt::format("\\{:03o}", c) : std::string(1, char(c));
  }
  return literal + "\"";
}

std::string BytesLiteral(std::span<const uint8_t> bytes) {
  std::string literal = "\"";
  for (const uint8_t byte : bytes) literal += fmt::format("\\x{:02x}", byte);
  return literal + "\"";
}

std::string Declaration(const std::string& type, const std::string& name) {
  return type + (type.ends_with('*') ? "" : " ") + name;
}

std::string Comment(std::string_view text) { return "/* " + EscapeComment(text) + " */"; }

std::string BlockComment(const std::vector<std::string>& lines) {
  if (lines.size() <= 1) return lines.empty() ? "" : Comment(lines[0]) + "\n";
  std::string comment = "/*\n";
  for (const std::string& line : lines)
    comment.append(line.empty() ? " *" : " * ").append(EscapeComment(line)).append("\n");
  return comment + " */\n";
}

std::string WithComment(const std::string& code, std::string_view text) {
  if (text.empty() || code.empty()) return code;
  const bool fits =
      code.find('\n') == code.size() - 1 && code.size() + text.size() < kColumns - 4 * kTabColumns;
  if (!fits) return Comment(text) + "\n" + code;
  return code.substr(0, code.size() - 1) + " " + Comment(text) + "\n";
}

std::string Indented(std::string_view statements) {
  std::string text;
  for (const char c : statements) {
    if (c != '\n' && (text.empty() || text.back() == '\n')) text += '\t';
    text += c;
  }
  return text;
}

std::string IfChain(const std::vector<Branch>& branches) {
  if (branches.size() == 1 && branches[0].condition.empty()) return branches[0].statements;
  const bool has_braces = std::ranges::any_of(branches, [](const Branch& branch) {
    return std::ranges::count(branch.statements, '\n') != 1 || branch.statements.starts_with("/*");
  });
  std::string text;
  for (const auto& [condition, statements] : branches) {
    if (!text.empty())
      text.append(has_braces ? "} else" : "else").append(condition.empty() ? "" : " ");
    if (!condition.empty()) text += fmt::format("if ({})", condition);
    text.append(has_braces ? " {\n" : "\n").append(Indented(statements));
  }
  return text + (has_braces ? "}\n" : "");
}

std::string If(const std::string& condition, const std::string& then,
               const std::string& otherwise) {
  std::vector<Branch> branches = {{condition, then}};
  if (!otherwise.empty()) branches.push_back({"", otherwise});
  return IfChain(branches);
}

std::string Wrapped(std::string_view code) {
  std::string text;
  for (const std::string_view whole : SplitLines(code)) {
    std::string line(whole);
    const std::string indent = line.substr(0, line.find_first_not_of('\t')) + "    ";
    const bool is_code = Trim(line).find_first_of("#*/") != 0;
    for (size_t at;
         is_code && WidthOf(line) > kColumns && (at = FindBreak(line)) > indent.size();) {
      text.append(line, 0, at).append("\n");
      line.replace(0, at + 1, indent);
    }
    text.append(line).append("\n");
  }
  return text.substr(0, text.find_last_not_of('\n') + 1) + "\n";
}

}  // namespace trampc::emitter
