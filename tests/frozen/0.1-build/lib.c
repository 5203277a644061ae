#include "lib.h"
long twice(long n) { return 2 * n; }
double half(double x) { return x / 2; }
