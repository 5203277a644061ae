/* qsort gives its callback no context. */
#include "common.h"

void* context;
int trampoline_compare(const void* a, const void* b);

int compare(const int* sign, const int* a, const int* b) { return *sign * (*a - *b); }

int main(void) {
  for (int sign = -1; sign <= 1; sign += 2) {
    int numbers[] = {2, 3, 1};
    context = &sign;
    qsort(numbers, 3, sizeof(int), trampoline_compare);
    EXPECT(numbers[0] == 2 - sign && numbers[1] == 2 && numbers[2] == 2 + sign);
  }
  puts("ok");
}
