/* Functions whose arguments and results use every kind of register. */
#include "subjects.h"

#include <stdarg.h>

long weigh(long a, long b, long c, long d, long e, long f, long g) {
  return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g;
}

double add_all(int count, ...) {
  va_list rest;
  va_start(rest, count);
  double sum = 0;
  while (count-- > 0) sum = 2 * sum + va_arg(rest, double);
  va_end(rest);
  return sum;
}

wide subtract(wide a, wide b) { return a - b; }
__int128 widen(long high) { return ((__int128)high << 64) + 1; }
_Complex double turn(double x) { return __builtin_complex(-x, x); }
_Complex long double turn_long(long double x) { return __builtin_complex(-x, x); }
