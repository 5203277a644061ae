/* What a hook needs. Everything here is inline, and is safe in any thread and in a signal handler.
 * Only tramp_replace needs the C library. `ctx` is valid until the hook returns.
 *
 *   ctx[count...]    the result, for exit hooks
 *   ctx[0..count)    the words of the arguments, in declaration order
 *   ctx[-1]          func_meta: count in bits 0-7, cookie index in bits 8-15, is_return in bit 63
 *   ctx[-2]          the function's address
 *   ctx[-3]          the address of this hook's struct tramp_run_ctx, or 0
 *   ctx[-index]      this hook's session cookie
 *
 * A write to an argument before the function runs takes effect, as does one to the result after it.
 */
#ifndef TRAMPC_HOOKS_H_
#define TRAMPC_HOOKS_H_

#include <stddef.h>
#include <stdint.h>

/* This is C, and its macros take declarations.
 * NOLINTBEGIN(modernize-use-nullptr, bugprone-macro-parentheses) */

#define TRAMP_INLINE_ static __inline__ __attribute__((always_inline, unused))

struct tramp_run_ctx {
  uint64_t cookie;
  const char* func_name;
};

/* The number of argument words. */
TRAMP_INLINE_ uint64_t tramp_arg_count(const uint64_t* ctx) { return ctx[-1] & 0xff; }

/* One word of the arguments, or 0 past the last. Bits beyond a narrow argument are undefined. */
TRAMP_INLINE_ uint64_t tramp_arg(const uint64_t* ctx, uint64_t word) {
  return word < tramp_arg_count(ctx) ? ctx[word] : 0;
}

/* The first word of the result: for fexit and fmod_ret hooks, and for a session as it returns. */
TRAMP_INLINE_ uint64_t tramp_ret(const uint64_t* ctx) { return ctx[tramp_arg_count(ctx)]; }

TRAMP_INLINE_ uint64_t tramp_func_ip(const uint64_t* ctx) { return ctx[-2]; }

/* The name lasts as long as the trampoline. It is NULL only if that was given none. */
TRAMP_INLINE_ const char* tramp_func_name(const uint64_t* ctx) {
  return ctx[-3] ? ((const struct tramp_run_ctx*)(uintptr_t)ctx[-3])->func_name : NULL;
}

/* The value that was given when this hook was attached. */
TRAMP_INLINE_ uint64_t tramp_attach_cookie(const uint64_t* ctx) {
  return ctx[-3] ? ((const struct tramp_run_ctx*)(uintptr_t)ctx[-3])->cookie : 0;
}

TRAMP_INLINE_ int tramp_session_is_return(const uint64_t* ctx) { return (int)(ctx[-1] >> 63); }

/* A word that belongs to this session hook and this call: 0 at entry, and kept until the return. */
TRAMP_INLINE_ uint64_t* tramp_session_cookie(uint64_t* ctx) {
  return ctx - ((ctx[-1] >> 8) & 0xff);
}

/* A raw hook, as in SEC("fsession.raw/NAME"), sees registers in place of a signature. Its arguments
 * are rdi, rsi, rdx, rcx, r8, r9 and the low words of xmm0 to xmm7. Its result is rax, rdx and the
 * low words of xmm0 and xmm1. */
#define TRAMP_RAW_ARGUMENTS 14
#define TRAMP_RAW_RESULTS 4

TRAMP_INLINE_ int tramp_is_raw(const uint64_t* ctx) { return (int)(ctx[-1] >> 25 & 1); }

/* For a raw hook: word 0 is the call's return address, and its stack arguments follow. */
TRAMP_INLINE_ const uint64_t* tramp_raw_stack(const uint64_t* ctx) {
  return (const uint64_t*)(uintptr_t)ctx[-4];
}

/* Given a tramp_raw_stack: whether a function that has raw exit hooks has jumped to this one, and
 * so is still under way. It looks for a certain nop at the return address, which must be one or 0.
 */
#define TRAMP_MARK_ 0x4c4c435200841f0fULL
TRAMP_INLINE_ int tramp_is_tail_call(const uint64_t* stack) {
  const volatile uint8_t* const code = (const volatile uint8_t*)(uintptr_t)stack[0];
  unsigned same = 0;
  while (code != NULL && same < 8 && code[same] == (uint8_t)(TRAMP_MARK_ >> 8 * same)) ++same;
  return same == 8;
}

/* Changing a call. Each value may be of any type, and must have that of the argument or result:
 * give 1.5f for a float, and 0.0 for a double. An integer or a pointer will do for any other. */

