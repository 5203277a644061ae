#include "compiler/abi/c_constant.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

namespace trampc::c_abi {
namespace {

Constant Convert(__int128 value, uint32_t size, bool is_signed) {
  const __int128 modulus = __int128{1} << (size * 8);
  value &= modulus - 1;
  if (is_signed && value >= modulus / 2) value -= modulus;
  return size < 4 ? Constant{value} : Constant{value, size, is_signed};
}

// The usual arithmetic conversions.
void Balance(Constant& a, Constant& b) {
  const uint32_t size = std::max(a.size, b.size);
  const bool is_signed = (a.is_signed || a.size < size) && (b.is_signed || b.size < size);
  a = Convert(a.value, size, is_signed);
  b = Convert(b.value, size, is_signed);
}

// From 1 for the loosest binary operator; 0 for any other token.
int Precedence(std::string_view text) {
  constexpr std::array kLevels = {" || ",    " && ",        " | ",     " ^ ",   " & ",
                                  " == != ", " < > <= >= ", " << >> ", " + - ", " * / % "};
  for (size_t level = 0; level < kLevels.size(); ++level) {
    if (IsOneOf(text, kLevels[level])) return static_cast<int>(level) + 1;
  }
  return 0;
}

// `live` is false in the operands that C does not evaluate, where 1 / 0 is no error.
class Evaluator {
 public:
  Evaluator(TokenStream& tokens, ConstantScope& scope) : tokens_(tokens), scope_(scope) {}

  Constant Conditional(bool live) {
    const Constant condition = Binary(1, live);
    if (!tokens_.Accept("?")) return condition;
    const TokenStream::Nested nested(tokens_);
    Constant yes = Conditional(live && condition.value != 0);
    tokens_.Expect(":");
    Constant no = Conditional(live && condition.value == 0);
    Balance(yes, no);
    return condition.value != 0 ? yes : no;
  }

 private:
  Constant Binary(int loosest, bool live) {
    Constant left = Unary(live);
    for (int level = 0; (level = Precedence(tokens_.Peek().text)) >= loosest;) {
      const Token& op = tokens_.Next();
      const bool decided = op.text == (left.value != 0 ? "||" : "&&");
      left = Apply(op, left, Binary(level + 1, live && !decided), live);
    }
    return left;
  }

  Constant Apply(const Token& token, Constant a, Constant b, bool live) const {
    const std::string_view op = token.text;
    const auto undefined = [&](const char* why) {
      if (live) tokens_.Fail(token, why);
      return a;
    };
    if (op == "||") return {a.value != 0 || b.value != 0};
    if (op == "&&") return {a.value != 0 && b.value != 0};
    if (op == "<<" || op == ">>") {
      if (b.value < 0 || b.value >= a.size * 8) return undefined("the shift count is out of range");
      return Convert(op == "<<" ? a.value << b.value : a.value >> b.value, a.size, a.is_signed);
    }
    Balance(a, b);
    const __int128 x = a.value;
    const __int128 y = b.value;
    if (op == "==" || op == "!=") return {(x == y) == (op == "==")};
    if (op == "<" || op == ">=") return {(x < y) == (op == "<")};
    if (op == ">" || op == "<=") return {(x > y) == (op == ">")};
    if ((op == "/" || op == "%") && y == 0) return undefined("division by zero");
    __int128 result = 0;
    switch (op[0]) {
      case '|': result = x | y; break;
      case '^': result = x ^ y; break;
      case '&': result = x & y; break;
      case '+': result = x + y; break;
      case '-': result = x - y; break;
      case '/': result = x / y; break;
      case '%': result = x % y; break;
      default: result = static_cast<__int128>(static_cast<unsigned __int128>(x) * y);
    }
    if (a.is_signed && !Fits(result, a.size, true)) return undefined("signed overflow");
    return Convert(result, a.size, a.is_signed);
  }

