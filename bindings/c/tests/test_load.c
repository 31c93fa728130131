/* Many runs on many threads, and many loads, in flat memory. */

#include <malloc.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness.h"

enum { THREADS = 8, RUNS = 100000, WARM_RUNS = 100, PATTERNS = 7, CYCLES = 1000, CLASSES = 5 };

/* The bytes in use from malloc, which shows small leaks, and the resident bytes, which shows mappings. */
typedef struct {
    long heap, resident;
} Usage;

static Usage usage(void) {
    long pages;
    FILE* file = fopen("/proc/self/statm", "r");
    CHECK(file && fscanf(file, "%*d %ld", &pages) == 1);
    fclose(file);
    struct mallinfo2 heap = mallinfo2();
    return (Usage){(long)(heap.uordblks + heap.hblkhd), pages * sysconf(_SC_PAGESIZE)};
}

static void check_flat(const char* what, Usage before) {
    Usage after = usage();
    long heap = after.heap - before.heap, resident = after.resident - before.resident;
    printf("%s: heap %+ld bytes, resident %+ld KiB\n", what, heap, resident / 1024);
    /* One leaked block for each cycle would be 32,000 bytes, and one mapped page 4,000 KiB. */
    CHECK(heap < 4000 && resident < 2 << 20);
}

static const float* classify(TfLiteInterpreter* interpreter, int pattern) {
    TfLiteTensor* image = input(interpreter, 0);
    for (size_t i = 0; i < image->bytes / sizeof(float); i++) image->data.f[i] = (float)(i % (pattern + 2)) / 4;
    OK(TfLiteInterpreterInvoke(interpreter));
    return output(interpreter, 0)->data.f;
}

static float expected[PATTERNS][CLASSES];
static pthread_barrier_t barrier;

static void check_runs(TfLiteInterpreter* interpreter, int runs) {
    for (int run = 0; run < runs; run++) {
        CHECK(memcmp(classify(interpreter, run % PATTERNS), expected[run % PATTERNS], sizeof *expected) == 0);
    }
}

static void record_expected(void) {
    TfLiteInterpreter* interpreter = ready(API_MODEL("classifier_f32"), NULL);
    for (int pattern = 0; pattern < PATTERNS; pattern++) {
        memcpy(expected[pattern], classify(interpreter, pattern), sizeof *expected);
    }
    CHECK(memcmp(expected[0], expected[1], sizeof *expected) != 0);
    TfLiteInterpreterDelete(interpreter);
}

static void* work(void* model) {
    TfLiteInterpreter* interpreter = TfLiteInterpreterCreate(model, NULL);
    OK(TfLiteInterpreterAllocateTensors(interpreter));
    for (int phase = 0; phase < 2; phase++) {
        check_runs(interpreter, phase == 0 ? WARM_RUNS : RUNS / THREADS);
        /* The main thread measures between these two. */
        pthread_barrier_wait(&barrier);
        pthread_barrier_wait(&barrier);
    }
    TfLiteInterpreterDelete(interpreter);
    return NULL;
}

TEST(load, eight_threads_share_one_model) {
    record_expected();
    TfLiteModel* model = TfLiteModelCreateFromFile(API_MODEL("classifier_f32"));
    pthread_t threads[THREADS];
    pthread_barrier_init(&barrier, NULL, THREADS + 1);
    for (int i = 0; i < THREADS; i++) CHECK(pthread_create(&threads[i], NULL, work, model) == 0);
    pthread_barrier_wait(&barrier);
    Usage before = usage();
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    check_flat("100,000 identical runs on 8 threads", before);
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    TfLiteModelDelete(model);
}

static bool is_only_thread(void) {
    struct stat tasks;
    CHECK(stat("/proc/self/task", &tasks) == 0);
    return tasks.st_nlink == 3; /* Two links, and one for each thread. */
}

static void load_and_unload(int cycles) {
    for (int cycle = 0; cycle < cycles; cycle++) {
        TfLiteInterpreterOptions* options = reporting_options();
        TfLiteInterpreterOptionsSetNumThreads(options, 1 + cycle % 2);
        TfLiteInterpreter* interpreter = ready(API_MODEL("classifier_f32"), options);
        check_runs(interpreter, 1);
        TfLiteInterpreterDelete(interpreter);
    }
    /* Workers end a moment after their interpreter, and hold some memory until then. */
    for (int waits = 0; waits < 6000 && !is_only_thread(); waits++) usleep(10000);
    CHECK(is_only_thread());
}

TEST(load, loading_and_unloading_stays_flat) {
    record_expected();
    load_and_unload(WARM_RUNS);
    Usage before = usage();
    load_and_unload(CYCLES);
    check_flat("1,000 loads and unloads", before);
}
