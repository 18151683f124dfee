const INI_VALUES =
  String.raw`1 -5 +5 007 00 0x1F 0o17 0b11 1_000 1__0 1.5 1. .5 1e3 01.5 1.2.3 10.0.0.1 True true FALSE None yes
  text a=b a#b a;b 80,443 1, (1) () [1,2] [1,'a',[None]] [a,b] {'a':1} {'a':{'b':2},3:4} {} 'one' "two" "'3'" '"4"' "a·b" 'a'·'b'
  "[1,·'x']" "{'k':·[True]}" a\·b 'a\nb' "'a\nb'" "r'a\nb'" "'\x41\u00e9\d'" 5·#·note "x"·#·note '' "" é 1:30 --1 -·1 ~ /srv/x`
    .split(/\s+/)
    .map((text) => text.replaceAll("·", " "));

const YAML_VALUES =
  String.raw`1 -5 +5 0644 089 0o17 0x1F 0b11 1_000 1.5 1.10 1. .5 -.5 1e3 1.0e+3 1.0e3 1:30 22:22 80:80 1:30.5 yes No ON
  off y n True tRue ~ null Null "" "yes" '010' 2024-01-31 1.2.3 text a·b a#b a·#·note [1,·no,·"3"] {a:·1} {b:·{c:·on},·80:·x} {b:·{d:·2}}
  !!str·5 !!int·"5" !unsafe·x é "a\tb\u00e9" 'it''s'`
    .split(/\s+/)
    .map((text) => text.replaceAll("·", " "));

const HOSTS = [
  "a",
  "B_c",
  "[1:3]",
  "[08:11]",
  "[0:9:4]",
  "[a:c]",
  "[y:B]",
  "[a:e:2]-[1:2].example.org",
  "p:2222",
  "q[1:2]:23",
];

/** One inventory, in a folder of its own. Names of groups and variables are shared, so that precedence decides much. */
export function seededInventory(id, numbers) {
  const below = (count) => numbers.next().value % count;
  const pick = (items) => items[below(items.length)];
  const some = (most, make) => Array.from({ length: below(most + 1) }, make);
  const variables = (values) => some(3, () => [`v${below(8)}`, pick(values)]);
  const names = ["a", "B", "c", "d-e", "f"].map((name) => `${name}_${id}`).concat("shared");
  const isYaml = below(2) === 0;
  const values = isYaml ? YAML_VALUES : INI_VALUES;
  const groups = [...names, "ungrouped", "all"]
    .map((name, index) => ({
      name,
      hosts: some(2, () => [
        `${id}-${pick(HOSTS)}`,
        variables(values.filter((text) => isYaml || !/^('a' |- )/.test(text))),
      ]),
      children: names.slice(index + 1).filter(() => below(4) === 0),
      vars: [...variables(values), ...(below(3) === 0 ? [["ansible_group_priority", below(4)]] : [])],
      place: below(100),
    }))
    .toSorted((a, b) => a.place - b.place);

  const yamlOf = (vars, indent = "") => vars.map(([name, value]) => `${indent}${name}: ${value}\n`).join("");
  const asYaml = ({ name, hosts, children, vars }) =>
    `${name}:\n  vars:\n${yamlOf(vars, "    ")}  children:\n${children.map((child) => `    ${child}:\n`).join("")}` +
    `  hosts:\n${hosts.map(([host, own]) => `    ${host}:\n${yamlOf(own, "      ")}`).join("")}`;
  const asIni = ({ name, hosts, children, vars }) =>
    [
      `[${name}:vars]`,
      ...vars.map((each) => each.join(pick(["=", " = "]))),
      `[${name}]`,
      ...hosts.map(([host, own]) => [host, ...own.map((each) => each.join("="))].join(pick([" ", "\t"]))),
      ...(children.length > 0 ? [`[${name}:children]`, ...children] : []),
      "",
    ].join("\n");

  const inventory = `${id}/${isYaml ? pick(["hosts.yml", "hosts"]) : "hosts"}`;
  const files = { [inventory]: groups.map(isYaml ? asYaml : asIni).join("") };
  const owners = [
    ...[...names, "all", "ungrouped"].map((name) => `group_vars/${name}`),
    `host_vars/${id}-a`,
    `host_vars/${id}-1`,
  ];
  for (const owner of owners.filter(() => below(3) === 0))
    for (const ending of pick([
      [""],
      [".yml", ".yaml"],
      ["/a.yml", "/b/c", "/B.yaml", "/d.txt", "/.e.yml", ".yml"],
    ]))
      files[`${id}/${owner}${ending}`] = yamlOf(variables(YAML_VALUES));
  return { files, source: pick([inventory, id]) };
}

export const HANDWRITTEN = {
  hosts: String.raw`# Who is where
mail.example.com
192.0.2.7:2200   ansible_user=root  # the old one
; another comment

[webservers]   # front
www[01:03].example.com http_port=80 motd="Hello, world"
	  Odd_Name  ansible_ssh_host=192.0.2.9 ansible_ssh_common_args='-o ProxyCommand="ssh -W %h:%p gw"'
-dash
[2001:db8::1]:2222
2001:db8::2

[db]
db role=primary
db2

[site:children]
webservers  # they come first
db
empty

[empty]

[site:vars]
ntp = ntp.example.com ; not a comment
quoted="a b"
count=3
__proto__=own
`,
  "group_vars/all.json": `{\n\t"big": 1e3,\n\t"text": "\\u00e9\\/",\n\t"from": "json"\n}\n`,
  "group_vars/site": 'ports: [\n  80,\n443\n]\ndeep:\n  text: "one\ntwo"\n  map: {\n  a: 1\n  }\nafter: 1\n',
  "group_vars/db.yml": "---\n# nothing yet\n",
  "host_vars/Odd_Name/main.yml": "---\nusers:\n- name: ann\n  keys: [a, b]\ntwice: 1\ntwice: 2\n...\n",
  "prod/10-main.yml": `---
defaults: &defaults
  mode: 0644
  tls: yes
all:
  vars:
    from: yaml
  children:
    cache:
      hosts: lonely
    site:
      children:
        edge:
          hosts:
            edge-[a:b]:
              <<: *defaults
              tls: no
            db2:
              nested:
                <<: [{ a: 1 }, { a: 2, b: 2 }]
`,
  "prod/20-more": "[site:vars]\ncount=4\n",
  "prod/README.md": "Not an inventory\n",
  "prod/old.ini": "retired\n",
  "prod/group_vars/edge": "count: 5\n",
};
