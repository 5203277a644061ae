#include <stdio.h>
#include <zlib.h>

int main(void) {
  static const Bytef text[] = "a rose is a rose is a rose is a rose is a rose";
  Bytef packed[100];
  uLongf size = sizeof packed;
  if (compress(packed, &size, text, sizeof text) != Z_OK) return 1;
  printf("crc %08lx\n", crc32(0, text, sizeof text));
  return 0;
}
