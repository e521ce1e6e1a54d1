// What every kernel may use. docs/architecture.md describes the prelude that comes with each.
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define INLINE static inline __attribute__((always_inline))
#define UNROLL(i, count) _Pragma("unroll") for (int i = 0; i < (count); ++i)
#define ROLLED _Pragma("nounroll")
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))

// For a loop over a private array. A GPU keeps the array in registers only if the loop is unrolled.
#if defined(__x86_64__) || defined(__aarch64__)
#define ROLLED_ON_CPU ROLLED
#else
#define ROLLED_ON_CPU _Pragma("unroll")
#endif

// Without this, clang splits 512-bit vectors in two on the processors where it prefers 256 bits.
#ifdef __AVX512F__
#define FULL_VECTORS __attribute__((min_vector_width(512)))
#else
#define FULL_VECTORS
#endif

// A function that a chain calls. Its loops are unrolled by hand, so "cold" only spares the optimiser work.
#define OUTLINED static __attribute__((noinline, cold, flatten)) FULL_VECTORS

// PoCL's vstore writes a vector in pieces of at most four values, so a CPU moves it as one unaligned value.
#if defined(__x86_64__) || defined(__aarch64__)
#define UNALIGNED(space, type, pointer) ((space struct __attribute__((packed, may_alias)) { type all; }*)(pointer))->all
#define LOAD_VECTOR(type, lanes, pointer) UNALIGNED(global const, type##lanes, pointer)
#define STORE_VECTOR(space, type, lanes, value, pointer) (UNALIGNED(space, type##lanes, pointer) = (value))
#else
#define LOAD_VECTOR(type, lanes, pointer) vload##lanes(0, pointer)
#define STORE_VECTOR(space, type, lanes, value, pointer) vstore##lanes(value, 0, pointer)
#endif

// To the core's second cache, to its first, and away from the core that last read it.
#if defined(__x86_64__) || defined(__aarch64__)
#define CACHE_HINT(address, to_write, nearness) __builtin_prefetch((const void*)(size_t)(address), to_write, nearness)
#else
#define CACHE_HINT(address, to_write, nearness) (void)0
#endif
#define PREFETCH(address) CACHE_HINT(address, 0, 2)
#define PREFETCH_NEAR(address) CACHE_HINT(address, 0, 3)
#define PREFETCH_TO_WRITE(address) CACHE_HINT(address, 1, 3)
// For a loop that reads `bytes` of a stream at each turn. The distance hides a trip to memory, yet fits the first cache.
#define PREFETCH_FURTHER_ON(at, bytes) UNROLL(line, ((bytes) + 63) / 64) PREFETCH_NEAR((size_t)(at) + 7168 + 64 * line)

// A true scalar is 1, and a true lane -1. PoCL's `any` has a branch for each lane.
#define ANY_LANE(condition) JOIN(ANY_OF_, LANES)(condition)
#define ANY_OF_1(condition) (condition)
#define ANY_OF_2 any
#define ANY_OF_4 any
#ifdef __AVX__
#define ANY_OF_8(condition) __builtin_ia32_movmskps256(as_float8(condition))
#else
#define ANY_OF_8 any
#endif
#ifdef __AVX512DQ__
#define ANY_OF_16 __builtin_ia32_cvtd2mask512
#else
#define ANY_OF_16 any
#endif

// So that one lane needs no code of its own.
#define vload1(offset, pointer) ((pointer)[offset])
#define vstore1(value, offset, pointer) ((pointer)[offset] = (value))
#define vload_half1 vload_half
#define vstore_half1 vstore_half

// With these, four f16 values move as one vector, which vloada_half4 and vstorea_half4 do not promise.
INLINE float4 halves_as_floats(ushort4 bits) { return vload_half4(0, (const half*)&bits); }
INLINE ushort4 floats_as_halves(float4 values) {
  ushort4 bits;
  vstore_half4(values, 0, (half*)&bits);
  return bits;
}

// Visits this work-item's part of a grid that kernel_builder::spread has divided.
#define ROW_BLOCK ((index_t)get_global_id(0) / COLUMN_BLOCKS)
#define COLUMN_BLOCK ((index_t)get_global_id(0) % COLUMN_BLOCKS)
#define FOR_BLOCK(i, block, length, end, step) \
  ROLLED for (index_t i = (block) * (length), i##_end = LESSER(i + (length), end); i < i##_end; i += (step))
#define FOR_EACH_CELL(row, column, step)             \
  FOR_BLOCK(row, ROW_BLOCK, ROWS_PER_ITEM, ROWS, 1) \
  FOR_BLOCK(column, COLUMN_BLOCK, COLUMNS_PER_ITEM, COLUMNS, step)
