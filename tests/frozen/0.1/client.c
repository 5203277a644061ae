/* A program as it was compiled against this release: it declares the library's interface itself. */
#include <stdint.h>
#include <stdio.h>

struct request {
  int kind;
  uint32_t flags;
  const char* function;
  const void* address;
  int (*hook)(uint64_t* ctx);
  uint64_t cookie;
  const char* prototype;
  uint64_t reserved[4];
};

struct image {
  const char *name, *function;
  uint64_t address, size, reserved[4];
};

int tramp_attach(const struct request* requests, size_t count, void** links);
int tramp_detach(void* const* links, size_t count, int timeout_ms);
int tramp_image_info(size_t index, struct image* image);

__attribute__((noipa)) long twice(long n) { return 2 * n; }

static int after(uint64_t* ctx) {
  return printf("%d -> %d, cookie %d\n", (int)ctx[0], (int)ctx[ctx[-1] & 0xff],
                (int)*(uint64_t*)ctx[-3]);
}

int main(void) {
  const struct request requests[] = {{1, 0, "twice", 0, after, 5, "long twice(long)"},
                                     {0, 1, "absent", 0, after}};
  void* links[2];
  struct image image;
  if (tramp_attach(requests, 2, links) != 0 || tramp_image_info(0, &image) != 0) return 1;
  twice(21);
  if (tramp_detach(links, 2, -1) != 0) return 1;
  twice(0);
  return puts(image.name) < 0;
}
