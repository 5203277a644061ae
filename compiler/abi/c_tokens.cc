#include "compiler/abi/c_tokens.h"

#include <algorithm>
#include <cctype>
#include <span>
#include <unordered_map>

#include "compiler/abi/c_type.h"
#include "compiler/source/diagnostic.h"
#include "compiler/source/text.h"

namespace trampc::c_abi {
namespace {

constexpr size_t kMaxTextSize = size_t{256} << 10;
constexpr size_t kMaxWordSize = 512;

bool IsWordLetter(unsigned char letter) {
  return std::isalnum(letter) != 0 || letter == '_' || letter == '$';
}

// The length of the white space or line continuation that starts `text`. Web pages add no-break
// spaces.
size_t SpaceLength(std::string_view text) {
  if (std::isspace(static_cast<unsigned char>(text[0])) != 0) return 1;
  for (const std::string_view space : {"\\\n", "\\\r\n", "\xc2\xa0"}) {
    if (text.starts_with(space)) return space.size();
  }
  return 0;
}

// Handles #define without parameters and #pragma pack, and refuses what could change the meaning.
class Preprocessor {
 public:
  Preprocessor(TokenStream& stream, std::vector<Token>& out) : stream_(stream), out_(out) {}

  void Directive(std::span<const Token> line) {
    if (line.size() < 2 || line[1].kind == Token::Kind::kNumber) return;
    const std::string_view name = line[1].text;
    if (name == "define" && line.size() > 2) {
      // A macro with parameters stays unexpanded, so that its use is an error.
      if (line.size() > 3 && line[3].text == "(" && line[3].text.begin() == line[2].text.end()) {
        return;
      }
      macros_[line[2].text].body.assign(line.begin() + 3, line.end());
    } else if (name == "undef" && line.size() > 2) {
      macros_.erase(line[2].text);
    } else if (name == "pragma") {
      if (line.size() > 2 && line[2].text == "pack") Pack(line.subspan(3));
    } else if (name != "include" && name != "line") {
      stream_.Fail(line[1], "the directive " + line[1].Quoted() +
                                " is not supported; keep only the lines that apply");
    }
  }

  void Emit(Token token) {
    if (++steps_ > kMaxTextSize) {
      stream_.Fail(token, "macros expand to more than 262144 tokens", "limit");
    }
    const auto macro = macros_.find(token.text);
    if (macro == macros_.end() || macro->second.expanding) {
      token.pragma_pack = packs_.back();
      out_.push_back(token);
      return;
    }
    const TokenStream::Nested nested(stream_);
    macro->second.expanding = true;
    for (const Token& part : macro->second.body) Emit(part);
    macro->second.expanding = false;
  }

 private:
  struct Macro {
    std::vector<Token> body;
    bool expanding = false;
  };

  void Pack(std::span<const Token> arguments) {
    if (arguments.size() == 2) packs_.back() = 0;
    for (const Token& token : arguments) {
      if (token.text == "push") {
        packs_.push_back(packs_.back());
      } else if (token.text == "pop" && packs_.size() > 1) {
        packs_.pop_back();
      } else if (IsOneOf(token.text, " 1 2 4 8 16 ")) {
        packs_.back() = std::stoi(std::string(token.text));
      } else if (!IsOneOf(token.text, " ( , ) ")) {
        stream_.Fail(token, "#pragma pack takes 1, 2, 4, 8, 16, `push`, or `pop` after a `push`");
      }
    }
  }

