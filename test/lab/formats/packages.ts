/** One list for all the tests of formats, so that it is installed once. */
export const READER_PACKAGES = [
  "fail2ban",
  "git",
  "mariadb-client",
  "openjdk-17-jdk-headless",
  "php-cli",
  "postgresql",
  "python3-yaml",
  "redis-server",
  "samba-common-bin",
];
