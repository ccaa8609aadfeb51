/* Choosing vector code at run time. Tests hold each AVX2 kernel to a portable twin. */
#ifndef ICEPIN_BASE_CPU_H
#define ICEPIN_BASE_CPU_H

#include <stdbool.h>

#if defined(__x86_64__)
#define CPU_X86 1
#define TARGET_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))

static inline bool cpu_has_avx2(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
}

/* The function name_avx2 where the CPU has AVX2, and otherwise name_portable. */
#define CPU_DISPATCH(name) (cpu_has_avx2() ? name##_avx2 : name##_portable)
#else
#define CPU_X86 0
#define CPU_DISPATCH(name) name##_portable
#endif

#define ALWAYS_INLINE static inline __attribute__((always_inline))

#endif
