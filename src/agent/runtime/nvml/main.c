// Reads NVIDIA's GPUs for the agent, which is linked statically and so cannot load NVML itself. For each byte on its
// standard input it prints one line of JSON, which nvml_reader.hpp describes. It ends with its input, or after it has
// printed a failure.
//
// NVML's header is not free to copy, so the few types and constants that are needed are declared here.

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

// glibc 2.34 gave these new versions. The first ones are in every glibc.
#if defined(__aarch64__)
#define FIRST_VERSION_OF(name) __asm__(".symver " #name "," #name "@GLIBC_2.17")
#elif defined(__x86_64__)
#define FIRST_VERSION_OF(name) __asm__(".symver " #name "," #name "@GLIBC_2.2.5")
#else
#define FIRST_VERSION_OF(name) _Static_assert(1, #name)
#endif
FIRST_VERSION_OF(dlopen);
FIRST_VERSION_OF(dlsym);
FIRST_VERSION_OF(dlerror);

enum { success = 0, not_supported = 3, gpu_is_lost = 15, reset_required = 16 };
enum { xid_event = 8, nvlink_capability = 2, peers_can_talk = 0, mig_enabled = 1, text_size = 96 };
enum { most_gpus = 64, most_instances = 64, most_processes = 1024, most_events = 256 };

typedef struct Opaque* Handle;
typedef struct {
  unsigned long long total, free, used;
} Memory;
typedef struct {
  unsigned gpu, memory;
} Utilization;
typedef struct {
  unsigned pid;
  unsigned long long memory;
  unsigned gpu_instance, compute_instance;
} Process;
typedef struct {
  Handle device;
  unsigned long long type, xid;
  unsigned gpu_instance, compute_instance;
} Event;

// Each as its field, its name in the library, and its parameters.
#define NVML_FUNCTIONS(X)                                                            \
  X(init, nvmlInit_v2, void)                                                         \
  X(count, nvmlDeviceGetCount_v2, unsigned*)                                         \
  X(handle, nvmlDeviceGetHandleByIndex_v2, unsigned, Handle*)                        \
  X(uuid, nvmlDeviceGetUUID, Handle, char*, unsigned)                                \
  X(name, nvmlDeviceGetName, Handle, char*, unsigned)                                \
  X(minor, nvmlDeviceGetMinorNumber, Handle, unsigned*)                              \
  X(memory, nvmlDeviceGetMemoryInfo, Handle, Memory*)                                \
  X(utilization, nvmlDeviceGetUtilizationRates, Handle, Utilization*)                \
  X(processes, nvmlDeviceGetComputeRunningProcesses_v3, Handle, unsigned*, Process*) \
  X(peer_status, nvmlDeviceGetP2PStatus, Handle, Handle, int, int*)                  \
  X(mig_mode, nvmlDeviceGetMigMode, Handle, unsigned*, unsigned*)                    \
  X(mig_slots, nvmlDeviceGetMaxMigDeviceCount, Handle, unsigned*)                    \
  X(mig_handle, nvmlDeviceGetMigDeviceHandleByIndex, Handle, unsigned, Handle*)      \
  X(mig_instance, nvmlDeviceGetGpuInstanceId, Handle, unsigned*)                     \
  X(make_event_set, nvmlEventSetCreate, Handle*)                                     \
  X(register_events, nvmlDeviceRegisterEvents, Handle, unsigned long long, Handle)   \
  X(next_event, nvmlEventSetWait_v2, Handle, Event*, unsigned)

#define DECLARE(field, symbol, ...) int (*field)(__VA_ARGS__);
static struct {
  NVML_FUNCTIONS(DECLARE)
  const char* (*error_text)(int);
} nvml;

// An older driver lacks the newer functions.
#define CALL(field, ...) (nvml.field == NULL ? not_supported : nvml.field(__VA_ARGS__))

typedef struct {
  // Null until the GPU has answered once.
  Handle handle;
  // Kept, since a GPU that has fallen off the bus can no longer be asked which one it is.
  char uuid[text_size];
  unsigned long long links;
} KnownGpu;

static KnownGpu known[most_gpus];
static Handle events;
static FILE* answers;

static void print_text(const char* key, const char* text) {
  fprintf(answers, "\"%s\":\"", key);
  for (; *text != '\0'; ++text)
    fprintf(answers, "%c", *text < ' ' || *text > '~' || *text == '"' || *text == '\\' ? ' ' : *text);
  fprintf(answers, "\"");
}

static _Noreturn void give_up(const char* key, const char* cause) {
  fprintf(answers, "{");
  print_text(key, cause);
  fprintf(answers, "}\n");
  exit(1);
}

static void must(int result) {
  if (result != success) give_up("failure", nvml.error_text == NULL ? "unknown error" : nvml.error_text(result));
}

static void load_nvml(void) {
  void* library = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
  if (library == NULL) give_up("noLibrary", dlerror());
#define LOAD(field, symbol, ...) *(void**)&nvml.field = dlsym(library, #symbol);
  NVML_FUNCTIONS(LOAD)
  LOAD(error_text, nvmlErrorString, int)
  must(nvml.init == NULL ? not_supported : nvml.init());
  if (CALL(make_event_set, &events) != success) events = NULL;
}

// Listens for the errors of a GPU that is seen for the first time, and finds its NVLinks, direct or through a switch.
static void meet(unsigned index, Handle gpu) {
  known[index].handle = gpu;
  if (events != NULL) (void)CALL(register_events, gpu, xid_event, events);
  for (unsigned other = 0; other < most_gpus; ++other) {
    int status = -1;
    if (other == index || known[other].handle == NULL) continue;
    const int result = CALL(peer_status, gpu, known[other].handle, nvlink_capability, &status);
    const unsigned long long is_joined = result == success && status == peers_can_talk;
    known[index].links = (known[index].links & ~(1ULL << other)) | is_joined << other;
    known[other].links = (known[other].links & ~(1ULL << index)) | is_joined << index;
  }
}

