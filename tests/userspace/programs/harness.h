/* What the generated callers and callees of the differential test share with harness.c. */
#include <stdarg.h>
#include <stddef.h>

enum { kResult = 0, kMaxValues = 40, kMaxSize = 2048 }; /* Arguments are numbered from 1. */

struct function {
  const char* name;
  void (*call)(void* target);
  void *hooked, *plain;
  void (*describe)(void);
  int named, values;
  const char* hooks; /* The order in which they must run; see harness.c. */
};
extern const struct function functions[];
extern const int function_count;

void give(int value, void* to, size_t size);
void take(int value, const void* from, size_t size, size_t align);
void mask(int value, const void* from, size_t size);
void body(void);

#define GIVE(value, x) give(value, &x, sizeof x)
#define TAKE(value, x) take(value, &x, sizeof x, __alignof__(x))
#define MASK(value, T)                  \
  {                                     \
    T x;                                \
    __builtin_memset(&x, -1, sizeof x); \
    __builtin_clear_padding(&x);        \
    mask(value, &x, sizeof x);          \
  }

typedef float m128 __attribute__((vector_size(16)));
typedef double m256 __attribute__((vector_size(32)));
typedef float m512 __attribute__((vector_size(64)));
