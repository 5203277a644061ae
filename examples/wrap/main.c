#include <stdio.h>

#include "geometry.h"

int main(void) {
  struct point p = scale((struct point){1.5, 2}, 3);
  printf("main got (%g, %g)\n", p.x, p.y);
  return 0;
}