  TokenStream& stream_;
  std::vector<Token>& out_;
  std::unordered_map<std::string_view, Macro> macros_;
  std::vector<uint8_t> packs_ = {0};
  size_t steps_ = 0;
};

}  // namespace

bool IsOneOf(std::string_view word, std::string_view list) {
  if (word.empty()) return false;
  for (size_t at = 0; (at = list.find(word, at + 1)) != std::string_view::npos;) {
    if (list[at - 1] == ' ' && list.substr(at + word.size()).starts_with(' ')) return true;
  }
  return false;
}

std::string Token::Quoted() const {
  return kind == Kind::kEnd ? "the end of the text" : "`" + Clip(text) + "`";
}

TokenStream::TokenStream(std::string_view text, std::string origin)
    : text_(WithoutByteOrderMark(text)), origin_(std::move(origin)) {
  const Token start{.text = text_.substr(0, 0)};
  if (text_.size() > kMaxTextSize) Fail(start, "the text is longer than 256 KiB", "limit");
  if (text_.find('\0') != std::string_view::npos) {
    Fail(start, "the text holds NUL bytes; if it is UTF-16, save it as UTF-8");
  }
  Preprocessor preprocessor(*this, tokens_);
  size_t offset = 0;
  Token token = Scan(offset);
  while (token.kind != Token::Kind::kEnd) {
    if (token.text == "#" && token.starts_line) {
      std::vector<Token> line;
      do {
        line.push_back(token);
        token = Scan(offset);
      } while (!token.starts_line && token.kind != Token::Kind::kEnd);
      preprocessor.Directive(line);
    } else {
      preprocessor.Emit(token);
      token = Scan(offset);
    }
  }
  tokens_.push_back({.text = text_.substr(text_.find_last_not_of(" \t\r\n") + 1, 0)});
}

Token TokenStream::Scan(size_t& offset) const {
  Token token{.starts_line = offset == 0};
  std::string_view rest;
  while (!(rest = text_.substr(offset)).empty()) {
    if (const size_t space = SpaceLength(rest); space != 0) {
      token.starts_line |= rest[0] == '\n' || rest[0] == '\r';
      offset += space;
    } else if (rest.starts_with("//")) {
      offset += std::min(rest.size(), rest.find_first_of("\r\n"));
    } else if (rest.starts_with("/*")) {
      const size_t end = rest.find("*/", 2);
      if (end == std::string_view::npos) Fail({.text = rest.substr(0, 2)}, "unclosed comment");
      offset += end + 2;
    } else {
      break;
    }
  }
  if (rest.empty()) return token;

  size_t length = 1;
  const auto is_foreign = [&](size_t at) {
    return (rest[at] & 0x80) != 0 && SpaceLength(rest.substr(at)) == 0;
  };
  if (IsWordLetter(rest[0])) {
    token.kind = rest[0] >= '0' && rest[0] <= '9' ? Token::Kind::kNumber : Token::Kind::kWord;
    while (length < rest.size() && (IsWordLetter(rest[length]) || is_foreign(length))) ++length;
    if (length > kMaxWordSize) {
      Fail({.text = rest.substr(0, 1)}, "a word is longer than 512 characters", "limit");
    }
  } else if (rest[0] == '"' || rest[0] == '\'') {
    token.kind = rest[0] == '"' ? Token::Kind::kString : Token::Kind::kCharacter;
    while (length < rest.size() && rest[length] != rest[0]) length += rest[length] == '\\' ? 2 : 1;
    if (++length > rest.size()) Fail({.text = rest.substr(0, 1)}, "unclosed quotation");
  } else {
    token.kind = Token::Kind::kPunctuation;
    if (rest.starts_with("...")) length = 3;
    if (rest.size() > 1 && IsOneOf(rest.substr(0, 2), " << >> <= >= == != && || :: ")) length = 2;
    while (is_foreign(0) && length < rest.size() && is_foreign(length)) ++length;
  }
  token.text = rest.substr(0, length);
  offset += length;
  return token;
}

const Token& TokenStream::Peek(size_t ahead) const {
  return tokens_[std::min(position_ + ahead, tokens_.size() - 1)];
}

const Token& TokenStream::Next() {
  const Token& token = Peek();
  ++position_;
  return token;
}

bool TokenStream::Accept(std::string_view text) {
  if (!At(text)) return false;
  ++position_;
  return true;
}

void TokenStream::Expect(std::string_view text) {
  if (!Accept(text)) FailExpecting("`" + std::string(text) + "`");
}

std::string TokenStream::SkipBrackets() {
  constexpr std::string_view kOpen = "([{";
  constexpr std::string_view kClose = ")]}";
  if (!IsOneOf(Peek().text, " ( [ { ")) FailExpecting("`(`");
  const Token& open = Peek();
  std::string closers;
  std::string inside;
  do {
    if (AtEnd()) Fail(open, "unclosed " + open.Quoted());
    const std::string_view text = Peek().text;
    if (const size_t which = kOpen.find(text[0]); which != std::string_view::npos) {
      closers += kClose[which];
    } else if (kClose.find(text[0]) != std::string_view::npos) {
      if (text[0] != closers.back()) FailExpecting(std::string("`") + closers.back() + "`");
      closers.pop_back();
    }
    if (!inside.empty() && IsWordLetter(inside.back()) && IsWordLetter(text[0])) inside += ' ';
    if (inside.size() < kMaxTextSize) inside += text;
    Next();
  } while (!closers.empty());
  return inside.substr(1, inside.size() - 2);
}

void TokenStream::Fail(const Token& at, std::string message, std::string code) const {
  const auto length = static_cast<uint32_t>(std::max<size_t>(CountCodePoints(at.text), 1));
  throw InputError({.code = std::move(code),
                    .location = LocateOffset(origin_, text_, at.text.data() - text_.data(), length),
                    .message = std::move(message)});
}

void TokenStream::FailExpecting(std::string_view expected) const {
  Fail(Peek(), "expected " + std::string(expected) + ", found " + Peek().Quoted());
}

TokenStream::Nested::Nested(TokenStream& tokens) : tokens_(tokens) {
  if (tokens_.nesting_ == kMaxNesting) {
    const Token at =
        tokens_.tokens_.empty() ? Token{.text = tokens_.text_.substr(0, 0)} : tokens_.Peek();
    tokens_.Fail(at, "nested more than 64 levels deep", "limit");
  }
  ++tokens_.nesting_;
}

}  // namespace trampc::c_abi
