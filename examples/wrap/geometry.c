#include "geometry.h"

struct point scale(struct point p, double by) {
  return (struct point){p.x * by, p.y * by};
}
