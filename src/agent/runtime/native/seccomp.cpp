#include "agent/runtime/native/seccomp.hpp"

#include <sched.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>

namespace drover {
namespace {

// A name that an architecture or an older libseccomp lacks is passed over by the OCI runtime.
constexpr std::array ordinary_calls{
    // Files and folders.
    "open openat openat2 creat close close_range read readv pread64 preadv preadv2 write writev pwrite64 pwritev "
    "pwritev2 lseek _llseek dup dup2 dup3 fcntl fcntl64 ioctl flock pipe pipe2 sendfile sendfile64 splice tee vmsplice "
    "copy_file_range truncate truncate64 ftruncate ftruncate64 fallocate fadvise64 fadvise64_64 arm_fadvise64_64 "
    "readahead cachestat sync syncfs fsync fdatasync sync_file_range sync_file_range2 arm_sync_file_range stat stat64 "
    "lstat lstat64 fstat fstat64 fstatat64 newfstatat statx statfs statfs64 fstatfs fstatfs64 access faccessat "
    "faccessat2 getdents getdents64 getcwd chdir fchdir mkdir mkdirat rmdir mknod mknodat link linkat symlink "
    "symlinkat readlink readlinkat unlink unlinkat rename renameat renameat2 chmod fchmod fchmodat fchmodat2 chown "
    "chown32 lchown lchown32 fchown fchown32 fchownat umask utime utimes futimesat utimensat utimensat_time64 "
    "getxattr lgetxattr fgetxattr setxattr lsetxattr fsetxattr listxattr llistxattr flistxattr removexattr "
    "lremovexattr fremovexattr name_to_handle_at",
    // Waiting for events.
    "select _newselect pselect6 pselect6_time64 poll ppoll ppoll_time64 epoll_create epoll_create1 epoll_ctl "
    "epoll_wait epoll_pwait epoll_pwait2 eventfd eventfd2 inotify_init inotify_init1 inotify_add_watch "
    "inotify_rm_watch fanotify_mark io_setup io_destroy io_submit io_cancel io_getevents io_pgetevents "
    "io_pgetevents_time64 futex futex_time64 futex_waitv futex_wait futex_wake futex_requeue",
    // Memory.
    "brk mmap mmap2 munmap mremap mprotect madvise mincore msync mlock mlock2 munlock mlockall munlockall membarrier "
    "memfd_create memfd_secret remap_file_pages pkey_alloc pkey_free pkey_mprotect map_shadow_stack process_mrelease "
    "cacheflush riscv_flush_icache",
    // Processes and threads.
    "fork vfork execve execveat exit exit_group wait4 waitid waitpid getpid getppid gettid getpgid getpgrp setpgid "
    "getsid setsid set_tid_address set_robust_list get_robust_list set_thread_area get_thread_area set_tls rseq prctl "
    "arch_prctl modify_ldt breakpoint seccomp landlock_create_ruleset landlock_add_rule landlock_restrict_self "
    "pidfd_open ptrace process_vm_readv process_vm_writev getrlimit ugetrlimit setrlimit prlimit64 getrusage "
    "getpriority setpriority ioprio_get ioprio_set getcpu sched_yield sched_getaffinity sched_setaffinity "
    "sched_getattr sched_setattr sched_getparam sched_setparam sched_getscheduler sched_setscheduler "
    "sched_get_priority_min sched_get_priority_max sched_rr_get_interval sched_rr_get_interval_time64 uname sysinfo "
    "getrandom restart_syscall",
    // Identities.
    "capget capset getuid getuid32 geteuid geteuid32 getresuid getresuid32 setuid setuid32 setreuid setreuid32 "
    "setresuid setresuid32 setfsuid setfsuid32 getgid getgid32 getegid getegid32 getresgid getresgid32 setgid setgid32 "
    "setregid setregid32 setresgid setresgid32 setfsgid setfsgid32 getgroups getgroups32 setgroups setgroups32",
    // Signals and time.
    "kill tkill tgkill pidfd_send_signal pause sigaltstack sigprocmask sigreturn signalfd signalfd4 rt_sigaction "
    "rt_sigpending rt_sigprocmask rt_sigqueueinfo rt_tgsigqueueinfo rt_sigreturn rt_sigsuspend rt_sigtimedwait "
    "rt_sigtimedwait_time64 alarm getitimer setitimer nanosleep time times gettimeofday adjtimex clock_adjtime "
    "clock_adjtime64 clock_getres clock_getres_time64 clock_gettime clock_gettime64 clock_nanosleep "
    "clock_nanosleep_time64 timer_create timer_delete timer_getoverrun timer_gettime timer_gettime64 timer_settime "
    "timer_settime64 timerfd_create timerfd_gettime timerfd_gettime64 timerfd_settime timerfd_settime64",
    // Sockets, and other ways between processes.
    "socketcall socketpair bind listen accept accept4 connect shutdown getsockname getpeername getsockopt setsockopt "
    "send sendto sendmsg sendmmsg recv recvfrom recvmsg recvmmsg recvmmsg_time64 ipc msgctl msgget msgrcv msgsnd "
    "semctl semget semop semtimedop semtimedop_time64 shmat shmctl shmdt shmget mq_open mq_unlink mq_notify "
    "mq_getsetattr mq_timedsend mq_timedsend_time64 mq_timedreceive mq_timedreceive_time64"};

constexpr std::array<std::pair<std::string_view, std::string_view>, 14> calls_by_capability{{
    {"CAP_SYS_ADMIN",
     "clone clone3 unshare setns mount umount umount2 mount_setattr move_mount open_tree fsopen fsconfig fsmount "
     "fspick "
     "sethostname setdomainname quotactl quotactl_fd fanotify_init lookup_dcookie bpf perf_event_open syslog"},
    {"CAP_BPF", "bpf"},
    {"CAP_PERFMON", "perf_event_open"},
    {"CAP_SYSLOG", "syslog"},
    {"CAP_DAC_READ_SEARCH", "open_by_handle_at"},
    {"CAP_SYS_BOOT", "reboot"},
    {"CAP_SYS_CHROOT", "chroot"},
    {"CAP_SYS_MODULE", "init_module finit_module delete_module"},
    {"CAP_SYS_NICE", "mbind get_mempolicy set_mempolicy set_mempolicy_home_node"},
    {"CAP_SYS_PACCT", "acct"},
    {"CAP_SYS_PTRACE", "kcmp pidfd_getfd process_madvise"},
    {"CAP_SYS_RAWIO", "iopl ioperm"},
    {"CAP_SYS_TIME", "settimeofday stime clock_settime clock_settime64"},
    {"CAP_SYS_TTY_CONFIG", "vhangup"},
}};

/// Known calls that no container gets. Programs expect EPERM of these, as under Docker, and ENOSYS of any newer call.
constexpr std::string_view forbidden_calls =
    "add_key keyctl request_key kexec_load kexec_file_load io_uring_setup io_uring_enter io_uring_register userfaultfd "
    "pivot_root swapon swapoff migrate_pages move_pages";

json::object seccomp_rule(const Strings& names, std::string_view action) {
  return {{"names", string_list(names)}, {"action", action}};
}

json::object allowed_if(const char* call, std::string_view test, std::uint64_t first_argument) {
  json::object rule = seccomp_rule({call}, "SCMP_ACT_ALLOW");
  append_at(rule, "args", json::object{{"index", 0}, {"op", test}, {"value", first_argument}, {"valueTwo", 0}});
  return rule;
}

void add_calls(std::string_view words, Strings& names) {
  for (const std::string_view word : split(words, ' ')) {
    if (std::ranges::count(names, word) == 0) names.emplace_back(word);
  }
}

json::array architectures_to_filter() {
#if defined(__x86_64__)
  return string_list({"SCMP_ARCH_X86_64", "SCMP_ARCH_X86"});
#elif defined(__aarch64__)
  return string_list({"SCMP_ARCH_AARCH64", "SCMP_ARCH_ARM"});
#else
  return {};
#endif
}

}  // namespace

json::object seccomp_filter_for(const Strings& capabilities) {
  Strings allowed;
  Strings refused;
  for (const char* group : ordinary_calls) {
    for (const std::string_view call : split(group, ' ')) allowed.emplace_back(call);
  }
  add_calls(forbidden_calls, refused);
  for (const auto& [capability, calls] : calls_by_capability)
    add_calls(calls, std::ranges::count(capabilities, capability) > 0 ? allowed : refused);
  // The flags of clone3 cannot be checked. On ENOSYS, a C library falls back to clone.
  std::erase_if(refused, [&](const std::string& call) {
    return call.starts_with("clone") || std::ranges::count(allowed, call) > 0;
  });

  json::array rules;
  rules.emplace_back(seccomp_rule(allowed, "SCMP_ACT_ALLOW"));
  rules.emplace_back(seccomp_rule(refused, "SCMP_ACT_ERRNO"));
  // Such a socket leads to the hypervisor, past every network namespace.
  rules.emplace_back(allowed_if("socket", "SCMP_CMP_NE", AF_VSOCK));
  // Linux's own, in 32 and 64 bits, each also with an old version number, and the question for the present one.
  for (const std::uint64_t persona : {0x0U, 0x8U, 0x20000U, 0x20008U, 0xffffffffU})
    rules.emplace_back(allowed_if("personality", "SCMP_CMP_EQ", persona));
  constexpr std::uint64_t new_namespaces =
      CLONE_NEWNS | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWCGROUP;
  if (std::ranges::count(allowed, "clone") == 0)
    rules.emplace_back(allowed_if("clone", "SCMP_CMP_MASKED_EQ", new_namespaces));
  return {{"defaultAction", "SCMP_ACT_ERRNO"},
          {"defaultErrnoRet", ENOSYS},
          {"architectures", architectures_to_filter()},
          {"syscalls", std::move(rules)}};
}

}  // namespace drover
