#include "common.h"

long weigh(long a, long b, long c, long d, long e, long f, long g);
double add_all(int count, ...);
wide subtract(wide a, wide b);
__int128 widen(long high);
_Complex double turn(double x);
_Complex long double turn_long(long double x);

enum { kSubjects = 6 };

static inline void call_each_subject(void) {
  EXPECT(weigh(1, 2, 3, 4, 5, 6, 7) == 140);
  EXPECT(add_all(9, 1., 0., 1., 0., 0., 1., 1., 1., 0.) == 0516);
  EXPECT(subtract((wide){0} + 5, (wide){0} + 2)[kLanes - 1] == 3);
  EXPECT(widen(7) == ((__int128)7 << 64) + 1);
  EXPECT(turn(2) == __builtin_complex(-2., 2.));
  EXPECT(turn_long(3) == __builtin_complex(-3.L, 3.L));
}