/* Before the function runs. `word` is the argument's first. */
#define tramp_set_arg(ctx, word, ...) TRAMP_WITH_(tramp_set_arg_, ctx, word, __VA_ARGS__)

/* In an fexit hook, or a session as it returns. */
#define tramp_set_ret(ctx, ...) TRAMP_WITH_(tramp_set_ret_, ctx, 0, __VA_ARGS__)

/* tramp_replace(ctx, result, error), which an fmod_ret hook returns, skips the function and the
 * later fmod_ret hooks. The result may be 0. Unless `error` is 0, the caller finds it in errno:
 *
 *   SEC("fmod_ret/malloc") long fail(uint64_t *ctx) { return tramp_replace(ctx, NULL, ENOMEM); }
 */
#define tramp_replace(ctx, ...) TRAMP_REPLACE_(ctx, __VA_ARGS__)

struct tramp_value_ {
  const void* bytes;
  size_t size;
  int is_signed;
};

/* A narrow integer fills its word, since code from clang relies on that. */
TRAMP_INLINE_ void tramp_put_(uint64_t* words, struct tramp_value_ value) {
  if (value.size % 8 != 0) {
    const int is_negative =
        value.is_signed && ((const signed char*)value.bytes)[value.size - 1] < 0;
    words[value.size / 8] = is_negative ? ~(uint64_t)0 : 0;
  }
  __builtin_memcpy(words, value.bytes, value.size);
}

/* Past the last word it does nothing. */
TRAMP_INLINE_ void tramp_set_arg_(uint64_t* ctx, int64_t word, struct tramp_value_ value) {
  if (word >= 0 && (uint64_t)word + (value.size + 7) / 8 <= tramp_arg_count(ctx))
    tramp_put_(ctx + word, value);
}

/* Bit 24 of func_meta says that the result is in memory, and its word the address. */
TRAMP_INLINE_ void tramp_set_ret_(uint64_t* ctx, int64_t none __attribute__((unused)),
                                  struct tramp_value_ value) {
  uint64_t* const result = ctx + tramp_arg_count(ctx);
  if ((ctx[-1] >> 24 & 1) == 0) {
    tramp_put_(result, value);
  } else if (*result != 0) {
    __builtin_memcpy((void*)(uintptr_t)*result, value.bytes, value.size);
  }
}

#ifdef __cplusplus
extern "C"
#endif
    int*
    tramp_errno_location_(void) __asm__("__errno_location");

/* Bits 16-23 of func_meta lead down to three words: whether the call is replaced, the buffer for a
 * result in memory, and where errno is kept meanwhile. With no such words, the result is a verdict.
 */
TRAMP_INLINE_ long tramp_replace_(uint64_t* ctx, int64_t error, struct tramp_value_ value) {
  uint64_t* const replacement = ctx - (ctx[-1] >> 16 & 0xff);
  const int code = (int)error;
  /* By this section the runtime tells a hook that may replace any result from one that only returns
   * a verdict. */
  __asm__(".pushsection .tramp_replace\n.byte 1\n.popsection");
  if (replacement == ctx) {
    uint64_t verdict = 0;
    if (value.size <= sizeof verdict) tramp_put_(&verdict, value);
    return (long)verdict;
  }
  replacement[0] = 1;
  ctx[tramp_arg_count(ctx)] = replacement[1];
  tramp_set_ret_(ctx, 0, value);
  if (code != 0)
    __builtin_memcpy(
        replacement[2] != 0 ? (int*)(uintptr_t)replacement[2] : tramp_errno_location_(), &code,
        sizeof code);
  return 1;
}

