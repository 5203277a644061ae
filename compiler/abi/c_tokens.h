// C text as a stream of tokens, after the little preprocessing that a pasted prototype needs.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace trampc::c_abi {

struct Token {
  enum class Kind : uint8_t { kWord, kNumber, kCharacter, kString, kPunctuation, kEnd };
  Kind kind = Kind::kEnd;
  bool starts_line = false;
  uint8_t pragma_pack = 0;  // The #pragma pack in force here, or 0.
  std::string_view text;    // Points into the source.

  bool IsWord() const { return kind == Kind::kWord; }
  std::string Quoted() const;
};

class TokenStream {
 public:
  TokenStream(std::string_view text, std::string origin);

  const Token& Peek(size_t ahead = 0) const;
  const Token& Next();
  bool At(std::string_view text) const { return Peek().text == text; }
  bool AtEnd() const { return Peek().kind == Token::Kind::kEnd; }
  bool Accept(std::string_view text);
  void Expect(std::string_view text);
  // Skips from an opening bracket to just past its partner, and returns what lay between.
  std::string SkipBrackets();

  [[noreturn]] void Fail(const Token& at, std::string message,
                         std::string code = "bad-prototype") const;
  [[noreturn]] void FailExpecting(std::string_view expected) const;

  // Counts one level of a recursive parser for as long as it lives.
  class Nested {
   public:
    explicit Nested(TokenStream& tokens);
    ~Nested() { --tokens_.nesting_; }
    Nested(const Nested&) = delete;
    Nested& operator=(const Nested&) = delete;

   private:
    TokenStream& tokens_;
  };

 private:
  Token Scan(size_t& offset) const;

  std::string_view text_;
  std::string origin_;
  std::vector<Token> tokens_;
  size_t position_ = 0;
  int nesting_ = 0;
};

// Whether `word` is in `list`, whose words have a space on either side.
bool IsOneOf(std::string_view word, std::string_view list);

}  // namespace trampc::c_abi
