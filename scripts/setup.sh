#!/usr/bin/env bash
# Installs the system packages that are missing.
# Usage: setup.sh [--no-sudo] [build] [test] [lint] [spark] [sanitize] [dist]   (by default, the first three)
set -euo pipefail

# What needs it, Debian's package, and the program, header, file or Python module that shows it is there.
# `speed` is for builds too, but they work without it.
packages="
build g++                 c++
build make                make
build cmake               cmake
build ninja-build         ninja
build pkg-config          pkg-config
build npm                 npm
build python3-venv        python:ensurepip
build libcctz-dev         cctz/time_zone.h
build libbz2-dev          bzlib.h
build libcli11-dev        CLI/CLI.hpp
build libcurl4-openssl-dev curl/curl.h
build libdeflate-dev      libdeflate.h
build libedit-dev         histedit.h
build libexpat1-dev       expat.h
build libfmt-dev          fmt/format.h
build libgnutls28-dev     gnutls/gnutls.h
build liblzma-dev         lzma.h
build libmariadb-dev      mariadb/mysql.h
build libmicrohttpd-dev   microhttpd.h
build libpq-dev           pg_config
build libpugixml-dev      pugixml.hpp
build libsnappy-dev       snappy-c.h
build libsodium-dev       sodium.h
build libsqlite3-dev      sqlite3.h
build libtomlplusplus-dev toml++/toml.h
build libutf8proc-dev     utf8proc.h
build libyaml-dev         yaml.h
build libzip-dev          zip.h
build libzstd-dev         zstd.h
build nettle-dev          nettle/sha2.h
build nlohmann-json3-dev  nlohmann/json.hpp
build tzdata              /usr/share/zoneinfo/Europe/Oslo
build zlib1g-dev          zlib.h
speed ccache              ccache
speed mold                mold
test  curl                curl
test  docker-compose      docker-compose
test  git                 git
test  libfaketime         /usr/lib/*/faketime
test  libgmock-dev        gmock/gmock.h
test  libgtest-dev        gtest/gtest.h
test  librapidcheck-dev   rapidcheck.h
test  libseccomp2         /usr/lib/*/libseccomp.so.2
test  default-jdk-headless javac
test  iproute2            /usr/sbin/ip
test  libodbc2            /usr/lib/*/libodbc.so.2
test  libpostgresql-jdbc-java /usr/share/java/postgresql.jar
test  odbc-postgresql     /usr/lib/*/odbc/psqlodbcw.so
test  chromium            chromium
test  fish                fish
test  mariadb-client-core mariadb
test  mariadb-server-core /usr/sbin/mariadbd
test  openssh-client      ssh-keygen
test  openssh-server      /usr/sbin/sshd
test  openssl             openssl
test  pgbouncer           /usr/sbin/pgbouncer
test  postgresql          postgres
test  rclone              rclone
test  socat               socat
test  zsh                 zsh
spark default-jre-headless java
spark maven               mvn
dist  bubblewrap          bwrap
sanitize clang-19         clang++-19
sanitize libclang-rt-19-dev /usr/lib/llvm-19/lib/clang/19/lib/*/libclang_rt.fuzzer*
sanitize llvm-19          llvm-symbolizer-19
lint  git                 git
lint  clang-format-19     clang-format-19
lint  clang-tidy-19       clang-tidy-19
lint  shellcheck          shellcheck
"

is_present() {
  case $1 in
    python:*) python3 -c "import ${1#python:}" ;;
    *.h | *.hpp) printf '#if !__has_include(<%s>)\n#error\n#endif\n' "$1" | c++ -E -x c++ - ;;
    /*) compgen -G "$1" ;;
    postgres) compgen -G '/usr/lib/postgresql/*/bin/postgres' || command -v postgres ;;
    *) command -v "$1" ;;
  esac &>/dev/null
}

may_sudo=true
groups=()
for argument in "$@"; do
  case $argument in
    --no-sudo) may_sudo=false ;;
    build | test | lint | spark | sanitize | dist) groups+=("$argument") ;;
    *) echo "Usage: $0 [--no-sudo] [build] [test] [lint] [spark] [sanitize] [dist]" >&2; exit 2 ;;
  esac
done
((${#groups[@]})) || groups=(build test lint)

missing=() helpful=()
while read -r group package sign; do
  if [[ $group == speed && " ${groups[*]} " == *" build "* ]]; then
    is_present "$sign" || helpful+=("$package")
  elif [[ -n $group && " ${groups[*]} " == *" $group "* ]]; then
    is_present "$sign" || missing+=("$package")
  fi
done <<<"$packages"
((${#missing[@]} + ${#helpful[@]})) || exit 0

# Having sudo isn't being allowed to use it. It may ask for a password only for what is needed.
can_install() {
  is_present apt-get || return
  [[ $(id -u) != 0 ]] || return 0
  $may_sudo && is_present sudo || return
  if ((${#missing[@]})); then sudo true; else sudo -n true 2>/dev/null; fi
}

if ! can_install; then
  ((${#missing[@]})) || exit 0
  if is_present apt-get; then
    echo "Lakana needs system packages that are missing. Run this, then try again:"
    echo "  sudo apt-get install ${missing[*]}"
  else
    echo "Lakana needs these, by their Debian names. Install your system's, then try again:"
    printf '  %s\n' "${missing[@]}"
  fi >&2
  exit 1
fi

missing+=("${helpful[@]}")
apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
[[ $(id -u) == 0 ]] || apt=(sudo "${apt[@]}")
if [[ " ${missing[*]} " == *" openssh-server "* ]]; then
  # The tests start their own, on loopback. Debian's would open this machine's port 22.
  echo "Keeping the system's ssh service off, with /etc/ssh/sshd_not_to_be_run" >&2
  keep_off=(install -D --mode=644 /dev/null /etc/ssh/sshd_not_to_be_run)
  [[ $(id -u) == 0 ]] || keep_off=(sudo "${keep_off[@]}")
  "${keep_off[@]}"
fi
echo "Installing ${missing[*]}" >&2
# One unreachable source fails the update, though the others may hold all that we need.
"${apt[@]}" update || echo "Going on with the package lists at hand." >&2
"${apt[@]}" install --yes --no-install-recommends "${missing[@]}"
