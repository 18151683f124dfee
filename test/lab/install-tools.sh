#!/bin/sh
# Installs what the lab needs on a Debian machine. Run it as root. The hosts' own software is not installed here:
# the first lab test builds it into a folder.
set -eu

apt-get -o DPkg::Lock::Timeout=600 update
DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=600 install -y --no-install-recommends \
  age debian-archive-keyring gpgv iproute2 mount openssh-client openssl perl util-linux wget xz-utils \
  ansible-core bsdutils fish git python3-jsonschema zsh \
  chromium fonts-dejavu-core fonts-inter
