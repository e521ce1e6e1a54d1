// Functions of the pointwise table for one float type T, made of SCALARs. INTS is the uint type with as many lanes.
INLINE T JOIN(clamped_, T)(T x, T low, T high) {
  x = x < low ? low : x;
  return x > high ? high : x;
}

INLINE T JOIN(floored_, T)(T remainder, T divisor) {
  return remainder != 0 && (remainder < 0) != (divisor < 0) ? remainder + divisor : remainder;
}

// PoCL's rint takes 14 instructions where the processor has one.
#if __clang_major__ >= 14 && (defined(__SSE4_1__) || defined(__aarch64__))
INLINE T JOIN(nearest_even_, T)(T x) { return __builtin_elementwise_roundeven(x); }
#else
INLINE T JOIN(nearest_even_, T)(T x) { return rint(x); }
#endif

// One huge lane makes PoCL 3.1's vector sin, cos and tan wrong in the small ones, so these go lane by lane.
#define LANE_BY_LANE(function, name)                                                          \
  INLINE T name(T x) {                                                                        \
    union { T all; SCALAR lanes[sizeof(T) / sizeof(SCALAR)]; } value = {x};                   \
    ROLLED for (int i = 0; i < sizeof(T) / sizeof(SCALAR); ++i) value.lanes[i] = function(value.lanes[i]); \
    return value.all;                                                                         \
  }
LANE_BY_LANE(sin, JOIN(sine_, T))
LANE_BY_LANE(cos, JOIN(cosine_, T))
LANE_BY_LANE(tan, JOIN(tangent_, T))

#if IS_DOUBLE
INLINE T JOIN(exp_, T)(T x) { return exp(x); }
INLINE T JOIN(erf_, T)(T x) { return erf(x); }
INLINE T JOIN(times_sigmoid_, T)(T factor, T x) { return factor / (1 + exp(-x)); }
#else
// Drivers' own exp and erf are often calls, or scalar. These are minimax fits, good to 5e-7 (relative).

// 2^n * exp(r), with |r| <= ln(2) / 2. Results below 2.4e-38 become 0.
INLINE T JOIN(exp_, T)(T x) {
  const float rounder = 12582912;  // 1.5 * 2^23: adding it leaves the nearest integer in the low bits
  const T bounded = x > 89 ? (T)89 : x;
  const T shifted = bounded * 1.44269504f + rounder;
  const T n = shifted - rounder;
  const T r = bounded - n * 0.693359375f + n * 2.12194440e-4f;
  const T twice = 2 + r * (1.99999941f + r * (0.999982966f + r * (0.333352752f + r * (0.0837961982f + r * 0.0165805674f))));
  const T half_power = JOIN(as_, T)((JOIN(as_, INTS)(shifted) + 126) << 23);  // 2^n itself may overflow
  return x < -86.6f ? (T)0 : twice * half_power;
}

#if defined(__AVX512F__) && WIDTH == 16
// factor / (1 + exp(-x)), in a third fewer steps. With exp(-x) = 2^m * 2^u, m is a multiple of 1/32 whose fraction is
// looked up, and u is so near 1 / ln(2) that 2^u is a constant times u^2 + b.
INLINE T JOIN(times_sigmoid_, T)(T factor, T x) {
  const T powers = (T)(0.653020442f, 0.667319715f, 0.681932151f, 0.696864486f, 0.712123871f, 0.72771734f, 0.743652284f,
                       0.759936154f, 0.776576579f, 0.793581367f, 0.810958564f, 0.828716218f, 0.846862733f, 0.865406632f,
                       0.884356558f, 0.903721452f);  // the constant times 2^(i / 32)
  const float rounder = 393216;                      // 1.5 * 2^18: leaves the nearest 32nd in the low bits
  const T shifted = (rounder - 1.4375f) - x * 1.44269504f;
  const T m = shifted - rounder, u = -m - x * 1.44269504f, fit = u * u + 2.08126f;
  const T fraction = __builtin_ia32_vpermi2varps512(powers, as_int16(shifted), powers * M_SQRT2_F);
  const T power = __builtin_ia32_scalefps512_mask(fraction, m, m, 0xffff, 4);
  return factor / (power * LESSER(fit, 8) + 1);  // `fit` is nonsense where the power is 0 or infinite
}
#else
// factor / (1 + exp(-x)). With exp(-x) = 2^n * (even + odd) / (even - odd), a rational fit, one division serves both.
INLINE T JOIN(times_sigmoid_, T)(T factor, T x) {
  const float rounder = 12582912 + 127;  // leaves the nearest integer in the low bits, as an exponent
  const T bounded = JOIN(clamped_, T)(x, -88.5f, 88);  // 2^n is infinity at one end, and 0 at the other
  const T shifted = rounder - bounded * 1.44269504f;
  const T r = (rounder - shifted) - bounded * 1.44269504f;
  const T even = r * r + 25.039f, odd = 8.6778019f * r;
  const T below = even - odd, above = even + odd;
  return factor * (below / (JOIN(as_, T)(JOIN(as_, INTS)(shifted) << 23) * above + below));
}
#endif

INLINE T JOIN(erf_, T)(T x) {
  const T s = x * x;
  const T p = 1.12837915f + s * (0.190594675f + s * (0.052769424f + s * (3.77259062e-3f + s * (2.84844629e-4f + s * 2.04602285e-6f))));
  const T q = 1 + s * (0.502242863f + s * (0.114183106f + s * (0.0149832789f + s * (1.16386793e-3f + s * 3.80477847e-5f))));
  return s > 15.4f ? (x < 0 ? (T)-1 : (T)1) : x * p / q;
}
#endif
