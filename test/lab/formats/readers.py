"""Asks each real reader for the value in its files. Reads {reader: [[path, key]]} and prints {reader: [value]}."""
import configparser, ctypes, json, os, re, subprocess, sys, tempfile, time, tomllib
import xml.etree.ElementTree as ElementTree


def output(*argv, **options):
    done = subprocess.run(argv, capture_output=True, **options)
    if done.returncode != 0:
        raise ValueError((done.stderr or done.stdout).decode())
    return done.stdout.decode()


def each(read):
    """For a reader of one file. Its refusal of the file counts as a wrong value."""
    def attempt(path, key):
        try:
            return read(path, key)
        except Exception as error:
            return f"refused: {error!r}"
    return lambda files: [attempt(path, key) for path, key in files]


def configured(parser):
    def read(path, key):
        config = parser()
        config.read(path)
        return config.get("s", key)
    return each(read)


def fail2ban_parser():
    from fail2ban.client.configparserinc import SafeConfigParserWithIncludes
    return SafeConfigParserWithIncludes()


def postgres(path, key):
    return output("/usr/bin/env", "sh", "-c", 'exec /usr/lib/postgresql/*/bin/postgres -C "$1" -D "$2"', "-", key, os.path.dirname(path))[:-1]


def redis(path, key):
    with tempfile.TemporaryDirectory() as folder:
        socket = f"{folder}/socket"
        server = subprocess.Popen(["redis-server", path, "--port", "0", "--unixsocket", socket, "--dir", folder], stdout=subprocess.DEVNULL)
        try:
            while server.poll() is None and subprocess.run(["redis-cli", "-s", socket, "ping"], capture_output=True).returncode:
                time.sleep(0.005)
            return output("redis-cli", "-s", socket, "--raw", "config", "get", key)[len(key) + 1 : -1]
        finally:
            server.kill()
            server.wait()


def php(path, key):
    return json.loads(output("php", "-c", path, "-r", f'echo json_encode(get_cfg_var("{key}"));', env={**os.environ, "PHP_INI_SCAN_DIR": ""}))


def mysql(path, key):
    lines = output("my_print_defaults", f"--defaults-file={path}", "s").split("\n")
    return [line.split("=", 1)[1] for line in lines if line.startswith(f"--{key}=")][-1]


def library(name, **functions):
    loaded = ctypes.CDLL(name)
    for function, result in functions.items():
        getattr(loaded, function).restype = result
    return loaded


def openssl(path, key):
    crypto = library("libcrypto.so.3", NCONF_new=ctypes.c_void_p, NCONF_get_string=ctypes.c_char_p)
    config = ctypes.c_void_p(crypto.NCONF_new(None))
    assert crypto.NCONF_load(config, path.encode(), None) == 1
    return crypto.NCONF_get_string(config, b"s", key.encode()).decode()


def krb5(path, key):
    kerberos, profile, value = library("libkrb5.so.3"), ctypes.c_void_p(), ctypes.c_char_p()
    assert kerberos.profile_init_path(path.encode(), ctypes.byref(profile)) == 0
    kerberos.profile_get_string(profile, b"s", key.encode(), None, None, ctypes.byref(value))
    return value.value.decode()


def pam(path, key):
    lib, handle, conversation = library("libpam.so.0", pam_getenv=ctypes.c_char_p), ctypes.c_void_p(), (ctypes.c_void_p * 2)()
    with tempfile.TemporaryDirectory() as folder:
        with open(f"{folder}/test", "w") as service:
            service.write(f"session required pam_env.so conffile=/dev/null envfile={path}\n")
        assert lib.pam_start_confdir(b"test", b"root", conversation, folder.encode(), ctypes.byref(handle)) == 0
        assert lib.pam_open_session(handle, 0) == 0
        return lib.pam_getenv(handle, key.encode()).decode()


def login_defs(path, key):
    """The tools print no setting but one that they refuse. The group does not exist, so nothing changes."""
    said = as_system_file(path, "sh", "-c", "echo nonesuch:x | chgpasswd 2>&1; true")
    return re.search(f"Invalid {key} value: '(.*)'\\.\n", said)[1]


