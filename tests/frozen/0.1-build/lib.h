long twice(long n);
long absent(long n);
#ifdef WITH_HALF
double half(double x) __asm__("halve");
#endif
