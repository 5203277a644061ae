struct point {
  double x, y;
};

struct point scale(struct point p, double by);
