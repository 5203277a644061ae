__attribute__((noipa)) long twice(long n) { return 2 * n; }

int main(void) { return twice(21) + twice(0) != 41; }