/* clang-format off */
#ifdef __cplusplus
extern "C++" {
template <typename T, bool = __is_enum(T)> struct tramp_sign_ { static int of(const T&) { return 0; } };
template <typename T> struct tramp_sign_<T, true> { static int of(T value) { return static_cast<int64_t>(value) < 0; } };
template <typename T> inline int tramp_is_signed_(const T& value) { return tramp_sign_<T>::of(value); }
inline int tramp_is_signed_(char) { return 1; }
inline int tramp_is_signed_(signed char) { return 1; }
inline int tramp_is_signed_(short) { return 1; }
inline int tramp_is_signed_(int) { return 1; }
template <typename R, typename T>
inline __attribute__((always_inline)) R tramp_with_(R (*call)(uint64_t*, int64_t, tramp_value_),
                                                    uint64_t* ctx, int64_t number, T given) {
  const tramp_value_ value = {&given, sizeof given, tramp_is_signed_(given)};
  return call(ctx, number, value);
}
#if __cplusplus >= 201103L
template <typename R>
inline __attribute__((always_inline)) R tramp_with_(R (*call)(uint64_t*, int64_t, tramp_value_),
                                                    uint64_t* ctx, int64_t number, decltype(nullptr)) {
  return tramp_with_(call, ctx, number, 0L);
}
#endif
template <typename T> inline long tramp_replace_with_(uint64_t* ctx, T result, int error) {
  return tramp_with_(tramp_replace_, ctx, error, result);
}
}
#define TRAMP_REPLACE_(ctx, ...) tramp_replace_with_(ctx, __VA_ARGS__)
#define TRAMP_WITH_(call, ctx, number, ...) tramp_with_(call, ctx, (int64_t)(number), (__VA_ARGS__))
#else
/* The compiler parts the two, since the result may have commas between braces. */
#define TRAMP_REPLACE_(ctx, ...) TRAMP_WITH_(tramp_replace_, ctx,                                \
    __builtin_choose_expr(0, __VA_ARGS__), __builtin_choose_expr(1, __VA_ARGS__))
#define TRAMP_WITH_(call, ctx, number, ...) __extension__({                                      \
    const __auto_type tramp_given_ = ((void)0, (__VA_ARGS__));                                   \
    const struct tramp_value_ tramp_bytes_ = {&tramp_given_, sizeof tramp_given_,                \
        _Generic(tramp_given_, char: 1, signed char: 1, short: 1, int: 1, default: 0)}; \
    call(ctx, (int64_t)(number), tramp_bytes_); })
#endif
/* clang-format on */

/* One hook on one function. */
struct tramp_attachment {
  const char* section; /* As written in SEC(). */
  const char* hook;
  const char* function;
  uint64_t address;
  uint64_t misses; /* Calls that skipped the hook, because their thread was inside a hook. */
};

/* What perfhook:record_start and perfhook:record_end receive. Later releases may add fields. */
struct tramp_record {
  int pid;
  int argc;
  char** argv;
  size_t attachment_count;
  const struct tramp_attachment* attachments;
  const char* argument; /* What --hook-argument gave, or "". */
};

/* SEC("fentry/name") marks a hook for `trampc run`. The counter keeps the order of the file. gcc
 * hands the name to the assembler as it is, where a glob could open a comment: hence the quotes. */
#define TRAMP_STRING_(text) #text
#define TRAMP_SECTION_(number, name) "tramp." TRAMP_STRING_(number) "." name
#undef SEC
#ifdef __clang__
#define SEC(name) __attribute__((used, section(TRAMP_SECTION_(__COUNTER__, name))))
#else
#define SEC(name) __attribute__((used, section("\"" TRAMP_SECTION_(__COUNTER__, name) "\"")))
#endif

#define TRAMP_PASTE_(a, b) a##b
#define TRAMP_JOIN_(a, b) TRAMP_PASTE_(a, b)

/* TRAMP_PROTOTYPE(int puts(const char *)); gives `trampc run` a signature that DWARF does not. It
 * may use the types and macros of its file. */
#define TRAMP_TEXT_(...) #__VA_ARGS__
#define TRAMP_PROTOTYPE(...)                                                        \
  static const char TRAMP_JOIN_(tramp_prototype_, __COUNTER__)[] SEC("prototype") = \
      #__VA_ARGS__ "\0" TRAMP_TEXT_(__VA_ARGS__)

/* Names the arguments, and after them the result. `ctx` stays in scope.
 *
 *   SEC("fexit/scale") int TRAMP_PROG(on_scale, const char *unit, double by, long result) { ... }
 *
 * It takes up to 12 integers, pointers and floating-point values. TRAMP_PROG2 takes up to 12
 * of any type, such as a struct by value, with a comma between each type and its name:
 *
 *   SEC("fentry/move") int TRAMP_PROG2(on_move, struct point, to, int, speed) { ... }
 */
/* clang-format off */
#define TRAMP_PROG(...) TRAMP_PROG_(TRAMP_COUNT_(__VA_ARGS__), TRAMP_EACH_, __VA_ARGS__, )
#define TRAMP_PROG2(...) TRAMP_PROG_(TRAMP_COUNT_(__VA_ARGS__), TRAMP_PAIR_, __VA_ARGS__, )

