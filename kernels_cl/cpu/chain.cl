// Runs consecutive steps of a plan in one launch, with a work-item for each core. A driver's threads sleep between
// launches, which costs about 10 us each time; here they only wait on a counter.
//
// A worker takes the items of its own share first, so that it meets the same rows from step to step, and then helps
// the others. It waits only for items that a running worker holds, so any number of threads finishes the chain.
//
// `table` starts with the position of each step's entry: its function, its items, and that function's arguments.
// Each counter has a cache line: one for workers that have left, one for each seat, and then for each step its done
// items and each share's next.
#define COUNTER(number) (counters + 16 * (number))

#ifdef __x86_64__
#define PAUSE() __builtin_ia32_pause()
#else
#define PAUSE()
#endif

// Not inlined, as PoCL compiles a kernel three times over.
OUTLINED void run_item(long function, long item, global const long* arguments, global char* const* buffers);

// A driver hands its work-items to any thread. So a thread, known by its stack, takes the seat that it had in the last
// launch, whose share is still in its cache. A seat's counter says that it is taken, and is followed by who sat there.
INLINE int take_seat(volatile global int* counters, int workers, const void* stack) {
  const int thread = (size_t)stack >> 16;
  int seat = get_global_id(0);
  ROLLED for (int i = 0; i < workers; ++i) seat = COUNTER(1 + i)[1] == thread ? i : seat;
  while (atomic_xchg(COUNTER(1 + seat), 1)) seat = (seat + 1) % workers;
  COUNTER(1 + seat)[1] = thread;
  return seat;
}

kernel __attribute__((reqd_work_group_size(1, 1, 1))) void chain(global const long* table, volatile global int* counters,
                                                                 int first_step, int end_step, BUFFER_PARAMETERS) {
  global char* const buffers[] = {BUFFER_NAMES};
  const int workers = get_global_size(0), worker = take_seat(counters, workers, buffers);
  for (int step = first_step; step < end_step; ++step) {
    global const long* const entry = table + table[step];
    const long items = entry[1];
    volatile global int* const done = COUNTER((1 + step - first_step) * (workers + 1));
    int finished = 0;
    for (int i = 0; i < workers && *done + finished < items; ++i) {
      const int share = (worker + i) % workers;
      const long begin = items * share / workers, size = items * (share + 1) / workers - begin;
      volatile global int* const next = done + 16 * (share + 1);
      for (int taken; *next < size && (taken = atomic_inc(next)) < size; ++finished) {
        run_item(entry[0], begin + taken, entry + 2, buffers);
      }
    }
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    if (atomic_add(done, finished) + finished < items && step + 1 < end_step) {
      while (*done < items) PAUSE();
      atomic_add(done, 0);  // orders the next step's reads after the wait
    }
    mem_fence(CLK_GLOBAL_MEM_FENCE);
  }
  if (atomic_inc(counters) == workers - 1) {
    for (int i = 0; i < (1 + end_step - first_step) * (workers + 1); ++i) *COUNTER(i) = 0;
  }
}
