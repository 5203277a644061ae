#include "lib.h"
int main(void) { return half(twice(21)) != 21; }
