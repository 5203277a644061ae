#include <stdio.h>
#include <stdlib.h>
__attribute__((noipa)) long price(const char* text, double by) { return (long)(atoi(text) * by); }
int main(void) { return printf("%ld ", price("3", 2)) < 0; }
