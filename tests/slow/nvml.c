/* Stands in for NVIDIA's library: three cards, of which the last is hot and has another user. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int nvmlInitWithFlags(unsigned flags) { return 0; }
int nvmlSystemGetDriverVersion(char *text, unsigned size) { strcpy(text, "580.1"); return 0; }
int nvmlDeviceGetCount_v2(unsigned *count) { *count = 3; return 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, long *card) { *card = index + 1; return 0; }
int nvmlSystemGetCudaDriverVersion(int *version) { *version = 13000; return 0; }
int nvmlDeviceGetComputeMode(long card, unsigned *mode) { *mode = getenv("EXCLUSIVE") ? 3 : 0; return 0; }

int nvmlDeviceGetName(long card, char *text, unsigned size) {
    strcpy(text, getenv("WSL") ? "\xf8\x95\xa0" : "Fake X1"); /* no UTF-8 */
    return 0;
}

int nvmlDeviceGetUUID(long card, char *text, unsigned size) {
    snprintf(text, size, "GPU-%ld", card - 1);
    return 0;
}

int nvmlDeviceGetCurrentClocksThrottleReasons(long card, unsigned long long *reasons) {
    *reasons = card == 3 ? 0x40 : 0x1; /* heat, or idleness */
    return 0;
}

int nvmlDeviceGetComputeRunningProcesses_v3(long card, unsigned *count, unsigned *first_pid) {
    *count = card == 3;
    if (*count && !first_pid) return 7; /* "insufficient size" */
    if (*count) *first_pid = 4242;
    return 0;
}
