# The units are the one other component, which the tarball leaves out.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME common)
set(DROVER_NATIVE_BINARY $<TARGET_FILE:drover> CACHE STRING "A drover that runs here, to write the man page and completions")

set(roles server agent)
set(commands server join)

# `--install` writes the same units, with the path that it was run from.
set(program "%PROGRAM%")
foreach(role command IN ZIP_LISTS roles commands)
  file(READ drover.service.in unit)
  string(CONFIGURE "${unit}" unit @ONLY)
  string(APPEND units "{\"${role}\", R\"unit(${unit})unit\"},\n")
  # The prefix is known only at the install.
  install(CODE "
    set(role ${role})
    set(command ${command})
    set(program \"\${CMAKE_INSTALL_PREFIX}/bin/drover\")
    configure_file(${CMAKE_CURRENT_SOURCE_DIR}/drover.service.in ${CMAKE_CURRENT_BINARY_DIR}/drover-${role}.service @ONLY)"
          COMPONENT units)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/drover-${role}.service DESTINATION lib/systemd/system COMPONENT units)
endforeach()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS drover.service.in)
file(CONFIGURE OUTPUT generated/units.inc CONTENT "@units@" @ONLY)
target_include_directories(drover_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

function(install_output name folder)
  list(JOIN ARGN " " words)
  install(CODE "execute_process(COMMAND \"${DROVER_NATIVE_BINARY}\" ${words} OUTPUT_FILE \"${CMAKE_CURRENT_BINARY_DIR}/${name}\"
                                COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name} DESTINATION ${folder})
endfunction()

install(TARGETS drover DESTINATION bin)
install_output(drover.1 share/man/man1 manual -o man)
install_output(drover share/bash-completion/completions completion bash)
install_output(_drover share/zsh/vendor-completions completion zsh)
# Only Debian has the folder above.
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/_drover DESTINATION share/zsh/site-functions)
install_output(drover.fish share/fish/vendor_completions.d completion fish)
install(FILES ../README.md ../CHANGELOG.md DESTINATION share/doc/drover)
install(DIRECTORY ../docs ../examples DESTINATION share/doc/drover PATTERN __pycache__ EXCLUDE)

# The libraries that are linked in ask that their notices go with the binary.
set(licenses share/doc/drover/licenses)
install(FILES ../web/node_modules/preact/LICENSE DESTINATION ${licenses} RENAME preact)
install(FILES ../web/node_modules/@xterm/xterm/LICENSE DESTINATION ${licenses} RENAME xterm.js)
install(FILES ../web/node_modules/@xterm/addon-fit/LICENSE DESTINATION ${licenses} RENAME xterm.js-addon-fit)
if(EXISTS /etc/debian_version)
  foreach(library libc6 libstdc++6 libboost${Boost_VERSION_MAJOR}.${Boost_VERSION_MINOR}-dev libabsl-dev libacl1-dev
                  libarchive-dev libcli11-dev libexpected-dev libfmt-dev libjemalloc-dev libprotozero-dev libre2-dev
                  libsodium-dev libspdlog-dev libsqlite3-dev libssl-dev libyaml-dev libzstd-dev zlib1g-dev)
    file(REAL_PATH ${CMAKE_SYSROOT}/usr/share/doc/${library}/copyright notice)
    string(REGEX REPLACE "-dev$" "" name ${library})
    install(FILES ${notice} DESTINATION ${licenses} RENAME ${name})
  endforeach()
  foreach(name Apache-2.0 GPL-2 GPL-3 LGPL-2.1)
    install(FILES /usr/share/common-licenses/${name} DESTINATION ${licenses})
  endforeach()
  file(STRINGS /etc/debian_version debian_version)
  configure_file(licenses.txt.in README @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/README DESTINATION ${licenses})
endif()

set(debian_x86_64 amd64)
set(debian_aarch64 arm64)
set(CPACK_GENERATOR DEB RPM)
set(CPACK_PACKAGE_FILE_NAME drover-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The Drover developers")
set(CPACK_PACKAGE_VENDOR ${CPACK_PACKAGE_CONTACT})
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "container orchestrator for Linux hosts")
set(CPACK_PACKAGE_DESCRIPTION "Keeps the right number of containers in the right places, and lets urgent
work seize room. One program is the server, the agent and the command line.")
set(CPACK_STRIP_FILES ON)
set(CPACK_MONOLITHIC_INSTALL ON)
set(CPACK_VERBATIM_VARIABLES ON)

# A laptop needs only the command line, so what a node runs is recommended and not required.
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE ${debian_${CMAKE_SYSTEM_PROCESSOR}})
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "tzdata")
# A host that has Docker needs nothing for the native runtime.
set(engine "docker.io | docker-ce | moby-engine")
string(JOIN ", " CPACK_DEBIAN_PACKAGE_RECOMMENDS "crun | ${engine}" "conmon | ${engine}" apparmor iproute2 iptables
       nftables wireguard-tools wireguard-go dnsmasq-base conntrack haproxy git curl ca-certificates rsync restic)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "openssh-client, lego, etcd-server, etcd-client")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_SOURCE_DIR}/postinst ${CMAKE_CURRENT_SOURCE_DIR}/prerm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

# The second name of a pair is SUSE's. Plain `docker` is left out, because on RHEL that installs Podman.
set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
set(CPACK_RPM_PACKAGE_ARCHITECTURE ${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_RPM_PACKAGE_DESCRIPTION ${CPACK_PACKAGE_DESCRIPTION})
set(CPACK_RPM_PACKAGE_AUTOREQPROV no)
set(CPACK_RPM_PACKAGE_REQUIRES "(tzdata or timezone)")
string(JOIN ", " recommended "(crun or docker-ce or moby-engine)" "(conmon or docker-ce or moby-engine)"
       "(iproute or iproute2)" iptables nftables wireguard-tools dnsmasq conntrack-tools haproxy git-core ca-certificates
       curl rsync restic)
# CPack has no setting for Recommends. It has stripped the binary already, which rpm could not for another architecture.
set(CPACK_RPM_SPEC_MORE_DEFINE "Recommends: ${recommended}
%define __os_install_post %{nil}
%define _build_id_links none")
set(CPACK_RPM_POST_INSTALL_SCRIPT_FILE ${CMAKE_CURRENT_SOURCE_DIR}/postinst)
set(CPACK_RPM_PRE_UNINSTALL_SCRIPT_FILE ${CMAKE_CURRENT_SOURCE_DIR}/prerm)
# Other packages own these folders.
set(CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION /usr/lib/systemd /usr/lib/systemd/system /usr/share/man /usr/share/man/man1)
include(CPack)