// Null for a GPU that has vanished. Its handle and its UUID may outlive it, so its memory is asked for too.
static Handle gpu_at(unsigned index) {
  Handle gpu = NULL;
  Memory memory;
  if (CALL(handle, index, &gpu) != success || CALL(uuid, gpu, known[index].uuid, text_size) != success) return NULL;
  const int result = CALL(memory, gpu, &memory);
  if (result == gpu_is_lost || result == reset_required) return NULL;
  if (known[index].handle != gpu) meet(index, gpu);
  return gpu;
}

// The fields that a GPU and a MIG instance both have. One that the device cannot tell is left out.
static void print_device(Handle device, const char* uuid) {
  static Process processes[most_processes];
  char name[text_size];
  Memory memory;
  Utilization load;
  unsigned count = most_processes;
  print_text("uuid", uuid);
  fprintf(answers, ",");
  print_text("model", CALL(name, device, name, text_size) == success ? name : "");
  if (CALL(memory, device, &memory) == success)
    fprintf(answers, ",\"memory\":%llu,\"used\":%llu", memory.total, memory.used);
  if (CALL(utilization, device, &load) == success) fprintf(answers, ",\"load\":%u", load.gpu);
  if (CALL(processes, device, &count, processes) != success) return;
  fprintf(answers, ",\"processes\":[");
  for (unsigned i = 0; i < count; ++i)
    fprintf(answers, "%s{\"pid\":%u,\"used\":%lld}", i == 0 ? "" : ",", processes[i].pid,
            (long long)processes[i].memory);
  fprintf(answers, "]");
}

static void print_instances(Handle gpu) {
  unsigned mode = 0;
  unsigned pending = 0;
  unsigned slots = 0;
  if (CALL(mig_mode, gpu, &mode, &pending) != success || mode != mig_enabled) return;
  if (CALL(mig_slots, gpu, &slots) != success) slots = 0;
  fprintf(answers, ",\"instances\":[");
  for (unsigned slot = 0, printed = 0; slot < slots && slot < most_instances; ++slot) {
    Handle instance = NULL;
    char uuid[text_size];
    unsigned id = 0;
    if (CALL(mig_handle, gpu, slot, &instance) != success || CALL(uuid, instance, uuid, text_size) != success) continue;
    fprintf(answers, "%s{\"index\":%u,", printed++ == 0 ? "" : ",", slot);
    print_device(instance, uuid);
    if (CALL(mig_instance, instance, &id) == success) fprintf(answers, ",\"instance\":%u", id);
    fprintf(answers, "}");
  }
  fprintf(answers, "]");
}

static void print_gpu(unsigned index, Handle gpu) {
  unsigned minor = 0;
  fprintf(answers, "{\"index\":%u,", index);
  print_device(gpu, known[index].uuid);
  if (CALL(minor, gpu, &minor) == success) fprintf(answers, ",\"minor\":%u", minor);
  fprintf(answers, ",\"links\":[");
  for (unsigned other = 0, printed = 0; other < most_gpus; ++other) {
    if ((known[index].links >> other & 1U) != 0) fprintf(answers, "%s%u", printed++ == 0 ? "" : ",", other);
  }
  fprintf(answers, "]");
  print_instances(gpu);
  fprintf(answers, "}");
}

static void print_errors(void) {
  Event event;
  unsigned printed = 0;
  for (unsigned i = 0; events != NULL && i < most_events && CALL(next_event, events, &event, 0) == success; ++i) {
    for (unsigned index = 0; index < most_gpus && event.type == xid_event; ++index) {
      if (known[index].handle == NULL || known[index].handle != event.device) continue;
      fprintf(answers, "%s{\"xid\":%llu,", printed++ == 0 ? "" : ",", event.xid);
      if (event.gpu_instance != ~0U) fprintf(answers, "\"instance\":%u,", event.gpu_instance);
      print_text("uuid", known[index].uuid);
      fprintf(answers, "}");
    }
  }
}

static void print_sample(void) {
  Handle gpus[most_gpus];
  unsigned count = 0;
  must(CALL(count, &count));
  if (count > most_gpus) count = most_gpus;
  for (unsigned index = 0; index < count; ++index) gpus[index] = gpu_at(index);
  fprintf(answers, "{\"gpus\":[");
  for (unsigned index = 0, printed = 0; index < count; ++index) {
    if (gpus[index] == NULL) continue;
    if (printed++ > 0) fprintf(answers, ",");
    print_gpu(index, gpus[index]);
  }
  fprintf(answers, "],\"errors\":[");
  print_errors();
  fprintf(answers, "]}\n");
}

// The usual start-up code would need the glibc that this is built with, or a newer one.
#if defined(__x86_64__)
__attribute__((force_align_arg_pointer))
#endif
_Noreturn void
_start(void) {
  char request = 0;
  prctl(PR_SET_NAME, "drover-nvml");
  // NVML may print warnings of its own, which must not pass for answers.
  answers = fdopen(dup(STDOUT_FILENO), "w");
  if (answers == NULL || freopen("/dev/null", "w", stdout) == NULL) exit(1);
  for (int is_loaded = 0; read(STDIN_FILENO, &request, 1) == 1; is_loaded = 1) {
    if (!is_loaded) load_nvml();
    print_sample();
    fflush(answers);
  }
  exit(0);
}