#define TRAMP_PROG_(count, each, name, ...)                                                      \
  name(uint64_t* ctx);                                                                           \
  TRAMP_INLINE_ __typeof__(name(0)) name##_typed_(uint64_t* ctx __attribute__((unused))          \
      TRAMP_JOIN_(each, count)(each##DECLARE_, 0, __VA_ARGS__));                                 \
  TRAMP_CONVERSIONS_BEGIN_                                                                       \
  __typeof__(name(0)) name(uint64_t* ctx) {                                                      \
    return name##_typed_(ctx TRAMP_JOIN_(each, count)(each##LOAD_, 0, __VA_ARGS__));             \
  }                                                                                              \
  TRAMP_CONVERSIONS_END_                                                                         \
  TRAMP_INLINE_ __typeof__(name(0)) name##_typed_(uint64_t* ctx __attribute__((unused))          \
      TRAMP_JOIN_(each, count)(each##DECLARE_, 0, __VA_ARGS__))

#define TRAMP_COUNT_(...) TRAMP_NTH_(__VA_ARGS__, 24, 23, 22, 21, 20, 19, 18, 17, 16, 15, 14, 13, \
    12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, )
#define TRAMP_NTH_(name, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, \
    count, ...) count

#define TRAMP_EACH_DECLARE_(at, d) , d __attribute__((unused))
#define TRAMP_EACH_0(f, at, ...)
#define TRAMP_EACH_1(f, at, d, ...) f(at, d)
#define TRAMP_EACH_2(f, at, d, ...) f(at, d) TRAMP_EACH_1(f, at + TRAMP_WORDS_(d), __VA_ARGS__)
#define TRAMP_EACH_3(f, at, d, ...) f(at, d) TRAMP_EACH_2(f, at + TRAMP_WORDS_(d), __VA_ARGS__)
#define TRAMP_EACH_4(f, at, d, ...) f(at, d) TRAMP_EACH_3(f, at + TRAMP_WORDS_(d), __VA_ARGS__)
#define TRAMP_EACH_5(f, at, d, ...) f(at, d) TRAMP_EACH_4(f, at + TRAMP_WORDS_(d), __VA_ARGS__)
#define TRAMP_EACH_6(f, at, d, ...) f(at, d) TRAMP_EACH_5(f, at + TRAMP_WORDS_(d), __VA_ARGS__)
#define TRAMP_EACH_7(f, at, d, ...) f(at, d) TRAMP_EACH_6(f, at + TRAMP_WORDS_(d), __VA_ARGS__)
#define TRAMP_EACH_8(f, at, d, ...) f(at, d) TRAMP_EACH_7(f, at + TRAMP_WORDS_(d), __VA_ARGS__)
#define TRAMP_EACH_9(f, at, d, ...) f(at, d) TRAMP_EACH_8(f, at + TRAMP_WORDS_(d), __VA_ARGS__)
#define TRAMP_EACH_10(f, at, d, ...) f(at, d) TRAMP_EACH_9(f, at + TRAMP_WORDS_(d), __VA_ARGS__)
#define TRAMP_EACH_11(f, at, d, ...) f(at, d) TRAMP_EACH_10(f, at + TRAMP_WORDS_(d), __VA_ARGS__)
#define TRAMP_EACH_12(f, at, d, ...) f(at, d) TRAMP_EACH_11(f, at + TRAMP_WORDS_(d), __VA_ARGS__)

#define TRAMP_READ_(t, at) __extension__({                                                       \
    union { char bytes[sizeof(t)]; __typeof__(t) value; } tramp_copy_ = {{0}};                   \
    __builtin_memcpy(tramp_copy_.bytes, ctx + (at), sizeof(t));                                  \
    tramp_copy_.value; })
