/* What a hook needs. Everything here is inline, links against nothing, and is safe in any thread
 * and in a signal handler. `ctx` is valid until the hook returns.
 *
 *   ctx[count...]    the result, for exit hooks
 *   ctx[0..count)    the words of the arguments, in declaration order
 *   ctx[-1]          func_meta: count in bits 0-7, cookie index in bits 8-15, is_return in bit 63
 *   ctx[-2]          the function's address
 *   ctx[-3]          the address of this hook's struct tramp_run_ctx, or 0
 *   ctx[-index]      this hook's session cookie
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

/* TRAMP_PROTOTYPE(int puts(const char *)); gives `trampc run` a signature that DWARF does not. */
#define TRAMP_PROTOTYPE(...) \
  static const char TRAMP_JOIN_(tramp_prototype_, __COUNTER__)[] SEC("prototype") = #__VA_ARGS__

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
