// Host allocations that fail with a status.
#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum { HUGE_PAGE_BYTES = 2 << 20 };

static stave_status out_of_memory(int64_t count, size_t size) {
    return FAIL(STAVE_ERROR_MEMORY, "out of host memory: could not get %.0f bytes",
                (double)count * (double)size);
}

stave_status host_allocate(void *pointer, int64_t count, size_t size) {
    void *items = count < 0 ? NULL : calloc((size_t)max_i64(count, 1), size);
    memcpy(pointer, &items, sizeof items);
    return items ? STAVE_OK : out_of_memory(count, size);
}

stave_status host_reserve(void *pointer, int64_t *capacity, int64_t count, size_t size) {
    if (count <= *capacity) return STAVE_OK;
    const int64_t wanted = max_i64(count, *capacity + *capacity / 2);
    void *items;
    memcpy(&items, pointer, sizeof items);
    items = reallocarray(items, (size_t)wanted, size);
    if (!items) return out_of_memory(wanted, size);
    memcpy(pointer, &items, sizeof items);
    *capacity = wanted;
    return STAVE_OK;
}

stave_status host_copy_text(char **copy, const char *text) {
    *copy = strdup(text);
    return *copy ? STAVE_OK : out_of_memory(1, strlen(text) + 1);
}

void host_prefer_huge_pages(void *items, int64_t bytes) {
    const int64_t skipped = (int64_t)(-(uintptr_t)items % HUGE_PAGE_BYTES);
    const int64_t pages = (bytes - skipped) / HUGE_PAGE_BYTES;
    if (pages > 1)
        (void)madvise((char *)items + skipped, (size_t)pages * HUGE_PAGE_BYTES, MADV_HUGEPAGE);
}

stave_status host_duplicate(void *pointer, const void *items, int64_t count, size_t size) {
    void *copy = NULL;
    const stave_status status = items ? host_allocate(&copy, count, size) : STAVE_OK;
    if (copy) host_prefer_huge_pages(copy, count * (int64_t)size);
    if (copy) memcpy(copy, items, (size_t)count * size);
    memcpy(pointer, &copy, sizeof copy);
    return status;
}

stave_status host_copy_texts(char ***copies, char *const *texts, int64_t count) {
    *copies = NULL;
    if (!texts) return STAVE_OK;
    TRY(ALLOCATE(*copies, count));
    for (int64_t i = 0; i < count; i++) TRY(host_copy_text(&(*copies)[i], texts[i]));
    return STAVE_OK;
}

// A packed string starts at an odd address, which malloc() never returns.
void host_free_texts(char **texts, int64_t count) {
    for (int64_t i = 0; texts && i < count; i++)
        if ((uintptr_t)texts[i] % 2 == 0) free(texts[i]);
    free(texts);
}

stave_status host_pack_begin(packed_texts *pack, int64_t count, int64_t length) {
    *pack = (packed_texts){0};
    TRY(host_allocate(&pack->texts, count * ((int64_t)sizeof(char *) + 2) + length + 1, 1));
    pack->unused = (char *)(pack->texts + count) + 1;
    return STAVE_OK;
}

char *host_pack_add(packed_texts *pack, int64_t length) {
    char *text = pack->texts[pack->count++] = pack->unused;
    pack->unused += (length + 2) / 2 * 2;
    return text;
}

// getrusage() also counts the peak of the process that started this one, if that was higher. VmHWM
// does not, but some sandboxes' kernels do not give it.
int64_t host_peak_bytes(void) {
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    int64_t kilobytes = usage.ru_maxrss;
    FILE *status = fopen("/proc/self/status", "re");
    for (char line[128]; status && fgets(line, sizeof line, status);)
        if (strncmp(line, "VmHWM:", 6) == 0) kilobytes = strtoll(line + 6, NULL, 10);
    if (status) (void)fclose(status);
    return kilobytes * 1024;
}
