#include <cerrno>
#include <cstdio>
#include <cstdlib>

namespace shop {
struct Bill {
  double net, tax, total;
};
__attribute__((noipa)) double price(int count, double each) { return count * each; }
__attribute__((noipa)) Bill bill(double net) { return {net, 0, net}; }
}  // namespace shop

int main() {
  const double total = shop::bill(shop::price(2, 1.5)).total;
  void* volatile block = malloc(4321);
  printf("%g %d %d\n", total, block == nullptr, errno);
}
