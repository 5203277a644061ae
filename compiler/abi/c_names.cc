#include "compiler/abi/c_names.h"

#include "compiler/source/text.h"

namespace trampc::c_abi {
namespace {

struct Scalars {
  Kind kind;
  uint32_t size;
  bool is_signed;
  std::string_view names;
};

// Each of these also stands for glibc's __NAME.
constexpr Scalars kPosix[] = {
    {Kind::kInteger, 2, false, "sa_family_t in_port_t u_short"},
    {Kind::kInteger, 1, false, "u_char cc_t"},
    {Kind::kInteger, 4, true, "pid_t key_t clockid_t mqd_t daddr_t sig_atomic_t"},
    {Kind::kInteger, 4, false,
     "uid_t gid_t id_t mode_t socklen_t useconds_t in_addr_t speed_t tcflag_t u_int"},
    {Kind::kInteger, 8, true,
     "ssize_t intptr_t intmax_t off_t off64_t loff_t time_t time64_t clock_t suseconds_t "
     "blksize_t blkcnt_t blkcnt64_t"},
    {Kind::kInteger, 8, false,
     "uintmax_t ino_t ino64_t rlim_t rlim64_t fsblkcnt_t fsfilcnt_t dev_t nlink_t timer_t u_long "
     "caddr_t locale_t sighandler_t"},
};

constexpr Scalars kOthers[] = {
    {Kind::kInteger, 1, true, "int_fast8_t"},
    {Kind::kInteger, 1, false, "bool _Bool char8_t uint_fast8_t unchar blk_status_t __mmask8"},
    {Kind::kInteger, 2, false,
     "char16_t ushort umode_t __le16 __be16 __sum16 __kernel_sa_family_t __mmask16"},
    {Kind::kInteger, 4, true,
     "wchar_t error_t key_serial_t rwf_t __kernel_pid_t __kernel_clockid_t __kernel_timer_t"},
    {Kind::kInteger, 4, false,
     "char32_t wint_t uint pthread_key_t __le32 __be32 __wsum __poll_t gfp_t fmode_t slab_flags_t "
     "vm_fault_t blk_opf_t blk_mode_t qid_t projid_t __kernel_dev_t __kernel_uid32_t "
     "__kernel_gid32_t __kernel_mode_t __mmask32"},
    {Kind::kInteger, 8, true,
     "ptrdiff_t int_fast16_t int_fast32_t int_fast64_t ktime_t qsize_t __kernel_long_t "
     "__kernel_ssize_t __kernel_off_t __kernel_loff_t __kernel_time64_t __aligned_s64"},
    {Kind::kInteger, 8, false,
     "size_t uintptr_t uint_fast16_t uint_fast32_t uint_fast64_t ulong nfds_t pthread_t __le64 "
     "__be64 __aligned_u64 sector_t pgoff_t phys_addr_t dma_addr_t resource_size_t "
     "irq_hw_number_t vm_flags_t netdev_features_t cycles_t __kernel_ulong_t __kernel_size_t "
     "__mmask64 __compar_fn_t __compar_d_fn_t __SOCKADDR_ARG __CONST_SOCKADDR_ARG"},
    {Kind::kInteger, 16, true, "__int128_t s128 __s128"},
    {Kind::kInteger, 16, false, "__uint128_t u128 __u128"},
    {Kind::kFloat, 2, false, "_Float16 __bf16"},
    {Kind::kFloat, 4, false, "_Float32 _Decimal32 float_t"},
    {Kind::kFloat, 8, false, "_Float64 _Float32x _Decimal64 double_t"},
    {Kind::kFloat, 16, false, "_Float128 __float128 _Decimal128"},
    {Kind::kLongDouble, 16, false, "_Float64x __float80"},
};

// Where the kernel's type is not glibc's.
constexpr Scalars kKernel[] = {
    {Kind::kInteger, 4, false, "dev_t nlink_t"},
    {Kind::kInteger, 4, true, "timer_t"},
    {Kind::kInteger, 8, false, "blkcnt_t"},
};

}  // namespace

std::unordered_map<std::string, const CType*> WellKnownTypes(TypePool& pool, bool user_space) {
  std::unordered_map<std::string, const CType*> types;
  const auto add = [&](const Scalars& group, const std::string& prefix = "") {
    const CType* type = pool.Scalar(group.kind, group.size, group.is_signed);
    for (const std::string_view name : Split(group.names, ' ')) {
      types[prefix + std::string(name)] = type;
    }
  };
  for (const Scalars& group : kPosix) {
    add(group);
    add(group, "__");
  }
  for (const Scalars& group : kOthers) add(group);
  if (!user_space) {
    for (const Scalars& group : kKernel) add(group);
  }
  for (const uint32_t size : {1, 2, 4, 8}) {
    const std::string bits = std::to_string(size * 8);
    for (const char* stem :
         {"int", "__int", "int_least", "uint", "__uint", "uint_least", "u_int"}) {
      add({Kind::kInteger, size, std::string_view(stem).find('u') == std::string_view::npos,
           bits + "_t"},
          stem);
    }
    for (const char* stem : {"s", "__s"}) add({Kind::kInteger, size, true, bits}, stem);
    for (const char* stem : {"u", "__u"}) add({Kind::kInteger, size, false, bits}, stem);
  }
  for (const uint32_t size : {16, 32, 64}) {
    const std::string name = "__m" + std::to_string(size * 8);
    types[name] = pool.Sequence(Kind::kVector, types["float_t"], size / 4);
    types[name + "d"] = pool.Sequence(Kind::kVector, types["double_t"], size / 8);
    types[name + "i"] = pool.Sequence(Kind::kVector, types["s64"], size / 8);
  }
  types["__m64"] = pool.Sequence(Kind::kVector, types["s32"], 2);
  types["va_list"] = types["__gnuc_va_list"] = types["__builtin_va_list"] =
      pool.Sequence(Kind::kArray, types["u64"], 3);
  return types;
}

}  // namespace trampc::c_abi