def java(files):
    program = """
import java.io.*; import java.util.*;
class Read { public static void main(String[] args) throws IOException {
  for (int at = 0; at < args.length; at += 2) {
    Properties properties = new Properties();
    properties.load(new FileInputStream(args[at]));
    System.out.write((properties.getProperty(args[at + 1]) + "\\0").getBytes("UTF-8"));
  }
  System.out.flush();
} }"""
    with tempfile.NamedTemporaryFile("w", suffix=".java") as source:
        source.write(program)
        source.flush()
        return output("java", "-XX:TieredStopAtLevel=1", source.name, *sum(files, [])).split("\0")[:-1]


def systemd(path, key):
    unit = "/org/freedesktop/systemd1/unit/" + os.path.basename(path).replace(".", "_2e")
    return json.loads(output("busctl", "--json=short", "get-property", "org.freedesktop.systemd1", unit, "org.freedesktop.systemd1.Service", key))["data"]


def variables(entries, files):
    found = dict(entry.split("=", 1) for entry in entries if entry)
    return [found.get(key) for _, key in files]


def environment_file(files):
    properties = [f"--property=EnvironmentFile={path}" for path, _ in files]
    return variables(output("systemd-run", "--quiet", "--pipe", *properties, "env", "-0", stdin=subprocess.DEVNULL).split("\0"), files)


def docker(files):
    container = output("docker", "create", *[f"--env-file={path}" for path, _ in files], "lab.test/busybox:1").strip()
    return variables(json.loads(output("docker", "inspect", container))[0]["Config"]["Env"], files)


def sshd(path, key):
    return [line for line in output("sshd", "-T", "-f", path).split("\n") if line.startswith(f"{key.lower()} ")][0][len(key) + 1 :]


def as_system_file(path, *argv):
    return output("unshare", "--mount", "sh", "-ec", 'mount --bind "$0" "/etc/${0##*/}"; exec "$@"', path, *argv)


def resolver(path, _key):
    """In `struct __res_state`, the seven pointers to the domains to search start at byte 72."""
    program = """
import ctypes, sys
state = ctypes.create_string_buffer(1024)
assert ctypes.CDLL("libc.so.6").__res_ninit(state) == 0
sys.stdout.buffer.write(b" ".join(filter(None, (ctypes.c_char_p * 7).from_buffer(state, 72))))"""
    return as_system_file(path, sys.executable, "-ISc", program)


def yaml_value(path, key):
    import yaml
    return yaml.safe_load(open(path, "rb"))[key]


READERS = {
    "postgres": each(postgres),
    "redis-server": each(redis),
    "php": each(php),
    "my_print_defaults": each(mysql),
    "git": each(lambda path, key: output("git", "config", "--file", path, "-z", "--get", f"s.{key}")[:-1]),
    "ConfigParser": configured(configparser.ConfigParser),
    "RawConfigParser": configured(configparser.RawConfigParser),
    "fail2ban": configured(fail2ban_parser),
    "testparm": each(lambda path, key: output("testparm", "-s", "--section-name=s", f"--parameter-name={key}", path)[:-1]),
    "libcrypto": each(openssl),
    "libkrb5": each(krb5),
    "java": java,
    "pam_env": each(pam),
    "shadow": each(login_defs),
    "sysctl": each(lambda path, key: output("sysctl", "--dry-run", f"--load={path}").split(f"{key} = ")[-1].split("\n")[0]),
    "systemd": each(systemd),
    "EnvironmentFile": environment_file,
    "sh": each(lambda path, key: output("sh", "-ec", f'. "$0"; printf %s "${key}"', path)),
    "docker": docker,
    "sshd": each(sshd),
    "getent": each(lambda path, key: as_system_file(path, "getent", "-s", "files", "hosts", key).split()[0]),
    "res_ninit": each(resolver),
    "json": each(lambda path, key: json.load(open(path, "rb"))[key]),
    "tomllib": each(lambda path, key: tomllib.load(open(path, "rb"))[key]),
    "PyYAML": each(yaml_value),
    "expat": each(lambda path, _key: "".join(ElementTree.parse(path).find("v").itertext())),
}

json.dump({name: READERS[name](files) for name, files in json.load(sys.stdin).items()}, sys.stdout)