#define TRAMP_SIZE_(t) ((sizeof(t) + 7) / 8)
#define TRAMP_PAIR_DECLARE_(at, t, n) , __typeof__(t) n __attribute__((unused))
#define TRAMP_PAIR_LOAD_(at, t, n) , TRAMP_READ_(t, at)
#define TRAMP_PAIR_0(f, at, ...)
#define TRAMP_PAIR_2(f, at, t, n, ...) f(at, t, n)
#define TRAMP_PAIR_4(f, at, t, n, ...) f(at, t, n) TRAMP_PAIR_2(f, at + TRAMP_SIZE_(t), __VA_ARGS__)
#define TRAMP_PAIR_6(f, at, t, n, ...) f(at, t, n) TRAMP_PAIR_4(f, at + TRAMP_SIZE_(t), __VA_ARGS__)
#define TRAMP_PAIR_8(f, at, t, n, ...) f(at, t, n) TRAMP_PAIR_6(f, at + TRAMP_SIZE_(t), __VA_ARGS__)
#define TRAMP_PAIR_10(f, at, t, n, ...) f(at, t, n) TRAMP_PAIR_8(f, at + TRAMP_SIZE_(t), __VA_ARGS__)
#define TRAMP_PAIR_12(f, at, t, n, ...) f(at, t, n) TRAMP_PAIR_10(f, at + TRAMP_SIZE_(t), __VA_ARGS__)
#define TRAMP_PAIR_14(f, at, t, n, ...) f(at, t, n) TRAMP_PAIR_12(f, at + TRAMP_SIZE_(t), __VA_ARGS__)
#define TRAMP_PAIR_16(f, at, t, n, ...) f(at, t, n) TRAMP_PAIR_14(f, at + TRAMP_SIZE_(t), __VA_ARGS__)
#define TRAMP_PAIR_18(f, at, t, n, ...) f(at, t, n) TRAMP_PAIR_16(f, at + TRAMP_SIZE_(t), __VA_ARGS__)
#define TRAMP_PAIR_20(f, at, t, n, ...) f(at, t, n) TRAMP_PAIR_18(f, at + TRAMP_SIZE_(t), __VA_ARGS__)
#define TRAMP_PAIR_22(f, at, t, n, ...) f(at, t, n) TRAMP_PAIR_20(f, at + TRAMP_SIZE_(t), __VA_ARGS__)
#define TRAMP_PAIR_24(f, at, t, n, ...) f(at, t, n) TRAMP_PAIR_22(f, at + TRAMP_SIZE_(t), __VA_ARGS__)

/* A declaration does not give up its type, but a function that takes it can be told apart. */
#ifdef __cplusplus
extern "C++" {
template <typename F> struct tramp_parameter_;
template <typename T> struct tramp_parameter_<void(T)> { typedef T type; };
}
#define TRAMP_WORDS_(d) TRAMP_SIZE_(tramp_parameter_<void(d)>::type)
#define TRAMP_EACH_LOAD_(at, d) , TRAMP_READ_(tramp_parameter_<void(d)>::type, at)
#define TRAMP_CONVERSIONS_BEGIN_
#define TRAMP_CONVERSIONS_END_
#else
/* The types that are not made from a word by converting it as an integer. */
#define TRAMP_BY_BITS_(f, at) f(float, at) f(double, at) f(long double, at) f(__float128, at)    \
    f(float _Complex, at) f(double _Complex, at) f(long double _Complex, at)                     \
    f(__int128, at) f(unsigned __int128, at) TRAMP_HALF_(f, at) TRAMP_SIZED_(f, at)
#ifdef __FLT16_MAX__
#define TRAMP_HALF_(f, at) f(_Float16, at)
#else
#define TRAMP_HALF_(f, at)
#endif
#if defined(__FLT32_MAX__) && !defined(__clang__)
#define TRAMP_SIZED_(f, at) f(_Float32, at) f(_Float64, at) f(_Float32x, at) f(_Float64x, at)
#else
#define TRAMP_SIZED_(f, at)
#endif
#define TRAMP_SIZE_IF_(t, at) void (*)(t): TRAMP_SIZE_(t),
#define TRAMP_READ_IF_(t, at) void (*)(t): TRAMP_READ_(t, at),
#define TRAMP_WORDS_(d) __extension__ _Generic((void (*)(d))0,                                   \
    TRAMP_BY_BITS_(TRAMP_SIZE_IF_, 0) default: 1)
#define TRAMP_EACH_LOAD_(at, d) , __extension__ _Generic((void (*)(d))0,                         \
    TRAMP_BY_BITS_(TRAMP_READ_IF_, at) void (*)(_Bool): (uint8_t)ctx[at], default: ctx[at])
#define TRAMP_CONVERSIONS_BEGIN_                                                                 \
  _Pragma("GCC diagnostic push")                                                                 \
  _Pragma("GCC diagnostic ignored \"-Wint-conversion\"")                                         \
  _Pragma("GCC diagnostic ignored \"-Wconversion\"")                                             \
  _Pragma("GCC diagnostic ignored \"-Wsign-conversion\"")
#define TRAMP_CONVERSIONS_END_ _Pragma("GCC diagnostic pop")
#endif
/* clang-format on */
/* NOLINTEND(modernize-use-nullptr, bugprone-macro-parentheses) */

#endif /* TRAMPC_HOOKS_H_ */
