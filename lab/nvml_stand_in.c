// A libnvidia-ml.so.1 for hosts without a GPU. Each call reads the file named by STAND_IN_GPUS, which lab/gpus.py
// writes. Its lines are:
//
//   driver ready|missing|hung
//   device UUID PARENT|- NUMBER TOTAL USED LOAD LINK_GROUP IS_MIG IS_LOST MODEL
//   process UUID PID BYTES
//   xid UUID NUMBER INSTANCE
//
// NUMBER is a GPU's minor number, or the id of a MIG device's GPU instance. The lines of Xids only ever grow.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { success = 0, invalid = 2, not_supported = 3, not_found = 6, not_loaded = 9, timed_out = 10, gpu_is_lost = 15 };
enum { most = 64, text_size = 96, xid_event = 8 };

typedef struct {
  char uuid[text_size], parent[text_size], model[text_size];
  unsigned long long total, used;
  unsigned number, load, link_group, is_mig, is_lost;
} Device;
typedef struct {
  char uuid[text_size];
  unsigned long long first, second;
} Entry;
typedef struct {
  unsigned pid;
  unsigned long long memory;
  unsigned gpu_instance, compute_instance;
} Process;
typedef struct {
  const char* device;
  unsigned long long type, xid;
  unsigned gpu_instance, compute_instance;
} Event;

static char driver[text_size];
static Device devices[most];
static Entry processes[most], xids[most];
static unsigned device_count, process_count, xid_count, xids_told;
// A handle points at a device's UUID here, so it stays the same while the file changes.
static char handles[most][text_size];
static int is_registered[most];

static void read_file(void) {
  char line[512];
  FILE* file = fopen(getenv("STAND_IN_GPUS"), "r");
  // The test has removed its folder.
  if (file == NULL) exit(0);
  device_count = process_count = xid_count = 0;
  while (fgets(line, sizeof line, file) != NULL) {
    Device* d = &devices[device_count];
    Entry* p = &processes[process_count];
    Entry* x = &xids[xid_count];
    sscanf(line, "driver %95s", driver);
    device_count += sscanf(line, "device %95s %95s %u %llu %llu %u %u %u %u %95[^\n]", d->uuid, d->parent, &d->number,
                           &d->total, &d->used, &d->load, &d->link_group, &d->is_mig, &d->is_lost, d->model) == 10;
    process_count += sscanf(line, "process %95s %llu %llu", p->uuid, &p->first, &p->second) == 3;
    xid_count += sscanf(line, "xid %95s %llu %llu", x->uuid, &x->first, &x->second) == 3;
  }
  fclose(file);
}

static void load(void) {
  for (read_file(); strcmp(driver, "hung") == 0; read_file()) usleep(50000);
}

static unsigned slot_of(const char* uuid) {
  unsigned slot = 0;
  while (handles[slot][0] != '\0' && strcmp(handles[slot], uuid) != 0) ++slot;
  if (handles[slot] != uuid) strcpy(handles[slot], uuid);
  return slot;
}

static const Device* nth_below(const char* parent, unsigned index) {
  load();
  for (unsigned i = 0; i < device_count; ++i) {
    if (strcmp(devices[i].parent, parent) == 0 && index-- == 0) return &devices[i];
  }
  return NULL;
}

static const Device* find(const char* handle) {
  load();
  for (unsigned i = 0; i < device_count; ++i) {
    if (strcmp(devices[i].uuid, handle) == 0 && !devices[i].is_lost) return &devices[i];
  }
  return NULL;
}

#define FIND(name, handle)           \
  const Device* name = find(handle); \
  if (name == NULL) return gpu_is_lost

const char* nvmlErrorString(int result) { return result == not_loaded ? "Driver Not Loaded" : "Unknown Error"; }

int nvmlInit_v2(void) {
  load();
  xids_told = xid_count;
  return strcmp(driver, "missing") == 0 ? not_loaded : success;
}

int nvmlDeviceGetCount_v2(unsigned* count) {
  for (*count = 0; nth_below("-", *count) != NULL;) ++*count;
  return success;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, const char** handle) {
  const Device* gpu = nth_below("-", index);
  if (gpu != NULL) *handle = handles[slot_of(gpu->uuid)];
  return gpu == NULL ? invalid : success;
}

int nvmlDeviceGetMigDeviceHandleByIndex(const char* gpu, unsigned index, const char** handle) {
  const Device* instance = nth_below(gpu, index);
  if (instance != NULL) *handle = handles[slot_of(instance->uuid)];
  return instance == NULL ? not_found : success;
}

int nvmlDeviceGetUUID(const char* handle, char* uuid, unsigned size) {
  snprintf(uuid, size, "%s", handle);
  return success;
}

int nvmlDeviceGetName(const char* handle, char* name, unsigned size) {
  FIND(device, handle);
  snprintf(name, size, "%s", device->model);
  return success;
}

int nvmlDeviceGetMinorNumber(const char* handle, unsigned* number) {
  FIND(device, handle);
  *number = device->number;
  return success;
}

int nvmlDeviceGetGpuInstanceId(const char* handle, unsigned* id) { return nvmlDeviceGetMinorNumber(handle, id); }

int nvmlDeviceGetMemoryInfo(const char* handle, unsigned long long total_free_used[3]) {
  FIND(device, handle);
  total_free_used[0] = device->total;
  total_free_used[1] = device->total - device->used;
  total_free_used[2] = device->used;
  return success;
}

int nvmlDeviceGetUtilizationRates(const char* handle, unsigned gpu_and_memory[2]) {
  FIND(device, handle);
  if (device->is_mig || strcmp(device->parent, "-") != 0) return not_supported;
  gpu_and_memory[0] = device->load;
  gpu_and_memory[1] = 0;
  return success;
}

int nvmlDeviceGetComputeRunningProcesses_v3(const char* handle, unsigned* count, Process* found) {
  FIND(device, handle);
  *count = 0;
  for (unsigned i = 0; i < process_count; ++i) {
    if (strcmp(processes[i].uuid, device->uuid) == 0)
      found[(*count)++] = (Process){(unsigned)processes[i].first, processes[i].second, ~0U, ~0U};
  }
  return success;
}

int nvmlDeviceGetP2PStatus(const char* one, const char* other, int capability, int* status) {
  FIND(first, one);
  const unsigned group = first->link_group;
  FIND(second, other);
  *status = capability != 2 || (group != 0 && group == second->link_group) ? 0 : 5;
  return success;
}

int nvmlDeviceGetMigMode(const char* handle, unsigned* current, unsigned* pending) {
  FIND(device, handle);
  *current = *pending = device->is_mig;
  return success;
}

int nvmlDeviceGetMaxMigDeviceCount(const char* handle, unsigned* count) {
  FIND(device, handle);
  *count = device->is_mig ? 7 : 0;
  return success;
}

int nvmlEventSetCreate(void** set) {
  *set = xids;
  return success;
}

int nvmlDeviceRegisterEvents(const char* handle, unsigned long long types, void* set) {
  is_registered[slot_of(handle)] = set == xids && (types & xid_event) != 0;
  return success;
}

int nvmlEventSetWait_v2(void* set, Event* event, unsigned milliseconds) {
  for (load(); set == xids && xids_told < xid_count;) {
    const Entry* next = &xids[xids_told++];
    const unsigned slot = slot_of(next->uuid);
    *event = (Event){handles[slot], xid_event, next->first, (unsigned)next->second, ~0U};
    if (is_registered[slot]) return success;
  }
  usleep(milliseconds * 1000);
  return timed_out;
}
