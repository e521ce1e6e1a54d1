// The inner loop of every product on a CPU: a register tile of TILE_ROWS x TILE_VECTORS vectors.
// The left operand's lanes are broadcast. The right one is a packed panel, read in order.
// MULTIPLY_ADD names one of the steps below, and a lane holds as many neighbours along the depth as that step takes.
#define PANEL_WIDTH (TILE_VECTORS * LANES)
#define FOR_TILE(m, v) UNROLL(m, TILE_ROWS) UNROLL(v, TILE_VECTORS)

#define FLOATS(sum, a, b) sum += (a) * (b)

// Two floats in each lane of 64 bits, with a sum for each. Few columns then fill more vectors, and need fewer broadcasts.
#define FLOAT_TWINS(sum, a, b) sum += JOIN(as_, sums_t)(a) * JOIN(as_, sums_t)(b)
// Not as `even + odd`, which becomes an instruction that reaches only half of the registers.
#define TWINS_JOINED(sums, type, lanes) ((sums) + JOIN(as_, type)(JOIN(as_ulong, lanes)(sums) >> 32)).even

// Two 16-bit integers in each lane, which hold any 8-bit product without saturating.
#define SHORT_PAIRS(sum, a, b) sum += JOIN(PAIR_PRODUCTS_, LANES)(a, b)
#define PAIR_PRODUCTS(a, b) (((a) << 16 >> 16) * ((b) << 16 >> 16) + ((a) >> 16) * ((b) >> 16))
#ifdef __AVX2__
#define PAIR_PRODUCTS_4(a, b) __builtin_ia32_pmaddwd128(as_short8(a), as_short8(b))
#define PAIR_PRODUCTS_8(a, b) __builtin_ia32_pmaddwd256(as_short16(a), as_short16(b))
#else
#define PAIR_PRODUCTS_4 PAIR_PRODUCTS
#define PAIR_PRODUCTS_8 PAIR_PRODUCTS
#endif
#ifdef __AVX512BW__
typedef short short_pairs __attribute__((vector_size(64)));
#define PAIR_PRODUCTS_16(a, b) __builtin_ia32_pmaddwd512(__builtin_astype(a, short_pairs), __builtin_astype(b, short_pairs))
#else
#define PAIR_PRODUCTS_16 PAIR_PRODUCTS
#endif

// Drivers do not emit these by themselves. The host has seen each work before it asks for it.
#define AVX512_BYTE_QUADS(sum, a, b) __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b))
#define AVX_BYTE_QUADS(sum, a, b) __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b))
#define AVX512_BF16_PAIRS(sum, a, b) __asm__("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b))

// Prefetches the next `bytes` of a stream, and moves `ahead` past them. Two lines, which need no loop, mostly do.
#define PREFETCH_STREAM(ahead, bytes)                                          \
  PREFETCH(ahead);                                                             \
  PREFETCH(ahead + LESSER((bytes) / 2, 64));                                   \
  ROLLED for (index_t far = 128; far < (bytes); far += 64) PREFETCH(ahead + far); \
  ahead += (bytes)

#define MULTIPLY_STEP(sums, left, k, panel)                                                      \
  {                                                                                              \
    FOR_TILE(m, v) MULTIPLY_ADD(sums[m][v], (lanes_t)left(m, k), LOAD_PANEL(panel + v * LANES)); \
    panel += PANEL_WIDTH;                                                                        \
  }

// A large tile gains nothing from more unrolling, which takes time to compile. One that fills the registers spills.
#define UNROLLED_STEPS (TILE_ROWS * TILE_VECTORS > 25 ? 1 : TILE_ROWS * TILE_VECTORS >= 16 ? 2 : 4)

// A short panel stays in the first cache, and narrow types have no issue slots to spare.
#define PREFETCHES_PANEL(depth) ((depth) >= 48 && (GROUP == 1 || sizeof(lane_t) == 8))

// Outside a loop, LLVM would hoist the broadcasts and spill them. So a short sum is one turn of single steps.
#define IS_SHORT(depth) ((depth) < 8)
#define TURNS(depth) (IS_SHORT(depth) ? 1 : (depth) / UNROLLED_STEPS)

// Adds left(m, k) * panel[k][v] to sums[m][v] for each k below `depth`, and moves `panel` past what it read.
// `prefetching` runs once in every four steps, and `meanwhile` in each of the TURNS.
#define MULTIPLY_TILE(sums, left, depth, panel, prefetching, meanwhile)                                       \
  {                                                                                                           \
    index_t k = 0;                                                                                            \
    if (IS_SHORT(depth)) { meanwhile; }                                                                       \
    ROLLED for (; !IS_SHORT(depth) && k + UNROLLED_STEPS <= (depth); k += UNROLLED_STEPS) {                   \
      meanwhile;                                                                                              \
      if (k % 4 == 0) { prefetching; }                                                                        \
      if (PREFETCHES_PANEL(depth)) PREFETCH_FURTHER_ON(panel, UNROLLED_STEPS * PANEL_WIDTH * sizeof(*panel)); \
      UNROLL(step, UNROLLED_STEPS) MULTIPLY_STEP(sums, left, k + step, panel);                                \
    }                                                                                                         \
    ROLLED for (; k < (depth); ++k) MULTIPLY_STEP(sums, left, k, panel);                                      \
  }
