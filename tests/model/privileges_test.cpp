#include "model/privileges.hpp"

#include "support/expect.hpp"

namespace drover {
namespace {

template <class T>
T read_as(const std::string& text) {
  return must(decode<T>(to_json(yaml(text)), "test"));
}

bool passes(std::string_view docker, const std::string& allowance = "{}") {
  ValidationErrors faults("test", Source::user);
  check_privileges(
      read_as<Template>(fmt::format("{{initContainers: [{{name: a, image: b, docker: {{{}}}}}]}}", docker)),
      read_as<Allowance>(allowance), faults);
  return faults.count() == 0;
}

bool host_config_passes(std::string_view fields, const std::string& allowance = "{}") {
  return passes(fmt::format("HostConfig: {{{}}}", fields), allowance);
}

}  // namespace

TEST(Privileges, AnOrdinaryContainerNeedsNone) {
  EXPECT_TRUE(passes("User: '0', Env: [A=1], Volumes: {/data: {}}"));
  EXPECT_TRUE(host_config_passes(
      "ShmSize: 1, Privileged: false, CapDrop: [ALL], NetworkMode: none, Binds: [/nameless], Tmpfs: {/t: "
      "'size=1m,exec'}, "
      "Mounts: [{Type: tmpfs, Target: /u}], SecurityOpt: [no-new-privileges], LogConfig: {Type: none}"));
}

TEST(Privileges, EveryRouteToTheHostIsClosed) {
  for (const char* fields :
       {"Privileged: true",
        "CapAdd: [SYS_ADMIN]",
        "Devices: [{PathOnHost: /dev/sda}]",
        "DeviceRequests: [{Count: -1}]",
        "DeviceCgroupRules: ['a *:* rwm']",
        "NetworkMode: host",
        "NetworkMode: 'container:x'",
        "PidMode: host",
        "IpcMode: host",
        "UTSMode: host",
        "UsernsMode: host",
        "CgroupnsMode: host",
        "CgroupParent: /",
        "Binds: ['/:/h']",
        "Binds: ['theirs:/h']",
        "VolumesFrom: [x]",
        "Mounts: [{Type: bind, Source: /, Target: /h}]",
        "Mounts: [{Type: volume, Source: theirs, Target: /h}]",
        "Mounts: [{Type: volume, Target: /h, VolumeOptions: {DriverConfig: {Options: {device: /}}}}]",
        "Mounts: [{Type: volume, Target: /h, VolumeOptions: {driverconfig: {name: nfs}}}]",
        "Tmpfs: {/t: rbind}",
        "SecurityOpt: [seccomp=unconfined]",
        "MaskedPaths: []",
        "Runtime: other",
        "LogConfig: {Type: syslog}",
        "Binds: null, FieldOfANewerEngine: 1"}) {
    EXPECT_FALSE(host_config_passes(fields)) << fields;
    EXPECT_TRUE(host_config_passes(fields, "{privileged: true}")) << fields;
  }
  // The engine takes these at the top too, and folds the case of letters beyond ASCII.
  EXPECT_FALSE(passes("Privileged: true"));
  EXPECT_FALSE(passes("Ho\u017ftConfig: {Privileged: true}"));
}

TEST(Privileges, AHostPathIsAllowedByWholeStepsAndByMode) {
  const std::string list = "{hostPaths: [{path: /srv/in/, readOnly: true, below: true}, {path: /srv/out}]}";
  for (const char* bind : {"/srv/in:/x:ro", "/srv//in/./a:/x:ro", "/srv/out:/x"})
    EXPECT_TRUE(host_config_passes(fmt::format("Binds: ['{}']", bind), list)) << bind;
  for (const char* bind : {"/srv/in:/x", "/srv/in/../../etc:/x:ro", "/srv/inner:/x:ro", "/srv:/x:ro",
                           "/srv/out/link:/x", "/srv/out:/x:rshared"})
    EXPECT_FALSE(host_config_passes(fmt::format("Binds: ['{}']", bind), list)) << bind;
}

}  // namespace drover
