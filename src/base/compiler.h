/* Annotations that GCC and Clang both understand. */
#ifndef BASE_COMPILER_H
#define BASE_COMPILER_H

/* To MinGW's GCC, "printf" means Microsoft's, which is not the one that is linked. */
#if defined __MINGW32__ && !defined __clang__
#define PRINTF_LIKE(format_at, arguments_at) __attribute__((format(gnu_printf, format_at, arguments_at)))
#else
#define PRINTF_LIKE(format_at, arguments_at) __attribute__((format(printf, format_at, arguments_at)))
#endif
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

#if defined __SANITIZE_ADDRESS__
#define HAS_ADDRESS_SANITIZER 1
#elif defined __has_feature
#define HAS_ADDRESS_SANITIZER __has_feature(address_sanitizer)
#else
#define HAS_ADDRESS_SANITIZER 0
#endif

/* -1, 0 or 1, for the comparison functions of qsort(). */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#endif
