/* The same calls for the tracers, which must start the process themselves. It prints ns per call.
 */
#include <stdio.h>
#include <time.h>

__attribute__((noipa)) long subject(long a, long b, long c) { return a * 3 + b * 5 + c; }

int main(void) {
  enum { kCalls = 5000 };
  double best = 1e9;
  for (int round = 0; round < 50; ++round) {
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (long i = 0; i < kCalls; ++i) subject(i, 1, 2);
    clock_gettime(CLOCK_MONOTONIC, &end);
    const double time = ((end.tv_sec - start.tv_sec) * 1e9 + end.tv_nsec - start.tv_nsec) / kCalls;
    if (time < best) best = time;
  }
  printf("%.2f\n", best);
}
