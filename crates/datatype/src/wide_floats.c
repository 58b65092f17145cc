/* Arithmetic on long double and on 128-bit floats, which stable Rust lacks. The rules are those of reduce/rules.rs.
 * Operands are packed and may be unaligned, and the output may be one of the inputs.
 */
#include <float.h>
#include <stddef.h>
#include <string.h>

typedef long double extended;
#if LDBL_MANT_DIG == 113
typedef long double quad;
#else
typedef __float128 quad;
#endif
_Static_assert(sizeof(extended) == 16 && sizeof(quad) == 16, "named.rs gives both types 16 bytes");

/* The x87 format fills 10 of its 16 bytes. Results have zeros in the rest, so that equal values have equal bits. */
enum { extended_bytes = LDBL_MANT_DIG == 64 ? 10 : 16, quad_bytes = 16 };

#define ACCESSORS(T) \
    static T load_##T(const char *from) { \
        T value; \
        memcpy(&value, from, sizeof value); \
        return value; \
    } \
    static void store_##T(char *to, T value) { \
        memset(to, 0, sizeof value); \
        memcpy(to, &value, T##_bytes); \
    }

#define ROUTINE(T, name, result) \
    void rankwire_##T##_##name(char *out, const char *left, const char *right, size_t len) { \
        for (size_t at = 0; at < len; at += sizeof(T)) { \
            T a = load_##T(left + at), b = load_##T(right + at); \
            store_##T(out + at, result); \
        } \
    }

#define COMPLEX_PRODUCT(T) \
    void rankwire_##T##_complex_prod(char *out, const char *left, const char *right, size_t len) { \
        for (size_t re = 0, im = sizeof(T); re < len; re += 2 * sizeof(T), im += 2 * sizeof(T)) { \
            T a = load_##T(left + re), b = load_##T(left + im), c = load_##T(right + re), d = load_##T(right + im); \
            store_##T(out + re, a * c - b * d); \
            store_##T(out + im, a * d + b * c); \
        } \
    }

#define ARITHMETIC(T) \
    ACCESSORS(T) \
    ROUTINE(T, sum, a != a ? a : a + b) \
    ROUTINE(T, prod, a != a ? a : a * b) \
    ROUTINE(T, min, b < a ? b : a) \
    ROUTINE(T, max, b > a ? b : a) \
    COMPLEX_PRODUCT(T)

ARITHMETIC(extended)
ARITHMETIC(quad)
ROUTINE(extended, land, a && b)
ROUTINE(extended, lor, a || b)
ROUTINE(extended, lxor, !a != !b)

#define LOCATED(name, better) \
    void rankwire_extended_##name(char *out, const char *left, const char *right, size_t len) { \
        for (size_t at = 0; at < len; at += sizeof(extended) + sizeof(int)) { \
            extended a = load_extended(left + at), b = load_extended(right + at); \
            int i, j; \
            memcpy(&i, left + at + sizeof a, sizeof i); \
            memcpy(&j, right + at + sizeof b, sizeof j); \
            if (b better a || (b == a && j < i)) a = b, i = j; \
            store_extended(out + at, a); \
            memcpy(out + at + sizeof a, &i, sizeof i); \
        } \
    }

LOCATED(minloc, <)
LOCATED(maxloc, >)

/* Conversions in place, for external32. */
void rankwire_extended_to_quad(char *value) { store_quad(value, load_extended(value)); }
void rankwire_quad_to_extended(char *value) { store_extended(value, (extended)load_quad(value)); }