  Constant Unary(bool live) {
    const TokenStream::Nested nested(tokens_);
    const Token& token = tokens_.Next();
    if (token.kind == Token::Kind::kNumber) return Number(token);
    if (token.kind == Token::Kind::kCharacter) return Character(token);
    if (token.text == "+" || token.text == "-") return Apply(token, {}, Unary(live), live);
    if (token.text == "!") return {Unary(live).value == 0};
    if (token.text == "~") {
      const Constant operand = Unary(live);
      return Convert(~operand.value, operand.size, operand.is_signed);
    }
    if (token.text == "(") {
      if (scope_.StartsType(tokens_.Peek())) return Cast(live);
      const Constant inside = Conditional(live);
      tokens_.Expect(")");
      return inside;
    }
    if (IsOneOf(token.text, " sizeof _Alignof alignof __alignof__ __alignof ")) {
      tokens_.Expect("(");
      const CType* type = scope_.ReadCompleteTypeName();
      tokens_.Expect(")");
      return {token.text == "sizeof" ? type->size : type->align, 8, false};
    }
    if (const Constant* enumerator = scope_.FindEnumerator(token.text)) return *enumerator;
    if (token.text == "BIT" || token.text == "BIT_ULL") {
      return Apply({.text = "<<"}, {1, 8, false}, ShiftCount(live), false);
    }
    if (!token.IsWord()) tokens_.Fail(token, "expected a constant, found " + token.Quoted());
    tokens_.Fail(token,
                 "unknown constant " + token.Quoted() + "; write its value, or #define it above",
                 "unknown-name");
  }

  Constant ShiftCount(bool live) {
    const Token& start = tokens_.Peek();
    const Constant count = Unary(live);
    if (count.value < 0 || count.value > 63) tokens_.Fail(start, "the bit is out of range");
    return count;
  }

  Constant Cast(bool live) {
    const Token& start = tokens_.Peek();
    const CType* type = scope_.ReadCompleteTypeName();
    tokens_.Expect(")");
    if (type->kind != Kind::kInteger || type->size > 8) {
      tokens_.Fail(start, "a constant can be cast only to an integer of at most 64 bits");
    }
    const __int128 value = Unary(live).value;
    if (start.text == "_Bool" || start.text == "bool") return {value != 0};
    return Convert(value, type->size, type->is_signed);
  }

  Constant Number(const Token& token) const {
    std::string text(token.text);
    for (char& letter : text) letter = static_cast<char>(std::tolower(letter));
    const int base = text.starts_with("0x")   ? 16
                     : text.starts_with("0b") ? 2
                     : text[0] == '0'         ? 8
                                              : 10;
    uint64_t value = 0;
    const char* digits = text.data() + (base == 16 || base == 2 ? 2 : 0);
    const auto [end, error] = std::from_chars(digits, text.data() + text.size(), value, base);
    const std::string_view suffix = end;
    if (error != std::errc() || !(suffix.empty() || IsOneOf(suffix, " u l ul lu ll ull llu "))) {
      tokens_.Fail(token, token.Quoted() + " is not an integer of at most 64 bits");
    }
    const bool is_unsigned = suffix.find('u') != std::string_view::npos;
    if (suffix.find('l') == std::string_view::npos) {
      if (!is_unsigned && Fits(value, 4, true)) return {value};
      if ((is_unsigned || base != 10) && Fits(value, 4, false)) return {value, 4, false};
    }
    return {value, 8, !is_unsigned && Fits(value, 8, true)};
  }

  Constant Character(const Token& token) const {
    const std::string_view text = token.text.substr(1, token.text.size() - 2);
    if (text.size() == 1) return Convert(text[0], 1, true);
    if (text.starts_with('\\')) {
      const size_t escape = std::string_view("abfnrtv\\'\"?").find(text.substr(1));
      if (text.size() == 2 && escape != std::string_view::npos) {
        return {"\a\b\f\n\r\t\v\\'\"?"[escape]};
      }
      const bool hex = text[1] == 'x';
      uint8_t value = 0;
      const auto [end, error] =
          std::from_chars(text.begin() + (hex ? 2 : 1), text.end(), value, hex ? 16 : 8);
      if (error == std::errc() && end == text.end()) return Convert(value, 1, true);
    }
    tokens_.Fail(token, token.Quoted() + " is not a single character");
  }

  TokenStream& tokens_;
  ConstantScope& scope_;
};

}  // namespace

Constant ReadConstant(TokenStream& tokens, ConstantScope& scope) {
  return Evaluator(tokens, scope).Conditional(true);
}

bool Fits(__int128 value, uint32_t size, bool is_signed) {
  return Convert(value, size, is_signed).value == value;
}

}  // namespace trampc::c_abi
