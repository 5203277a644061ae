#include <errno.h>
#include <trampc/hooks.h>

struct bill {
  double net, tax, total;
};

SEC("fentry/shop::price(int, double)") int dearer(uint64_t* ctx) {
  tramp_set_arg(ctx, 1, 2.5);
  return 0;
}

SEC("fexit/shop::bill") int TRAMP_PROG(taxed, double net) {
  tramp_set_ret(ctx, (struct bill){net, 1, net + 1});
  return 0;
}

SEC("fmod_ret/malloc") long TRAMP_PROG(fail, size_t size) {
  return size == 4321 ? tramp_replace(ctx, NULL, ENOMEM) : 0;
}
